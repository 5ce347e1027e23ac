"""A change of label, written as the literals that became true: `(at b)` and `(not (at a))`.

If no atom changes, it is the numbers that rose, written `(+wood)`, or else those that fell,
written `(-wood)`. So an action that only gathers is recognised as any other is.
"""

from functools import lru_cache

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.pddl.numeric import Fluent, is_comparison, values_in

Change = frozenset[Literal]
Kind = tuple[str, bool]
"""A predicate, and whether it became true."""

RISE, FALL = "(+", "(-"


def change_between(before: Label, after: Label) -> Change:
    gained, lost = after - before, before - after
    literals = [each for each in gained if not is_comparison(each)]
    literals += [negate(each) for each in lost if not is_comparison(each)]
    if literals:
        return frozenset(literals)
    old, new = values_in(lost), values_in(gained)
    rises = [rise(each) for each in {*old, *new} if new.get(each, 0) > old.get(each, 0)]
    return frozenset(rises or (FALL + each[1:] for each in {*old, *new}))


def rise(fluent: Fluent) -> Atom:
    return RISE + fluent[1:]


def is_numeric(change: Change) -> bool:
    return min(change).startswith((RISE, FALL))


def is_fall(change: Change) -> bool:
    """Numbers fall by themselves, as a battery does, so no action need explain this."""
    return min(change).startswith(FALL)


@lru_cache(maxsize=1 << 16)
def parsed(change: Change) -> tuple[tuple[Kind, tuple[str, ...]], ...]:
    """Each literal's kind and objects, with what became true first."""
    ordered = sorted(change, key=lambda literal: (is_negative(literal), literal))
    split = ((words(atom_of(each)), not is_negative(each)) for each in ordered)
    return tuple(((predicate, sign), tuple(row)) for (predicate, *row), sign in split)


@lru_cache(maxsize=1 << 16)
def shape(change: Change) -> tuple[Kind, ...]:
    """The change without its objects. One action's changes mostly have one shape."""
    return tuple(kind for kind, _ in parsed(change))


def described(change: Change) -> str:
    """
    >>> described(change_between(frozenset({"(at a)"}), frozenset({"(at b)"})))
    '(at b) became true and (at a) became false'
    """
    if is_numeric(change):
        return f"{' '.join(sorted('(' + each[2:] for each in change))} rose"
    true = sorted(each for each in change if not is_negative(each))
    false = sorted(atom_of(each) for each in change if is_negative(each))
    sides = (true, "true"), (false, "false")
    return " and ".join(f"{' '.join(atoms)} became {now}" for atoms, now in sides if atoms)
