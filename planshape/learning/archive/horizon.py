"""How long an episode can last: its time limit, or less if something like hunger ends it first."""

from collections import deque
from heapq import nlargest

from planshape.learning.archive import tuning


class Horizon:
    """A cell does not show such a clock, so a slow way leaves no time for the rest of the plan.

    >>> horizon = Horizon(10_000)
    >>> for length in range(101, 201):
    ...     horizon.note_walk(length, is_fatal=length > 150)
    >>> horizon.share(120)
    0.5
    >>> horizon.note_walk(210, is_fatal=False)
    >>> horizon.share(120)
    0.012
    """

    def __init__(self, time_limit: int) -> None:
        self._time_limit = self._steps = time_limit
        self._walks: deque[tuple[int, bool]] = deque(maxlen=tuning.WALKS_RECALLED)
        self._survived = 0
        """The greatest length at which a walk has ended with its episode still going."""

    def share(self, length: int) -> float:
        """Of an episode, that so many steps use up. It is below 1."""
        return min(length, self._steps - 1) / self._steps

    def note_walk(self, length: int, is_fatal: bool) -> None:
        """A clock ends all of the longest walks, and no walk has ever outlived it.

        A hazard has spared some. A body that falls ends the short walks too, and haste is no cure.
        """
        self._walks.append((length, is_fatal))
        if not is_fatal:
            self._survived = max(self._survived, length)
            if tuning.HORIZON_SLACK * length > self._steps:
                self._steps = self._time_limit
        longest = nlargest(tuning.DEATHS_TO_BELIEVE, self._walks)
        deaths, latest = sum(fatal for _, fatal in longest), longest[0][0]
        if deaths == tuning.DEATHS_TO_BELIEVE and latest / 2 < self._survived <= latest:
            self._steps = min(self._time_limit, round(tuning.HORIZON_SLACK * latest))
