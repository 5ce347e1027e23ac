"""Reduce a label's numbers to what a plan can tell apart, so that there are few labels.

If a plan only asks whether the charge is at least 50, then 73.2 and 73.1 are the same to it, and
both are read as 51.
"""

import math
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, Self

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, Numbers, atom_of, negate
from planshape.pddl.numeric import Fluent, Number, comparison_of, exact, value_atom

DIGITS = {32: 6, 64: 12}
"""The decimals that are trusted in a float of so many bits, less one for each power of ten.
The rest are taken for rounding errors, as in 0.7 + 0.1 = 0.7999999999999999."""
FEWEST_DECIMALS = 2
"""Large amounts keep their cents."""

Span = tuple[Number | float, Number | float]
EVERYWHERE: Span = (-math.inf, math.inf)
_NOWHERE: Span = (0, 0)


def trusted_decimals(value: float, bits: int) -> int:
    return max(FEWEST_DECIMALS, DIGITS[bits] - int(math.log10(max(1, abs(value)))))


def decimal_of(value: float) -> Number:
    """The decimal that a finite float stands for, also if it has passed through a float32.

    >>> decimal_of(0.7 + 0.1), decimal_of(0.699999988079071), decimal_of(3.0)
    (Fraction(4, 5), Fraction(7, 10), 3)
    """
    if value.is_integer():
        return int(value)
    decimals = trusted_decimals(value, 64)
    if struct.unpack("f", struct.pack("f", value))[0] == value != round(value, decimals):
        decimals = trusted_decimals(value, 32)
    return exact(Fraction(round(value * 10**decimals), 10**decimals))


def common_unit(numbers: Iterable[Number]) -> Number:
    """The largest number, up to 1, of which all these are whole multiples."""
    return exact(Fraction(1, math.lcm(*(each.denominator for each in numbers))))


class Ruler(NamedTuple):
    """The values of one fluent that must be told apart."""

    marks: tuple[Number, ...]
    """The numbers that it is compared with, and 0, in rising order. All are multiples of `unit`."""
    unit: Number
    """0 if every value matters."""
    span: Span = _NOWHERE
    """Within this range, every multiple of `unit` matters too."""

    def reduce(self, value: Number) -> Number:
        """One value for all those that lie between the same two marks.

        >>> [Ruler((0, 50), 1).reduce(each) for each in (-9, 0, 12, 49, 50, 73)]
        [-1, 0, 1, 1, 50, 51]
        """
        marks, unit, (low, high) = self
        if not unit:
            return value
        if low <= value <= high:
            rest = value % unit
            return exact(value - rest + Fraction(unit, 2)) if rest else value
        above = bisect_right(marks, value)
        if not above:
            return exact(marks[0] - unit)
        if value == (below := marks[above - 1]):
            return value
        is_narrow = above < len(marks) and marks[above] == below + unit
        return exact(below + (Fraction(unit, 2) if is_narrow else unit))


@dataclass(frozen=True)
class Scale:
    """All that a plan asks about numbers. A fluent with no ruler is left out of labels."""

    rulers: Mapping[Fluent, Ruler] = field(default_factory=dict)
    relations: tuple[Atom, ...] = ()
    """Comparisons that no one ruler settles, such as `(<= (+ (x) (y)) 5)`. Labels answer these."""

    @classmethod
    def of(cls, literals: Iterable[Literal], counted: Mapping[Fluent, tuple[Number, Span]]) -> Self:
        """A scale for the comparisons among `literals`, and for fluents that are `counted` in a
        unit over a span."""
        marks: defaultdict[Fluent, set[Number]] = defaultdict(lambda: {0})
        relations = []
        for atom in sorted(set(map(atom_of, literals))):
            if comparison := comparison_of(atom):
                if isinstance(comparison.left, str) and isinstance(comparison.right, Number):
                    marks[comparison.left].add(comparison.right)
                else:
                    relations.append(atom)
                    marks |= {fluent: marks[fluent] for fluent in comparison.fluents}
        rulers = {}
        for fluent in sorted({*marks, *counted}):
            unit, span = counted.get(fluent, (1, _NOWHERE))
            own = marks[fluent] | {end for end in span if isinstance(end, Number)}
            rulers[fluent] = Ruler((*sorted(own),), unit and common_unit([unit, *own]), span)
        return cls(rulers, tuple(relations))

    def atoms(self, numbers: Numbers) -> list[Literal]:
        """What a label says of these numbers."""
        atoms = [
            value_atom(fluent, self.rulers[fluent].reduce(value))
            for fluent, value in numbers.items()
            if value and fluent in self.rulers
        ]
        for atom in self.relations:
            relation = comparison_of(atom)
            atoms.append(atom if relation and relation.holds(numbers) else negate(atom))
        return atoms

    def to_dict(self) -> dict[str, Any]:
        rulers = {
            fluent: [str(number) for number in (unit, *span, *marks)]
            for fluent, (marks, unit, span) in self.rulers.items()
        }
        return {"rulers": rulers, "relations": list(self.relations)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        rulers = {}
        for fluent, texts in data["rulers"].items():
            unit, low, high, *marks = map(_parse, texts)
            rulers[fluent] = Ruler(tuple(marks), unit, (low, high))
        return cls(rulers, tuple(data["relations"]))


def _parse(text: str) -> Any:
    numerator, _, denominator = text.partition("/")
    return float(text) if "inf" in text else exact(Fraction(int(numerator), int(denominator or 1)))
