"""A constant-time priority queue, with a stack for each whole priority (Dial 1969).

Among equal priorities the newest node comes first, which in A* is the one furthest along.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer.tuning import BUCKETS
from planshape.learning.engine.arrays import Array, record_type, single
from planshape.learning.engine.jit import at, inline

RANGE = record_type(entries="i8", lowest="i8", highest="i8")
ENTRY = record_type(node="i4", below="i4")


class Buckets(NamedTuple):
    range: Array
    tops: Array
    entries: Array


def empty_buckets(capacity: int) -> Buckets:
    return Buckets(single(RANGE), np.zeros(BUCKETS, np.int32), np.empty(capacity + 1, ENTRY))


@inline
def clear(buckets: Buckets) -> None:
    used = buckets.range[0]
    buckets.tops[used.lowest : used.highest + 1] = 0
    used.entries, used.lowest, used.highest = 0, BUCKETS, 0


@inline
def push(buckets: Buckets, priority: float, node: int) -> None:
    used, bucket = buckets.range[0], int(min(max(priority, 0.0), BUCKETS - 1))
    used.entries += 1
    used.lowest, used.highest = min(used.lowest, bucket), max(used.highest, bucket)
    entry = at(buckets.entries, used.entries)
    entry.node, entry.below = node, at(buckets.tops, bucket)
    buckets.tops[bucket] = used.entries


@inline
def pop(buckets: Buckets) -> int:
    """The node with the lowest priority, or 0 if there is none."""
    used = buckets.range[0]
    while used.lowest <= used.highest:
        top = at(buckets.tops, used.lowest)
        if top:
            buckets.tops[used.lowest] = at(buckets.entries, top).below
            return int(at(buckets.entries, top).node)
        used.lowest += 1
    return 0
