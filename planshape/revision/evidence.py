"""What is known of a world: the changes of label seen, and the labels that have been searched.

A label is *searched* once every action has been tried so often in each of its states that a change
which was not seen there cannot be made there. Labels are numbered as they are met, and a set of
them is a bit mask, so that one operation tests a condition in all of them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple

from planshape.atoms import Atom, Label
from planshape.bitsets import mask_of, members
from planshape.pddl.literals import Literal, predicate_of
from planshape.pddl.model import Model, literals_in
from planshape.pddl.numeric import Fluent, Number, is_comparison, values_in
from planshape.revision.changes import Change, change_between, shape
from planshape.revision.constants import CONFIDENCE, MOST_LABELS
from planshape.revision.seen_atoms import SeenAtoms
from planshape.revision.starts import Starts

Labels = int
"""A set of labels, with a bit for each."""

UNNUMBERED = -1
"""A label that came after `MOST_LABELS` others, and showed nothing new."""


class Effort(NamedTuple):
    """How a label was searched: so many tries of every action, in so many states."""

    tries: float
    states: int


class Evidence:
    def __init__(
        self,
        model: Model,
        label_of: Callable[[Any], Label] = frozenset,
        confidence: float = CONFIDENCE,
    ) -> None:
        """Callers give labels as they are, or by keys of their own, which `label_of` reads."""
        self.model, self.confidence = model, confidence
        self.seen = SeenAtoms(model)
        self.read = lru_cache(maxsize=1 << 12)(lambda key: self.seen.read(label_of(key)))
        self.starts = Starts(confidence)
        self.labels: list[tuple[Atom, ...]] = []
        self.where: dict[Atom, Labels] = {}
        self.values: defaultdict[Fluent, dict[Number, Labels]] = defaultdict(dict)
        self.changes: dict[Change, Labels] = {}
        """Each change, with the labels from which it was made."""
        self.sightings: dict[Change, Counter[tuple[int, int]]] = {}
        """How often each change led from one label to another."""
        self.dates: dict[Change, int] = {}
        """The step at which each was first seen."""
        self.routes: dict[int, tuple[int, int]] = {}
        """For each label, the fewest changes known to lead to it, and the label before it."""
        self.searched: Labels = 0
        self.dead_ends: Labels = 0
        """The labels that a search has met only as an episode ended, if at all."""
        self.efforts: dict[int, Effort] = {}
        self.outdated: defaultdict[Literal, Labels] = defaultdict(int)
        """Labels that were searched before a search was proved wrong about this literal."""
        self.hides_steps = False
        """Whether the world has steps that the model's atoms do not show."""
        self.lost: list[tuple[Change, int]] = []
        """The changes that a label once had, and that a new search of it did not show."""
        self.version = 0
        """Rises with anything that could alter a repair."""
        self.renew()
        self._numbers: dict[tuple[Atom, ...], int] = {}
        self._by_key: dict[Hashable, int] = {}
        self._pairs: dict[tuple[int, int], Change] = {}

    def renew(self) -> None:
        """Begin to look again, as an env may have changed."""
        self._is_renewed = bool(self.changes)
        self.recent: defaultdict[Change, Labels] = defaultdict(int)
        self.surveyed: Labels = 0
        """The labels in which every action has since been tried, if not often enough to be sure,"""
        self.verified: Labels = 0
        """and those that have since been searched."""

    @property
    def is_rough(self) -> bool:
        """Whether the model may leave out detail on purpose, as far as is known."""
        return self.hides_steps or not self.searched

    @property
    def everywhere(self) -> Labels:
        return (1 << len(self.labels)) - 1

    def shown(self) -> frozenset[str]:
        """The predicates that labels report. Of the others, the model's word is taken."""
        stated = set(map(predicate_of, self.model.init)) - self.model.changeable
        changing = {predicate for change in self.changes for predicate, _ in shape(change)}
        return frozenset(map(predicate_of, self.where)) - (stated - changing)

    def omitted(self) -> set[Atom]:
        """The initial facts that no label has shown and no action deletes. They are believed."""
        effects = (each for schema in self.model.schemas.values() for each in schema.effects)
        deleted = {x.predicate for each in effects for x in each.literals if not x.positive}
        return {
            x for x in self.model.init if x not in self.where and predicate_of(x) not in deleted
        }

    def mishaps(self) -> dict[Change, Labels]:
        """Where each change ends the episode short of the goal. A rough model may forbid that."""
        last = set(members(self.endings())) if self.hides_steps else set()
        goal = {each.predicate for each in literals_in(self.model.goal)}
        return {
            change: mask_of(before for before, after in self.sightings[change] if after in last)
            for change in (self.changes if last else ())
            if goal.isdisjoint(predicate for predicate, _ in shape(change))
        }

    def number(self, key: Hashable, is_needed: bool = False) -> int:
        if (number := self._by_key.get(key)) is None:
            if len(self.labels) >= MOST_LABELS and not is_needed:
                return UNNUMBERED
            label = tuple(sorted(self.read(key)))
            number = self._by_key[key] = self._numbers.setdefault(label, len(self.labels))
            if number == len(self.labels):
                self._add(label)
        return number

    def known(self, key: Hashable) -> int:
        return self._by_key.get(key, UNNUMBERED)

    def _add(self, label: tuple[Atom, ...]) -> None:
        bit, where = 1 << len(self.labels), self.where
        self.labels.append(label)
        self.version += 1
        for atom in label:
            if atom in where or not is_comparison(atom):  # The first test is far quicker.
                where[atom] = where.get(atom, 0) | bit
        for fluent, value in values_in(label).items() if self.model.fluents else ():
            self.values[fluent][value] = self.values[fluent].get(value, 0) | bit

    def see_start(self, key: Hashable, times: int = 1) -> None:
        self.routes[self.number(key, is_needed=True)] = 0, UNNUMBERED
        self.starts.see(self.read(key), times)

    def see(self, before: Hashable, after: Hashable, step: int = 0, times: int = 1) -> None:
        """Record that one label followed another, or began an episode if `before` is None."""
        if before is None:
            self.see_start(after, times)
            return
        pair = self.number(before), self.number(after)
        if not (change := self._pairs.get(pair)):
            change = change_between(self.read(before), self.read(after))
            if change and change not in self.changes:
                pair = self.number(before, is_needed=True), self.number(after, is_needed=True)
                self.changes[change], self.sightings[change] = 0, Counter()
                self.dates[change] = step
            if not change or pair[0] == UNNUMBERED:
                return
            self._add_change(change, 1 << pair[0])
            if pair[1] != UNNUMBERED:
                self._pairs[pair] = change
        self.sightings[change][pair] += times
        self.recent[change] |= 1 << pair[0]
        self.version += bool(self.values)
        if self.depth(pair[0]) + 1 < self.depth(pair[1]):
            self.routes[pair[1]] = self.depth(pair[0]) + 1, pair[0]

    @property
    def searchable(self) -> Labels:
        """The labels that have had all their changes recorded."""
        return (1 << min(len(self.labels), MOST_LABELS)) - 1

    def depth(self, label: int) -> int:
        return self.routes[label][0] if label in self.routes else MOST_LABELS

    def is_last(self, label: int) -> bool:
        """Whether episodes end there: the label before it was surveyed, and it has no state."""
        before = self.routes.get(label, (0, UNNUMBERED))[1]
        return before != UNNUMBERED and bool(self.surveyed >> before & self.dead_ends >> label & 1)

    def endings(self) -> Labels:
        """The labels in which episodes end, so that nothing can be tested there."""
        return mask_of(filter(self.is_last, members(self.dead_ends)))

    def is_complete(self) -> bool:
        """Whether every label has been searched, so that the world has no other."""
        rest = self.everywhere & ~self.searched
        return not rest & ~self.dead_ends and not rest & ~self.endings()  # The first is quicker.

    def way_to(self, label: int) -> list[int]:
        """The labels before this one on the shortest known way to it, the nearest first."""
        way = []
        while label in self.routes and (label := self.routes[label][1]) != UNNUMBERED:
            way.append(label)
        return way

    def _add_change(self, change: Change, label: Labels) -> None:
        if not self.changes[change] & label:
            self.changes[change] |= label
            self.version += 1
            for literal in change if self.searched & label else ():
                self.outdated[literal] = self.searched

    def finish_search(self, label: int, effort: Effort) -> None:
        bit = 1 << label
        if self._is_renewed:
            gone = (change for change, labels in self.changes.items() if labels & bit)
            self.lost += ((change, label) for change in gone if not self.recent[change] & bit)
        self.searched |= bit
        self.surveyed |= bit
        self.verified |= bit
        self.efforts[label] = effort
        self.version += 1
        for literal in self.outdated:
            self.outdated[literal] &= ~bit

    def forget(self, change: Change, labels: Labels) -> None:
        """Drop the sightings of a change from these labels, unless they are recent."""
        labels &= ~self.recent[change]
        for pair in [each for each in self.sightings.get(change, ()) if labels >> each[0] & 1]:
            del self.sightings[change][pair]
            self._pairs.pop(pair, None)
        if left := self.changes.pop(change, 0) & ~labels:
            self.changes[change] = left
        self.version += 1


def first(labels: Labels) -> int:
    """The number of the earliest of these labels."""
    return (labels & -labels).bit_length() - 1
