"""A batch of labels, and maps from the literals that hold in it to sets."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of, is_negative, threshold_of
from planshape.pddl.numeric import (
    OPERATIONS,
    RELATIONS,
    Arithmetic,
    Expression,
    Fluent,
    Number,
    fluents_in,
)
from planshape.shaping.arrays.bits import DIGIT_BITS, WORD_BITS, Array, BitMap, parts, words_of
from planshape.shaping.arrays.libraries import Library
from planshape.shaping.scale import trusted_decimals

Terms = Iterable[tuple[Number, Array]]
"""A sum of amounts, each taken some number of times."""


class Quantity:
    """An expression, and the marks that it is compared with.

    The marks cut its values into cells: below the first, at it, between it and the second, and so
    on. A last cell is for what is undefined. A value within rounding error of a mark is at it.
    """

    def __init__(self, expression: Expression, marks: Iterable[Number]) -> None:
        self.expression = expression
        self.fluents = tuple(fluents_in(expression))
        self._cell_at = {mark: 2 * place + 1 for place, mark in enumerate(sorted(set(marks)))}
        self.cuts = {bits: self._cuts(bits) for bits in (32, 64)}
        """By the width of a float, the lowest value of each cell but the first."""

    def _cuts(self, bits: int) -> NDArray[Any]:
        cuts: list[float] = []
        for mark in map(float, self._cell_at):
            error = 0.5 * 10.0 ** -trusted_decimals(mark, bits)
            cuts += mark - error, mark + error
        array = np.array([*cuts, np.inf], f"float{bits}")
        array[1::2] = np.nextafter(array[1::2], np.inf)
        return np.maximum.accumulate(array)

    def cells_where(self, relation: str, mark: Number) -> NDArray[np.bool_]:
        cells = np.arange(2 * len(self._cell_at) + 1)
        return np.append(RELATIONS[relation](cells, self._cell_at[mark]), False)


class Batch:
    """Arrays of one `shape`, by the one spelling of each atom or fluent."""

    def __init__(self, library: Library, arrays: dict[str, Array], shape: tuple[int, ...]) -> None:
        self.library, self.arrays, self.shape = library, arrays, shape
        self.false: Array = library.zeros(shape, "bool")

    def __getitem__(self, name: Atom | Fluent) -> Array:
        return self.arrays.get(name, self.false)

    def truth(self, name: Atom | Fluent) -> Array:
        """Whether an atom holds, or a fluent is not 0."""
        array = self[name]
        return array if array.dtype == self.false.dtype else array != 0

    def cells(self, quantity: Quantity, added: Terms = ()) -> Array:
        """The cell of the quantity's value, after each (amount, times) is `added` to it."""
        xp, given = self.library.xp, [self[f] for f in quantity.fluents]
        is_narrow = any(
            xp.isdtype(a.dtype, "real floating") and a.dtype != xp.float64 for a in given
        )
        bits = 64 if self.library.has_float64 and not is_narrow else 32
        dtype = getattr(xp, f"float{bits}")
        value = self._value(quantity.expression, dtype)
        for amount, times in added:
            value = value + float(amount) * xp.astype(times, dtype)
        return self.library.search(quantity.cuts[bits], value)

    def _value(self, expression: Expression, dtype: object) -> Array:
        xp = self.library.xp
        if isinstance(expression, str):
            return xp.astype(self[expression], dtype)
        if not isinstance(expression, Arithmetic):
            return xp.astype(self.false, dtype) + float(expression)
        first, *rest = (self._value(operand, dtype) for operand in expression.operands)
        if expression.operator == "/":
            return reduce(operator.truediv, (xp.where(v == 0, np.nan, v) for v in rest), first)
        return reduce(OPERATIONS[expression.operator], rest, first)


class LiteralMap:
    """A map from labels to sets of `size`. Each literal that holds adds its mask to the output."""

    def __init__(self, size: int, masks: Mapping[Literal, int]) -> None:
        compared: defaultdict[Expression, list[tuple[Literal, str, Number]]] = defaultdict(list)
        atoms: dict[Atom, list[int]] = {}
        for literal, mask in masks.items():
            if test := threshold_of(atom_of(literal)):
                compared[test.quantity].append((literal, test.relation, test.mark))
            else:
                atoms.setdefault(atom_of(literal), [0, 0])[is_negative(literal)] = mask
        self._by_atoms = BitMap(size, *zip(*atoms.values(), strict=True))
        self._atoms = [*atoms, *[""] * (parts(len(atoms), DIGIT_BITS) * DIGIT_BITS - len(atoms))]
        self._by_cells = []
        for expression, tests in compared.items():
            quantity = Quantity(expression, (mark for _, _, mark in tests))
            table = np.zeros((len(quantity.cuts[64]) + 1, parts(size, WORD_BITS)), np.int32)
            for literal, relation, mark in tests:
                cells = quantity.cells_where(relation, mark) != is_negative(literal)
                table[cells] |= words_of(masks[literal], size)
            self._by_cells.append((quantity, table))

    def __call__(self, batch: Batch, added: Mapping[Any, Terms] | None = None) -> Array:
        """The set for each label, with terms `added` to some fluents."""
        library, found = batch.library, []
        if self._by_atoms.inputs or not self._by_cells:
            get, false = batch.arrays.get, batch.false
            truths = [get(atom, false) for atom in self._atoms]
            found.append(library.apply(self._by_atoms, library.pack(truths)))
        for quantity, table in self._by_cells:
            cells = batch.cells(quantity, (added or {}).get(quantity.expression, ()))
            found.append(library.look_up(table, cells))
        return reduce(operator.or_, found)
