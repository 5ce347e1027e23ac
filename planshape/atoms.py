"""Atoms, the facts that a world reports and a plan waits for."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from planshape.errors import InputError

Atom = str
"""One spelling for each fact: lower case, single spaces, brackets, as in `(holding key)`."""

Label = frozenset[Atom]
"""The atoms that hold in one state. A number other than 0 is one too: `(= (wood) 3)`."""

RawAtom = str | Sequence[object]
"""An atom as a user writes it: `"(Holding key)"` or `("holding", "key")`."""

RawLabel = Iterable[RawAtom] | Mapping[Any, Any]
"""A label as a user writes it: the atoms that hold, or `{"(table)": True, "(wood)": 3}`."""


def words(atom: Atom) -> list[str]:
    """The predicate, then its arguments."""
    return atom[1:-1].split()


@lru_cache(maxsize=1 << 16)
def _spell(text: str) -> Atom:
    inner = text.strip().removeprefix("(").removesuffix(")")
    if not inner.strip() or "(" in inner or ")" in inner:
        raise InputError(f"{text!r} is not an atom; write it as '(holding key)' or '(= (wood) 3)'")
    return f"({' '.join(inner.lower().split())})"


def to_atom(raw: RawAtom) -> Atom:
    """The one spelling of an atom, however it is written."""
    if isinstance(raw, str):
        return _spell(raw)
    if isinstance(raw, tuple | list):
        return _spell(" ".join(map(str, raw)))
    raise InputError(f"{raw!r} is not an atom; write it as '(holding key)' or ('holding', 'key')")
