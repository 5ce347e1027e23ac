"""Credit gathering where a resource comes from several kinds of action.

If wood sells for 2 and stone for 3, the money does not say how many sales there were. So the
tracker keeps books. A resource's balance is the amount held, less all that the achieved subgoals
did to it. It stays at its starting value until an action runs, and then shows that action's effect.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from planshape.pddl.literals import Numbers
from planshape.pddl.numeric import Comparison, Fluent, Number
from planshape.planning.deordering.bounds import Amounts
from planshape.shaping.subgoals import Ids, Subgoal


class Clue(NamedTuple):
    """It points to `subgoal` if some subgoals are `done`, some `pending`, and its `tests` pass."""

    rank: tuple[Number, ...]
    """Of the clues that fit, the one with the lowest rank is believed."""
    subgoal: int
    done: Ids
    pending: Ids
    tests: tuple[Comparison, ...]
    """They compare balances."""


class Ledger:
    """The clues by which each subgoal that `gathers` is gained and lost, one subgoal at a time."""

    def __init__(self, subgoals: Sequence[Subgoal]) -> None:
        rises = [rise for subgoal in subgoals for rise in subgoal.raises]
        self._starts = {resource: before for resource, before, _ in reversed(rises)}
        self.entries: defaultdict[Fluent, dict[Number, int]] = defaultdict(dict)
        """For each resource and amount, the subgoals that add so much to its balance."""
        self.gains: dict[int, list[Clue]] = {}
        self.losses: dict[int, Clue] = {}
        self._kinds: defaultdict[Amounts, int] = defaultdict(int)
        self._gatherers: defaultdict[Fluent, int] = defaultdict(int)
        self._parts: dict[int, tuple[Fluent, Number]] = {}
        """How much of its resource each gatherer is needed for."""
        self._unneeded: dict[Fluent, Number] = {}
        """How much of its last batch of a resource the plan can do without."""
        for subgoal in subgoals:
            changes = subgoal.changes
            for resource, change in changes:
                by_amount = self.entries[resource]
                by_amount[-change] = by_amount.get(-change, 0) | 1 << subgoal.id
            if subgoal.gathers:
                self.gains[subgoal.id] = list(self._clues(subgoal, changes))
                self._kinds[changes] |= 1 << subgoal.id
        for number, (resource, _) in self._parts.items():
            self._gatherers[resource] |= 1 << number
            is_short = self._test("<", resource, -self._unneeded[resource])
            self.losses[number] = Clue((-number,), number, (number,), (), (is_short,))

    def _test(self, relation: str, resource: Fluent, change: Number) -> Comparison:
        return Comparison(relation, resource, self._starts.get(resource, 0) + change)

    def _clues(self, subgoal: Subgoal, changes: Amounts) -> Iterator[Clue]:
        """Best is its whole effect in its turn, then its product in its turn, then at any time.

        Among equals, the largest effect explains most: a chest of 3 before a chop of 1.
        """
        number, (resource, total) = subgoal.id, subgoal.gathers[0]
        before, after = next(rise[1:] for rise in subgoal.raises if rise[0] == resource)
        self._parts[number], self._unneeded[resource] = (resource, total - before), after - total
        whole = tuple(self._test(">=" if by > 0 else "<=", name, by) for name, by in changes)
        product = (self._test(">=", resource, total - before),)
        size = sum(max(by, -by) for _, by in changes)
        yield Clue((0, -size), number, subgoal.waits_for, (number,), whole)
        yield Clue((1, before - after), number, subgoal.waits_for, (number,), product)
        if subgoal.skippable:
            alike = self._kinds[changes]
            previous = (alike.bit_length() - 1,) if alike else ()
            yield Clue((2, before - after), number, previous, (number,), product)

    def gained(self, held: Numbers, done: int) -> int | None:
        """The subgoal that best explains what is held, if the ones `done` do not."""
        rests = filter(None, (kind & ~done for kind in self._kinds.values()))
        clues = (clue for rest in rests for clue in self.gains[(rest & -rest).bit_length() - 1])
        return self._best(clues, held, done)

    def lost(self, held: Numbers, done: int) -> int:
        """A bit for the latest subgoal `done` whose product has gone missing, or 0."""
        parts = filter(None, (each & done for each in self._gatherers.values()))
        best = self._best((self.losses[part.bit_length() - 1] for part in parts), held, done)
        return 0 if best is None else 1 << best

    def shows(self, subgoal: int, held: Numbers, done: int) -> bool:
        """Whether a gatherer's product is there, beyond what the subgoals `done` explain."""
        resource, part = self._parts[subgoal]
        return self._balance(resource, held, done) >= self._starts[resource] + part

    def lacking(self, subgoal: int, held: Numbers, done: int) -> Number:
        """How much more must be gathered for a subgoal, and for the earlier ones not yet `done`."""
        resource, _ = self._parts[subgoal]
        left = (self._parts[n] for n in self._parts if n <= subgoal and not done >> n & 1)
        needed = self._starts[resource] + sum(part for name, part in left if name == resource)
        return needed - self._balance(resource, held, done)

    def _balance(self, resource: Fluent, held: Numbers, done: int) -> Number:
        entries = self.entries[resource].items()
        return held.of(resource) + sum(by * (each & done).bit_count() for by, each in entries)

    def _best(self, clues: Iterable[Clue], held: Numbers, done: int) -> int | None:
        balances = {resource: self._balance(resource, held, done) for resource in self.entries}
        fitting = (
            clue
            for clue in clues
            if all(done >> each & 1 for each in clue.done)
            and all(test.holds(balances) for test in clue.tests)
        )
        best = min(fitting, default=None)
        return best and best.subgoal

    def marks(self) -> dict[Fluent, list[Number]]:
        """For each resource, amounts whose span and common unit cover all that the clues test."""
        marks = {}
        for resource, by_amount in self.entries.items():
            start = self._starts.get(resource, 0)
            reach = sum(max(by, -by) * each.bit_count() for by, each in by_amount.items())
            marks[resource] = [start - reach, start + reach, *(start + each for each in by_amount)]
        return marks
