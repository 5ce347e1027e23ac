"""One run of a learner in plain Python, which steps Gymnasium envs for itself."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np

from planshape.errors import InputError
from planshape.learning.engine.stepping import EPISODE
from planshape.learning.evaluation import BLACK_BOX_SHARE, EPISODES, is_near
from planshape.learning.memory_limit import MemoryLimit
from planshape.learning.run import SOLVED, Checkpoint, Run, Takeover
from planshape.learning.settings import Settings
from planshape.learning.subgoal_rates import Endings, numbered, subgoal_rates
from planshape.learning.tracked_env import Log, TrackedEnv
from planshape.learning.trainer import OnProgress, checkpoints
from planshape.tasks.task import Task
from planshape.user_code import blame

OWN_LEARNERS: dict[str, str] = {"archive": "planshape.learning.archive.learner:ArchiveLearner"}
"""The "module:name" of each learner that reads the plan for itself. Others get it as a reward."""
_SHAPED_LEARNER = "planshape.learning.deep.shaped_learner:ShapedLearner"

EVALUATION_SHARE = 0.15
"""A checkpoint is skipped while evaluation has taken more than this share of the steps trained."""
ROUND, MOST_ROUNDS = 10, 4
"""A checkpoint takes this many episodes at a time, until it is clear if the task is solved."""
STEPS_BETWEEN_CHECKS = 64


class EnvLearner(Protocol):
    """A learner that steps envs. Each is made by `make_env()`, and counts towards the budget."""

    def __init__(
        self, make_env: Callable[[], TrackedEnv], seed: int, gamma: float, **parameters: Any
    ) -> None: ...

    def learn(self, steps: int) -> None:
        """Train. Checkpoints happen within an env's `step`, which raises when the run is over."""

    def begin_episode(self) -> None:
        """Called before each episode of evaluation."""

    def act(self, env: TrackedEnv) -> Any:
        """The policy's action in the env of evaluation, which it must not step."""

    def policy(self) -> Any:
        """The run's `policy`, or None."""


class _RunIsOver(BaseException):
    """Ends a learner's loop from within, past any `except Exception` of its own."""


class _ProgressError(BaseException):
    """Carries an error of `on_progress` out through the learner, which is not to blame."""


