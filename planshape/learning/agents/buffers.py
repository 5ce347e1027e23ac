"""Replay buffers. Any number share one pool of pages, so each takes only the memory it uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planshape.learning.arrays import Array, Record, grown, record_type
from planshape.learning.jit import inline, routine
from planshape.learning.nodes import best_value
from planshape.learning.rng import below

PAGE_BITS = 8
PAGE = 1 << PAGE_BITS

TRANSITION = record_type(reward="f8", slot="u4", next_row="u4", next_width="u4", bonus="u4")
"""`bonus` indexes a reward that is looked up when the transition is replayed."""

BUFFER = record_type(written="i8", capacity="i8")


class Buffers(NamedTuple):
    records: Array
    pages: Array
    """For each page number and buffer, where in the pool the page starts."""
    pool: Array
    pages_used: Array
    batch: Array


def no_buffers(capacities: Sequence[int], largest_batch: int) -> Buffers:
    records = np.array([(0, capacity) for capacity in capacities], BUFFER)
    pages = np.zeros((1, len(records)), np.int64)
    pool, batch = np.zeros(0, TRANSITION), np.zeros(largest_batch, TRANSITION)
    return Buffers(records, pages, pool, np.zeros(1, np.int64), batch)


def buffers_with_room(buffers: Buffers, transitions: int) -> Buffers:
    records, pages, pool, pages_used, batch = buffers
    longest = int(np.minimum(records["written"], records["capacity"]).max()) + transitions
    pool = grown(pool, (int(pages_used[0]) + len(records)) * PAGE + transitions)
    return Buffers(records, grown(pages, longest // PAGE + 1), pool, pages_used, batch)


@inline
def size(buffers: Buffers, buffer: int) -> int:
    return int(min(buffers.records[buffer].written, buffers.records[buffer].capacity))


@inline
def _address(buffers: Buffers, buffer: int, position: int) -> np.uint64:
    page = buffers.pages[np.uint64(position >> PAGE_BITS), buffer]
    return np.uint64(page + (position & (PAGE - 1)))


@inline
def append(buffers: Buffers, buffer: int) -> Record:
    """A transition to fill in. In a full buffer it takes the place of the oldest."""
    record = buffers.records[buffer]
    if record.written < record.capacity and record.written % PAGE == 0:
        buffers.pages[record.written // PAGE, buffer] = buffers.pages_used[0] * PAGE
        buffers.pages_used[0] += 1
    record.written += 1
    return buffers.pool[_address(buffers, buffer, (record.written - 1) % record.capacity)]


@inline
def describe(transition: Record, slot: int, reward: float, after: Record, bonus: int) -> None:
    transition.slot, transition.reward, transition.bonus = slot, reward, bonus
    transition.next_row, transition.next_width = after.row, after.width


@inline
def _copy(old: Record, new: Record) -> None:
    new.slot, new.reward, new.bonus = old.slot, old.reward, old.bonus
    new.next_row, new.next_width = old.next_row, old.next_width


@routine
def copy_latest(buffers: Buffers, source: int, count: int, destination: int) -> None:
    record = buffers.records[source]
    count = min(count, record.capacity, buffers.records[destination].capacity)
    for position in range(record.written - count, record.written):
        old = buffers.pool[_address(buffers, source, position % record.capacity)]
        _copy(old, append(buffers, destination))


class Learning(NamedTuple):
    """What a Q-learning update needs, beside its transition."""

    values: Array
    bonuses: Array
    rate: float
    gamma: float


@inline
def back_up(learning: Learning, transition: Record) -> None:
    values = learning.values
    future = best_value(values, transition.next_row, transition.next_width)
    target = transition.reward + learning.bonuses[transition.bonus] + learning.gamma * future
    values[transition.slot] += learning.rate * (target - values[transition.slot])


@routine
def replay(buffers: Buffers, buffer: int, updates: int, learning: Learning, clock: Record) -> None:
    """Update on transitions drawn uniformly, with replacement."""
    held = size(buffers, buffer)
    batch = buffers.batch[: updates if held else 0]
    # Fetched first, so that the cache misses overlap.
    for transition in batch:
        _copy(buffers.pool[_address(buffers, buffer, below(clock, held))], transition)
    for transition in batch:
        back_up(learning, transition)
