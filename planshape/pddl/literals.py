"""Ground literals, spelt as in PDDL: `(holding key)`, `(not (holding key))` and `(>= (wood) 2)`."""

from collections.abc import Container, Iterable
from functools import lru_cache
from typing import NamedTuple, cast

from planshape.atoms import Atom, Label
from planshape.pddl.numeric import (
    RELATIONS,
    Arithmetic,
    Comparison,
    Expression,
    Fluent,
    Number,
    comparison_of,
    spell,
    substitute,
    value_atom,
)

Literal = str


def is_negative(literal: Literal) -> bool:
    return literal.startswith("(not (")


def negate(literal: Literal) -> Literal:
    return literal[5:-1] if is_negative(literal) else f"(not {literal})"


def atom_of(literal: Literal) -> Atom:
    return literal[5:-1] if is_negative(literal) else literal


def predicate_of(literal: Literal) -> str:
    return atom_of(literal)[1:-1].partition(" ")[0]


def holds(literal: Literal, atoms: Container[Atom]) -> bool:
    """Whether `literal` is true. An atom that is not listed is false, and a number is 0.

    >>> label = {"(table)", "(= (wood) 3)"}
    >>> [holds(each, label) for each in ("(not (table))", "(>= (wood) 2)", "(= (iron) 0)")]
    [False, True, True]
    """
    if literal in atoms:
        return True
    if is_negative(literal):
        return not holds(literal[5:-1], atoms)
    if literal[1] in "<=>" and (test := threshold_of(literal)):
        value = numbers_of(frozenset(cast("Iterable[Atom]", atoms))).value(test.quantity)
        return value is not None and RELATIONS[test.relation](value, test.mark)
    return False


class Threshold(NamedTuple):
    """A comparison, with all its fluents on the left."""

    quantity: Expression
    relation: str
    mark: Number


@lru_cache(maxsize=1 << 16)
def threshold_of(atom: Atom) -> Threshold | None:
    """None if the atom is no comparison."""
    if (comparison := comparison_of(atom)) is None:
        return None
    relation, left, right = comparison
    if isinstance(right, Number):
        return Threshold(left, relation, right)
    return Threshold(Arithmetic("-", (left, right)), relation, 0)


class Numbers(dict[Expression, Number | None]):
    """The values of fluents, where one that is left out is 0.

    It may also give the value of a sum or a product, which then stands whatever the fluents' are.
    None is undefined, as after a division by 0.
    """

    def of(self, fluent: Fluent) -> Number:
        return self.get(fluent) or 0

    def value(self, quantity: Expression) -> Number | None:
        if isinstance(quantity, str):
            return self.of(quantity)
        return self[quantity] if quantity in self else cast("Number", substitute(quantity, self.of))

    def atoms(self) -> list[Literal]:
        """The inverse of `numbers_of`."""
        return [
            f"(not (= {text} {text}))" if value is None else value_atom(text, value)
            for quantity, value in self.items()
            if value or not isinstance(quantity, str)
            for text in [spell(quantity)]
        ]


@lru_cache(maxsize=1 << 10)
def numbers_of(label: Label) -> Numbers:
    stated = (atom for atom in label if atom.startswith(("(= (", "(not (= (")))
    return Numbers(map(value_in, stated))


def value_in(literal: Literal) -> tuple[Expression, Number | None]:
    """The quantity and value that one of `Numbers.atoms` gives."""
    _, quantity, value = cast("Comparison", comparison_of(atom_of(literal)))
    return quantity, value if isinstance(value, Number) else None
