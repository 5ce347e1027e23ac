"""Return to a place, walk on from there, and keep the better ways that the walk finds."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from planshape.learning.archive import tuning
from planshape.learning.archive.hedge import Hedge
from planshape.learning.archive.horizon import Horizon, WalkEnd
from planshape.learning.archive.retiming import retimed, run_up
from planshape.learning.archive.returning import Returner, Saved
from planshape.learning.archive.shortcuts import Trail
from planshape.learning.archive.walker import Moment, Place, Walker
from planshape.learning.archive.wandering import Wanderer
from planshape.learning.archive.ways import Archive, Way


def _merit(end: Moment, is_over: bool) -> tuple[float, ...]:
    """Orders episodes: those that win by their return, and the others first by how far they get."""
    progress = (1, 0, 0) if end.success else (0, end.progress.plan_step, is_over)
    return *progress, end.discounted, -end.length


class Search:
    route: Moment
    """The end of the best episode."""
    _merit: tuple[float, ...]

    def __init__(self, walker: Walker, wanderer: Wanderer, seed: int) -> None:
        self.returner = Returner(walker, seed)
        self._walker, self._wanderer = walker, wanderer
        self._begin()

    def go_and_explore(self) -> None:
        walker, archive, random = self._walker, self.archive, self._walker.random
        pool = None if archive.has_won else archive.hedge.due()
        way, trail = self._choose(pool)
        way.returns += 1
        archive.visits[cell := way.end.place[0]] += 1
        if archive.visits[cell] >= tuning.VISITS_TO_SPLIT or len(cell) == 1:
            walker.split(cell)
        moments, before = [way.end] if trail else run_up(way, random), walker.steps
        if not self.returner.go_to(moments[0]):
            self._begin()
            return
        returned, route = walker.steps, self.route
        patience = tuning.PATIENCE + way.returns + tuning.PATIENCE_PER_STEP * (returned - before)
        spread = (tuning.LONGEST_HOLD + way.returns) / tuning.SHORTEST_HOLD
        hold = tuning.SHORTEST_HOLD * spread ** random.random()
        actions = self._wanderer.actions(hold, archive.familiarity)
        if trail:
            actions = trail.followed(actions, hold)
            patience += (len(trail.moments) - way.end.length) / 2
        elif len(moments) > 1 and random.random() < tuning.RETIMING:
            again = takewhile(walker.actions.is_offered, retimed(moments, self._wanderer, random))
            actions = chain(again, actions)
            patience += len(moments)
        self._walk(way, actions, patience)
        archive.hedge.spend(walker.steps - returned, way.end, pool)
        if self.route is not route and self.route.success:
            archive.has_won, self._trail = True, Trail(self.returner.audit(self.route), walker)
        else:
            self.returner.audit_if_due(walker.now)

    def _begin(self) -> None:
        """Start an archive, as ways that have failed to repeat lead nowhere."""
        walker, replays = self._walker, not self.returner.snapshots
        self._horizon = Horizon(walker.env.task.episode_steps)
        self.archive = Archive(walker.random, replays, self._horizon, Hedge(walker.labels))
        self.archive.offer(Way(start := self.returner.start(), tuning.SAFE_LIFE))
        self.route, self._merit, self._trail = start, (-1.0,), Trail(start, walker)

    def _choose(self, pool: list[Place] | None) -> tuple[Way, Trail | None]:
        """The way to return by, and a trail to shorten from there, if that is the purpose."""
        archive, random = self.archive, self._walker.random
        way = archive.least_tried(pool) if pool else archive.choose()
        need = 1 if archive.has_won else self._horizon.share(way.end.length)
        if random.random() < tuning.SHORTENING * need**2:
            trail = self._trail if archive.has_won else Trail(way.end, self._walker)
            if start := trail.way_to_try(archive):
                return start, trail
        return way, None

    def _walk(self, start: Way, actions: Iterator[Any], patience: float) -> None:
        """Act until `patience` steps have brought no new place, and no shorter way."""
        walker, archive, now = self._walker, self.archive, self._walker.now
        found: list[tuple[Way, Saved | None]] = [(start if now is start.end else Way(now), None)]
        met, deadline = {now.place}, walker.steps + patience
        walker.record(is_first=True)
        while not walker.is_over and walker.steps < deadline:
            now = walker.step(next(actions))
            walker.record()
            if is_setback := now.progress.tier < start.end.progress.tier:
                deadline -= tuning.SETBACK_STEPS
            if (merit := _merit(now, walker.is_over)) > self._merit:
                self.route, self._merit = now, merit
            if now.place not in met and not walker.is_over:
                met.add(now.place)
                archive.visits[now.place[0]] += 1
                if archive.improves(old := archive.ways.get(now.place), now):
                    is_unlikely = old and old.doom  # To be kept, so its state is not worth saving.
                    found.append((Way(now), None if is_unlikely else self.returner.save()))
                    if not is_setback and (not old or now.length < old.end.length):
                        deadline = walker.steps + patience
        self._horizon.note(WalkEnd(now.length, now.place[0], walker.terminated and not now.success))
        for way, saved in found:
            life = tuning.SAFE_LIFE if walker.now.success else walker.now.length - way.end.length
            way.life = max(way.life, min(life, tuning.SAFE_LIFE))
            if way is not start and archive.offer(way):
                self.returner.keep(saved)
