"""What the first label of each episode says of the changeable initial facts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, negate
from planshape.revision.perception import Perception

LIKELIEST_START, LIKELIEST_VARYING_START = 0.75, 0.9
"""The chance that a random start repeats the last one is taken to be at least this: the first
while all have been alike, and the second once some have differed."""


class Surprise(NamedTuple):
    """Literals that the model denies, and that the last `run` starts have all shown."""

    literals: list[Literal]
    run: int
    is_certain: bool


def _subject(atom: Atom) -> tuple[str, ...]:
    """Atoms with one subject are usually rivals, such as the places of one key."""
    parts = words(atom)
    return tuple(parts[: 1 + (len(parts) > 2)])


class Starts:
    def __init__(self, perception: Perception, confidence: float) -> None:
        self._perception, self._risk = perception, 1 - confidence
        self._counts: Counter[Label] = Counter()
        self._latest: dict[Label, int] = {}
        """For each start, how many episodes had begun when it last came; the most recent last."""
        self._total = 0

    @property
    def vary(self) -> bool:
        return len(self._counts) > 1

    def showed(self, atom: Atom) -> bool:
        return any(atom in label for label in self._counts)

    def see(self, runs: Iterable[tuple[int, int]]) -> None:
        for number, count in runs:
            label = self._perception.label(number)
            self._total += count
            self._counts[label] += count
            self._latest.pop(label, None)
            self._latest[label] = self._total

    def surprises(self, believed: Label) -> Iterator[Surprise]:
        """`believed` is the label that the model starts with."""
        if (start := next(reversed(self._latest), None)) is None:
            return
        by_subject = defaultdict(list)
        for atom in sorted(believed - start) + sorted(start - believed):
            by_subject[_subject(atom)].append(atom)
        for atoms in by_subject.values():
            shown = start.intersection(atoms)
            latest = reversed(self._latest.items())
            unlike = (when for label, when in latest if label.intersection(atoms) != shown)
            run = self._total - next(unlike, 0)
            literals = [atom if atom in shown else negate(atom) for atom in atoms]
            yield Surprise(literals, run, self._rules_out_chance(frozenset(atoms), shown, run))

    def _rules_out_chance(self, atoms: Label, shown: Label, run: int) -> bool:
        if not self.vary:
            return run >= math.log(self._risk, LIKELIEST_START)
        # Any of the episodes so far might have begun such a run.
        risk = self._risk / self._total
        if run < math.log(risk, LIKELIEST_VARYING_START):
            return False
        if run == self._total:  # Rivals that come and go show that this fact is drawn at random.
            subject = _subject(min(atoms))
            rivals = {
                frozenset(a for a in label if _subject(a) == subject) for label in self._counts
            }
            return len(rivals) == 1
        alike = sum(count for label, count in self._counts.items() if label & atoms == shown)
        return run >= math.log(risk, (alike - run + 1) / (self._total - run + 2))
