"""Changes of numbers, written as atoms so that revision can reason about them as about the rest.

An action is recognised by the atoms that it changes. If it changes none, it is recognised by the
numbers that it raises, written `(+wood)`, or else by those that it lowers, written `(-wood)`.
"""

import math

from planshape.atoms import Atom, Label
from planshape.pddl.numeric import Fluent, Number, Values, is_comparison
from planshape.revision.constants import NUMBER_TOLERANCE

RISE, FALL = "(+", "(-"


def rise(fluent: Fluent) -> Atom:
    return RISE + fluent[1:]


def fluent_of(trend: Atom) -> Fluent:
    return "(" + trend[2:]


def trends(before: Values, after: Values) -> Label:
    """The rises from one set of values to another, or if there are none, the falls."""
    changes = {each: after.get(each, 0) - before.get(each, 0) for each in {*before, *after}}
    rises = frozenset(rise(fluent) for fluent, change in changes.items() if change > 0)
    return rises or frozenset(FALL + fluent[1:] for fluent, change in changes.items() if change)


def without_numbers(label: Label) -> Label:
    return frozenset(atom for atom in label if not is_comparison(atom))


def is_close(first: Number | None, second: Number) -> bool:
    return first is not None and math.isclose(first, second, rel_tol=NUMBER_TOLERANCE, abs_tol=1e-9)
