"""What the first label of each episode says of the changeable initial facts and numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, negate
from planshape.pddl.numeric import values_in
from planshape.revision.constants import START_REPEATS, VARIED_REPEATS


def _subject(atom: Atom) -> tuple[str, ...]:
    """What an atom is about: `(key-at k a)` and `(key-at k b)` both say where the key k is."""
    if values := values_in([atom]):
        return ("=", *values)
    parts = words(atom)
    return tuple(parts[: 1 + (len(parts) > 2)])


class Starts:
    def __init__(self, confidence: float) -> None:
        self._risk = 1 - confidence
        self._counts: Counter[Label] = Counter()
        self._latest: dict[Label, int] = {}
        """For each start, how many episodes had begun when it last came; the most recent last."""
        self._total = 0

    @property
    def vary(self) -> bool:
        return len(self._counts) > 1

    def described(self, streak: int) -> str:
        return "every episode" if streak == self._total else f"each of the last {streak:,} episodes"

    def showed(self, atom: Atom) -> bool:
        return any(atom in label for label in self._counts)

    def see(self, label: Label, times: int) -> None:
        self._total += times
        self._counts[label] += times
        self._latest.pop(label, None)
        self._latest[label] = self._total

    def mismatches(self, believed: Label) -> Iterator[tuple[list[Literal], int, bool]]:
        """Where the latest start differs from the model's, `believed`.

        For each subject: the literals seen, in how many starts in a row, and whether that is proof.
        """
        if (start := next(reversed(self._latest), None)) is None:
            return
        by_subject = defaultdict(list)
        for atom in sorted(believed - start) + sorted(start - believed):
            by_subject[_subject(atom)].append(atom)
        for atoms in by_subject.values():
            shown = start.intersection(atoms)
            latest = reversed(self._latest.items())
            unlike = (when for label, when in latest if label.intersection(atoms) != shown)
            streak = self._total - next(unlike, 0)
            literals = [atom if atom in shown else negate(atom) for atom in atoms]
            yield literals, streak, self._rules_out_chance(frozenset(atoms), shown, streak)

    def _rules_out_chance(self, atoms: Label, shown: Label, streak: int) -> bool:
        """Whether so many starts in a row would hardly agree on `atoms` by chance."""
        if not self.vary:
            return streak >= math.log(self._risk, START_REPEATS)
        # Any of the episodes so far might have begun such a streak.
        risk = self._risk / self._total
        if streak < math.log(risk, VARIED_REPEATS):
            return False
        alike = sum(count for label, count in self._counts.items() if label & atoms == shown)
        return streak >= math.log(risk, (alike - streak + 1) / (self._total - streak + 2))
