"""Find any plan for a task with numbers, by going where the least is missing."""

import math
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from heapq import heappop, heappush
from itertools import count

from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number, Values
from planshape.planning.quantities import Needs, Quantity, level
from planshape.planning.relaxation import Relaxation
from planshape.planning.search.best_first import Parents, check_limits, path_to
from planshape.planning.search.heuristics import relaxed_plan
from planshape.planning.search.space import StateSpace

HELPFUL_TURNS = 3
"""Turns for states that a relaxed plan's action led to, for each turn open to all."""
DEPTH_WEIGHT = 0.02
"""What each action so far adds to an estimate. It keeps the search off endless level paths."""
CHILD_WORK = 50
"""The work of making and estimating one state."""


def descend(
    space: StateSpace, graph: Relaxation, strides: Mapping[Quantity, Number], deadline: Deadline
) -> list[int] | None:
    """Greedy search, on a relaxed plan's length and on the numbers that its actions still lack.

    Novel states go first: those with a fact or a value that no state as near to the goal has had.
    `strides` has the most that one action adds to a quantity, if known.
    """
    task = graph.task
    goal = graph.quantities.needs_of([*task.goal.mentioned()])
    needs_of = cache(lambda n: graph.quantities.needs_of(task.actions[n].precondition.literals))

    def lacking(wanted: Iterable[Needs], values: Values) -> float:
        """A sum of square roots, so that of two targets the nearer one pulls harder."""
        return sum(
            math.sqrt(min(missing, 1e18) / strides.get(quantity, 1))
            for needs in wanted
            for quantity, least in needs.items()
            if (missing := least - level(quantity, values)) > 0
        )

    parents: Parents = {space.initial: None}
    nearest: dict[Hashable, float] = {}
    order, turns = count(), count()
    every = [(False, 0.0, next(order), 0, space.initial)]
    helpful, expanded = every[:0], set()
    cut_short = None
    while every:
        is_helpful = helpful and next(turns) % (HELPFUL_TURNS + 1)
        *_, depth, state = heappop(helpful if is_helpful else every)
        if state in expanded:
            continue
        expanded.add(state)
        if space.is_goal(state):
            return path_to(parents, state)
        deadline.spend(space.work + len(graph.operators))
        check_limits(len(parents), space, deadline)
        guide = relaxed_plan(graph, graph.holding(space.atoms(state), space.values(state)))
        if guide is None:
            continue
        wanted = [goal, *map(needs_of, sorted(guide))]
        for action in space.applicable(state):
            try:
                after = space.apply(state, action)
            except LimitError as error:  # A number grew too long. Other paths may still do.
                cut_short = error
                continue
            if after in parents:
                continue
            deadline.spend(CHILD_WORK)
            parents[after], values = (state, action), space.values(after)
            estimate = len(guide) - (action in guide) / 2 + lacking(wanted, values)
            features = (*space.atoms(after), *values.items())
            novel = [each for each in features if estimate < nearest.get(each, math.inf)]
            nearest |= dict.fromkeys(novel, estimate)
            rank = not novel, estimate + DEPTH_WEIGHT * depth, next(order)
            for queue in (every, helpful) if action in guide else (every,):
                heappush(queue, (*rank, depth + 1, after))
    if cut_short:
        raise cut_short
    return None
