"""Maps from the literals that hold in a batch of labels to sets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import truediv
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planshape.atoms import Atom
from planshape.pddl.literals import (
    Literal,
    Threshold,
    atom_of,
    is_negative,
    negate,
    threshold_of,
)
from planshape.pddl.numeric import OPERATIONS, Arithmetic, Expression, Number, fluents_in
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bit_maps import AnyArray, BitMap
from planshape.shaping.scale import trusted_decimals

Places = Mapping[Atom, int]
"""The row of each atom in a batch's truths."""
Terms = Iterable[tuple[Number, AnyArray]]
"""A sum of amounts, each taken some number of times."""


class LiteralMap:
    """A `BitMap` whose causes are literals."""

    def __init__(
        self,
        causes: Sequence[Sequence[Literal]],
        places: Places,
        parents: Sequence[Iterable[int]] = (),
    ) -> None:
        compared: defaultdict[Expression, dict[Atom, Threshold]] = defaultdict(dict)
        atoms = dict.fromkeys(atom_of(literal) for each in causes for literal in each)
        for atom in atoms:
            if test := threshold_of(atom):
                compared[test.quantity][atom] = test
        self._quantities = {
            each: _Comparisons(each, own.values()) for each, own in compared.items()
        }
        rows = {atom: n for n, atom in enumerate(a for own in compared.values() for a in own)}
        self._by_numbers = BitMap(numbered(causes, rows), parents, packed=False)
        self._by_atoms = BitMap(numbered(causes, places), parents, packed=False)
        self._has_atoms = len(rows) < len(atoms)
        self.whole = None if rows else self._by_atoms
        """The map on a batch's truths, if it compares no numbers."""

    def __call__(self, batch: Batch, added: Mapping[Any, Terms] | None = None) -> AnyArray:
        """The set for each label, with terms `added` to some fluents."""
        library = batch.library
        if self.whole:
            return library.apply(self.whole, batch.truths)
        rows = [each(batch, (added or {}).get(name, ())) for name, each in self._quantities.items()]
        found = library.apply(self._by_numbers, library.xp.concat(rows))
        return found | library.apply(self._by_atoms, batch.truths) if self._has_atoms else found


def failing(tests: Iterable[Iterable[Literal]], places: Places) -> LiteralMap:
    """The map from a label to the `tests` that have a false literal."""
    return LiteralMap([[*map(negate, literals)] for literals in tests], places)


def numbered(causes: Iterable[Iterable[Literal]], places: Places) -> list[list[int]]:
    """The literals that have `places`, as causes for a `BitMap`."""
    return [
        [
            ~place if is_negative(literal) else place
            for literal in literals
            if (place := places.get(atom_of(literal))) is not None
        ]
        for literals in causes
    ]


class _Comparisons:
    """Gives a row of booleans for each comparison of one expression."""

    def __init__(self, expression: Expression, tests: Iterable[Threshold]) -> None:
        self._expression, self._fluents = expression, tuple(fluents_in(expression))
        self._ranges = {bits: np.array([_range(t, bits) for t in tests]) for bits in (32, 64)}

    def __call__(self, batch: Batch, added: Terms) -> AnyArray:
        library, xp = batch.library, batch.library.xp
        kinds = (str(batch.number(fluent).dtype) for fluent in self._fluents)
        is_narrow = any("float" in kind and "64" not in kind for kind in kinds)
        bits = 32 if is_narrow or not library.has_float64 else 64
        dtype = getattr(xp, f"float{bits}")
        value = _value(self._expression, batch, dtype)
        for amount, times in added:
            value = value + float(amount) * xp.astype(times, dtype)
        ranges = library.constant(self._ranges[bits])[(..., *[None] * len(batch.shape))]
        return (ranges[:, 0] <= value) & (value <= ranges[:, 1])


def _range(test: Threshold, bits: int) -> NDArray[Any]:
    """The lowest and highest floats that pass. One within rounding error of the mark is at it."""
    mark, dtype = float(test.mark), np.dtype(f"float{bits}")
    error, most = 0.5 * 10.0 ** -trusted_decimals(mark, bits), np.finfo(dtype).max
    low, high = dtype.type(mark - error), dtype.type(mark + error)
    ranges = {
        "<": (-most, np.nextafter(low, -most)),
        "<=": (-most, high),
        "=": (low, high),
        ">=": (low, most),
        ">": (np.nextafter(high, most), most),
    }
    return np.array(ranges[test.relation], dtype)


def _value(expression: Expression, batch: Batch, dtype: object) -> AnyArray:
    xp = batch.library.xp
    if isinstance(expression, str):
        return xp.astype(batch.number(expression), dtype)
    if not isinstance(expression, Arithmetic):
        return xp.full(batch.shape, float(expression), dtype=dtype, device=batch.library.device)
    first, *rest = (_value(operand, batch, dtype) for operand in expression.operands)
    if expression.operator == "/":
        return reduce(truediv, (xp.where(each == 0, np.nan, each) for each in rest), first)
    return reduce(OPERATIONS[expression.operator], rest, first)
