"""A Gymnasium env that can only be stepped, as learners and `check` see it."""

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
from planshape.worlds.observation import numbers_in, observation_key

Env = gym.Env[Any, Any]
StateFunction = Callable[[Any], object]
"""`state(observation)` gives the discrete state that a learner is shown."""


class Percept(NamedTuple):
    """What a learner gets from one observation."""

    key: Hashable
    label: Label
    actions: Sequence[int]
    """The actions on offer. There are none only when the episode has terminated."""


Watcher = Callable[[Any], None]
"""Called with the action after each step, and with None after each reset."""


def is_toy_text(function: object) -> bool:
    return getattr(function, "__module__", "").startswith("gymnasium.envs.toy_text.")


class BlackBox:
    """Steps an env, and turns each observation into a `Percept`.

    Discrete actions count from 0, and the env's own are `first_action` higher. Any other action is
    given to the env as it is, and `action_count` is then 0. The key of a continuous observation is
    the tuple of its numbers.
    """

    copy: Callable[[], "BlackBox"]
    """Makes another box, around a fresh env. The task that opens this box sets it."""
    functions: Sequence[object] = ()
    """The user's labeller and the like, which may have a memory. The task sets these too."""
    observation: Any
    info: dict[str, Any]
    percept: Percept
    """These three are the latest."""
    shaping: dict[str, Any] | None = None
    """`info["planshape"]`, if the env has a `PlanShaping` of its own. Its labels are then used."""
    paid = 0.0
    """The latest reward that the env gave. `step` gives it without any such shaping."""

    def __init__(
        self, env: Env, labelling: Labelling, judge: Judge, state: StateFunction | None
    ) -> None:
        if state is not None and not callable(state):
            raise InputError(f"the state function must be a function, not {state!r:.80}")
        self.env, self.labelling, self.judge, self.state = env, labelling, judge, state
        self.name = self.env.spec.id if self.env.spec else type(self.env.unwrapped).__name__
        self.space = self.env.action_space
        self.action_count = self.first_action = 0
        if isinstance(self.space, gym.spaces.Discrete):
            self.action_count, self.first_action = int(self.space.n), int(self.space.start)
        self.flag: bool | None = None
        """What the success function or the env said of the latest step, if either did."""
        self.keyed = True
        """If False, percepts have no key, which spares the time to make one."""
        self.watchers: list[Watcher] = []
        self.sees_fractions = False
        """Whether there is no state function, and an observation has had a fraction in it."""
        self._may_see_fractions = state is None and _has_floats(self.env.observation_space)
        # Taxi's mask is advice: every action is legal there, as it is in its table.
        self._obeys_mask = self.action_count and not is_toy_text(type(self.env.unwrapped).step)

    @property
    def is_continuous(self) -> bool:
        """Whether states or actions have turned out not to fit a table."""
        return self.sees_fractions or not self.action_count

    def check_discrete(self, learner: str) -> None:
        if not self.action_count:
            raise InputError(
                f"{self.name} has the action space {self.space}, and {learner} needs a Discrete "
                "one; the default learner and ppo take others"
            )
        if self.sees_fractions:
            raise InputError(
                f"{self.name} has continuous observations, and {learner} needs discrete states. "
                "Use the default learner, or give a state function from an observation to a state, "
                "such as a tuple of rounded numbers: --state module:name, or state=function"
            )

    def reset(self, seed: int | None = None) -> Percept:
        try:
            observation, info = self.env.reset(seed=seed)
        except Exception as error:
            raise blame(f"{self.name}.reset()", error) from error
        percept = self._perceive(observation, info)
        if not percept.actions:
            raise InputError(f"{self.name}'s info['action_mask'] allows no action at reset")
        self.judge.reset(percept.label)
        self._tell_watchers(None)
        return percept

    def step(self, action: Any) -> tuple[Percept, float, bool, bool, bool]:
        """(percept, reward, terminated, truncated, whether the episode has succeeded so far)."""
        own = int(action) + self.first_action if self.action_count else self._as_array(action)
        try:
            observation, reward, terminated, truncated, info = self.env.step(own)
        except Exception as error:
            raise blame(f"{self.name}.step({own})", error) from error
        self.paid = checked_reward(reward, self.name)
        percept = self._perceive(observation, info)
        reward = self.shaping["reward"] if self.shaping else self.paid
        terminated = bool(terminated) or not percept.actions
        self.flag = flag_from(self.judge, self.env, observation, info)
        success = self.judge.step(percept.label, reward, terminated, self.flag)
        self._tell_watchers(action)
        return percept, reward, terminated, bool(truncated), success

    def sample(self) -> Any:
        """A random action of a space that is not Discrete. Seed it with `space.seed`."""
        return self.space.sample()

    def close(self) -> None:
        self.env.close()

    def _tell_watchers(self, action: Any) -> None:
        for watcher in self.watchers:
            watcher(action)

    def _as_array(self, action: Any) -> Any:
        if self.space.shape is None:  # A Dict or a Tuple.
            return action
        return np.array(action, self.space.dtype).reshape(self.space.shape)

    def _perceive(self, observation: Any, info: dict[str, Any]) -> Percept:
        if type(info) is not dict and not isinstance(info, Mapping):
            raise InputError(f"{self.name} gave {info!r} as its info, which must be a dict")
        self.observation, self.info = observation, info
        key = self._key(observation) if self.keyed else None
        self.shaping = info.get("planshape")
        if self.shaping:
            label = self.env.get_wrapper_attr("tracker").label
        else:
            label = self.labelling(self.env, observation, info)
        self.percept = Percept(key, label, self._actions(info))
        return self.percept

    def _key(self, observation: Any) -> Hashable:
        if self.state is not None:
            try:
                observation = self.state(observation)
            except Exception as error:
                raise blame("the state function", error) from error
        elif self._may_see_fractions and (self.sees_fractions or has_fractions(observation)):
            self.sees_fractions = True
            return numbers_in(observation)
        return observation_key(observation)

    def _actions(self, info: dict[str, Any]) -> Sequence[int]:
        mask = info.get("action_mask") if self._obeys_mask else None
        if mask is None:
            return range(self.action_count or 1)
        if np.shape(mask) != (self.action_count,):
            raise InputError(
                f"{self.name}'s info['action_mask'] is {mask!r}; "
                f"it needs a 0 or 1 for each of the {self.action_count} actions"
            )
        return tuple(np.flatnonzero(mask).tolist())


def _has_floats(space: gym.Space[Any]) -> bool:
    if isinstance(space, gym.spaces.Dict):
        return any(map(_has_floats, space.spaces.values()))
    if isinstance(space, gym.spaces.Tuple):
        return any(map(_has_floats, space.spaces))
    return space.dtype is None or space.dtype.kind == "f"


def has_fractions(observation: Any) -> bool:
    """Many discrete envs declare floats for a network's sake, so it is the values that count."""
    if isinstance(observation, Mapping):
        return any(map(has_fractions, observation.values()))
    if isinstance(observation, tuple | list):
        return any(map(has_fractions, observation))
    values = np.asarray(observation)
    return values.dtype.kind == "f" and bool((values != np.rint(values)).any())
