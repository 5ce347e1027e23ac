"""Go back to the end of a way, by a replay or a saved state, and see that this repeats."""

from collections import deque

from planshape.envs.snapshots import ADVICE, Snapshots
from planshape.errors import InputError
from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Moment, Walker
from planshape.learning.archive.ways import Way


class Returner:
    """Ways start from plain resets. If those turn out to differ, they start from one seed."""

    def __init__(self, walker: Walker, seed: int) -> None:
        self.snapshots = Snapshots(walker.box) if walker.env.settings.restore else None
        self.plain_resets_repeat = self.seed_repeats = True
        self._walker, self._seed = walker, seed
        self._with_snapshots: deque[Way] = deque()
        self._next_audit = 0

    def start(self) -> Way:
        self._walker.reset(self._seed)
        self._start = self.way_here()
        return Way(self._start.end, self._start.saved, life=tuning.SAFE_LIFE)

    def way_here(self) -> Way:
        walker, snapshots = self._walker, self.snapshots
        return Way(walker.now, snapshots and (snapshots.take(), walker.env.mark()))

    def keep(self, ways: list[Way]) -> None:
        """Note that these ways are in the archive. The oldest saved states make room for theirs."""
        if self.snapshots:
            self._with_snapshots += ways
            while len(self._with_snapshots) * self.snapshots.size > tuning.MOST_SNAPSHOT_BYTES:
                self._with_snapshots.popleft().saved = None

    def go_to(self, way: Way) -> bool:
        """False if the way does not repeat."""
        walker = self._walker
        if way.saved:
            self._restore(way)
        elif self.snapshots:
            self._replay_restored(way.end)
            way.saved = self.way_here().saved
            self.keep([way])
        else:
            walker.reset(None if self.plain_resets_repeat else self._seed)
            if not self._replay(way.end):
                self.seed_repeats, self.plain_resets_repeat = self.plain_resets_repeat, False
                return False
        walker.now = way.end
        return True

    def audit(self, end: Moment) -> Moment:
        """Replay an episode from its start, as restoring proves nothing. Returns it as replayed."""
        if self.plain_resets_repeat:
            self._walker.reset()
            self.plain_resets_repeat = self._replay(end)
        if self.snapshots and not self.plain_resets_repeat:
            self._replay_restored(end)
        return self._walker.now

    def audit_if_due(self, end: Moment) -> None:
        """With saved states, audit an episode each time that the steps have doubled."""
        if self.snapshots and self._walker.steps >= self._next_audit:
            self.audit(end)
            self._next_audit = 2 * self._walker.steps

    def _replay(self, end: Moment) -> bool:
        """Take the actions that led to `end`, from a start. False as soon as anything differs."""
        walker, (start, *moments) = self._walker, end.trail()
        repeats = walker.now.digest == start.digest and all(
            not walker.is_over
            and walker.actions.is_offered(moment.action)
            and walker.step(moment.action).digest == moment.digest
            for moment in moments
        )
        return repeats and walker.now.success == end.success

    def _replay_restored(self, end: Moment) -> None:
        self._restore(self._start)
        if not self._replay(end):
            raise InputError(
                f"a restored state of {self._walker.box.name} does not repeat: after "
                f"{self._walker.now.length} steps the same actions had another outcome. Some of "
                f"its state, or its source of chance, is not in its attributes; {ADVICE}"
            )

    def _restore(self, way: Way) -> None:
        assert self.snapshots
        self.snapshots.restore(way.saved[0])
        self._walker.resume(way.end, way.saved[1])
