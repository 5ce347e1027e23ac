"""A Gymnasium env that can only be stepped, as the tabular learners see it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from planshape.atoms import Label
from planshape.envs.labelling import Labelling
from planshape.errors import InputError
from planshape.shaping.success import Judge
from planshape.user_code import blame
from planshape.worlds.checked import checked_reward, flag_from
from planshape.worlds.observation import observation_key

Env = gym.Env[Any, Any]
StateFunction = Callable[[Any], object]
"""`state(observation)` gives the discrete state that a learner is shown."""


class Percept(NamedTuple):
    """What a learner gets from one observation."""

    key: Hashable
    label: Label
    actions: Sequence[int]
    """The actions on offer. There are none only when the episode has terminated."""


def is_toy_text(function: object) -> bool:
    return getattr(function, "__module__", "").startswith("gymnasium.envs.toy_text.")


class BlackBox:
    """Steps an env, and turns each observation into a `Percept`.

    Actions count from 0, and the env's own are `first_action` higher. Continuous observations need
    a `state` function if they are for a `tabular` learner. Otherwise they are rounded, which is
    enough to inspect an episode.
    """

    copy: Callable[[], "BlackBox"]
    """Makes another box, around a fresh env. The task that opens this box sets it."""

    def __init__(
        self,
        env: Env,
        labelling: Labelling,
        judge: Judge,
        state: StateFunction | None,
        tabular: bool,
    ) -> None:
        if state is not None and not callable(state):
            raise InputError(f"the state function must be a function, not {state!r:.80}")
        self.env, self.labelling, self.judge = env, labelling, judge
        self._state, self._tabular = state, tabular
        self.name = self.env.spec.id if self.env.spec else type(self.env.unwrapped).__name__
        space = self.env.action_space
        if not isinstance(space, gym.spaces.Discrete):
            raise InputError(
                f"{self.name} has the action space {space}, and the tabular learners need a "
                "Discrete one; for other agents, wrap the env in planshape.PlanShaping"
            )
        self.action_count, self.first_action = int(space.n), int(space.start)
        self.flag: bool | None = None
        """What the success function or the env said of the latest step, if either did."""
        self._may_be_continuous = state is None and _has_floats(self.env.observation_space)
        # Taxi's mask is advice: every action is legal there, as it is in its table.
        self._obeys_mask = not is_toy_text(type(self.env.unwrapped).step)

    def reset(self, seed: int | None = None) -> Percept:
        try:
            observation, info = self.env.reset(seed=seed)
        except Exception as error:
            raise blame(f"{self.name}.reset()", error) from error
        percept = self._perceive(observation, info)
        if not percept.actions:
            raise InputError(f"{self.name}'s info['action_mask'] allows no action at reset")
        self.judge.reset(percept.label)
        return percept

    def step(self, action: int) -> tuple[Percept, float, bool, bool, bool]:
        """(percept, reward, terminated, truncated, whether the episode has succeeded so far)."""
        action = int(action) + self.first_action
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
        except Exception as error:
            raise blame(f"{self.name}.step({action})", error) from error
        reward = checked_reward(reward, self.name)
        percept = self._perceive(observation, info)
        terminated = bool(terminated) or not percept.actions
        self.flag = flag_from(self.judge, self.env, observation, info)
        success = self.judge.step(percept.label, reward, terminated, self.flag)
        return percept, reward, terminated, bool(truncated), success

    def close(self) -> None:
        self.env.close()

    def _perceive(self, observation: Any, info: dict[str, Any]) -> Percept:
        if not isinstance(info, Mapping):
            raise InputError(f"{self.name} gave {info!r} as its info, which must be a dict")
        key = self._key(observation)
        return Percept(key, self.labelling(self.env, observation, info), self._actions(info))

    def _key(self, observation: Any) -> Hashable:
        if self._state is not None:
            try:
                observation = self._state(observation)
            except Exception as error:
                raise blame("the state function", error) from error
        elif self._may_be_continuous and _has_fractions(observation):
            if not self._tabular:
                return _rounded(observation_key(observation))
            raise InputError(
                f"{self.name} has continuous observations, and the tabular learners need discrete "
                "states. Give a state function from an observation to a state, such as a tuple "
                "of rounded numbers: --state module:name, or state=function"
            )
        return observation_key(observation)

    def _actions(self, info: dict[str, Any]) -> Sequence[int]:
        mask = info.get("action_mask") if self._obeys_mask else None
        if mask is None:
            return range(self.action_count)
        if np.shape(mask) != (self.action_count,):
            raise InputError(
                f"{self.name}'s info['action_mask'] is {mask!r}; "
                f"it needs a 0 or 1 for each of the {self.action_count} actions"
            )
        return tuple(np.flatnonzero(mask).tolist())


def _rounded(key: Hashable) -> Hashable:
    if isinstance(key, tuple):
        return tuple(map(_rounded, key))
    return round(key, 2) if isinstance(key, float) else key


def _has_floats(space: gym.Space[Any]) -> bool:
    if isinstance(space, gym.spaces.Dict):
        return any(map(_has_floats, space.spaces.values()))
    if isinstance(space, gym.spaces.Tuple):
        return any(map(_has_floats, space.spaces))
    return space.dtype is None or space.dtype.kind == "f"


def _has_fractions(observation: Any) -> bool:
    """Many discrete envs declare floats for a network's sake, so it is the values that count."""
    if isinstance(observation, Mapping):
        return any(map(_has_fractions, observation.values()))
    if isinstance(observation, tuple | list):
        return any(map(_has_fractions, observation))
    values = np.asarray(observation)
    return values.dtype.kind == "f" and bool((values != np.rint(values)).any())
