"""Maps from the literals that hold in a batch of labels to sets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import truediv
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of, is_negative, threshold_of
from planshape.pddl.numeric import OPERATIONS, RELATIONS, Arithmetic, Expression, Number, fluents_in
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bits import WORD_BITS, Array, BitMap, parts, words_of
from planshape.shaping.scale import trusted_decimals

Terms = Iterable[tuple[Number, Array]]
"""A sum of amounts, each taken some number of times."""


class Quantity:
    """An expression, and the marks that it is compared with.

    The marks cut its values into cells: below the first, at it, between it and the second, and so
    on. A last cell is for what is undefined. A value within rounding error of a mark is at it.
    """

    def __init__(self, expression: Expression, marks: Iterable[Number]) -> None:
        self._expression = expression
        self._fluents = tuple(fluents_in(expression))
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

    def cells(self, batch: Batch, added: Terms = ()) -> Array:
        """The cell of each label's value, after some terms are `added` to it."""
        xp, kinds = batch.library.xp, [batch.number(fluent).dtype for fluent in self._fluents]
        is_narrow = any(xp.isdtype(kind, "real floating") and kind != xp.float64 for kind in kinds)
        bits = 64 if batch.library.has_float64 and not is_narrow else 32
        dtype = getattr(xp, f"float{bits}")
        value = _value(self._expression, batch, dtype)
        for amount, times in added:
            value = value + float(amount) * xp.astype(times, dtype)
        return batch.library.search(self.cuts[bits], value)


def _value(expression: Expression, batch: Batch, dtype: object) -> Array:
    xp = batch.library.xp
    if isinstance(expression, str):
        return xp.astype(batch.number(expression), dtype)
    if not isinstance(expression, Arithmetic):
        return xp.astype(batch.false, dtype) + float(expression)
    first, *rest = (_value(operand, batch, dtype) for operand in expression.operands)
    if expression.operator == "/":
        return reduce(truediv, (xp.where(each == 0, np.nan, each) for each in rest), first)
    return reduce(OPERATIONS[expression.operator], rest, first)


class LiteralMap:
    """A map from labels to sets of `size`. Each literal that holds adds its mask to the output.

    `places` has the place of each atom in a batch's truths.
    """

    def __init__(self, size: int, masks: Mapping[Literal, int], places: Mapping[Atom, int]) -> None:
        compared: defaultdict[Expression, list[tuple[Literal, str, Number]]] = defaultdict(list)
        if_set: dict[int, int] = {}
        if_clear: dict[int, int] = {}
        for literal, mask in masks.items():
            if test := threshold_of(atom_of(literal)):
                compared[test.quantity].append((literal, test.relation, test.mark))
            else:
                (if_clear if is_negative(literal) else if_set)[places[atom_of(literal)]] = mask
        has_atoms = if_set or if_clear or not compared
        self._by_atoms = BitMap(size, if_set, if_clear) if has_atoms else None
        self._by_cells = {}
        for expression, tests in compared.items():
            quantity = Quantity(expression, (mark for _, _, mark in tests))
            table = np.zeros((len(quantity.cuts[64]) + 1, parts(size, WORD_BITS)), np.int32)
            for literal, relation, mark in tests:
                cells = quantity.cells_where(relation, mark) != is_negative(literal)
                table[cells] |= words_of(masks[literal], size)
            self._by_cells[expression] = quantity, table

    def __call__(self, batch: Batch, added: Mapping[Any, Terms] | None = None) -> Array:
        """The set for each label, with terms `added` to some fluents."""
        library = batch.library
        found = library.apply(self._by_atoms, batch.packed()) if self._by_atoms else 0
        for expression, (quantity, table) in self._by_cells.items():
            cells = quantity.cells(batch, (added or {}).get(expression, ()))
            found = found | library.look_up(table, cells)
        return found
