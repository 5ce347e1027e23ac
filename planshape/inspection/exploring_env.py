"""Watch the default learner explore an env, as it does with `--restore` where the env allows."""

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from typing import Any

from planshape.atoms import Label
from planshape.errors import InputError
from planshape.inspection.exploring import settle
from planshape.inspection.sample import NOTHING, Sample
from planshape.learning.archive.learner import ArchiveLearner
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.table import TableCache
from planshape.learning.engine.tracking import TrackerTable
from planshape.learning.settings import Settings
from planshape.learning.tracked_env import Log, TrackedEnv
from planshape.revision.constants import CONFIDENCE
from planshape.revision.evidence import Evidence
from planshape.revision.training.search import Search
from planshape.tasks.task import Task

Changes = Counter[tuple[Label | None, Label]]
"""The labels before and after each step that changed the label. Before a start there is None."""


class _EnoughError(BaseException):
    """Ends the learner's loop from within."""


def explore_env(
    task: Task, sample: Sample, seed: int, episodes: int | None, is_enough: Callable[[], bool]
) -> tuple[Evidence, str]:
    """As `explore_world`. Gives the evidence, and the success rule, which steps may have shown."""
    changes: Changes = Counter()
    for restore in True, False:
        with closing(task.open_box(seed)) as box, suppress(*[InputError] * restore):
            log = Log(on_label=lambda before, after, _: changes.update([(before, after)]))
            env = _WatchedEnv(box, task, Settings(restore=restore), seed, log)
            env.sample, env.episodes, env.is_enough = sample, episodes, is_enough
            with suppress(_EnoughError):
                ArchiveLearner(lambda: env, seed, task.gamma).learn(task.steps)  # noqa: B023
            break
    if box.is_continuous:  # No search can try every action in every state.
        return _adding(changes, Evidence(task.plan.model), frozenset), box.judge.rule
    with closing(TableCache().open(task, seed, regret=False)) as table:
        tracking = TrackerTable(task.plan.measure, table.labels, None)
        search = Search(task, Simulation(task, table, tracking, seed), CONFIDENCE)
        _adding(changes, search.evidence, table.labels.number)
        return settle(search, episodes), box.judge.rule


def _adding(changes: Changes, evidence: Evidence, key: Callable[[Label], Hashable]) -> Evidence:
    for (before, after), times in changes.items():
        evidence.see(None if before is None else key(before), key(after), times=times)
    return evidence


class _WatchedEnv(TrackedEnv):
    """A return to a saved state counts as a new episode, with all that the way there achieved."""

    sample: Sample
    episodes: int | None
    is_enough: Callable[[], bool]
    _latest: object = None
    """The totals of the episode that the last step was in."""
    _reached: frozenset[int] = frozenset()
    """The subgoals that the episode has achieved, less those that it skipped."""

    def mark(self) -> tuple[Any, ...]:
        return super().mark(), self._reached

    def resume(self, mark: tuple[Any, ...]) -> None:
        super().resume(mark[0])
        self._reached = mark[1]

    def step(self, action: Any) -> Any:
        sample, tracker, is_new = self.sample, self.tracker, self.episode is not self._latest
        if (is_new and sample.episodes == self.episodes) or (
            not self.episodes and self.is_enough()
        ):
            raise _EnoughError
        progress: Any = tracker.state
        label, had_succeeded, self._latest = tracker.label, self.episode.success, self.episode
        if not self.episode.length:
            self._reached = frozenset(sample.note(NOTHING, progress, label))
        elif is_new:
            sample.reached.update(self._reached)
            sample.skipped.update(set(tracker.achieved) - self._reached)
        result = super().step(action)
        if tracker.label != label:
            self._reached |= sample.note(progress, tracker.state, tracker.label)  # type: ignore[arg-type]
        sample.episodes += is_new
        sample.steps += 1
        sample.successes += self.episode.success and (is_new or not had_succeeded)
        sample.cut_off += result[3]
        sample.goal_only, sample.reward_only = self._log.goal_only, self._log.reward_only
        return result
