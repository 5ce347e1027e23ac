"""Shorten a way: leave out a loop, or reach one of its places sooner, and follow the rest."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Moment, Place, Walker
from planshape.learning.archive.ways import Archive, Way


class Trail:
    """The moments of an episode, and when it was in each place."""

    def __init__(self, end: Moment, walker: Walker) -> None:
        self.moments, self._walker = end.trail(), walker
        self._times: defaultdict[Place, list[int]] = defaultdict(list)
        for moment in self.moments:
            self._times[moment.place].append(moment.length)

    def way_to_try(self, archive: Archive) -> Way | None:
        """The least tried way to one of two of its places. That is often one just shortened."""
        moments = self._walker.random.choices(self.moments, k=2)
        ways = filter(None, (archive.ways.get(moment.place) for moment in moments))
        return min(ways, key=lambda way: way.returns, default=None)

    def followed(self, wander: Iterator[Any], hold: float) -> Iterator[Any]:
        """Its actions, from a time at which it was in the present place, and that is still to come.

        States differ within a place, so the walk may stray. It then wanders until it is back.
        """
        walker, random, end = self._walker, self._walker.random, len(self.moments) - 1
        time, strayed, boldness = end, tuning.MOST_STRAY_STEPS, random.choice(tuning.BOLDNESS)
        if not boldness:
            yield from islice(wander, 1 + int(random.expovariate(1 / hold)))
        while True:
            now = walker.now
            strayed = 0 if self.moments[time].place == now.place else strayed + 1
            if strayed or random.random() < boldness:
                earliest = now.length if strayed else time
                if later := [each for each in self._times.get(now.place, ()) if each >= earliest]:
                    time, strayed = max(random.choices(later, k=2)), 0
            is_on_course = time < end and strayed <= tuning.MOST_STRAY_STEPS
            if is_on_course and walker.actions.is_offered(self.moments[time + 1].action):
                time += 1
                yield self.moments[time].action
            else:
                yield next(wander)
