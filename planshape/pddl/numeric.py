"""Exact arithmetic on PDDL's numbers, and the one spelling of expressions and comparisons.

>>> enough = comparison_of("(>= (+ (wood) 0.1) 0.3)")
>>> enough.holds({"(wood)": Fraction("0.2")}), enough.holds({})
(True, False)
"""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any, NamedTuple

from planshape.atoms import Atom
from planshape.errors import InputError

Number = int | Fraction
Fluent = str
"""A function with its arguments, spelt as an atom is: `(fuel truck)`."""
Values = Mapping[Fluent, Number]
"""A fluent that is left out is undefined."""

OPERATIONS: dict[str, Callable[[Any, Any], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
}
RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
OPPOSITES = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}
_MIRRORED = {"<": ">", "<=": ">=", "=": "=", ">=": "<=", ">": "<"}
_NUMBER = re.compile(r"[-+]?(\d{1,1100}(\.\d{0,1100})?|\.\d{1,1100})(e[-+]?\d{1,2})?", re.ASCII)


class Arithmetic(NamedTuple):
    operator: str
    operands: tuple["Expression", ...]
    """Two or more, combined from the left."""


Expression = Number | Fluent | Arithmetic


class Linear(NamedTuple):
    """A weighted sum of fluents, plus a constant. No weight is 0."""

    weights: dict[Fluent, Number]
    constant: Number


class Comparison(NamedTuple):
    operator: str
    left: Expression
    right: Expression

    def __str__(self) -> Atom:
        return f"({self.operator} {spell(self.left)} {spell(self.right)})"

    def holds(self, values: Values) -> bool:
        """A comparison with an undefined side is false."""
        left, right = evaluate(self.left, values), evaluate(self.right, values)
        return left is not None and right is not None and RELATIONS[self.operator](left, right)

    @property
    def fluents(self) -> tuple[Fluent, ...]:
        return tuple(dict.fromkeys([*fluents_in(self.left), *fluents_in(self.right)]))

    @property
    def linear(self) -> Linear | None:
        """The left side less the right, if that is linear."""
        return linear(Arithmetic("-", (self.left, self.right)))

    def canonical(self) -> "Comparison":
        """If it is linear: fluents on the left, the first with weight 1, and a number on the right.

        >>> print(Comparison("<", 1, Arithmetic("*", (2, "(wood)"))).canonical())
        (> (wood) 0.5)
        """
        if (difference := self.linear) is None:
            return self
        weights = sorted(difference.weights.items())
        unit = weights[0][1] if weights else 1
        terms = [times(exact(Fraction(weight, unit)), fluent) for fluent, weight in weights]
        relation = self.operator if unit > 0 else _MIRRORED[self.operator]
        return Comparison(relation, total(terms), exact(Fraction(-difference.constant, unit)))


def exact(number: Number) -> Number:
    """A whole number as an `int`, with which arithmetic is far quicker."""
    return number.numerator if number.denominator == 1 else number


def times(factor: Number, expression: Expression) -> Expression:
    if isinstance(expression, Number):
        return exact(factor * expression)
    return expression if factor == 1 else Arithmetic("*", (factor, expression))


def total(terms: Iterable[Expression]) -> Expression:
    operands = tuple(terms) or (0,)
    return operands[0] if len(operands) == 1 else Arithmetic("+", operands)


def fluents_in(expression: Expression) -> Iterator[Fluent]:
    if isinstance(expression, str):
        yield expression
    elif isinstance(expression, Arithmetic):
        for operand in expression.operands:
            yield from fluents_in(operand)


def substitute(
    expression: Expression, replace: Callable[[Fluent], Expression | None]
) -> Expression | None:
    """Replace each fluent, and work out all that is then constant.

    None stands for undefined. It comes from `replace` or a division by zero, and it spreads.
    """
    if isinstance(expression, str):
        return replace(expression)
    if not isinstance(expression, Arithmetic):
        return expression
    operands: list[Any] = [substitute(operand, replace) for operand in expression.operands]
    if None in operands or (expression.operator == "/" and 0 in operands[1:]):
        return None
    if any(isinstance(operand, (str, Arithmetic)) for operand in operands):
        return Arithmetic(expression.operator, tuple(operands))
    return exact(reduce(OPERATIONS[expression.operator], operands))


