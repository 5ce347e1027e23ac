"""PDDL in, a compiled plan out."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from planshape import limits
from planshape.errors import InputError, LimitError, PlanshapeError
from planshape.files import StrPath
from planshape.limits import Allowance, Deadline
from planshape.options import check_choice, checked
from planshape.pddl.interop import plan_steps, task_sources
from planshape.pddl.model import Model
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source
from planshape.planning.deorder import useful_steps
from planshape.planning.grounding.ground_task import Action
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances
from planshape.planning.relaxation import Relaxation
from planshape.planning.solve import Solution, solve
from planshape.planning.trace import Trace, run
from planshape.shaping.graph import landmark_graph, subgoal_graph
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.plan_file import MEASURES
from planshape.shaping.potential import GAMMA, KINDS, broken_conditions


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

    `domain` and `problem` are paths, PDDL text or `pddl` objects; a unified-planning `Problem`
    goes alone. `plan` is a plan of your own: a path, text, a list of steps or a `SequentialPlan`.
    With `gamma` or `base`, a potential that breaks the paper's conditions gives a warning.
    `output` and `graph` are files to write the result and its picture to.

    >>> planshape.compile("domain.pddl", "problem.pddl").plan
    ('(take key)', '(unlock door key)')
    """
    check_choice("measure of progress", progress, MEASURES)
    for name, value in ("gamma", gamma), ("base", base):
        if value is not None:
            checked(name, value)
    _check_outputs(output, graph, [domain, problem, plan])
    deadline = Deadline(time_limit)
    model = read_model(*task_sources(domain, problem))
    solution = _solve(model, planner, plan, deadline)
    compiled = _analyse(model, solution, Deadline(time_limit))
    compiled = _measured(compiled, progress, model, solution.graph, Deadline(time_limit))
    for kind in KINDS if (gamma, base) != (None, None) else ():
        for fault in broken_conditions(kind, compiled.size, gamma or GAMMA, base):
            warnings.warn(fault, stacklevel=2)
    if graph is not None:
        compiled.draw(graph)
    if output is not None:
        compiled.save(output)
    return compiled


def remeasure(compiled: CompiledPlan, progress: str) -> CompiledPlan:
    check_choice("measure of progress", progress, MEASURES)
    model = read_model(Source("<domain>", compiled.domain), Source("<problem>", compiled.problem))
    return _measured(compiled, progress, model, None, Deadline())


def _check_outputs(output: StrPath | None, graph: StrPath | None, inputs: list[object]) -> None:
    """Refuse now what would fail, or lose a file, after a long search."""
    if graph is not None:
        from planshape.shaping.drawing import format_of

        format_of(graph)
    if output and graph and Path(output).resolve() == Path(graph).resolve():
        raise InputError(f"the plan and its picture cannot both be written to {output}")
    for target, given in product(filter(None, (output, graph)), inputs):
        with suppress(OSError, ValueError):
            if isinstance(given, str | os.PathLike) and Path(target).samefile(given):
                raise InputError(f"{target} is an input, and would be lost; write to another file")


def _solve(model: Model, planner: str | None, plan: Any, deadline: Deadline) -> Solution:
    if plan is None:
        return solve(model, str(planner or "auto"), deadline)
    if planner not in (None, "auto"):
        raise InputError("give a planner or a plan of your own, not both")
    from planshape.planning.supplied import read_plan

    steps = read_plan(plan_steps(plan), Instances(model, Allowance(deadline)))
    return Solution(Relaxation(ground(model, Allowance(deadline))), steps, False, "user")


def _no_plan(model: Model, graph: Relaxation) -> PlanshapeError:
    from planshape.planning.no_plan import why_no_plan

    return why_no_plan(model, graph)


def _traced(model: Model, solution: Solution) -> tuple[Sequence[Action], Trace, str | None]:
    """The plan, its trace and its flaw. A planner's plan loses the steps that it does not need."""
    graph, steps, _, planner = solution
    if steps is None:
        raise _no_plan(model, graph)
    if len(steps) > limits.PLAN_STEPS:
        raise LimitError(f"the plan has {len(steps):,} steps; the limit is {limits.PLAN_STEPS:,}")
    trace = run(graph.task, steps)
    if trace.failure:
        from planshape.planning.supplied import flaw_of

        flaw = flaw_of(model, steps, *trace.failure)
        if planner != "user":
            raise InputError(f"planner '{planner}' gave an invalid plan: {flaw}; try another")
        return steps, trace, flaw
    if planner != "user" and len(useful := useful_steps(trace, graph.task.init)) < len(steps):
        return _traced(model, solution._replace(plan=[steps[time] for time in useful]))
    return steps, trace, None


def _analyse(model: Model, solution: Solution, deadline: Deadline) -> CompiledPlan:
    graph, _, optimal, planner = solution
    steps, trace, flaw = _traced(model, solution)
    return CompiledPlan(
        plan=tuple(action.name for action in steps),
        cost=_cost(steps),
        optimal=optimal,
        subgoals=subgoal_graph(graph, steps, trace, deadline),
        domain=model.domain.text,
        problem=model.problem.text,
        arities=tuple(sorted((name, len(each)) for name, each in model.predicates.items())),
        objects=frozenset(model.objects),
        planner=planner,
        flaw=flaw,
    )


def _cost(steps: Sequence[Action]) -> float:
    total = sum(action.cost for action in steps)
    return int(total) if total.denominator == 1 else float(total)


def _measured(
    compiled: CompiledPlan, name: str, model: Model, graph: Relaxation | None, deadline: Deadline
) -> CompiledPlan:
    compiled = replace(compiled, progress=name, landmarks=(), shortest=())
    if name == "plan":
        return compiled
    if name == "distance" and compiled.optimal and not model.has_costs:
        return replace(compiled, shortest=compiled.plan)
    from planshape.planning.search.distances import shortest_plan

    graph = graph or Relaxation(ground(model, Allowance(deadline)))
    if name == "landmarks" and (landmarks := landmark_graph(graph, deadline)) is not None:
        return replace(compiled, landmarks=landmarks)
    if name == "distance" and (shortest := shortest_plan(model, deadline)) is not None:
        return replace(compiled, shortest=tuple(shortest))
    raise _no_plan(model, graph)
