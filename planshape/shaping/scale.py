"""Reduce a label's numbers to what a plan can tell apart, so that there are few labels.

If a plan only asks whether the charge is at least 50, then 73.2 and 73.1 are the same to it, and
both are read as 51.
"""

import math
import struct
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, Self

from planshape.pddl.literals import Literal, Numbers, atom_of, threshold_of, value_in
from planshape.pddl.numeric import Expression, Fluent, Number, exact, fluents_in, spell, value_atom

DIGITS = {32: 6, 64: 12}
"""The decimals that are trusted in a float of so many bits, less one for each power of ten.
The rest are taken for rounding errors, as in 0.7 + 0.1 = 0.7999999999999999."""
FEWEST_DECIMALS = 2
"""Large amounts keep their cents."""

Extent = tuple[Number | float, Number | float]
EVERYWHERE: Extent = (-math.inf, math.inf)
_NOWHERE: Extent = (0, 0)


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
    """The values of one quantity that must be told apart."""

    marks: tuple[Number, ...]
    """The numbers that it is compared with, and 0, in rising order. All are multiples of `unit`."""
    unit: Number
    """0 if every value matters."""
    span: Extent = _NOWHERE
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
    """All that a plan asks about numbers. A fluent with no ruler is left out of labels.

    A plan that asks if `(<= (+ (x) (y)) 5)` has a ruler for the sum, and labels give its value.
    """

    rulers: Mapping[Expression, Ruler] = field(default_factory=dict)

    @classmethod
    def of(
        cls, literals: Iterable[Literal], counted: Mapping[Fluent, tuple[Number, Extent]]
    ) -> Self:
        """A scale for the comparisons among `literals`, and for fluents that are `counted` in a
        unit over a span."""
        marks: dict[Expression, set[Number]] = {fluent: {0} for fluent in counted}
        for quantity, _, mark in filter(None, (threshold_of(atom_of(each)) for each in literals)):
            marks.setdefault(quantity, {0}).add(mark)
            # The mark at 0 shows whether a fluent is reported at all.
            marks |= {fluent: {0} for fluent in fluents_in(quantity) if fluent not in marks}
        rulers = {}
        for quantity in sorted(marks, key=spell):
            unit, span = counted.get(spell(quantity), (1, _NOWHERE))
            own = marks[quantity] | {end for end in span if isinstance(end, Number)}
            rulers[quantity] = Ruler((*sorted(own),), unit and common_unit([unit, *own]), span)
        return cls(rulers)

    def reduce(self, numbers: Numbers) -> Numbers:
        reduced = Numbers()
        for quantity, ruler in self.rulers.items():
            value = numbers.value(quantity)
            reduced[quantity] = value and ruler.reduce(value)
        return reduced

    def to_dict(self) -> dict[str, list[str]]:
        return {
            spell(quantity): [str(number) for number in (unit, *span, *marks)]
            for quantity, (marks, unit, span) in self.rulers.items()
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        rulers = {}
        for quantity, texts in data.items():
            unit, low, high, *marks = map(_parse, texts)
            rulers[value_in(value_atom(quantity, 0))[0]] = Ruler(tuple(marks), unit, (low, high))
        return cls(rulers)


def _parse(text: str) -> Any:
    numerator, _, denominator = text.partition("/")
    return float(text) if "inf" in text else exact(Fraction(int(numerator), int(denominator or 1)))
