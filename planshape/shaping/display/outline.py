"""A graph as people read it, in a table or a picture: five chops of wood are one item."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from planshape.pddl.numeric import Fluent, spell
from planshape.shaping.subgoals import Landmark, Subgoal, grouped, in_all, noun

MOST_RUNS = 3
"""An item whose ids fall into more runs than this shows only the first and the last."""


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
    groups = grouped(nodes)
    places = {node.id: place for place, group in enumerate(groups) for node in group}
    awaited = {parent for node in nodes for parent in _predecessors(node)}
    consumed: Counter[Fluent] = Counter()
    for node in nodes:
        consumed.update(dict(node.consumes))
    items = []
    for place, group in enumerate(groups):
        parents = sorted({each for node in group for each in _predecessors(node)})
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
        # Items may need each other, as seeds and crops do. Only the first need is drawn.
        earlier = tuple(sorted(each for each in latest if each < place))
        after = sorted(map(_reference, latest.values()), key=str.isdigit)
        items.append(Item(_ids(group), action, conditions, after, earlier, for_goal))
    return items


def _predecessors(node: Subgoal | Landmark) -> tuple[int, ...]:
    return node.waits_for if isinstance(node, Subgoal) else node.after


def _reference(node: Subgoal | Landmark) -> str:
    amounts = (f"{spell(total)} {noun(fluent)}" for fluent, total in node.gathers)
    return next(amounts, str(node.id))


def _ids(group: Sequence[Subgoal | Landmark]) -> str:
    """Such as "8,11-14"."""
    numbered = groupby(enumerate(node.id for node in group), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in numbered]
    if len(runs) > MOST_RUNS:
        return f"{group[0].id},...,{group[-1].id}"
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _actions(group: Sequence[Subgoal | Landmark]) -> str:
    first, *others = dict.fromkeys(node.action for node in group if isinstance(node, Subgoal))
    if others:
        return f"{first} and {len(group) - 1} more"
    return f"{first} x {len(group)}" if len(group) > 1 else first
