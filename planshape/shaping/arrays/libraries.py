"""The few operations on sets that the array API lacks, or that a library does faster its own way.

No rule of the tracker is here.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from operator import or_
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_jax_array, is_torch_array
from numpy.typing import NDArray

from planshape.shaping.arrays.bits import (
    DIGIT_BITS,
    DIGIT_MASK,
    WORD_BITS,
    WORD_DIGITS,
    Array,
    BitMap,
    parts,
)

UNROLLED_BITS = 64
"""JAX fuses a map of up to this many inputs into one pass. Past it, a loop compiles sooner."""

_OF_NUMPY = (np.ndarray, np.generic, int, float)
_PLACES = np.arange(WORD_BITS, dtype=np.int32)
_WEIGHTS = np.float32(2) ** np.arange(DIGIT_BITS, dtype=np.float32)
_BIT_COUNTS = np.array([digit.bit_count() for digit in range(DIGIT_MASK + 1)], np.int32)


class Library:
    """Any library with the array API that runs eagerly, on one device. PyTorch uses it as it is."""

    def __init__(self, xp: Any, place: Any) -> None:
        self.xp, self.device = xp, place
        self.has_float64 = "mps" not in str(place)
        self._constants: dict[int, tuple[NDArray[Any], Array]] = {}

    def array(self, value: object) -> Array:
        is_array = hasattr(value, "device") and not isinstance(value, _OF_NUMPY)
        return value if is_array else self.xp.asarray(value, device=self.device)

    def constant(self, table: NDArray[Any]) -> Array:
        """A long-lived table, copied to the device once."""
        if id(table) not in self._constants:
            self._constants[id(table)] = table, self.array(table)
        return self._constants[id(table)][1]

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.xp.zeros(shape, dtype=getattr(self.xp, dtype), device=self.device)

    def look_up(self, table: NDArray[Any], index: Array) -> Array:
        return self.take(self.constant(table), index)

    def take(self, table: Array, index: Array) -> Array:
        rows = self.xp.take(table, self.xp.reshape(index, (-1,)), axis=0)
        return self.xp.reshape(rows, (*index.shape, *table.shape[1:]))

    def search(self, rising: NDArray[Any], values: Array) -> Array:
        """For each value, how many of the `rising` ones are at most it."""
        xp = self.xp
        flat = xp.reshape(values, (-1,)) + 0  # A copy, as PyTorch wants no gaps in memory.
        return xp.reshape(xp.searchsorted(self.constant(rising), flat, side="right"), values.shape)

    def truths(self, values: Sequence[Array]) -> Any:
        """A copy of the values as booleans, to be indexed by their place."""
        return self.xp.stack(values) != 0

    def pack(self, truths: Any) -> Any:
        """Truths, a multiple of `DIGIT_BITS` of them, as an input to `apply`."""
        xp, shape = self.xp, truths[0].shape
        bits = xp.reshape(truths, (len(truths) // DIGIT_BITS, DIGIT_BITS, -1))
        shifted = xp.astype(bits, xp.int32) << self.constant(_PLACES)[:DIGIT_BITS, None]
        digits = xp.sum(shifted, axis=1)
        return xp.reshape(digits, (len(digits), *shape))

    def spread(self, words: Array, size: int) -> Any:
        """A set of `size`, as an input to `apply`."""
        return [
            words[..., digit // WORD_DIGITS] >> digit % WORD_DIGITS * DIGIT_BITS & DIGIT_MASK
            for digit in range(parts(size, DIGIT_BITS))
        ]

    def apply(self, bitmap: BitMap, digits: Any) -> Array:
        return reduce(or_, map(self.take, self.constant(bitmap.tables), digits))

    def map(self, bitmap: BitMap, words: Array) -> Array:
        return self.apply(bitmap, self.spread(words, bitmap.inputs))

    def count(self, words: Array, size: int) -> Array:
        first, *rest = (self.look_up(_BIT_COUNTS, digit) for digit in self.spread(words, size))
        return sum(rest, first)

    def unpack(self, words: Array, size: int) -> Array:
        """A last axis of `size` booleans."""
        bits = words[..., None] >> self.constant(_PLACES) & 1
        flat = (*words.shape[:-1], words.shape[-1] * WORD_BITS)
        return self.xp.reshape(bits, flat)[..., :size] != 0

    def settle(self, improve: Callable[[Array], Array], value: Array) -> Array:
        """Apply `improve` until it changes nothing."""
        while self.xp.any((better := improve(value)) != value):
            value = better
        return value


class NumPyLibrary(Library):
    """With a few hundred envs the cost is in the number of calls, so this makes fewer."""

    def array(self, value: object) -> Array:
        return np.asarray(value)

    def constant(self, table: NDArray[Any]) -> Array:
        return table

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.zeros(shape, dtype)

    def take(self, table: Array, index: Array) -> Array:
        return table.take(index, 0)

    def search(self, rising: NDArray[Any], values: Array) -> Array:
        return rising.searchsorted(values, "right")

    def truths(self, values: Sequence[Array]) -> Any:
        return np.array(values, bool)

    def pack(self, truths: Any) -> Any:
        count = len(truths) // DIGIT_BITS
        digits = _WEIGHTS @ truths.reshape(count, DIGIT_BITS, -1).astype(np.float32)
        return digits.astype(np.intp).reshape(count, *truths.shape[1:])

    def count(self, words: Array, size: int) -> Array:
        if not hasattr(np, "bitwise_count"):  # Before NumPy 2.
            return super().count(words, size)
        if size <= WORD_BITS:
            return np.bitwise_count(words[..., 0]).astype(np.int32)
        return np.bitwise_count(words) @ np.ones(words.shape[-1], np.int32)


class JaxLibrary(Library):
    """Loops are traced once, and booleans are never stacked, which XLA does slowly."""

    def __init__(self) -> None:
        self._jax = import_module("jax")
        super().__init__(self._jax.numpy, None)
        self.has_float64 = self._jax.config.jax_enable_x64
        self._compiled: dict[object, Callable[..., Any]] = {}

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` under jit, so that its loops are not traced again at each call outside one."""
        if function not in self._compiled:
            self._compiled[function] = self._jax.jit(function, static_argnums=0)
        return self._compiled[function]

    def array(self, value: object) -> Array:
        return self.xp.asarray(value)

    def constant(self, table: NDArray[Any]) -> Array:
        return self.xp.asarray(table)  # Under a trace this is a tracer, which must not be kept.

    def take(self, table: Array, index: Array) -> Array:
        return table.at[index].get(mode="promise_in_bounds")

    def search(self, rising: NDArray[Any], values: Array) -> Array:
        return self.xp.searchsorted(rising, values, side="right", method="scan_unrolled")

    def truths(self, values: Sequence[Array]) -> Any:
        return [each if each.dtype == bool else each != 0 for each in values]

    def pack(self, truths: Any) -> Any:
        if len(truths) <= UNROLLED_BITS:
            return truths
        lax, words = self._jax.lax, []
        for start in range(0, len(truths), WORD_BITS):
            own = map(lax.convert_element_type, truths[start:][:WORD_BITS], ["int32"] * WORD_BITS)
            words.append(reduce(lax.bitwise_or, map(lax.shift_left, own, _PLACES)))
        # Without the barrier, XLA packs the words again for every digit that it looks up.
        return lax.optimization_barrier(self.xp.stack(words, axis=-1))

    def spread(self, words: Array, size: int) -> Any:
        if size > UNROLLED_BITS:
            return words
        places = (divmod(bit, WORD_BITS) for bit in range(max(size, 1)))
        return [words[..., word] & 1 << place != 0 for word, place in places]

    def apply(self, bitmap: BitMap, digits: Any) -> Array:
        if isinstance(digits, list):
            rows = zip(digits, bitmap.rows[: max(bitmap.inputs, 1)], strict=False)
            return reduce(or_, (self.xp.where(bit[..., None], on, off) for bit, (off, on) in rows))

        def add(found: Array, entry: tuple[Array, Array]) -> tuple[Array, None]:
            number, table = entry
            word = digits[..., number // WORD_DIGITS]
            digit = word >> number % WORD_DIGITS * DIGIT_BITS & DIGIT_MASK
            return found | self.take(table, digit), None

        tables = bitmap.tables
        nothing = self.zeros((*digits.shape[:-1], tables.shape[-1]), "int32")
        return self._jax.lax.scan(add, nothing, (np.arange(len(tables)), tables))[0]

    def count(self, words: Array, size: int) -> Array:
        return self.xp.sum(self._jax.lax.population_count(words), axis=-1, dtype="int32")

    def settle(self, improve: Callable[[Array], Array], value: Array) -> Array:
        def once(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            better = improve(carry[0])
            return better, self.xp.any(better != carry[0])

        return self._jax.lax.while_loop(lambda carry: carry[1], once, (value, True))[0]


NUMPY = NumPyLibrary(array_namespace(_PLACES), "cpu")


class Libraries:
    """One tracker's libraries, each with that tracker's tables on its device."""

    def __init__(self) -> None:
        self._known: dict[object, Library] = {}

    def of(self, *values: object) -> Library:
        """NumPy, unless one of the values belongs to another library."""
        for value in values:
            if isinstance(value, _OF_NUMPY):
                continue
            if is_jax_array(value):
                return self._known.get("jax") or self._known.setdefault("jax", JaxLibrary())
            if is_torch_array(value):
                if (place := device(value)) not in self._known:
                    self._known[place] = Library(array_namespace(value), place)
                return self._known[place]
        return NUMPY
