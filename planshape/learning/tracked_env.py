"""A task as a Gymnasium env, for learners in plain Python, and the log of their training."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from planshape.atoms import Label
from planshape.envs.wrappers.order.inner import ResetNeededError
from planshape.learning.settings import Settings
from planshape.shaping.success import flag_in
from planshape.tasks.task import Task

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox


@dataclass
class Episode:
    """The totals of an episode so far."""

    reward: float = 0.0
    discounted: float = 0.0
    length: int = 0
    success: bool = False


@dataclass
class Log:
    """What some envs have done, between them."""

    before_step: Callable[[], None] = lambda: None
    on_label: Callable[[Label | None, Label, int], None] = lambda *_: None
    """Given each change of label, and its step. Before an episode's start there is None."""
    steps: int = 0
    episodes: list[tuple[int, float, float, int, bool, bool]] = field(default_factory=list)
    """Each has the fields of `Run.history`."""
    first_goal: int | None = None
    first_reached: dict[int, int] = field(default_factory=dict)
    """By the subgoal's id."""
    goal_only: int = 0
    reward_only: int = 0
    restores: int = 0


class TrackedEnv(gym.Env[Any, Any]):
    """Gives the true reward, applies the task's time limit and slip, and logs each step.

    Discrete actions count from 0. `seed` is used if the first reset is given none.
    """

    def __init__(self, box: "BlackBox", task: Task, settings: Settings, seed: int, log: Log):
        self.box, self.task, self.settings = box, task, settings
        self.tracker, self.episode = task.plan.tracker(), Episode()
        self.observation_space, self.action_space = box.env.observation_space, box.env.action_space
        if isinstance(self.action_space, gym.spaces.Discrete):
            self.action_space = gym.spaces.Discrete(self.action_space.n)
        self.limit = task.episode_steps
        """The length at which an episode is cut off. A lower one holds for one episode only."""
        self._log, self._seed = log, seed
        self._has_begun = self._is_running = self._is_logged = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._log_episode()
        is_sample = seed is None or not self._has_begun  # A seed used again shows nothing new.
        if seed is None and not self._has_begun:
            seed = self._seed
        if not self._has_begun:
            self.action_space.seed(self._seed + 1)  # A stream apart from the env's own.
        if seed is not None:
            self._slips = np.random.default_rng(seed + 2)
        self.percept = self.box.reset(seed)
        self.tracker.state, self.episode = None, Episode(success=self.box.judge.verdict.success)
        self._has_begun = self._is_running = True
        if is_sample:
            self._log.on_label(None, self.percept.label, self._log.steps)
        self._track()
        return self.box.observation, self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        log, episode, task = self._log, self.episode, self.task
        log.before_step()
        if not self._is_running:
            raise ResetNeededError("no episode is under way, so call reset() before step()")
        if task.slip and self._slips.random() < task.slip:
            offered = self.percept.actions
            action = self._slips.choice(offered) if self.box.action_count else self.box.sample()
        self.percept, reward, terminated, truncated, episode.success = self.box.step(action)
        episode.reward += reward
        episode.discounted += task.gamma**episode.length * reward
        episode.length += 1
        log.steps += 1
        self._is_logged = False
        if self.percept.label is not self.tracker.label:
            log.on_label(self.tracker.label, self.percept.label, log.steps)
            self._track()
        if episode.success and not log.first_goal:
            log.first_goal = log.steps
        truncated = truncated or episode.length >= self.limit
        if terminated or truncated:
            self._is_running, self.limit = False, task.episode_steps
            self._log_episode()
        return self.box.observation, reward, terminated, truncated, self._info()

    def mark(self) -> tuple[Any, ...]:
        """All of the episode but the env's own state, to go back to with `resume`."""
        judge, slips = (
            dict(vars(self.box.judge)),
            self.task.slip and self._slips.bit_generator.state,
        )
        return self.percept, self.tracker.state, replace(self.episode), judge, slips

    def resume(self, mark: tuple[Any, ...]) -> None:
        """Go on with a marked episode. The caller restores the env's own state."""
        self._log_episode()
        self.percept, state, episode, judge, slips = mark
        if slips:
            self._slips.bit_generator.state = slips
        vars(self.box.judge).update(judge, rule=self.box.judge.rule)
        self.tracker.resume(state, self.percept.label)
        self.episode, self._is_running = replace(episode), True
        self._log.restores += 1

    def _track(self) -> None:
        before: Hashable = self.tracker.state
        self.tracker.see(self.percept.label)
        if self.tracker.state != before:
            for subgoal in self.tracker.achieved:
                self._log.first_reached.setdefault(subgoal, self._log.steps)

    def _info(self) -> dict[str, Any]:
        """The flag is left out until it matters, which keeps `PlanShaping` on its fast path."""
        info = {**self.box.info, "atoms": self.percept.label}
        if not self._is_running or flag_in(info) is not None:
            info["is_success"] = self.episode.success
        if not self._is_running:  # As Stable-Baselines3's `Monitor` would give it.
            info["episode"] = {"r": self.episode.reward, "l": self.episode.length}
        return info

    def _log_episode(self) -> None:
        """Log the episode once, whatever ended it, if it has taken a step."""
        log, episode, verdict = self._log, self.episode, self.box.judge.verdict
        if episode.length and not self._is_logged:
            totals = episode.reward, episode.discounted, episode.length, episode.success
            log.episodes.append((log.steps, *totals, False))
            log.goal_only += verdict.goal and not verdict.reward
            log.reward_only += verdict.reward and not verdict.goal and self.task.has_model
        self._is_logged = True
