"""A graph as people read it, in a table or a picture: five chops of wood are one item."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import groupby
from typing import NamedTuple

from planshape.bitsets import close_and_reduce, mask_of
from planshape.pddl.numeric import Fluent, spell
from planshape.shaping.subgoals import Ids, Landmark, Subgoal, grouped, in_all, noun

MOST_RUNS = 3
"""An item whose ids fall into more runs than this shows only the first and the last."""


_Group = Sequence[Subgoal | Landmark]


class Item(NamedTuple):
    ids: str
    action: str
    """Empty for landmarks."""
    conditions: list[str]
    """All must hold, unless one starts with "or"."""
    after: list[str]
    """Its predecessors: an id, or for a resource an amount, such as "2 wood"."""
    parents: tuple[int, ...]
    """The places of the earlier items that it comes after."""
    for_goal: bool


def outline(nodes: Sequence[Subgoal | Landmark]) -> list[Item]:
    before = _predecessors(nodes)
    groups = _needs_first(grouped(nodes), before)
    places = {node.id: place for place, group in enumerate(groups) for node in group}
    awaited = set[int]().union(*before)
    consumed: Counter[Fluent] = Counter()
    for node in nodes:
        consumed.update(dict(node.consumes))
    items = []
    for place, group in enumerate(groups):
        parents = sorted({each for node in group for each in before[node.id]})
        latest = {places[each]: nodes[each] for each in parents if places[each] != place}
        last = group[-1]
        if isinstance(last, Subgoal):
            action, conditions = _actions(group), list(last.condition)
            for_goal = any(consumer is None for _, consumer in last.supplies)
        else:
            action, conditions = "", list(last.options[0])
            conditions += [f"or {' '.join(option)}" for option in last.options[1:]]
            for_goal = last.in_goal or len(last.options[0]) > 1
        for fluent, total in last.gathers:
            conditions.append(in_all(last.gathers))
            for_goal |= last.id not in awaited and total > consumed[fluent]
        earlier = tuple(sorted(each for each in latest if each < place))
        after = _references(latest.values())
        items.append(Item(_ids(group), action, conditions, after, earlier, for_goal))
    return items


def _predecessors(nodes: _Group) -> list[Ids]:
    """The valid order, but a consumer follows only the amount that it needs, not its rivals' too.

    A tracker knows that amount, unless a resource has several sources.
    """
    subgoals = [node for node in nodes if isinstance(node, Subgoal)]
    if all(each.waits_for == each.after for each in subgoals) or any(s.raises for s in subgoals):
        return [node.after for node in nodes]
    before = []
    for subgoal in subgoals:
        uses = dict(subgoal.consumes).keys()
        others = (each for each in subgoal.after if uses.isdisjoint(dict(nodes[each].gathers)))
        before.append(mask_of([*subgoal.waits_for, *others]))
    return close_and_reduce(before)[1]


def _needs_first(groups: Sequence[_Group], before: Sequence[Ids]) -> list[_Group]:
    """Put logs before planks, even if the first plank is made from a log that was there already.

    Items that need each other, as seeds and crops do, keep the plan's order.
    """
    places = {node.id: place for place, group in enumerate(groups) for node in group}
    sorter = TopologicalSorter[int]()
    for place, group in enumerate(groups):
        sorter.add(place, *{places[each] for node in group for each in before[node.id]} - {place})
    with suppress(CycleError):
        sorter.prepare()
    order, ready = [], sorted(sorter.get_ready())
    while ready:
        order.append(heappop(ready))
        sorter.done(order[-1])
        for place in sorter.get_ready():
            heappush(ready, place)
    return [groups[place] for place in dict.fromkeys([*order, *range(len(groups))])]


def _references(nodes: Collection[Subgoal | Landmark]) -> list[str]:
    totals = dict(sorted(total for node in nodes for total in node.gathers))
    amounts = [f"{spell(total)} {noun(fluent)}" for fluent, total in totals.items()]
    return amounts + [str(node.id) for node in nodes if not node.gathers]


def _ids(group: _Group) -> str:
    """Such as "8,11-14"."""
    numbered = groupby(enumerate(node.id for node in group), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in numbered]
    if len(runs) > MOST_RUNS:
        return f"{group[0].id},...,{group[-1].id}"
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _actions(group: _Group) -> str:
    first, *others = dict.fromkeys(node.action for node in group if isinstance(node, Subgoal))
    if others:
        return f"{first} and {len(group) - 1} more"
    return f"{first} x {len(group)}" if len(group) > 1 else first
