"""Ground literals, spelt as in PDDL: `(holding key)` and `(not (holding key))`."""

from collections.abc import Container

from planshape.atoms import Atom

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
    """An atom that is not listed is false."""
    return literal[5:-1] not in atoms if is_negative(literal) else literal in atoms
