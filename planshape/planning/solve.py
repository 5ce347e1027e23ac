"""Find a plan: in this process if the task is small, otherwise with Fast Downward."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from planshape import limits
from planshape.errors import LimitError
from planshape.limits import Allowance, Deadline
from planshape.pddl.model import Model
from planshape.pddl.numeric import Number
from planshape.planning.grounding.ground_task import Action, GroundTask
from planshape.planning.grounding.grounder import ground
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.best_first import astar, greedy
from planshape.planning.search.heuristics import LandmarkCut, relaxed_plan
from planshape.planning.search.relevance import relevant_part
from planshape.planning.search.space import State, StateSpace

# Work is counted, and not timed, so that a task gets the same plan on every machine. Together
# these two take about as long as starting Fast Downward.
SMALL_TASK = 40_000
"""Literals that are grounded before an outside planner is started."""
SMALL_SEARCH = 40_000
"""Moves that the blind search tries."""
BLIND_SHARE = 0.3
"""The most of the time limit that the blind search may take."""


class Solution(NamedTuple):
    graph: Relaxation
    """The ground task, as `graph.task`, and its relaxation."""
    plan: Sequence[Action] | None
    """None if it is proven that there is none."""
    optimal: bool
    planner: str


def solve(model: Model, planner: str, deadline: Deadline) -> Solution:
    small = None
    with suppress(LimitError):
        small = _ground(model, deadline, SMALL_TASK) if planner == "auto" else None
    if small and (solution := _try_blind(small, deadline)):
        return solution
    # Imported late: it takes longer than solving a small task.
    from planshape.planning.outside import process

    if planner == "builtin" or (planner == "auto" and not process.fast_downward_binary()):
        graph = small or _ground(model, deadline)
        return (None if small else _try_blind(graph, deadline)) or _search(graph, deadline)
    name = "fast-downward" if planner == "auto" else planner
    with process.started(name, model, deadline) as job:
        graph = small or _ground(model, deadline)
        if planner == "auto" and not small and (solution := _try_blind(graph, deadline)):
            return solution
        if name == "fast-downward" and _is_hopeless(graph):
            return Solution(graph, None, True, name)
        try:
            return Solution(graph, *job.result(graph.task), name)
        except process.GaveUpError:
            if (proof := _try_blind(graph, deadline)) and proof.plan is None:
                return proof
            raise


def _ground(model: Model, deadline: Deadline, size: int = limits.GROUND_SIZE) -> Relaxation:
    return Relaxation(ground(model, Allowance(deadline, size)))


def plan_cost(task: GroundTask, plan: Sequence[Action]) -> Number:
    """What the actions cost when they are taken in turn, whether or not they apply."""
    if not any(action.extra_costs for action in plan):
        return sum(action.cost for action in plan)
    space = StateSpace(replace(task, actions=tuple(plan)))
    states = accumulate(range(len(plan) - 1), space.apply, initial=space.initial)
    return sum(space.cost(state, action) for action, state in enumerate(states))


def _whole_costs(task: GroundTask) -> list[int]:
    scale = math.lcm(*{action.cost.denominator for action in task.actions})
    return [int(action.cost * scale) for action in task.actions]


def _found(
    graph: Relaxation, part: GroundTask, numbers: list[int] | None, optimal: bool = True
) -> Solution:
    """A plan for the task's relevant part, in the whole task's actions."""
    whole = graph.task.by_name
    plan = None if numbers is None else [whole[part.actions[number].name] for number in numbers]
    return Solution(graph, plan, optimal, "builtin")


def _is_hopeless(graph: Relaxation) -> bool:
    return relaxed_plan(graph, graph.holding(graph.task.init)) is None


def _try_blind(graph: Relaxation, deadline: Deadline) -> Solution | None:
    """Solve the task by a short search with no heuristic, or return None."""
    task = relevant_part(graph.task)
    if _is_hopeless(graph):
        return _found(graph, task, None)
    space, costs = StateSpace(task), _whole_costs(task)
    # A move takes longer where there are effects to test and rules to apply.
    effects = sum(len(action.effects) for action in task.actions) // max(1, len(task.actions))
    effort = 1 + effects // 8 + sum(map(len, task.strata)) // 16
    dearest = max([1, *costs])

    def patience(cost: float) -> float:
        """Allow more moves at depth: a search that gets deep has few states to choose from."""
        return SMALL_SEARCH * (1 + cost / dearest / 100) / effort

    with suppress(LimitError):
        plan = astar(
            space, space.initial, costs, lambda _: 0, deadline.share(BLIND_SHARE), patience
        )
        return _found(graph, task, plan)
    deadline.check("searching")
    return None


def _search(graph: Relaxation, deadline: Deadline) -> Solution:
    """Find any plan, then spend the remaining time on a cheaper one."""
    task = relevant_part(graph.task)
    space, relaxed, costs = StateSpace(task), Relaxation(task), _whole_costs(task)
    rough = greedy(space, relaxed, deadline)
    if rough is None:
        return _found(graph, task, None)
    deadline = deadline.share(limits.SEARCH_SHARE)
    bound = LandmarkCut(relaxed, costs)

    @cache
    def estimate(state: State) -> float:
        return bound(relaxed.holding(space.atoms(state), space.values(state)), deadline)

    below = sum(costs[number] for number in rough)
    try:
        cheaper = astar(space, space.initial, costs, estimate, deadline, below=below)
    except LimitError:
        return _found(graph, task, rough, optimal=False)
    return _found(graph, task, rough if cheaper is None else cheaper)
