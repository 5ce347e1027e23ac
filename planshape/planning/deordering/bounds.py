"""Comparisons in one direction, so that one piece of code handles upper and lower bounds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from planshape.pddl import numeric
from planshape.pddl.literals import Literal
from planshape.pddl.numeric import Arithmetic, Comparison, Expression, Fluent, Number, Values

Amounts = tuple[tuple[Fluent, Number], ...]
"""Resources, each with an amount."""
Rises = tuple[tuple[Fluent, Number, Number], ...]
"""Resources, each with its total before and after an action."""


class Signed(NamedTuple):
    """A quantity of which more is wanted: an expression, or with `sign` −1 its negative."""

    expression: Expression
    sign: int = 1

    @property
    def fluents(self) -> set[Fluent]:
        return set(numeric.fluents_in(self.expression))

    @property
    def weights(self) -> dict[Fluent, Number]:
        """How much it rises with each fluent; empty if it is not linear."""
        form = numeric.linear(self.expression)
        return {name: self.sign * each for name, each in form.weights.items()} if form else {}

    def value(self, values: Values) -> Number | float:
        """Minus infinity where it is undefined, which meets no bound."""
        value = numeric.evaluate(self.expression, values)
        return -math.inf if value is None else self.sign * value


class Bound(NamedTuple):
    """The need for a quantity to be at least `limit`, or if `strict` above it."""

    quantity: Signed
    limit: Number
    strict: bool = False

    def is_met(self, value: Number | float) -> bool:
        return value > self.limit if self.strict else value >= self.limit

    @property
    def literal(self) -> Literal:
        expression, sign = self.quantity
        relation = (">" if sign > 0 else "<") + ("" if self.strict else "=")
        return str(Comparison(relation, expression, sign * self.limit))


def bounds_of(comparison: Comparison) -> Iterator[Bound]:
    """The bounds that together say the same: two for an equation, and otherwise one.

    >>> [each.literal for each in bounds_of(Comparison("=", "(x)", 3))]
    ['(>= (x) 3)', '(<= (x) 3)']
    """
    relation, left, right = comparison
    if not isinstance(right, Number):
        left, right = Arithmetic("-", (left, right)), 0
    for sign, excluded in (1, "<"), (-1, ">"):
        if excluded not in relation:
            yield Bound(Signed(left, sign), sign * right, strict="=" not in relation)
