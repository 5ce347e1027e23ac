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

S = TypeVar("S")
Parents = dict[State, tuple[State, int] | None]


def path_to(parents: Mapping[S, tuple[S, int] | None], state: S) -> list[int]:
    """The actions that led to `state`, given each state's parent and the action from there."""
    actions = []
    while step := parents[state]:
        state, action = step
        actions.append(action)
    return actions[::-1]


def check_limits(held: int, space: StateSpace, deadline: Deadline) -> None:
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
        check_limits(len(spent), space, deadline)
        if moves > patience(-progress):
            raise LimitError("the search ran out of moves")
        for action in space.applicable(state):
            if (after := apply(state, action)) == state:
                moves += IDLE_MOVE
                continue
            moves += 1
            cost = max(0, scale * space.cost(state, action)) if varying else costs[action]
            total = cost - progress
            if total < known(after, inf):
                spent[after], parents[after] = total, (state, action)
                heappush(queue, (total + estimate(after), -total, next(order), after))
    return None


def greedy(space: StateSpace, graph: Relaxation, deadline: Deadline) -> list[int] | None:
    """Any plan, by lazy greedy search that prefers the relaxed plan's actions."""
    parents: Parents = {}
    order = count()
    every: list[tuple[int, int, State, int]] = []
    helpful: list[tuple[int, int, State, int]] = []
    state, edge, nearest, credit = space.initial, None, math.inf, 0
    while True:
        if state not in parents:
            parents[state] = edge
            if space.is_goal(state):
                return path_to(parents, state)
            check_limits(len(every) + len(parents), space, deadline)
            guide = relaxed_plan(graph, graph.holding(space.atoms(state)))
            if guide is not None:
                if len(guide) < nearest:
                    nearest, credit = len(guide), credit + BOOST
                for action in space.applicable(state):
                    for queue in (every, helpful) if action in guide else (every,):
                        heappush(queue, (len(guide), next(order), state, action))
        if not every:
            return None
        queue = helpful if helpful and credit > 0 else every
        credit += -1 if queue is helpful else 1
        _, _, parent, action = heappop(queue)
        state, edge = space.apply(parent, action), (parent, action)
