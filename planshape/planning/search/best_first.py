"""The built-in searches. Each gives the numbers of a plan's actions, or None if there is none."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import TypeVar

from planshape import limits
from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.heuristics import relaxed_plan
from planshape.planning.search.space import State, StateSpace

IDLE_MOVE = 0.2
"""What a move that changes nothing counts against a search's patience: it is that much quicker."""
BOOST = 1000
"""Turns for the preferred actions each time the goal comes nearer, as in Fast Downward."""
DEPTH_WEIGHT = 0.2
"""Where states never run out, the weight of depth, which keeps greedy search off endless paths."""

S = TypeVar("S")
Parents = dict[State, tuple[State, int] | None]


def path_to(parents: Mapping[S, tuple[S, int] | None], state: S) -> list[int]:
    """The actions that led to `state`, given each state's parent and the action from there."""
    actions = []
    while step := parents[state]:
        state, action = step
        actions.append(action)
    return actions[::-1]


def _check(held: int, space: StateSpace, deadline: Deadline) -> None:
    deadline.check("searching")
    allowed = limits.STATES
    if space.task.is_numeric:  # Such a state takes three times the memory, and more if it is long.
        allowed //= 3 + len(space.task.fluents) // 20
    if held > allowed:
        other = "kairos" if space.task.is_numeric else "fast-downward"
        raise LimitError(
            f"the built-in search passed its limit of {allowed:,} states; simplify the task, or "
            f"use --planner {other}"
        )


def astar(
    space: StateSpace,
    start: State,
    costs: Sequence[Number],
    estimate: Callable[[State], float],
    deadline: Deadline,
    patience: Callable[[Number], float] = lambda cost: math.inf,
    *,
    below: float | Number = math.inf,
    scale: int = 1,
    settled: Container[State] = (),
) -> list[int] | None:
    """A cheapest plan, if one costs less than `below`.

    It raises `LimitError` after `patience(cost)` moves, where `cost` is how deep it has come.
    A path may also end at a `settled` state, one whose estimate is exact. Where costs vary
    with the state, the space's are used, times `scale`.
    """
    parents: Parents = {start: None}
    spent: dict[State, Number] = {start: 0}
    apply, known, inf = space.apply, spent.get, math.inf
    moves, varying = 0.0, space.task.has_extra_costs
    order = count()
    queue: list[tuple[float, Number, int, State]] = [(estimate(start), 0, next(order), start)]
    while queue and queue[0][0] < below:
        _, progress, _, state = heappop(queue)
        if -progress > spent[state]:
            continue
        if state in settled or space.is_goal(state):
            return path_to(parents, state)
        _check(len(spent), space, deadline)
        if moves > patience(-progress):
            raise LimitError("the search ran out of moves")
        for action in space.applicable(state):
            if (after := apply(state, action)) == state:
                moves += IDLE_MOVE
                continue
            moves += 1
            total = (scale * space.cost(state, action) if varying else costs[action]) - progress
            if total < known(after, inf):
                spent[after], parents[after] = total, (state, action)
                heappush(queue, (total + estimate(after), -total, next(order), after))
    return None


def greedy(
    space: StateSpace,
    graph: Relaxation,
    deadline: Deadline,
    distance: Callable[[State, set[int]], float] = lambda state, guide: 0,
) -> list[int] | None:
    """Any plan, by lazy greedy search that prefers the relaxed plan's actions.

    A state's estimate is its relaxed plan's length, plus the `distance` that this overlooks.
    """
    parents: Parents = {}
    order = count()
    every: list[tuple[float, int, float, State, int]] = []
    helpful: list[tuple[float, int, float, State, int]] = []
    cut_short = None
    depth, stride = 0.0, DEPTH_WEIGHT if space.task.is_numeric else 0
    state, step, nearest, credit = space.initial, None, math.inf, 0
    while True:
        if state not in parents:
            parents[state] = step
            if space.is_goal(state):
                return path_to(parents, state)
            _check(len(every) + len(parents), space, deadline)
            guide = relaxed_plan(graph, graph.holding(space.atoms(state), space.values(state)))
            if guide is not None:
                estimate = len(guide) + distance(state, guide)
                if estimate < nearest:
                    nearest, credit = estimate, credit + BOOST
                for action in space.applicable(state):
                    for queue in (every, helpful) if action in guide else (every,):
                        heappush(
                            queue, (estimate + depth, next(order), depth + stride, state, action)
                        )
        if not every and cut_short:
            raise cut_short
        if not every:
            return None
        queue = helpful if helpful and credit > 0 else every
        credit += -1 if queue is helpful else 1
        _, _, depth, parent, action = heappop(queue)
        try:
            state, step = space.apply(parent, action), (parent, action)
        except LimitError as error:  # A number grew too long. Other paths may still do.
            cut_short = error
