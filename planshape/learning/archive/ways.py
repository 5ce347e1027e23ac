"""The archive itself: the best known way to each place, and which to return to next."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from planshape.learning.archive import tuning
from planshape.learning.archive.hedge import Hedge
from planshape.learning.archive.horizon import Horizon
from planshape.learning.archive.walker import Cell, Moment, Place


@dataclass(slots=True, eq=False)
class Way:
    end: Moment
    life: int = 0
    """The most steps that an episode has lasted from there, up to `SAFE_LIFE`."""
    returns: int = 0

    @property
    def doom(self) -> float:
        """1 if episodes end there, and 0 if it is safe."""
        return 1 - self.life / tuning.SAFE_LIFE


class Archive:
    """A cell has a way for each memory, and one count of visits, so that old ground stays dull."""

    def __init__(self, random: Random, replays: bool, horizon: Horizon, hedge: Hedge) -> None:
        self.ways: dict[Place, Way] = {}
        self.visits: Counter[Cell] = Counter()
        self.has_won = False
        self.hedge = hedge
        self._tiers: defaultdict[int, list[Place]] = defaultdict(list)
        self._random, self._replays, self._horizon = random, replays, horizon

    def improves(self, old: Way | None, end: Moment, life: int = tuning.SAFE_LIFE) -> bool:
        """Whether a way to `end` that lasts `life` steps further is better than `old`."""
        if old is None or life != old.life:
            return old is None or life > old.life
        if self.has_won:
            return (end.discounted, -end.length) > (old.end.discounted, -old.end.length)
        return end.length < old.end.length

    def offer(self, way: Way) -> bool:
        """Keep the way if it is the best to its place."""
        old = self.ways.get(place := way.end.place)
        if not self.improves(old, way.end, way.life):
            return False
        if old:
            is_rescued = old.life < way.life == tuning.SAFE_LIFE
            if is_rescued or way.end.length < tuning.MUCH_SHORTER * old.end.length:
                self.visits[place[0]] = 0  # What lies beyond may now be within reach.
        else:
            self._tiers[way.end.progress.tier].append(place)
            self.hedge.add(way.end)
        self.ways[place] = way
        return True

    def choose(self) -> Way:
        """A way to a little-visited cell, of the highest tier that is not worn. Once won, of any.

        A tier passes the turn down by its own wear alone. So a large, fresh region that leads
        nowhere cannot draw the search away from a small and hard one.
        """
        random = self._random
        if self.has_won:
            return self._freshest(random.choice([*self._tiers.values()]), self._wear)
        for tier in sorted(self._tiers, reverse=True):
            way = self._freshest(self._tiers[tier], self._wear)
            if random.random() * (tuning.HALF_WORN + self._wear(way)) < tuning.HALF_WORN:
                break
        return way

    def least_tried(self, pool: list[Place]) -> Way:
        """In a stall returns count too: a cell that walks only pass through may be a fine start."""
        return self._freshest(pool, lambda way: self._wear(way) * (1 + way.returns))

    def _freshest(self, pool: list[Place], wear: Callable[[Way], float]) -> Way:
        """Of some drawn at random. Those found lately come first, and those quick to replay."""

        def dullness(age: float) -> float:
            way = way_at(age)
            steps = tuning.PATIENCE + way.end.length * self._replays
            return wear(way) * steps * (1 + tuning.AGE_FACTOR * age)

        def way_at(age: float) -> Way:
            return self.ways[pool[-1 - int(age * len(pool))]]

        return way_at(min((self._random.random() for _ in range(tuning.CANDIDATES)), key=dullness))

    def familiarity(self, place: Place) -> int:
        return 1 + self.visits[place[0]]

    def _wear(self, way: Way) -> float:
        """Its familiarity, and more for a fine cell, a likely death, or little time left."""
        end = way.end
        factor: float = 2 ** (len(end.place[0]) - 2) / (1 - self._horizon.share(end.length)) ** 2
        safety = 1 - way.doom * (1 - 1 / tuning.DOOM_FACTOR)
        return factor * self.familiarity(end.place) / safety
