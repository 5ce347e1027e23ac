"""Compile a PDDL task: find a plan, and turn it into a graph of subgoals."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from planshape import limits
from planshape.errors import InputError, LimitError
from planshape.files import StrPath
from planshape.limits import Allowance, Deadline
from planshape.options import check_choice, checked
from planshape.pddl.interop import plan_steps, task_sources
from planshape.pddl.model import Model
from planshape.pddl.reader import read_model
from planshape.planning.deordering.roles import Roles
from planshape.planning.deordering.trace import trace_plan
from planshape.planning.grounding.ground_task import Action
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances
from planshape.planning.relaxation import Relaxation
from planshape.planning.solve import Solution, plan_cost, solve
from planshape.shaping import MEASURES
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.potential import GAMMA, KINDS, broken_conditions
from planshape.shaping.subgoal_graph import subgoal_graph


def compile(
    domain: StrPath | object,
    problem: StrPath | object = None,
    *,
    planner: str | None = None,
    plan: StrPath | object = None,
    progress: str = "plan",
    time_limit: float = limits.SECONDS,
    gamma: float | None = None,
    base: float | None = None,
    output: StrPath | None = None,
    graph: StrPath | None = None,
) -> CompiledPlan:
    """Plan a PDDL task, and turn the plan into a graph of subgoals.

    `domain` and `problem` are paths, PDDL text or `pddl` objects. One that holds both, or a
    unified-planning `Problem`, is passed alone. `plan` is your own plan: a path, text, a list of
    actions or a `SequentialPlan`.
    With `gamma` or `base`, a potential that breaks the paper's conditions gives a warning.
    `output` and `graph` are files to write the result and its picture to.

    >>> domain = '''(define (domain tea) (:predicates (filled) (hot))
    ...   (:action fill :effect (filled)) (:action boil :precondition (filled) :effect (hot)))'''
    >>> planshape.compile(domain, "(define (problem cup) (:domain tea) (:goal (hot)))").plan
    ('(fill)', '(boil)')
    """
    for name, value in ("gamma", gamma), ("base", base):
        if value is not None:
            checked(name, value)
    _check_outputs(output, graph, [domain, problem, plan])
    model = read_model(*task_sources(domain, problem))
    compiled = compile_model(model, planner, plan, progress, time_limit)
    for kind in KINDS if gamma or base else ():
        for fault in broken_conditions(kind, compiled.size, gamma or GAMMA, base):
            warnings.warn(fault, stacklevel=2)
    if graph is not None:
        compiled.draw(graph)
    if output is not None:
        compiled.save(output)
    return compiled


def compile_model(
    model: Model,
    planner: str | None = None,
    plan: StrPath | object = None,
    progress: str = "plan",
    time_limit: float = limits.SECONDS,
) -> CompiledPlan:
    """`compile`, for a model that has been read. The model's text is what the plan stores."""
    check_choice("measure of progress", progress, MEASURES)
    solution = _solve(model, planner, plan, Deadline(time_limit))
    actions, roles, flaw = _validated(model, solution)
    cost = plan_cost(solution.graph.task, actions)
    compiled = CompiledPlan(
        plan=tuple(action.name for action in actions),
        cost=int(cost) if cost.denominator == 1 else float(cost),
        optimal=solution.optimal,
        subgoals=subgoal_graph(solution.graph, actions, roles, Deadline(time_limit)),
        domain=model.domain.text,
        problem=model.problem.text,
        arities=tuple(sorted((name, len(each)) for name, each in model.predicates.items())),
        objects=frozenset(model.objects),
        planner=solution.planner,
        flaw=flaw,
        function_arities=tuple(sorted((name, len(each)) for name, each in model.functions.items())),
        _model=model,
    )
    return compiled._with_progress(progress, solution.graph, Deadline(time_limit))


def _check_outputs(output: StrPath | None, graph: StrPath | None, inputs: list[object]) -> None:
    """Refuse bad output paths before the search, and any that would overwrite an input."""
    if graph is not None:
        from planshape.shaping.display.drawing import format_of

        format_of(graph)
    if output and graph and Path(output).resolve() == Path(graph).resolve():
        raise InputError(f"the plan and its picture cannot both be written to {output}")
    for target, given in product(filter(None, (output, graph)), inputs):
        with suppress(OSError, ValueError):
            if isinstance(given, str | os.PathLike) and Path(target).samefile(given):
                raise InputError(f"{target} is an input, and would be lost; write to another file")


def _solve(model: Model, planner: str | None, plan: object, deadline: Deadline) -> Solution:
    if plan is None:
        return solve(model, str(planner or "auto"), deadline)
    if planner not in (None, "auto"):
        raise InputError("give a planner or a plan of your own, not both")
    from planshape.planning.supplied import read_plan  # Late, like the others, for start-up time.

    actions = read_plan(plan_steps(plan), Instances(model, Allowance(deadline)))
    return Solution(Relaxation(ground(model, Allowance(deadline))), actions, False, "user")


def _validated(model: Model, solution: Solution) -> tuple[Sequence[Action], Roles, str | None]:
    """The plan, its actions' roles and any flaw. A planner's plan loses needless actions."""
    graph, actions, _, planner = solution
    if actions is None:
        from planshape.planning.explaining.no_plan import why_no_plan

        raise why_no_plan(model, graph)
    if len(actions) > (most := limits.PLAN_STEPS):
        raise LimitError(f"the plan has {len(actions):,} actions; the limit is {most:,}")
    trace = trace_plan(graph.task, actions)
    roles = Roles(trace, graph.task.init)
    if trace.failure:
        from planshape.planning.supplied import flaw_of

        flaw = flaw_of(model, actions, *trace.failure)
        if planner != "user":
            raise InputError(f"planner '{planner}' gave an invalid plan: {flaw}; try another")
        return actions, roles, flaw
    if planner != "user" and len(useful := roles.useful()) < len(actions):
        shorter = [actions[time] for time in useful]
        # An action may supply nothing, and yet lower a later one's price.
        if plan_cost(graph.task, shorter) <= plan_cost(graph.task, actions):
            return _validated(model, solution._replace(plan=shorter))
    return actions, roles, None
