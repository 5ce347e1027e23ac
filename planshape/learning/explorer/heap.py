"""A binary min-heap in a ready-made array, as `heapq` would allocate."""

from planshape.learning.arrays import Array, record_type
from planshape.learning.jit import inline

ENTRY = record_type(priority="f4", node="i4")


@inline
def _put(heap: Array, position: int, priority: float, node: int) -> None:
    heap[position].priority, heap[position].node = priority, node


@inline
def push(heap: Array, size: int, priority: float, node: int) -> int:
    """Returns the new size."""
    position = size
    while position:
        parent = (position - 1) >> 1
        if priority >= heap[parent].priority:
            break
        _put(heap, position, heap[parent].priority, heap[parent].node)
        position = parent
    _put(heap, position, priority, node)
    return size + 1


@inline
def pop(heap: Array, size: int) -> tuple[int, int]:
    """Returns the node with the lowest priority, and the new size."""
    lowest, size = heap[0].node, size - 1
    priority, node, position = heap[size].priority, heap[size].node, 0
    while 2 * position + 1 < size:
        child = 2 * position + 1
        child += child + 1 < size and heap[child + 1].priority < heap[child].priority
        if priority <= heap[child].priority:
            break
        _put(heap, position, heap[child].priority, heap[child].node)
        position = child
    _put(heap, position, priority, node)
    return lowest, size
