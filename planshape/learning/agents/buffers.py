"""Replay buffers. Any number share one pool of pages, so each takes only the memory it uses.

Equal transitions are stored once and buffers hold their numbers, so replay stays in the CPU cache.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import inline, routine
from planshape.learning.engine.nodes import best_value
from planshape.learning.engine.rng import below, scramble, top_bits

PAGE_BITS = 8  # Small pages, as ASGRL has hundreds of buffers that may stay nearly empty.
PAGE = 1 << PAGE_BITS
RECENT_BITS = 16  # The table of recent transitions fits in the CPU cache.

TRANSITION = record_type(reward="f8", slot="u4", next_row="u4", next_width="u4", bonus="u4")
"""`bonus` indexes `Buffers.bonuses`, an extra reward that may change after it is stored."""

BUFFER = record_type(written="i8", capacity="i8")
USED = record_type(pages="i8", transitions="i8")


class Buffers(NamedTuple):
    records: Array
    pages: Array
    """For each page number and buffer, where in the pool the page starts."""
    pool: Array
    transitions: Array
    recent: Array
    """A hash table of recent transitions, to find out whether an equal one is stored."""
    used: Array
    batch: Array
    bonuses: Array


def no_buffers(capacities: Sequence[int], largest_batch: int) -> Buffers:
    return Buffers(
        records=np.array([(0, capacity) for capacity in capacities], BUFFER),
        pages=np.zeros((1, len(capacities)), np.int64),
        pool=np.zeros(0, np.uint32),
        transitions=np.zeros(1, TRANSITION),
        recent=np.zeros(1 << RECENT_BITS, np.uint32),
        used=single(USED, transitions=1),
        batch=np.zeros(largest_batch, np.uint64),
        bonuses=np.zeros(1),
    )


def buffers_with_room(buffers: Buffers, transitions: int, bonuses: int = 1) -> Buffers:
    records, used = buffers.records, buffers.used[0]
    longest = int(np.minimum(records["written"], records["capacity"]).max()) + transitions
    return buffers._replace(
        pages=grown(buffers.pages, longest // PAGE + 1),
        pool=grown(buffers.pool, (int(used["pages"]) + len(records)) * PAGE + transitions),
        transitions=grown(buffers.transitions, int(used["transitions"]) + transitions + 1),
        bonuses=grown(buffers.bonuses, bonuses),
    )


@inline
def size(buffers: Buffers, buffer: int) -> int:
    return int(min(buffers.records[buffer].written, buffers.records[buffer].capacity))


@inline
def _address(buffers: Buffers, buffer: int, position: int) -> np.uint64:
    page = buffers.pages[np.uint64(position >> PAGE_BITS), buffer]
    return np.uint64(page + (position & (PAGE - 1)))


@inline
def number_of(buffers: Buffers, slot: int, reward: float, after: Record, bonus: int) -> int:
    """Store a transition, unless an equal one was stored lately, and return its number."""
    mixed = (
        np.uint64(slot) << np.uint64(32) ^ np.uint64(after.row) ^ np.uint64(bonus) << np.uint64(16)
    )
    place = top_bits(scramble(mixed), RECENT_BITS)
    old = buffers.transitions[buffers.recent[place]]
    same = old.slot == slot and old.reward == reward and old.bonus == bonus
    if not (same and old.next_row == after.row and old.next_width == after.width):
        buffers.recent[place] = buffers.used[0].transitions
        buffers.used[0].transitions += 1
        new = buffers.transitions[buffers.recent[place]]
        new.slot, new.reward, new.bonus = slot, reward, bonus
        new.next_row, new.next_width = after.row, after.width
    return int(buffers.recent[place])


@inline
def append(buffers: Buffers, buffer: int, transition: int) -> None:
    """Add a transition to a buffer. In a full one it replaces the oldest."""
    record = buffers.records[buffer]
    if record.written < record.capacity and record.written % PAGE == 0:
        buffers.pages[record.written // PAGE, buffer] = buffers.used[0].pages * PAGE
        buffers.used[0].pages += 1
    buffers.pool[_address(buffers, buffer, record.written % record.capacity)] = transition
    record.written += 1


@routine
def copy_latest(buffers: Buffers, source: int, count: int, destination: int) -> None:
    record = buffers.records[source]
    count = min(count, record.capacity, buffers.records[destination].capacity)
    for position in range(record.written - count, record.written):
        old = buffers.pool[_address(buffers, source, position % record.capacity)]
        append(buffers, destination, old)


class Learning(NamedTuple):
    """What a Q-learning update needs, beside its transition."""

    values: Array
    rate: float
    gamma: float


@inline
def back_up(buffers: Buffers, number: int, learning: Learning) -> None:
    values, transition = learning.values, buffers.transitions[number]
    future = best_value(values, transition.next_row, transition.next_width)
    target = transition.reward + buffers.bonuses[transition.bonus] + learning.gamma * future
    values[transition.slot] += learning.rate * (target - values[transition.slot])


@routine
def replay(buffers: Buffers, buffer: int, updates: int, learning: Learning, clock: Record) -> None:
    """Update on transitions drawn uniformly, with replacement."""
    held = size(buffers, buffer)
    batch = buffers.batch[: updates if held else 0]
    # In three passes, so that the cache misses overlap.
    for draw in range(len(batch)):
        batch[draw] = _address(buffers, buffer, below(clock, held))
    for draw in range(len(batch)):
        batch[draw] = buffers.pool[batch[draw]]
    for number in batch:
        back_up(buffers, number, learning)
