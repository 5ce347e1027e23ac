"""JAX, where loops must be traced once, whatever their length."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from planshape.shaping.arrays.bit_maps import PLACES, WORD_BITS, AnyArray, BitMap
from planshape.shaping.arrays.libraries import Library

T = TypeVar("T")
UNROLLED = 64
"""A map with one word and up to this many entries is written out, and XLA fuses it in one pass.
A larger one is a loop, which takes as long to compile at any size."""


class JaxLibrary(Library):
    def __init__(self) -> None:
        super().__init__(jnp, None)
        # A function of its own, so that what JAX compiles is freed with the tracker.
        self._compiled = jax.jit(partial(_on_whole_batch), static_argnums=(0, 1))

    @property
    def has_float64(self) -> bool:
        return bool(jax.dtypes.canonicalize_dtype(float) == np.float64)

    def array(self, value: object) -> AnyArray:
        return value if isinstance(value, jax.Array) else jnp.array(value)

    def constant(self, table: NDArray[Any]) -> AnyArray:
        return jnp.asarray(table)  # Under a trace this is a tracer, which must not be kept.

    def take(self, table: AnyArray, index: AnyArray) -> AnyArray:
        return table.at[index].get(mode="promise_in_bounds")

    def truths(self, values: Sequence[AnyArray]) -> Any:
        return tuple(values)  # Stacking them would keep XLA from fusing a small map.

    def apply(self, bitmap: BitMap, rows: Any) -> AnyArray:
        if bitmap.words > 1 or len(bitmap.entries) > UNROLLED:
            return _loop(bitmap, rows)
        word = self.zeros(rows[0].shape, "int32")
        for (row, bit, is_clear), mask in bitmap.effects.items():
            is_set = rows[row] & bit != 0 if bitmap.packed else rows[row].astype(bool)
            word |= jnp.where(~is_set if is_clear else is_set, np.int32(mask), 0)
        return word[..., None]

    def count(self, words: AnyArray) -> AnyArray:
        return jnp.sum(lax.population_count(words), axis=-1, dtype="int32")

    def settle(self, improve: Callable[[AnyArray], AnyArray], value: AnyArray) -> AnyArray:
        def once(carry: tuple[AnyArray, AnyArray]) -> tuple[AnyArray, AnyArray]:
            better = improve(carry[0])
            return better, jnp.any(better != carry[0])

        return lax.while_loop(lambda carry: carry[1], once, (value, True))[0]

    def call(self, function: Callable[..., T], fixed: Any, *arrays: Any) -> T:
        return cast("T", self._compiled(function, fixed, *arrays))

    def mend(
        self, function: Callable[..., Any], values: AnyArray, wrong: AnyArray, *rest: AnyArray
    ) -> AnyArray:
        def on_host(*arrays: AnyArray) -> Any:
            return function(*map(np.asarray, arrays))

        mended = partial(jax.pure_callback, on_host, values, values, wrong, *rest)
        return lax.cond(jnp.any(wrong), mended, lambda: values)


def _loop(bitmap: BitMap, rows: Any) -> AnyArray:
    places, bits, *rest = bitmap.entries.T
    if isinstance(rows, tuple):
        rows, places, bits = _packed(rows), places // WORD_BITS, 1 << places % WORD_BITS

    def enter(
        carry: tuple[AnyArray, AnyArray], entry: Any
    ) -> tuple[tuple[AnyArray, AnyArray], None]:
        (counts, words), (row, bit, is_clear, change, word, mask) = carry, entry
        counts += jnp.where((rows[row.astype("uint32")] & bit == 0) == is_clear, change, 0)
        word = word.astype("uint32")  # Unsigned, which spares the test for a negative index.
        found = words[word] | jnp.where(counts != 0, mask, 0)
        return (counts, lax.dynamic_update_index_in_dim(words, found, word, 0)), None

    nothing = jnp.zeros((bitmap.words, *rows.shape[1:]), "int32")
    (_, words), _ = lax.scan(enter, (nothing[0], nothing), (places, bits, *rest))
    return jnp.moveaxis(words, 0, -1)


def _packed(truths: Sequence[AnyArray]) -> AnyArray:
    """As rows of words. Stacking them would compile a kernel for each, which is far slower."""
    bits = [lax.convert_element_type(each.astype(bool), "int32") for each in truths]
    groups = (bits[start : start + WORD_BITS] for start in range(0, len(bits), WORD_BITS))
    return jnp.stack([reduce(lax.bitwise_or, map(lax.shift_left, each, PLACES)) for each in groups])


def _on_whole_batch(function: Callable[..., Any], fixed: Any, *arrays: Any) -> Any:
    """Under `vmap`, call `function` once with one more axis. JAX's own rule would put that axis
    before the rows of a map, where each row is scattered through memory."""
    call = jax.custom_batching.custom_vmap(partial(function, fixed))

    @call.def_vmap
    def widened(size: int, is_mapped: list[Any], *given: Any) -> Any:
        def widen(array: AnyArray, is_wide: bool) -> AnyArray:
            return array if is_wide else lax.broadcast(array, [size])

        results = call(*jax.tree.map(widen, [*given], is_mapped))
        return results, jax.tree.map(lambda _: True, results)

    return call(*lax.stop_gradient(arrays))
