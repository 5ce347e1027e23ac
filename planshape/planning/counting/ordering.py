"""Put counted recipes into an order in which each applies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.recipes import Cookbook, Counts, PlanStage, Recipe
from planshape.planning.grounding.ground_task import Update
from planshape.planning.quantities import level
from planshape.planning.search.best_first import path_to
from planshape.planning.search.space import State

PATIENCE = 500
"""States tried with no progress. An order that exists is mostly the first one tried."""
DETOUR_PATIENCE = 3000


class _Node(NamedTuple):
    state: State
    uses: tuple[int, ...]
    """The uses that each counted recipe has left."""


class Ordering(NamedTuple):
    """The furthest that the search came."""

    actions: list[int]
    state: State
    unused: list[int]
    """The recipes that still had uses left."""


def _is_gain(update: Update) -> bool:
    return (update.increment or 0) > 0


def _rank(recipe: Recipe) -> tuple[bool, int, Number]:
    """Make tools first, gather only when nothing can be made, and move on only after that.

    Of two recipes, the one that must have more in hand than it uses goes first.
    """
    set_to = [each.amount for each in recipe.changes if each.operator == "assign"]
    used = [-n for each in recipe.changes if (n := each.increment) and n < 0]
    held = sum(least for quantity, least in recipe.needs.items() if quantity[0][1] > 0)
    return 0 in set_to, -(1 in set_to) - bool(used), sum(used) - held


def follow(
    book: Cookbook, start: State, counts: Counts, deadline: Deadline, detours: bool = False
) -> Ordering:
    """Search depth first for an order of the counted recipes that uses them all or meets the goal.

    With `detours`, any action may be added where no counted one applies, until the goal is met.
    A detour is put off if it makes nothing newly true, or makes more of an item than was counted.
    """
    space = book.space
    counted = sorted(+counts, key=lambda number: _rank(book.recipes[number]))
    makes_items = [any(map(_is_gain, action.updates)) for action in space.task.actions]
    patience = DETOUR_PATIENCE if detours else PATIENCE
    best = _Node(start, tuple(counts[number] for number in counted))
    parents: dict[_Node, tuple[_Node, int] | None] = {}
    seen: defaultdict[int, int] = defaultdict(int)
    """All that has been true with so many uses left."""
    order = count()
    queue: list[tuple[int, int, int, _Node, int, tuple[int, ...]]] = []
    node, edge, idle, tries = best, None, 0, patience
    while True:
        if node not in parents:
            deadline.spend(space.work)
            deadline.check("searching")
            parents[node], left = edge, sum(node.uses)
            if space.is_goal(node.state) or not (left or detours):
                best = node
                break
            if left < sum(best.uses):
                best, tries = node, len(parents) + patience
            idle += not space.closed(node.state) & ~seen[left]
            seen[left] |= space.closed(node.state)
            for action, uses in _counted_moves(book, counted, node):
                heappush(queue, (left - 1, 0, next(order), node, action, uses))
            for action in space.applicable(node.state) if detours else ():
                delay = idle + makes_items[action]
                heappush(queue, (left, delay, next(order), node, action, node.uses))
        if not queue or len(parents) > tries:
            break
        _, idle, _, parent, action, uses = heappop(queue)
        node, edge = _Node(space.apply(parent.state, action), uses), (parent, action)
    unused = [number for number, left in zip(counted, best.uses, strict=True) if left]
    return Ordering(path_to(parents, best), best.state, unused)


def _counted_moves(
    book: Cookbook, counted: Sequence[int], node: _Node
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The action of each counted recipe that applies, with the uses that it leaves."""
    state, uses = node
    applicable, is_true = book.space.applicable(state), book.space.truth(state)
    for place, number in enumerate(counted):
        action, literals, _, _ = book.recipes[number]
        if uses[place] and action in applicable and all(map(is_true, literals)):
            after = (*uses[:place], uses[place] - 1, *uses[place + 1 :])
            if not book.strands(number, state, dict(zip(counted, after, strict=True))):
                yield action, after


def next_stage(
    book: Cookbook, stuck: Ordering, counts: Counts, stages: Sequence[PlanStage]
) -> PlanStage | None:
    """The stage that is likeliest to rule out counts on which ordering got stuck.

    It is for an unused recipe, and best one that waits for what no other unused one makes.
    """
    levels = book.levels(stuck.state)

    def is_starved(number: int) -> bool:
        return any(
            level(quantity, levels) < least
            and all(gains.get(other, 0) <= 0 for other in stuck.unused)
            for quantity, least, gains in book.at_end(book.recipes[number].needs)
        )

    for number in sorted(stuck.unused, key=is_starved, reverse=True):
        was_used = book.recipes[number].action in stuck.actions
        for is_last in (was_used, not was_used) if counts[number] > 1 else (False,):
            if (number, is_last) not in stages:
                return PlanStage(number, is_last)
    return None


def follow_all(book: Cookbook, milestones: Sequence[Counts], deadline: Deadline) -> Ordering:
    """Follow ever larger counts, each from where the one before it ended."""
    reached, used = Ordering([], book.space.initial, []), Counts()
    for counts in milestones:
        actions, state, unused = follow(book, reached.state, counts - used, deadline)
        reached, used = Ordering(reached.actions + actions, state, unused), counts
        if unused or book.space.is_goal(state):
            break
    return reached
