"""Ground literals, spelt as in PDDL: `(holding key)`, `(not (holding key))` and `(>= (wood) 2)`."""

from collections.abc import Container, Iterable
from functools import lru_cache
from typing import cast

from planshape.atoms import Atom, Label
from planshape.pddl.numeric import Fluent, Number, comparison_of, values_in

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
    # A label may give a comparison's answer in place of the numbers behind it.
    if literal[1] in "<=>" and (comparison := comparison_of(literal)):
        numbers = numbers_of(frozenset(cast("Iterable[Atom]", atoms)))
        return negate(literal) not in atoms and comparison.holds(numbers)
    return False


class Numbers(dict[Fluent, Number]):
    """Values of fluents, where one that is left out is 0."""

    def __missing__(self, fluent: Fluent) -> Number:
        return 0

    def get(self, fluent: Fluent, default: object = None) -> Number:
        return self[fluent]


@lru_cache(maxsize=1 << 10)
def numbers_of(label: Label) -> Numbers:
    return Numbers(values_in(label))
