"""SplitMix64 (Steele, Lea and Flood 2014), with its state in a record's `rng` field."""

import numpy as np

from planshape.learning.engine.arrays import Record
from planshape.learning.engine.jit import inline

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def generator_state(seed: int, stream: int) -> int:
    return int(np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)[0])


@inline
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def _next_bits(holder: Record) -> np.uint64:
    holder.rng += GOLDEN_RATIO
    return scramble(holder.rng)


@inline
def top_bits(bits: np.uint64, count: int) -> int:
    """The highest `count` bits. They are signed, as Numba adds signed to unsigned as floats."""
    return int(np.int64(bits >> np.uint64(64 - count)))


@inline
def uniform(holder: Record) -> float:
    return top_bits(_next_bits(holder), 53) * 2.0**-53


@inline
def below(holder: Record, bound: int) -> int:
    """A random whole number from 0 up to, but not including, `bound`."""
    return top_bits(_next_bits(holder), 32) * bound >> 32