class EnvTrainer:
    """Trains the learner called `agent`. It may take over from an `earlier` one, mid-run."""

    def __init__(
        self, task: Task, settings: Settings, seed: int, agent: str, earlier: Run | None = None
    ) -> None:
        self.task, self.settings, self.seed, self.agent = task, settings, seed, agent
        self.budget = settings.episodes or settings.steps or task.steps
        self.log, self._evaluation_log = Log(self._before_step), Log()
        self.curve: list[Checkpoint] = []
        self._earlier, self._endings = earlier, list[Endings]()
        if earlier:
            self._carry_on_from(earlier)
        self._stops = iter([stop for stop in checkpoints(self.budget) if stop > self.spent])
        self._next_stop = next(self._stops, self.budget)
        self._memory = MemoryLimit(settings.memory_limit)
        self._seconds_evaluating = self._allowance = 0.0
        self._allowed_at = 0
        self._boxes = [task.open_box(seed)]
        self._envs_made = 0

    @property
    def spent(self) -> int:
        return len(self.log.episodes) if self.settings.episodes else self.log.steps

    @property
    def stopped(self) -> str | None:
        return self._memory.complaint

    def train(self, on_progress: OnProgress | None = None) -> None:
        self._on_progress = on_progress
        try:
            self._evaluation_env = self._make_env(self._evaluation_log)
            kind = resolve_name(OWN_LEARNERS.get(self.agent, _SHAPED_LEARNER))
            self.learner: EnvLearner = kind(
                lambda: self._make_env(self.log),
                self.seed,
                self.task.gamma,
                **self.settings.all_parameters(),
            )
            started = time.perf_counter()  # Not sooner, as Torch takes seconds to import.
            with suppress(_RunIsOver):
                self._learn()
            self.seconds = time.perf_counter() - started - self._seconds_evaluating
            self._evaluate(last=True)
        except _ProgressError as carrier:
            raise carrier.args[0] from None
        except Exception as error:
            if self.agent in OWN_LEARNERS:
                raise
            raise blame(f"the learner {self.agent}", error) from error

    def close(self) -> None:
        for box in self._boxes:
            box.close()

    def result(self, keep_policy: bool) -> Run:
        log, earlier, names = self.log, self._earlier, numbered(self.task.plan.measure)
        rates = subgoal_rates(self.task.plan.measure, self._endings)
        if earlier:
            rates = {name: np.append(earlier.subgoal_rates[name], rates[name]) for name in rates}
        return Run(
            seed=self.seed,
            seconds=self.seconds + (earlier.seconds if earlier else 0),
            first_goal=log.first_goal,
            states=getattr(self.learner, "states", 0),
            optimal_value=None,
            curve=self.curve,
            history=np.array(log.episodes, EPISODE),
            first_reached={name: log.first_reached.get(n) for n, name in enumerate(names)},
            subgoal_rates=rates,
            cell_visits={},
            policy=self.learner.policy() if keep_policy else None,
            success_rule=self._evaluation_env.box.judge.rule,
            goal_only=log.goal_only,
            reward_only=log.reward_only,
            restores=log.restores,
            policy_kind="replays" if getattr(self.learner, "replays", False) else "reacts",
            took_over=earlier.took_over if earlier else None,
            stopped=self.stopped,
        )

    def _carry_on_from(self, earlier: Run) -> None:
        log, takeover = self.log, earlier.took_over or Takeover(agent="", step=0, reason="")
        log.steps, log.episodes = takeover["step"], earlier.history.tolist()
        log.first_goal, self.curve = earlier.first_goal, list(earlier.curve)
        log.goal_only, log.reward_only = earlier.goal_only, earlier.reward_only
        dates = enumerate(earlier.first_reached.values())
        log.first_reached = {subgoal: step for subgoal, step in dates if step is not None}

    def _make_env(self, log: Log) -> TrackedEnv:
        """Each has a seed of its own. The learner's first has the run's."""
        if number := self._envs_made:
            self._boxes.append(self._boxes[0].copy())
        self._envs_made += 1
        self._boxes[-1].keyed = self.agent in OWN_LEARNERS
        other = int(np.random.SeedSequence([self.seed, number]).generate_state(1)[0])
        seed = self.seed if number == 1 else other
        return TrackedEnv(self._boxes[-1], self.task, self.settings, seed, log)

    def _learn(self) -> None:
        while self.spent < self.budget:
            before = self.log.steps
            self.learner.learn(self.task.steps if self.settings.episodes else self.budget - before)
            if self.log.steps == before:
                raise InputError(f"{self.agent}'s learn() took no step in an env of make_env()")

    def _before_step(self) -> None:
        if self.log.steps % STEPS_BETWEEN_CHECKS == 0:
            self._report_progress()
            if self._memory.is_passed():
                raise _RunIsOver
        if (spent := self.spent) >= self._next_stop:
            if spent >= self.budget:
                raise _RunIsOver
            self._next_stop = next(self._stops)
            self._allowance += self._evaluation_share() * (self.log.steps - self._allowed_at)
            self._allowed_at = self.log.steps
            if self._evaluation_log.steps <= self._allowance:
                started = time.perf_counter()
                self._evaluate(last=False)
                self._seconds_evaluating += time.perf_counter() - started

    def _evaluation_share(self) -> float:
        """Larger while training succeeds and the checkpoints do not yet, to date `solved_at`."""
        wins = sum(success for *_, success, _ in self.log.episodes[-ROUND:])
        is_unconfirmed = not self.curve or self.curve[-1].success < SOLVED
        return BLACK_BOX_SHARE if is_unconfirmed and wins >= SOLVED * ROUND else EVALUATION_SHARE

    def _report_progress(self) -> None:
        try:
            if self._on_progress:
                self._on_progress(self.spent / self.budget)
        except Exception as error:
            raise _ProgressError(error) from None

    def _evaluate(self, last: bool) -> None:
        """Add a checkpoint. It takes no more steps than training has, but for its last episode."""
        log, endings, routes = self._evaluation_log, Counter[Any](), set[int]()
        log.episodes.clear()
        last_step = log.steps + max(1, self.log.steps)
        most = EPISODES if last else MOST_ROUNDS * ROUND
        while (count := len(log.episodes)) < most and log.steps < last_step:
            wins = sum(success for *_, success, _ in log.episodes)
            is_clear = count and count % ROUND == 0 and not is_near(SOLVED, wins, wins, count)
            repeats = count >= (ROUND if last else 3) and len(routes) == 1
            if repeats or (is_clear and not last):
                break
            routes.add(self._play())
            endings[self._evaluation_env.tracker.state] += 1
        _, reward, discounted, length, success, _ = np.mean(log.episodes, axis=0).tolist()
        done = self.log.steps, len(self.log.episodes), len(log.episodes)
        self.curve.append(Checkpoint(*done, success, reward, discounted, length, math.nan))
        self._endings.append(Endings(self.task.plan.measure, endings))

    def _play(self) -> int:
        """Run one episode of evaluation. Returns a hash of its actions and rewards."""
        env, route, is_over = self._evaluation_env, 0, False
        env.reset()
        self.learner.begin_episode()
        while not is_over:
            action = self.learner.act(env)
            _, reward, terminated, truncated, _ = env.step(action)
            route = hash((route, np.asarray(action).tobytes(), reward))
            is_over = terminated or truncated
            if env.episode.length % STEPS_BETWEEN_CHECKS == 0:
                self._report_progress()
        return route
