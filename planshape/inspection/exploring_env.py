"""Watch the default learner explore an env, as it does with `--restore` where the env allows."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from planshape.errors import InputError
from planshape.inspection.sample import NOTHING, Sample
from planshape.learning.archive.learner import ArchiveLearner
from planshape.learning.settings import Settings
from planshape.learning.tracked_env import Log, TrackedEnv
from planshape.tasks.task import Task


class _EnoughError(BaseException):
    """Ends the learner's loop from within."""


def explore_env(
    task: Task, sample: Sample, seed: int, episodes: int | None, is_enough: Callable[[], bool]
) -> str:
    """As `explore_world`. Returns the success rule, as an env may show its flag only in a step."""
    for restore in True, False:
        with closing(task.open_box(seed)) as box, suppress(*[InputError] * restore):
            env = _WatchedEnv(box, task, Settings(restore=restore), seed, Log())
            env.sample, env.episodes, env.is_enough = sample, episodes, is_enough
            with suppress(_EnoughError):
                ArchiveLearner(lambda: env, seed, task.gamma).learn(task.steps)  # noqa: B023
            break
    return box.judge.rule


class _WatchedEnv(TrackedEnv):
    """A return to a saved state counts as a new episode."""

    sample: Sample
    episodes: int | None
    is_enough: Callable[[], bool]
    _latest: object = None
    """The totals of the episode that the last step was in."""

    def step(self, action: Any) -> Any:
        sample, tracker, is_new = self.sample, self.tracker, self.episode is not self._latest
        if (is_new and sample.episodes == self.episodes) or (
            not self.episodes and self.is_enough()
        ):
            raise _EnoughError
        progress: Any = tracker.state
        label, had_succeeded, self._latest = tracker.label, self.episode.success, self.episode
        if not self.episode.length:
            sample.note(NOTHING, progress, label)
        result = super().step(action)
        if tracker.label != label:
            sample.note(progress, tracker.state, tracker.label)  # type: ignore[arg-type]
        sample.episodes += is_new
        sample.steps += 1
        sample.successes += self.episode.success and (is_new or not had_succeeded)
        sample.cut_off += result[3]
        sample.goal_only, sample.reward_only = self._log.goal_only, self._log.reward_only
        return result
