"""NumPy. With a few hundred envs its cost is in the number of calls, so this makes fewer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import array_api_compat.numpy
import numba
import numpy as np
from numpy.typing import NDArray

from planshape.shaping.arrays.bit_maps import AnyArray, BitMap
from planshape.shaping.arrays.libraries import Library


@numba.njit
def _run(entries: NDArray[np.int32], rows: NDArray[Any], words: NDArray[np.int32]) -> None:
    counts = np.zeros(rows.shape[1], np.int32)
    for row, bit, is_clear, change, word, mask in entries:
        source, target = rows[row], words[word]
        for env in range(len(counts)):
            counts[env] += change if (np.int32(source[env] & bit) == 0) == is_clear else 0
            target[env] |= mask if counts[env] else 0


@numba.njit
def _accumulate(
    first: Any, second: Any, rows: Any, old: Any, flags: Any, reset: Any, words: Any
) -> Any:
    for word in range(len(words)):
        for env in range(len(reset)):
            words[word, env] = 0 if reset[env] else old[env, word]
    found = np.zeros((1, len(reset)), np.int32)
    _run(first, rows, words)
    _run(second, rows, found)
    return flags & ~reset | (found[0] == 0)


with suppress(RuntimeError):  # No folder is writable: compile in each process.
    _run.enable_caching()
    _accumulate.enable_caching()


class NumPyLibrary(Library):
    def __init__(self) -> None:
        super().__init__(array_api_compat.numpy, "cpu")

    def array(self, value: object) -> AnyArray:
        return np.asarray(value)

    def constant(self, table: NDArray[Any]) -> AnyArray:
        return table

    def zeros(self, shape: tuple[int, ...], dtype: str) -> AnyArray:
        return np.zeros(shape, dtype, order="F")  # The same word of all envs lies together.

    def truths(self, values: Sequence[AnyArray]) -> Any:
        return np.array(values, bool)

    def apply(self, bitmap: BitMap, rows: Any) -> AnyArray:
        if rows.ndim != 2:
            words = self.apply(bitmap, rows.reshape(len(rows), -1))
            return words.reshape(*rows.shape[1:], bitmap.words)
        words = np.zeros((bitmap.words, rows.shape[1]), np.int32)
        _run(bitmap.entries, rows, words)
        return words.T

    def map(self, bitmap: BitMap, words: AnyArray) -> AnyArray:
        return self.apply(bitmap, words.transpose(-1, *range(words.ndim - 1)).copy())

    def accumulate(
        self, maps: tuple[BitMap, BitMap], rows: Any, words: AnyArray, flags: AnyArray, reset: Any
    ) -> tuple[AnyArray, AnyArray]:
        first, second = maps
        if reset is None or words.shape != (*rows.shape[1:2], first.words) or rows.ndim != 2:
            return super().accumulate(maps, rows, words, flags, reset)
        new = np.empty(words.shape[::-1], np.int32)
        return new.T, _accumulate(first.entries, second.entries, rows, words, flags, reset, new)

    def count(self, words: AnyArray) -> AnyArray:
        if not hasattr(np, "bitwise_count"):  # Before NumPy 2.
            return super().count(words)
        if words.shape[-1] == 1:
            return np.bitwise_count(words[..., 0]).astype(np.int32)
        return np.bitwise_count(words).sum(-1, np.int32)


class CpuLibrary(Library):
    """For PyTorch's tensors in main memory, which NumPy's kernel can read where they lie."""

    _numpy = NumPyLibrary()

    def apply(self, bitmap: BitMap, rows: Any) -> AnyArray:
        words = self._numpy.apply(bitmap, np.ascontiguousarray(rows))
        return self.xp.asarray(words, device=self.device)
