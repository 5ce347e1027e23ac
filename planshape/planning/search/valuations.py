"""The numeric half of a state: a value for each fluent, and what actions do to them."""

from collections.abc import Iterable

from planshape import limits
from planshape.errors import LimitError
from planshape.pddl.numeric import RELATIONS, Expression, Fluent, Number, Values, evaluate, exact
from planshape.planning.grounding.ground_task import GroundTask, Update

Valuation = tuple[Number | None, ...]
"""The value of each of the task's fluents, in their order. None is undefined."""


class Valuations:
    def __init__(self, task: GroundTask, first_bit: int) -> None:
        """The task's comparisons have the bits from `first_bit` on."""
        self._fluents = task.fluents
        self._places = {fluent: place for place, fluent in enumerate(task.fluents)}
        # Many comparisons have one left side, which is then evaluated once.
        self._by_left: dict[Expression, list[tuple[str, Expression, int]]] = {}
        for place, (relation, left, right) in enumerate(task.comparisons.values(), first_bit):
            self._by_left.setdefault(left, []).append((relation, right, 1 << place))
        self._last: tuple[Valuation, dict[Fluent, Number]] = (), {}

    def of(self, values: Values, missing: Number | None = None) -> Valuation:
        return tuple([values.get(fluent, missing) for fluent in self._fluents])

    def values(self, valuation: Valuation) -> Values:
        last = self._last
        if last[0] is not valuation:
            pairs = zip(self._fluents, valuation, strict=True)
            last = self._last = valuation, {name: n for name, n in pairs if n is not None}
        return last[1]

    def comparisons(self, valuation: Valuation) -> int:
        """The bits of the comparisons that hold."""
        values, bits = self.values(valuation), 0
        for side, tests in self._by_left.items():
            if (left := evaluate(side, values)) is not None:
                for relation, other, bit in tests:
                    right = other if type(other) is int else evaluate(other, values)
                    if right is not None and RELATIONS[relation](left, right):
                        bits |= bit
        return bits

    def updated(self, valuation: Valuation, updates: Iterable[Update]) -> Valuation:
        after = list(valuation)
        for _, operator, fluent, amount in updates:
            place = self._places[fluent]
            old = after[place]
            new = amount if type(amount) is int else evaluate(amount, self.values(valuation))
            if operator != "assign" and new is not None:
                new = old if old is None else old + new if operator == "increase" else old * new
            after[place] = new if new is None else _checked(fluent, new)
        return tuple(after)


def _checked(fluent: Fluent, value: Number) -> Number:
    """A value that is squared again and again would soon fill the memory."""
    if (value.numerator.bit_length() > limits.NUMBER_BITS) or (
        value.denominator.bit_length() > limits.NUMBER_BITS
    ):
        raise LimitError(f"{fluent} grows past the limit of 300 digits; bound it in a precondition")
    return exact(value)
