"""The built-in searches. Each gives the numbers of a plan's actions, or None if there is none."""

import math
from collections.abc import Callable, Container, Sequence
from heapq import heappop, heappush
from itertools import count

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

Parents = dict[State, tuple[State, int] | None]


def _path(parents: Parents, state: State) -> list[int]:
    actions = []
    while step := parents[state]:
        state, action = step
        actions.append(action)
    return actions[::-1]


def _check(held: int, allowed: float, deadline: Deadline) -> None:
    deadline.check("searching")
    if held > allowed:
        raise LimitError(
            f"the built-in search passed its limit of {allowed:,} states; simplify the task, or "
            "use --planner fast-downward"
        )


def astar(
    space: StateSpace,
    start: State,
    costs: Sequence[Number],
    estimate: Callable[[State], float],
    deadline: Deadline,
    patience: Callable[[float], float] = lambda cost: math.inf,
    *,
    below: float = math.inf,
    settled: Container[State] = (),
) -> list[int] | None:
    """A cheapest plan, if one costs less than `below`.

    It raises `LimitError` after `patience(cost)` moves, where `cost` is how deep it has come.
    A path may also end at a `settled` state, one whose estimate is exact.
    """
    parents: Parents = {start: None}
    spent, moves = {start: 0}, 0.0
    order = count()
    queue = [(estimate(start), 0, next(order), start)]
    while queue and queue[0][0] < below:
        _, progress, _, state = heappop(queue)
        if -progress > spent[state]:
            continue
        if state in settled or space.is_goal(state):
            return _path(parents, state)
        _check(len(spent), limits.STATES, deadline)
        if moves > patience(-progress):
            raise LimitError("the search ran out of moves")
        for action in space.applicable(state):
            after, total = space.apply(state, action), costs[action] - progress
            moves += IDLE_MOVE if after == state else 1
            if total < spent.get(after, math.inf):
                spent[after], parents[after] = total, (state, action)
                heappush(queue, (total + estimate(after), -total, next(order), after))
    return None


def greedy(space: StateSpace, graph: Relaxation, deadline: Deadline) -> list[int] | None:
    """Any plan. Lazy greedy search, which prefers the relaxed plan's actions."""
    parents: Parents = {}
    order = count()
    every: list[tuple[int, int, State, int]] = []
    helpful: list[tuple[int, int, State, int]] = []
    state, step, nearest, credit = space.initial, None, math.inf, 0
    while True:
        if state not in parents:
            parents[state] = step
            if space.is_goal(state):
                return _path(parents, state)
            _check(len(every) + len(parents), limits.STATES, deadline)
            guide = relaxed_plan(graph, graph.holding(space.atoms(state), space.values(state)))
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
        step = heappop(queue)[2:]
        state = space.apply(*step)
