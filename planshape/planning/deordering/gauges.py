"""Follow the numbers that are no resource, such as a position, a temperature or a refilled tank.

The actions that change such a gauge keep the plan's order, and each is recognised by the
comparisons that later actions need. Actions are numbered in the plan's order, with the goal last.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from planshape.pddl.literals import Literal
from planshape.pddl.numeric import Fluent, Number, Values
from planshape.planning.deordering.bounds import Bound, Signed
from planshape.planning.deordering.trace import TracedAction


class _Use(NamedTuple):
    """What one action needs of a group of gauges, and does to it."""

    number: int
    bounds: list[Bound]
    changes: dict[Fluent, Number]
    assigns: frozenset[Fluent]


class _History(NamedTuple):
    """A quantity before each use and after the last, with its extremes up to then."""

    values: list[Number | float]
    lowest: list[Number | float]
    highest: list[Number | float]


def gauge_suppliers(
    actions: Sequence[TracedAction], values: Values, gauges: set[Fluent], keep_all: bool
) -> dict[int, Fluent]:
    """The actions that move or define a gauge that a later one reads, each with that gauge."""
    suppliers: dict[int, Fluent] = {}
    read = set(gauges if keep_all else ())
    for number, action in reversed(list(enumerate(actions if gauges else ()))):
        for fluent, change in action.changes.items():
            if fluent in read and fluent in gauges and (change or fluent not in values):
                suppliers.setdefault(number, fluent)
        read.update(action.reads, *(bound.quantity.fluents for bound in action.bounds))
    return suppliers


def courses(actions: Sequence[TracedAction], values: Values, gauges: set[Fluent]) -> list["Course"]:
    """A course for each group of gauges that are compared together or changed together."""
    if not gauges:
        return []
    groups = {fluent: frozenset([fluent]) for fluent in gauges}
    for action in actions:
        compared = (bound.quantity.fluents for bound in action.bounds)
        for linked in ({*action.changes, *action.reads} & gauges, *compared):
            if len(parts := {groups[fluent] for fluent in linked & gauges}) > 1:
                merged = frozenset[Fluent]().union(*parts)
                groups |= dict.fromkeys(merged, merged)
    uses: defaultdict[frozenset[Fluent], list[_Use]] = defaultdict(list)
    for number, (_, _, bounds, reads, changes, assigns) in enumerate(actions):
        touched = reads.union(changes, *(bound.quantity.fluents for bound in bounds))
        for group in sorted({groups[fluent] for fluent in touched & gauges}, key=min):
            own = [bound for bound in bounds if bound.quantity.fluents <= group]
            moved = {fluent: change for fluent, change in changes.items() if fluent in group}
            uses[group].append(_Use(number, own, moved, assigns))
    return [
        Course(own, {each: values.get(each, 0) for each in group}) for group, own in uses.items()
    ]


class Course:
    """The values that a group of gauges goes through: the same in every order of the graph."""

    def __init__(self, uses: Sequence[_Use], start: dict[Fluent, Number]) -> None:
        self._uses = uses
        self._states = [now := start]
        for use in uses:
            now = now | {fluent: now[fluent] + change for fluent, change in use.changes.items()}
            self._states.append(now)
        self._histories: dict[Signed, _History] = {}

    def _history(self, quantity: Signed) -> _History:
        if quantity not in self._histories:
            values = list(map(quantity.value, self._states))
            extremes = [*accumulate(values, min)], [*accumulate(values, max)]
            self._histories[quantity] = _History(values, *extremes)
        return self._histories[quantity]

    def order(self, before: list[int]) -> None:
        """Add to each action's predecessors. Only those that change nothing here may swap."""
        writers = everyone = 0
        for number, _, changes, _ in self._uses:
            before[number] |= everyone if changes else writers
            everyone |= 1 << number
            writers |= bool(changes) << number

    def conditions(
        self, suppliers: Mapping[int, Fluent]
    ) -> Iterator[tuple[int, tuple[Literal, ...], bool]]:
        """Each of the `suppliers`, its condition, and whether that is new in the plan.

        Later needs are carried back. If x ≥ 10 is needed after two more moves of 3, then x ≥ 4 is
        needed now. A need that has held from the start is left out.
        """
        margins: dict[Signed, tuple[Number | float, bool]] = {}
        for place, (number, bounds, changes, assigns) in reversed(list(enumerate(self._uses))):
            if (moved := suppliers.get(number)) and moved in changes:
                condition = self._condition(place, margins, moved)
                is_new = any(
                    not each.is_met(self._history(each.quantity).highest[place])
                    for each in condition
                )
                yield number, tuple(sorted(each.literal for each in condition)), is_new
            if assigns:
                margins = {key: each for key, each in margins.items() if not key.fluents & assigns}
            for quantity, limit, strict in bounds:
                margin = self._history(quantity).values[place] - limit, not strict
                margins[quantity] = min(margin, margins.get(quantity, margin))

    def _condition(
        self, place: int, margins: dict[Signed, tuple[Number | float, bool]], moved: Fluent
    ) -> list[Bound]:
        """`margins` says by how much the plan beats the tightest later bound on each quantity."""
        needed: dict[Signed, Bound] = {}
        for quantity, (margin, inclusive) in margins.items():
            values, lowest, _ = self._history(quantity)
            if isinstance(limit := values[place + 1] - margin, Number):
                bound = Bound(quantity, limit, not inclusive)
                needed |= {} if bound.is_met(lowest[place]) else {quantity: bound}
        if all(each.is_met(self._history(key).values[place]) for key, each in needed.items()):
            # Nothing that is needed turns true here, so the action is known by where it leads.
            own = Signed(moved, -1 if self._uses[place].changes[moved] < 0 else 1)
            needed[own] = Bound(own, own.sign * self._states[place + 1][moved])
        return list(needed.values())

    def links(self) -> Iterator[tuple[int, Literal, int]]:
        """The action since which a bound has held, the bound, and the action that needs it."""
        since = dict[Bound, int | None]({each: None for use in self._uses for each in use.bounds})
        for place, (number, bounds, changes, _) in enumerate(self._uses):
            for bound in bounds:
                if (supplier := since[bound]) is not None:
                    yield supplier, bound.literal, number
            for bound in since if changes else ():
                if not bound.is_met(self._history(bound.quantity).values[place]):
                    since[bound] = number
