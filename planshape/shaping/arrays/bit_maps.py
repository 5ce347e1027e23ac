"""The one operation that the rules are made of: a map from a set of bits to another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from planshape.bitsets import mask_of, members

AnyArray = Any
"""An array of NumPy, PyTorch or JAX. A batch of sets has a last axis of words."""

WORD_BITS = 31
"""A word is an int32, which every library and device has, less its sign."""
PLACES = np.arange(WORD_BITS, dtype=np.int32)
_TELLING = 4
"""A set's likeness to earlier ones is sought through its lowest member and so many highest."""


def words_for(size: int) -> int:
    """How many words hold a set of `size` bits; at least one."""
    return max(1, -(-size // WORD_BITS))


def words_of(mask: int, size: int) -> NDArray[np.int32]:
    starts = range(0, max(size, 1), WORD_BITS)
    return np.array([mask >> start & (1 << WORD_BITS) - 1 for start in starts], np.int32)


class BitMap:
    """Sets each bit of its output if any of that bit's `causes` holds, and then its `parents` too.

    A cause is the place of an input bit that is set, or `~place` for one that is clear. The input
    is rows of words if it is `packed`, and otherwise rows of booleans.

    In a chain of n subgoals, each is caused by all the later ones, which makes n² / 2 causes. But
    neighbours differ by only one. So like outputs are put side by side, and a running count is kept
    of the causes that hold. Each of the `entries` adds one cause to it, or removes one.
    """

    def __init__(
        self,
        causes: Iterable[Iterable[int]],
        parents: Sequence[Iterable[int]] = (),
        packed: bool = True,
    ) -> None:
        self._sets = sets = [mask_of(2 * n if n >= 0 else 2 * ~n + 1 for n in c) for c in causes]
        for child in reversed(range(len(parents))):
            for parent in parents[child]:
                sets[parent] |= sets[child]
        self.words, self.packed = words_for(len(sets)), packed
        self.ends = np.zeros(self.words * WORD_BITS, np.int32)
        """For each output, the entry after which the count is its own."""
        entries, counted = [[0] * 6], 0
        for output in _like_ones_together(sets):
            wanted = sets[output]
            changes = [(cause, -1) for cause in members(counted & ~wanted)]
            changes += [(cause, 1) for cause in members(wanted & ~counted)]
            entries += [[*self._test(cause), by, 0, 0] for cause, by in changes or [(0, 0)]]
            entries[-1][4:] = output // WORD_BITS, 1 << output % WORD_BITS
            self.ends[output], counted = len(entries) - 1, wanted
        self.entries = np.array(entries, np.int32)
        """Each is (row, bit, is_clear, change, word, mask). If that bit of the input's row is as
        stated, add `change` to the count. Then, unless it is 0, set `mask` in the output's word."""

    @classmethod
    def onto(cls, targets: Iterable[int], size: int, parents: Sequence[Iterable[int]] = ()) -> Self:
        """The map in which each input bit sets the output bit that `targets` gives for it."""
        causes: list[list[int]] = [[] for _ in range(size)]
        for place, target in enumerate(targets):
            causes[target].append(place)
        return cls(causes, parents)

    def _test(self, cause: int) -> tuple[int, int, int]:
        row, bit = divmod(cause // 2, WORD_BITS if self.packed else 1)
        return row, 1 << bit, cause % 2

    @cached_property
    def effects(self) -> dict[tuple[int, int, int], int]:
        """A small map in full: the outputs that each (row, bit, is_clear) sets."""
        masks: defaultdict[tuple[int, int, int], int] = defaultdict(int)
        for output, causes in enumerate(self._sets):
            for cause in members(causes):
                masks[self._test(cause)] |= 1 << output
        return masks


def _like_ones_together(sets: Sequence[int]) -> Iterable[int]:
    """The numbers of the sets that are not empty, in runs in which each is much like the last."""
    runs: list[list[int]] = []
    run_with: dict[int, list[int]] = {}
    for wanted, number in sorted((each, n) for n, each in enumerate(sets) if each):
        telling = [(wanted & -wanted).bit_length() - 1, *islice(members(wanted), _TELLING)]
        options = [[], *(run_with[each] for each in telling if each in run_with)]
        run = min(options, key=lambda run: (wanted ^ (sets[run[-1]] if run else 0)).bit_count())
        if not run:
            runs.append(run)
        run.append(number)
        run_with |= dict.fromkeys(telling, run)
    return chain.from_iterable(runs)
