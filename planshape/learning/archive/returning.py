"""Go back to the end of a way, by a replay or a saved state, and see that this repeats."""

from collections import OrderedDict
from typing import Any, NamedTuple

from planshape.envs.snapshots import ADVICE, Snapshots
from planshape.errors import InputError
from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Moment, Walker


class Saved(NamedTuple):
    moment: Moment
    env: Any
    episode: tuple[Any, ...]


class Returner:
    """Ways start from plain resets. If those turn out to differ, they start from one seed."""

    def __init__(self, walker: Walker, seed: int) -> None:
        self.snapshots = Snapshots(walker.box) if walker.env.settings.restore else None
        self.plain_resets_repeat = self.seed_repeats = True
        self._walker, self._seed = walker, seed
        self._saved: OrderedDict[int, Saved] = OrderedDict()
        """By the `id` of its moment. The last was used most recently."""
        self._next_audit = 0

    def start(self) -> Moment:
        self._walker.reset(self._seed)
        self._start = self.save()
        return self._walker.now

    def save(self) -> Saved | None:
        walker, snapshots = self._walker, self.snapshots
        return Saved(walker.now, snapshots.take(), walker.env.mark()) if snapshots else None

    def keep(self, saved: Saved | None) -> None:
        """Those that have gone unused for longest make room."""
        if saved and self.snapshots:
            self._saved[id(saved.moment)] = saved
            while len(self._saved) * self.snapshots.size > tuning.MOST_SNAPSHOT_BYTES:
                self._saved.popitem(last=False)

    def go_to(self, end: Moment) -> bool:
        """False if the way there does not repeat."""
        walker = self._walker
        if self.snapshots:
            moment: Moment | None = end
            while moment and id(moment) not in self._saved:
                moment = moment.previous
            if moment:
                self._saved.move_to_end(id(moment))
            self._replay_restored(end, moment and self._saved[id(moment)])
            walker.now = end
            if moment is not end:
                self.keep(self.save())
            return True
        walker.reset(None if self.plain_resets_repeat else self._seed)
        if repeats := self._replay(end):
            walker.now = end
        else:
            self.seed_repeats, self.plain_resets_repeat = self.plain_resets_repeat, False
        return repeats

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
        """Take the rest of the actions that led to `end`. False as soon as anything differs."""
        walker = self._walker
        start, *moments = end.trail(since=walker.now.length)
        repeats = walker.now.digest == start.digest and all(
            not walker.is_over
            and walker.actions.is_offered(moment.action)
            and walker.step(moment.action).digest == moment.digest
            for moment in moments
        )
        return repeats and walker.now.success == end.success

    def _replay_restored(self, end: Moment, saved: Saved | None = None) -> None:
        """From a state that was saved on the way there, or else from the start."""
        saved = saved or self._start
        assert self.snapshots and saved
        self.snapshots.restore(saved.env)
        self._walker.resume(saved.moment, saved.episode)
        if not self._replay(end):
            raise InputError(
                f"a restored state of {self._walker.box.name} does not repeat: after "
                f"{self._walker.now.length} steps the same actions had another outcome. Some of "
                f"its state, or its source of chance, is not in its attributes; {ADVICE}"
            )
