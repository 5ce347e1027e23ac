"""Read a simulation's journal of label changes, at a cost that does not grow with repetition."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.rng import scramble, top_bits
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import CHANGE, move_key

_CACHE_BITS = 12


class Experience(NamedTuple):
    """What a stretch of training showed, with each label given by the table's number."""

    changes: Iterable[tuple[int, int, int]]
    """The label before, the label after, and the step."""
    starts: Iterable[tuple[int, int]]
    """A first label, and how many episodes in a row had it."""
    endings: Iterable[tuple[int, float, int]]
    """Of successful episodes: the last label, the return, and how many ended so."""


@Kernel
def _condense(journal: Array, length: int, recent: Array) -> int:
    """Keep the starts, and the changes that are not in the cache `recent`. Returns how many."""
    kept = 0
    for index in range(length):
        entry = journal[index]
        if not entry.is_start:
            key = move_key(entry.before, entry.after)
            place = top_bits(scramble(np.uint64(key)), _CACHE_BITS)
            if recent[place] == key:
                continue
            recent[place] = key
        journal[kept] = entry
        kept += 1
    return kept


class Journal:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        simulation.journal = np.zeros(1, CHANGE)
        self._recent = np.zeros(1 << _CACHE_BITS, np.int64)
        self._starts = 0

    def read(self) -> Experience:
        """What happened since the last reading. A repeated change may be listed only once."""
        simulation = self._simulation
        self._recent[:] = 0
        kept = _condense(simulation.journal, int(simulation.clock["noted"]), self._recent)
        simulation.clock["noted"] = 0
        entries = simulation.journal[:kept]
        is_start = entries["is_start"]
        changes = (entries[field][~is_start].tolist() for field in ("before", "after", "step"))
        starts, endings = entries["after"][is_start], self._endings(entries["before"][is_start])
        return Experience(zip(*changes, strict=True), _runs(starts), _runs(*endings))

    def _endings(self, last_labels: Array) -> tuple[Array, Array]:
        """The last label and return of each success. A start's `before` ended the last episode."""
        first, self._starts = self._starts, self._starts + len(last_labels)
        episodes = self._simulation.log[max(0, first - 1) : max(0, self._starts - 1)]
        won = episodes["success"]
        return last_labels[len(last_labels) - len(episodes) :][won], episodes["reward"][won]


def _runs(*columns: Array) -> Iterator[Any]:
    """Each run of equal rows, once, with its length as a last column."""
    length = len(columns[0])
    is_first = np.arange(length) == 0
    for column in columns:
        is_first[1:] |= column[1:] != column[:-1]
    firsts = np.flatnonzero(is_first)
    rows = (column[firsts].tolist() for column in columns)
    return zip(*rows, np.diff(firsts, append=length).tolist(), strict=True)
