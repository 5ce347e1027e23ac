"""Put counted recipes into an order in which each applies."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from planshape import limits
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.recipes import Cookbook, Counts, Recipe, Shortage
from planshape.planning.quantities import level
from planshape.planning.search.best_first import path_to
from planshape.planning.search.space import State

TRIES = 3
"""States tried for each counted action. An order that exists is mostly the first one tried."""
SPARE_TRIES = 500
DETOUR_TRIES = 30
"""How many times more states are tried when actions that were not counted may be added."""


_Node = tuple[State, tuple[int, ...]]
"""A state, and the uses that each counted recipe has left."""


class Ordering(NamedTuple):
    """The furthest that the search came."""

    actions: list[int]
    state: State
    unused: list[int]
    """The recipes that still had uses left."""


def _rank(recipe: Recipe) -> tuple[bool, int, Number]:
    """Make tools first, gather only when nothing can be made, and move on only after that.

    Of two recipes, the one that must have more in hand than it uses goes first.
    """
    set_to = [each.amount for each in recipe.changes if each.operator == "assign"]
    used = [-n for _, _, _, n in recipe.changes if isinstance(n, Number) and n < 0]
    margin = sum(least for quantity, least in recipe.needs.items() if quantity[0][1] > 0) - sum(
        used
    )
    return 0 in set_to, -(1 in set_to) - bool(used), -margin


def follow(
    book: Cookbook, start: State, counts: Counts, deadline: Deadline, detours: bool = False
) -> Ordering:
    """Search depth first for an order of the counted recipes that uses them all or meets the goal.

    With `detours`, any action may be added where no counted one applies, until the goal is met.
    A detour is put off if it makes nothing newly true, or makes more of an item than was counted.
    """
    space = book.space
    counted = sorted(+counts, key=lambda number: _rank(book.recipes[number]))
    tries = (TRIES * counts.total() + SPARE_TRIES) * (DETOUR_TRIES if detours else 1)
    parents: dict[_Node, tuple[_Node, int] | None] = {}
    known: defaultdict[int, int] = defaultdict(int)
    order = count()
    queue: list[tuple[tuple[int, int], int, _Node, int, int]] = []
    best = node = (start, tuple(counts[number] for number in counted))
    step, idle = None, 0
    while True:
        if node not in parents:
            deadline.check("searching")
            parents[node] = step
            state, uses = node
            left = sum(uses)
            if space.is_goal(state) or not (left or detours):
                best = node
                break
            best = node if left < sum(best[1]) else best
            applicable, is_true = space.applicable(state), space.truth(state)
            for place, number in enumerate(counted):
                action, literals, _, _ = book.recipes[number]
                if uses[place] and action in applicable and all(map(is_true, literals)):
                    heappush(queue, ((left - 1, 0), next(order), node, action, place))
            idle += not space.closed(state) & ~known[left]
            known[left] |= space.closed(state)
            for action in applicable if detours else ():
                heappush(
                    queue, ((left, idle + book.makes_items[action]), next(order), node, action, -1)
                )
        if not queue or len(parents) > tries:
            break
        (_, idle), _, (state, uses), action, place = entry = heappop(queue)
        step = entry[2], action
        uses = uses if place < 0 else (*uses[:place], uses[place] - 1, *uses[place + 1 :])
        node = space.apply(state, action), uses
    unused = [number for number, left in zip(counted, best[1], strict=True) if left]
    return Ordering(path_to(parents, best), best[0], unused)


def complete(
    book: Cookbook,
    found: Ordering,
    recount: Callable[[State], Counts | Shortage | None],
    deadline: Deadline,
    detours: bool = False,
) -> Ordering:
    """Go on from where ordering got stuck, with new counts from there, while those get smaller."""
    most = limits.PLAN_STEPS
    while not book.space.is_goal(found.state):
        counts = recount(found.state)
        if not isinstance(counts, Counter) or counts.total() > most:
            break
        most = counts.total() - 1
        more = follow(book, found.state, counts, deadline, detours)
        found = more._replace(actions=found.actions + more.actions)
    return found


def culprits(book: Cookbook, stuck: Ordering) -> list[int]:
    """The unused recipes, starting with those that wait for what no other unused one makes."""
    levels = book.levels(stuck.state)

    def is_starved(number: int) -> bool:
        return any(
            level(quantity, levels) < least
            and all(gains.get(other, 0) <= 0 for other in stuck.unused)
            for quantity, least, gains in book.at_end(book.recipes[number].needs)
        )

    return sorted(stuck.unused, key=is_starved, reverse=True)


def follow_all(book: Cookbook, milestones: Sequence[Counts], deadline: Deadline) -> Ordering:
    """Follow ever larger counts, each from where the one before it ended."""
    reached, used = Ordering([], book.space.initial, []), Counts()
    for counts in milestones:
        actions, state, unused = follow(book, reached.state, counts - used, deadline)
        reached, used = Ordering(reached.actions + actions, state, unused), counts
        if unused or book.space.is_goal(state):
            break
    return reached