def evaluate(expression: Expression, values: Values) -> Number | None:
    """The expression's value, or None if it is undefined."""
    return substitute(expression, values.get)  # type: ignore[return-value]


def linear(expression: Expression) -> Linear | None:
    """The expression as a weighted sum, or None if it multiplies or divides by a fluent."""
    if isinstance(expression, str):
        return Linear({expression: 1}, 0)
    if not isinstance(expression, Arithmetic):
        return Linear({}, expression)
    result, *others = map(linear, expression.operands)
    for other in others:
        result = result and other and _combined(expression.operator, result, other)
    return result


def _combined(name: str, left: Linear, right: Linear) -> Linear | None:
    operation = OPERATIONS[name]
    if name == "*" and not left.weights:
        left, right = right, left
    if name in "+-":
        weights = {
            fluent: operation(left.weights.get(fluent, 0), right.weights.get(fluent, 0))
            for fluent in left.weights | right.weights
        }
    elif right.weights or (name == "/" and not right.constant):
        return None
    else:
        weights = {fluent: operation(own, right.constant) for fluent, own in left.weights.items()}
    kept = {fluent: exact(weight) for fluent, weight in weights.items() if weight}
    return Linear(kept, exact(operation(left.constant, right.constant)))


def spell(expression: Expression) -> str:
    """The expression as PDDL. A number is a decimal where that is exact.

    >>> spell(Fraction(-1, 4)), spell(Fraction(1, 3))
    ('-0.25', '(/ 1 3)')
    """
    if isinstance(expression, Arithmetic):
        return f"({expression.operator} {' '.join(map(spell, expression.operands))})"
    if isinstance(expression, str) or expression.denominator == 1:
        return str(expression)
    numerator, denominator = expression.as_integer_ratio()
    places = denominator.bit_length()
    if 10**places % denominator:
        return f"(/ {numerator} {denominator})"
    whole, decimals = divmod(abs(numerator) * 10**places // denominator, 10**places)
    return f"{'-' if numerator < 0 else ''}{whole}.{decimals:0{places}}".rstrip("0")


def number_of(text: str) -> Number | None:
    return exact(Fraction(text)) if _NUMBER.fullmatch(text) else None


def is_comparison(atom: Atom) -> bool:
    """Whether it compares fluents. A predicate may be called `<`, but has no bracket inside."""
    return atom.startswith(("(<", "(=", "(>")) and "(" in atom[2:]


@lru_cache(maxsize=1 << 14)
def comparison_of(atom: Atom) -> Comparison | None:
    """The comparison that `atom` spells, or None if it is an atom of a predicate."""
    if not is_comparison(atom):
        return None
    tokens = re.findall(r"[()]|[^\s()]+", atom)[::-1]
    try:
        _, relation = tokens.pop(), tokens.pop()
        comparison = Comparison(relation, _parsed(tokens), _parsed(tokens))
        if relation in RELATIONS and tokens == [")"]:
            return comparison
    except (IndexError, ValueError, RecursionError):
        pass
    raise InputError(f"{atom!r:.80} is not a comparison; write it as '(>= (wood) 2)'")


def _parsed(tokens: list[str]) -> Expression:
    """Take one expression off the end of the reversed `tokens`."""
    if (token := tokens.pop()) != "(":
        if (number := number_of(token)) is None:
            raise ValueError(token)
        return number
    head, parts = tokens.pop(), list[Any]()
    while tokens[-1] != ")":
        parts.append(_parsed(tokens) if head in OPERATIONS else tokens.pop())
    tokens.pop()
    if head not in OPERATIONS:
        return f"({' '.join([head, *parts])})"
    if len(parts) < 2 or (folded := substitute(Arithmetic(head, (*parts,)), str)) is None:
        raise ValueError(head)
    return folded


def value_atom(fluent: Fluent, number: Number) -> Atom:
    """The atom by which a label gives a number: `(= (wood) 3)`."""
    return f"(= {fluent} {spell(number)})"


def values_in(atoms: Iterable[Atom]) -> dict[Fluent, Number]:
    """The numbers that a label gives."""
    found = (comparison_of(atom) for atom in atoms if atom.startswith("(= ("))
    return {
        each.left: each.right
        for each in found
        if each and isinstance(each.left, str) and isinstance(each.right, Number)
    }
