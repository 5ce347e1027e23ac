"""How long an episode can last: its time limit, or less if something like hunger ends it first."""

from collections import deque
from collections.abc import Hashable
from operator import attrgetter
from typing import NamedTuple

from planshape.learning.archive import tuning


class WalkEnd(NamedTuple):
    length: int
    cell: Hashable
    is_fatal: bool


class Horizon:
    """A cell does not show such a clock, so a slow way leaves no time for the rest of the plan."""

    def __init__(self, time_limit: int) -> None:
        self._time_limit = self._steps = time_limit
        self._ends: deque[WalkEnd] = deque(maxlen=tuning.WALKS_RECALLED)
        self._survived = 0
        """The greatest length at which a walk has ended with its episode still going."""

    def share(self, length: int) -> float:
        """Of an episode, that so many steps use up. It is below 1."""
        return min(length, self._steps - 1) / self._steps

    def note(self, end: WalkEnd) -> None:
        """A clock ends all of the longest walks, wherever they are, and none has ever outlived it.

        A hazard keeps to a few cells. A body that falls ends the short walks too.
        """
        self._ends.append(end)
        if not end.is_fatal:
            self._survived = max(self._survived, end.length)
            if tuning.HORIZON_SLACK * end.length > self._steps:
                self._steps = self._time_limit
        longest = sorted(self._ends, key=attrgetter("length"), reverse=True)
        del longest[tuning.DEATHS_TO_BELIEVE :]
        length = longest[0].length
        if (
            len(longest) == tuning.DEATHS_TO_BELIEVE
            and all(each.is_fatal for each in longest)
            and 2 * len({each.cell for each in longest}) >= tuning.DEATHS_TO_BELIEVE
            and length / 2 < self._survived <= length
        ):
            self._steps = min(self._time_limit, round(tuning.HORIZON_SLACK * length))
