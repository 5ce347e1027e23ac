"""The archive itself: the best known way to each place, and which to return to next."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from heapq import nlargest
from random import Random
from typing import Any

from planshape.learning.agents.explorer.tuning import ANY_RANK, FURTHEST_RANK
from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Cell, Moment, Place


@dataclass(slots=True, eq=False)
class Way:
    end: Moment
    saved: Any = None
    """With `--restore`, the state of the env and of the episode there."""
    life: int = 0
    """The most steps that an episode has lasted from there, up to `SAFE_LIFE`."""
    returns: int = 0


class Archive:
    """A cell has a way for each memory, and one count of visits, so that old ground stays dull."""

    def __init__(self, random: Random, replays: bool, episode_steps: int) -> None:
        self.ways: dict[Place, Way] = {}
        self.visits: Counter[Cell] = Counter()
        self.has_won = False
        self._places: list[Place] = []
        self._tiers: defaultdict[int, list[Place]] = defaultdict(list)
        self._random, self._replays, self._limit = random, replays, episode_steps

    def improves(self, old: Way | None, end: Moment, life: int = tuning.SAFE_LIFE) -> bool:
        """Whether a way to `end` that lasts `life` steps further is better than `old`."""
        if old is None or life != old.life:
            return old is None or life > old.life
        if self.has_won:
            return (end.discounted, -end.length) > (old.end.discounted, -old.end.length)
        return end.length < old.end.length + tuning.STALE_STEPS * old.returns

    def offer(self, way: Way) -> bool:
        """Keep the way if it is the best to its place."""
        old = self.ways.get(place := way.end.place)
        if not self.improves(old, way.end, way.life):
            return False
        if old:
            old.saved = None
            is_rescued = old.life < way.life == tuning.SAFE_LIFE
            if is_rescued or way.end.length < tuning.MUCH_SHORTER * old.end.length:
                self.visits[place[0]] = 0  # What lies beyond may now be within reach.
        else:
            self._places.append(place)
            self._tiers[way.end.progress.tier].append(place)
        self.ways[place] = way
        return True

    def choose(self, guide: int) -> Way:
        """A way to a little-visited cell. It prefers the two highest tiers, any one, or none."""
        tiers = [self._tiers[tier] for tier in nlargest(2, self._tiers) if guide == FURTHEST_RANK]
        if guide == ANY_RANK:
            tiers = [self._random.choice([*self._tiers.values()])]
        least, chosen = math.inf, self._places[0]
        for depth, pool in enumerate([*tiers, self._places]):
            for _ in range(tuning.CANDIDATES if least > tuning.TIER_FACTOR**depth else 0):
                age = self._random.random()
                place = pool[-1 - int(age * len(pool))]
                factor = tuning.TIER_FACTOR**depth * (1 + tuning.AGE_FACTOR * age)
                if (dullness := factor * self._dullness(place)) < least:
                    least, chosen = dullness, place
        return self.ways[chosen]

    def familiarity(self, place: Place) -> float:
        """Its cell's visits, and more if no episode is known to have lasted from there."""
        way = self.ways.get(place)
        doom = (1.2 / (0.2 + way.life / tuning.SAFE_LIFE)) ** 2 if way else 1
        return (1 + self.visits[place[0]]) * doom

    def _dullness(self, place: Place) -> float:
        """Its familiarity, and more for a fine cell, a way that leaves little time, or a replay."""
        cell, length = place[0], self.ways[place].end.length
        factor: float = 2 ** len(cell) * (self._limit / (self._limit - length)) ** 2
        return factor * self.familiarity(place) * (tuning.PATIENCE + length * self._replays)
