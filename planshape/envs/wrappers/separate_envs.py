"""Run a labeller of one env inside each of a batch's separate envs, in its own process if need be.

Only there can the labeller read the env's state, and see the last state of an episode before the
automatic reset. Each env then adds its `Standing` to its info, and leaves its reward alone.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from planshape.envs.labelling import Labeller
from planshape.envs.wrappers.followers import Follower, Standing
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import PlanshapeError
from planshape.shaping.plan import CompiledPlan
from planshape.worlds.checked import checked_reward

KEY = "planshape_standing"
"""The entry in each env's info, and the attribute through which it is reached."""


class SeparateEnvs:
    """The parent's side. `call(name, *arguments)` calls a method of every env."""

    def __init__(self, call: Callable[..., Any]) -> None:
        """Have the envs remember their next reset, so that following can begin after it."""
        self._call = call
        call("__setattr__", KEY, _attach)
        call(KEY)

    def follow(self, plan: CompiledPlan, labeller: Labeller | None, rule: RewardRule) -> Standing:
        """Begin to follow the episodes that the envs are in."""
        answers = self._call(KEY, CloudpickleWrapper(partial(Follower, plan, labeller, rule)))
        for answer in answers:
            if isinstance(answer, PlanshapeError):
                raise answer
        self._standings, self._subgoals = list(answers), len(plan.measure.names)
        return self.read([])

    def release(self) -> None:
        self._call(KEY, None)

    def read(self, infos: Any) -> Standing:
        """The standings in the envs' infos, as arrays. An env that gave none keeps its last."""
        given = infos[KEY] if isinstance(infos, dict) else [info.pop(KEY, None) for info in infos]
        for index, standing in enumerate(given):
            self._standings[index] = standing or self._standings[index]
        step, size, level, achieved, undone, success = zip(*self._standings, strict=True)
        # With a problem for each episode, a later plan may have more subgoals.
        self._subgoals = max(self._subgoals, *(ids[-1] + 1 for ids in achieved + undone if ids), 0)
        masks = np.zeros((2, len(step), self._subgoals), bool)
        for mask, column in zip(masks, (achieved, undone), strict=True):
            for row, ids in zip(mask, column, strict=True):
                if ids:
                    row[list(ids)] = True
        return Standing(*map(np.array, (step, size, level, *masks, success)))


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
        self._follower: Follower | None = None
        vars(env).update({"reset": self.reset, "step": self.step, KEY: self})

    def __call__(self, make_follower: Callable[[], Follower] | None) -> Any:
        """Follow the env from its latest reset, or with None leave it as it was."""
        if make_follower is None:
            vars(self._env).update(reset=self._reset, step=self._step)
            return vars(self._env).pop(KEY) and None
        try:
            self._follower = make_follower()
            return self._follower.reset(self._env, *self._latest_reset)
        except PlanshapeError as error:
            return error  # Raising it would end a worker process.

    def reset(self, **keywords: Any) -> Any:
        observation, info = self._latest_reset = self._reset(**keywords)
        if self._follower is None:
            return observation, info
        return observation, {**info, KEY: self._follower.reset(self._env, observation, info)}

    def step(self, action: Any) -> Any:
        assert self._follower, "the batch is reset before its first step"
        observation, reward, terminated, truncated, info = self._step(action)
        own = checked_reward(reward, "the env")
        standing = self._follower.step(self._env, observation, own, terminated, info)
        return observation, reward, terminated, truncated, {**info, KEY: standing}
