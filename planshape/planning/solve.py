"""Find a plan: in this process if the task is small, otherwise with Fast Downward."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from planshape.errors import InputError, LimitError, PlanshapeError, did_you_mean
from planshape.planning import limits
from planshape.planning.grounding import ground
from planshape.planning.heuristics import LandmarkCut, relaxed_plan
from planshape.planning.instances import Instances
from planshape.planning.limits import Allowance, Deadline
from planshape.planning.model import Model
from planshape.planning.relaxation import Relaxation
from planshape.planning.search import astar, greedy
from planshape.planning.space import State, StateSpace
from planshape.planning.task import Action, GroundTask

PLANNERS = ("auto", "builtin", "fast-downward")

# Together, about as long as it takes to start Fast Downward. Counting work, and not time, gives
# a task the same plan on every machine.
SMALL_TASK = 40_000
SMALL_SEARCH = 60_000


class Solution(NamedTuple):
    graph: Relaxation
    """The ground task, as `graph.task`, and its relaxation."""
    plan: Sequence[Action] | None
    """None if it is proven that there is none."""
    optimal: bool
    planner: str


def solve(model: Model, planner: str, deadline: Deadline) -> Solution:
    if planner == "builtin":
        graph = Relaxation(ground(model, Allowance(deadline)))
        return _try_blind(graph, deadline) or _search(graph, deadline)
    if planner != "auto":
        return _ask(planner, model, None, deadline)
    try:
        small = Relaxation(ground(model, Allowance(deadline, SMALL_TASK)))
    except LimitError:
        small = None
    if small and (solution := _try_blind(small, deadline)):
        return solution
    from planshape.planning.outside import FAST_DOWNWARD, fast_downward_binary

    if fast_downward_binary():
        return _ask(FAST_DOWNWARD, model, small, deadline)
    return _search(small or Relaxation(ground(model, Allowance(deadline))), deadline)


def _whole_costs(task: GroundTask) -> list[int]:
    scale = math.lcm(*{action.cost.denominator for action in task.actions})
    return [int(action.cost * scale) for action in task.actions]


def _found(graph: Relaxation, numbers: list[int] | None, optimal: bool = True) -> Solution:
    plan = None if numbers is None else [graph.task.actions[number] for number in numbers]
    return Solution(graph, plan, optimal, "builtin")


def _is_hopeless(graph: Relaxation) -> bool:
    return relaxed_plan(graph, graph.holding(graph.task.init)) is None


def _try_blind(graph: Relaxation, deadline: Deadline) -> Solution | None:
    if _is_hopeless(graph):
        return _found(graph, None)
    task = graph.task
    space = StateSpace(task)
    # A move costs more where there are effects to test and rules to apply.
    effects = sum(len(action.effects) for action in task.actions) // max(1, len(task.actions))
    moves = SMALL_SEARCH // (1 + effects // 8 + sum(map(len, task.strata)) // 16)
    with suppress(LimitError):
        costs = _whole_costs(task)
        return _found(graph, astar(space, space.initial, costs, lambda _: 0, deadline, moves=moves))
    deadline.check("searching")
    return None


def _search(graph: Relaxation, deadline: Deadline) -> Solution:
    """Find any plan, then spend the remaining time on a cheaper one."""
    space, costs = StateSpace(graph.task), _whole_costs(graph.task)
    rough = greedy(space, space.initial, graph, deadline)
    if rough is None:
        return _found(graph, None)
    deadline = deadline.share(limits.SEARCH_SHARE)
    bound = LandmarkCut(graph, costs)

    @cache
    def estimate(state: State) -> float:
        return bound(graph.holding(space.atoms(state)), deadline)

    below = sum(costs[number] for number in rough)
    try:
        cheaper = astar(space, space.initial, costs, estimate, deadline, below=below)
    except LimitError:
        return _found(graph, rough, optimal=False)
    return _found(graph, rough if cheaper is None else cheaper)


def _ask(planner: str, model: Model, graph: Relaxation | None, deadline: Deadline) -> Solution:
    """Ground the task here while the planner works on it there."""
    from planshape.planning.outside import started
    from planshape.planning.writer import PlainPddl

    if planner not in PLANNERS and not find_spec("unified_planning"):
        raise _unknown(planner, ())
    instances = Instances(model, Allowance(deadline))
    pddl = PlainPddl(model, instances)
    with started(planner, pddl, deadline) as wait:
        graph = graph or Relaxation(ground(model, instances.allowance))
        answer = (
            {"outcome": "unsolvable"} if planner in PLANNERS and _is_hopeless(graph) else wait()
        )
    outcome = answer["outcome"]
    if outcome == "gave up" and (proof := _try_blind(graph, deadline)) and proof.plan is None:
        return proof
    if outcome == "unsolvable":
        return Solution(graph, None, True, planner)
    if "plan" not in answer:
        raise _failure(planner, answer, deadline)
    actions = {action.name: action for action in graph.task.actions}
    names = [f"({' '.join(pddl.original(step))})" for step in answer["plan"]]
    if stray := next((name for name in names if name not in actions), None):
        raise InputError(f"planner '{planner}' used {stray}, which never applies; try another")
    plan = [actions[name] for name in names]
    return Solution(graph, plan, outcome == "optimal" and pddl.exact, planner)


def _unknown(planner: str, engines: Sequence[str]) -> InputError:
    known = list(dict.fromkeys([*PLANNERS, *engines]))
    hint = did_you_mean(planner, known) or f"; choose from {', '.join(known)}, or install it"
    return InputError(f"unknown planner '{planner}'{hint}")


def _failure(planner: str, answer: dict[str, str], deadline: Deadline) -> PlanshapeError:
    match answer["outcome"]:
        case "unknown":
            return _unknown(planner, answer["engines"])
        case "time":
            return deadline.passed("searching")
        case "memory":
            limit = f"{limits.PLANNER_BYTES >> 30} GB"
            return LimitError(f"planner '{planner}' ran out of memory ({limit}); simplify the task")
        case "gave up":
            return LimitError(f"planner '{planner}' gave up without a proof; try --planner auto")
    return InputError(f"planner '{planner}' failed: {answer['detail']}; try --planner builtin")
