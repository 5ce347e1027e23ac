"""The one breadth-first walk, for state spaces and for any other graph given as a function."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

S = TypeVar("S", bound=Hashable)


def reachable(starts: Iterable[S], successors: Callable[[S], Iterable[S]]) -> Iterator[S]:
    """Yield each state that can be reached from `starts`, once, and the nearest first.

    `successors(state)` is called once, after `state` is yielded, so the caller may stop early.

    >>> list(reachable([1], lambda number: [number * 2 % 7]))
    [1, 2, 4]
    """
    waiting = list(dict.fromkeys(starts))
    seen = set(waiting)
    for state in waiting:
        yield state
        for after in successors(state):
            if after not in seen:
                seen.add(after)
                waiting.append(after)
