"""Run a labeller of one env inside each of a batch's separate envs, in its own process if need be.

Only there can the labeller read the env's state, and see the last state of an episode before the
automatic reset. Each env then adds its status to its info, and leaves its reward alone.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from planshape.envs.labelling import Labeller
from planshape.envs.wrappers.env_tracker import EnvTracker, Status
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import PlanshapeError
from planshape.shaping.plan import CompiledPlan
from planshape.worlds.checked import checked_reward

KEY = "planshape_status"
"""The entry in each env's info, and the attribute through which it is reached."""


class PerEnvTrackers:
    """Gathers the envs' statuses, through the methods of a `BatchTracker`.

    `call(name, *arguments)` calls a method of every env.
    """

    def __init__(self, call: Callable[..., Any]) -> None:
        """Have the envs remember their next reset, so that tracking can begin after it."""
        self._call, self._width = call, 0
        call("__setattr__", KEY, _attach)
        call(KEY)

    def begin(self, plan: CompiledPlan, labeller: Labeller | None, rule: RewardRule) -> Self:
        """Begin to track the episodes that the envs are in."""
        make: Any = partial(EnvTracker, plan, labeller, rule)
        self._latest = list(self._call(KEY, CloudpickleWrapper(make)))
        for answer in self._latest:
            if isinstance(answer, PlanshapeError):
                raise answer
        return self

    def release(self) -> None:
        self._call(KEY, None)

    def start(self, arguments: tuple[Any, Any, Any], *unused: object) -> tuple[tuple[()], Status]:
        """The statuses in the infos, as arrays. An env that gave none keeps its last."""
        infos = arguments[-1]
        given = infos.get(KEY, ()) if isinstance(infos, dict) else [i.pop(KEY, 0) for i in infos]
        for index, entry in enumerate(given):
            self._latest[index] = entry or self._latest[index]
        statuses, sizes = zip(*self._latest, strict=True)
        self.size, self._width = np.maximum(sizes, 1), max(self._width, *sizes)
        status: Status = {
            key: np.array([each[key] for each in statuses])
            for key in ("step", "potential", "success")
        }
        return (), status | {
            key: partial(self._mask, statuses, key) for key in ("achieved", "undone")
        }

    def step(self, memory: object, arguments: Any, *unused: object) -> tuple[tuple[()], Status]:
        return self.start(arguments)

    def _mask(self, statuses: Sequence[Status], key: str) -> Any:
        """A row for each env, and a column for each subgoal of the longest plan so far."""
        mask = np.zeros((len(statuses), self._width), bool)
        for row, status in zip(mask, statuses, strict=True):
            row[list(status[key])] = True
        return mask


def _attach() -> None:
    """Called as an attribute of an env. A vector env passes no `self`, but has it in a local."""
    frame = inspect.currentframe()
    assert frame and frame.f_back
    for env in frame.f_back.f_locals.values():
        if isinstance(env, gym.Env) and vars(env).get(KEY) is _attach:
            _Reporter(env)


class _Reporter:
    """Stands in for one env's `reset` and `step`."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        earlier = getattr(env.reset, "__self__", None)
        if isinstance(earlier, _Reporter):
            earlier(None)
        self._env, self._reset, self._step = env, env.reset, env.step
        self._episode: EnvTracker | None = None
        vars(env).update({"reset": self.reset, "step": self.step, KEY: self})

    def __call__(self, make_tracker: Callable[[], EnvTracker] | None) -> Any:
        """Track the env from its latest reset, or with None leave it as it was."""
        if make_tracker is None:
            vars(self._env).update(reset=self._reset, step=self._step)
            del vars(self._env)[KEY]
            return None
        try:
            self._episode = make_tracker()
            return self._episode.reset(self._env, *self._latest_reset), self._episode.tracker.size
        except PlanshapeError as error:
            return error  # Raising it would end a worker process.

    def reset(self, **keywords: Any) -> Any:
        observation, info = self._latest_reset = self._reset(**keywords)
        if self._episode is None:
            return observation, info
        status = self._episode.reset(self._env, observation, info)
        return observation, {**info, KEY: (status, self._episode.tracker.size)}

    def step(self, action: Any) -> Any:
        assert self._episode, "the batch is reset before its first step"
        observation, reward, terminated, truncated, info = self._step(action)
        own = checked_reward(reward, "the env")
        status = self._episode.step(self._env, observation, own, terminated, info)
        info = {**info, KEY: (status, self._episode.tracker.size)}
        return observation, reward, terminated, truncated, info
