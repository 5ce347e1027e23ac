"""The few operations that the tracker needs of an array library, written with the array API.

NumPy and JAX do some of them faster their own way. No rule of the tracker is here.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from planshape.shaping.arrays.bit_maps import PLACES, WORD_BITS, AnyArray, BitMap

T = TypeVar("T")


class Library:
    """Any library with the array API that runs eagerly, on one device. PyTorch uses it as it is."""

    def __init__(self, xp: Any, device: Any) -> None:
        self.xp, self.device = xp, device
        self._constants: dict[int, tuple[NDArray[Any], AnyArray]] = {}

    @property
    def has_float64(self) -> bool:
        return "mps" not in str(self.device)

    def array(self, value: object) -> AnyArray:
        is_own = hasattr(value, "device") and not isinstance(value, np.ndarray | np.generic)
        return value if is_own else self.xp.asarray(value, device=self.device, copy=True)

    def constant(self, table: NDArray[Any]) -> AnyArray:
        """A long-lived table, copied to the device once."""
        if id(table) not in self._constants:
            self._constants[id(table)] = table, self.array(table)
        return self._constants[id(table)][1]

    def zeros(self, shape: tuple[int, ...], dtype: str) -> AnyArray:
        return self.xp.zeros(shape, dtype=getattr(self.xp, dtype), device=self.device)

    def take(self, table: AnyArray, index: AnyArray) -> AnyArray:
        """The table's rows, for an `index` of any shape."""
        rows = self.xp.take(table, self.xp.reshape(index, (-1,)), axis=0)
        return self.xp.reshape(rows, (*index.shape, *table.shape[1:]))

    def truths(self, values: Sequence[AnyArray]) -> Any:
        """A copy of the values as rows of booleans, for `apply`."""
        return self.xp.astype(self.xp.stack(values), self.xp.bool, copy=False)

    def apply(self, bitmap: BitMap, rows: Any) -> AnyArray:
        """The output's words, for an input whose first axis is its rows."""
        xp, shape, entries = self.xp, rows.shape[1:], self.constant(bitmap.entries)
        row, bit, is_clear, change = (entries[:, n : n + 1] for n in range(4))
        read = xp.take(xp.reshape(rows, (rows.shape[0], -1)), row[:, 0], axis=0)
        changes = (xp.sign(xp.astype(read, xp.int32) & bit) ^ is_clear) * change
        counts = xp.cumulative_sum(self._transposed(changes), axis=1, dtype=xp.int32)
        found = xp.sign(xp.take(self._transposed(counts), self.constant(bitmap.ends), axis=0))
        bits = xp.reshape(found, (bitmap.words, WORD_BITS, -1)) << self.constant(PLACES)[:, None]
        return xp.reshape(xp.sum(bits, axis=1, dtype=xp.int32).T, (*shape, bitmap.words))

    def _transposed(self, matrix: AnyArray) -> AnyArray:
        """In memory too, as a running sum is slow across rows, and picking is slow along them."""
        return self.xp.reshape(self.xp.reshape(matrix.T, (-1,)), matrix.shape[::-1])

    def map(self, bitmap: BitMap, words: AnyArray) -> AnyArray:
        return self.apply(bitmap, self.xp.moveaxis(words, -1, 0))

    def accumulate(
        self, maps: tuple[BitMap, BitMap], rows: Any, words: AnyArray, flags: AnyArray, reset: Any
    ) -> tuple[AnyArray, AnyArray]:
        """Clear `words` and `flags` where `reset`. Then add the first map's output to the words,
        and set the flags where the second's is empty."""
        if reset is not None:
            words, flags = words * ~reset[..., None], flags & ~reset
        return words | self.apply(maps[0], rows), flags | (self.apply(maps[1], rows)[..., 0] == 0)

    def unpack(self, words: AnyArray, size: int) -> AnyArray:
        """A last axis of `size` booleans."""
        bits = words[..., None] >> self.constant(PLACES) & 1
        flat = (*words.shape[:-1], words.shape[-1] * WORD_BITS)
        return self.xp.reshape(bits, flat)[..., :size] != 0

    def count(self, words: AnyArray) -> AnyArray:
        """The size of each set."""
        for shift, mask in (1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F):
            words = (words & mask) + (words >> shift & mask)
        # Each byte now holds its own count, and 256 is 1 modulo 255.
        return self.xp.sum(words % 255, axis=-1, dtype=self.xp.int32)

    def settle(self, improve: Callable[[AnyArray], AnyArray], value: AnyArray) -> AnyArray:
        """Apply `improve` until it changes nothing."""
        while self.xp.any((better := improve(value)) != value):
            value = better
        return value

    def call(self, function: Callable[..., T], fixed: Any, *arrays: Any) -> T:
        """`function(fixed, *arrays)`, for arrays whose shapes all start with the batch's."""
        return function(fixed, *arrays)

    def mend(
        self, function: Callable[..., Any], values: AnyArray, wrong: AnyArray, *rest: AnyArray
    ) -> AnyArray:
        """If any of the `values` are `wrong`, `function` of all these arguments, run in NumPy."""
        if not self.xp.any(wrong):
            return values
        return self.array(function(*map(self._in_numpy, (values, wrong, *rest))))

    def _in_numpy(self, array: AnyArray) -> NDArray[Any]:
        return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
