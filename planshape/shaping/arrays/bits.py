"""Sets as arrays of integer words, and tables that map one set to another."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planshape.errors import LimitError

Array = Any
"""An array of NumPy, PyTorch or JAX. A batch of sets has a last axis of words."""
Masks = Mapping[int, int]
"""For some bits of an input, a set as a Python integer."""

DIGIT_BITS = 10
"""A set is looked up this many bits at a time, so that a table has 1,024 rows for each digit."""
WORD_DIGITS = 3
"""Three digits fit an int32, which every library and device has, and leave its sign alone."""
WORD_BITS = DIGIT_BITS * WORD_DIGITS
DIGIT_MASK = (1 << DIGIT_BITS) - 1
LARGEST_SET = 4200
"""A table between two sets of this size takes 240 MB, and tables grow with the square."""


def parts(size: int, bits: int) -> int:
    """How many digits or words of so many `bits` hold a set of `size`; at least one."""
    return max(1, -(-size // bits))


def words_of(mask: int, size: int) -> NDArray[np.int32]:
    starts = range(0, max(size, 1), WORD_BITS)
    return np.array([mask >> start & (1 << WORD_BITS) - 1 for start in starts], np.int32)


class BitMap:
    """A map from sets to sets of `size`. Each bit of the input adds one mask to the output: its
    entry in `if_set`, or in `if_clear`."""

    def __init__(self, size: int, if_set: Masks, if_clear: Masks) -> None:
        self.inputs = max([*if_set, *if_clear], default=-1) + 1
        if self.inputs * size > LARGEST_SET**2:
            raise LimitError(
                f"the array tracker takes up to {LARGEST_SET:,} subgoals, atoms and links, and "
                f"this plan has {max(self.inputs, size):,}; use plan.tracker()"
            )
        padded = parts(self.inputs, DIGIT_BITS) * DIGIT_BITS
        self.rows = np.zeros((padded, 2, parts(size, WORD_BITS)), np.int32)
        """By input bit and its value, the words that it adds."""
        for value, masks in enumerate([if_clear, if_set]):
            for bit, mask in masks.items():
                self.rows[bit, value] = words_of(mask, size)

    @cached_property
    def tables(self) -> NDArray[np.int32]:
        """By input digit and its value, the words that it adds."""
        rows = self.rows.reshape(-1, DIGIT_BITS, *self.rows.shape[1:])
        tables = rows[:, 0]
        for bit in range(1, DIGIT_BITS):
            tables = np.concatenate([tables | rows[:, bit, [value]] for value in (0, 1)], axis=1)
        return np.ascontiguousarray(tables)
