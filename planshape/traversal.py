"""The one walk over reachable states, shared by planning and by worlds."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

S = TypeVar("S", bound=Hashable)


def breadth_first(
    starts: Iterable[S], successors: Callable[[S], Sequence[S]]
) -> Iterator[tuple[S, Sequence[S]]]:
    """Each reachable state once, nearest first, with its successors. Stop it to set a limit.

    >>> list(breadth_first([0], lambda number: [(number + 1) % 3]))
    [(0, [1]), (1, [2]), (2, [0])]
    """
    waiting = list(dict.fromkeys(starts))
    found = set(waiting)
    for state in waiting:
        following = successors(state)
        for after in following:
            if after not in found:
                found.add(after)
                waiting.append(after)
        yield state, following
