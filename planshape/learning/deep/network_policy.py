"""The policy of a learner with weights, and its file, which holds only arrays and JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from planshape.atoms import RawLabel
from planshape.envs.features import Features, Part
from planshape.envs.wrappers.progress_view import ProgressView
from planshape.errors import InputError, require
from planshape.learning.engine.arrays import Array
from planshape.learning.policy import SavedPolicy, Stored
from planshape.learning.tracked_env import TrackedEnv
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.tracker import Tracker

_WEIGHT = "weights/"
_ACTION_SPACES: dict[str, tuple[str, ...]] = {
    "Discrete": ("n", "start"),
    "MultiDiscrete": ("nvec", "start"),
    "MultiBinary": ("n",),
    "Box": ("low", "high"),
}
"""Each kind's keywords."""


class View:
    """What a learner is shown: an observation's features, and with a plan its progress."""

    def __init__(self, features: Features, plan: CompiledPlan | None) -> None:
        self.features, self.plan = features, plan
        self._progress = plan and ProgressView(features.space, len(plan.measure.names))
        self.space = self._progress.space if self._progress else features.space

    def __call__(self, observation: Any, tracker: Tracker | None) -> Any:
        if not (self._progress and tracker):
            return self.features(observation)
        status = {"step": tracker.step, "achieved": tracker.achieved}
        return self._progress.of_one(self.features(observation), status, tracker.size)


@dataclass(eq=False, repr=False)
class NetworkPolicy(SavedPolicy):
    """`policy(observation, atoms)` gives the action. `reset()` it between episodes.

    It needs the atoms only if it was trained with a plan, whose progress it then follows.
    """

    kind: ClassVar[str] = "network"
    header: dict[str, Any]
    weights: dict[str, Array]
    """The learner's `state_dict()`."""
    learner: Any = None
    """A user's class, which a file cannot hold."""

    @classmethod
    def of(cls, learner: Any, view: View, env: TrackedEnv) -> Self:
        space, network = env.box.env.action_space, getattr(learner, "network", None)
        kind = next(
            (name for name in _ACTION_SPACES if isinstance(space, getattr(spaces, name))), ""
        )
        if not kind:
            raise InputError(f"a policy with actions in {space} cannot be saved; flatten them")
        is_sb3 = type(learner).__module__.startswith("planshape.")
        header = {
            "agent": env.settings.agent,
            "parameters": None if is_sb3 else env.settings.all_parameters(),
            "network": network.describe() if network and is_sb3 else None,
            "gamma": env.task.gamma,
            "observations": view.features.parts,
            "actions": [kind, {key: np.array(getattr(space, key)) for key in _ACTION_SPACES[kind]}],
            "plan": view.plan and view.plan.to_dict(),
        }
        weights = {
            name: np.array(each.cpu().numpy() if hasattr(each, "cpu") else each)
            for name, each in learner.state_dict().items()
        }
        if objects := [name for name, each in weights.items() if each.dtype.hasobject]:
            raise InputError(f"state_dict() must give arrays of numbers, and {objects[0]} is not")
        plain = json.loads(json.dumps(header, default=_plain))
        return cls(plain, weights, None if is_sb3 else type(learner))

    @classmethod
    def from_stored(cls, header: dict[str, Any], arrays: Mapping[str, Array]) -> Self:
        names = [name for name in arrays if name.startswith(_WEIGHT)]
        policy = cls(header, {name.removeprefix(_WEIGHT): arrays[name] for name in names})
        _ = policy._view  # So that damage shows while the file is being read.
        return policy

    def using(self, learner: type) -> Self:
        """This policy, played by the class of yours that learned it."""
        return replace(self, learner=learner)

    def reset(self) -> None:
        if self._tracker:
            self._tracker.state = None
        getattr(self._actor, "begin_episode", lambda: None)()

    def __call__(
        self, observation: Any, atoms: RawLabel | None = None, action_mask: object = None
    ) -> Any:
        if self._tracker:
            if atoms is None:
                raise InputError("this policy follows a plan; call policy(observation, atoms)")
            self._tracker.update(atoms)
        action = self._actor.act(self._view(observation, self._tracker))
        kind, keywords = self.header["actions"]
        return int(action) + keywords["start"] if kind == "Discrete" else action

    def stored(self) -> Stored:
        return dict(self.header), {_WEIGHT + name: each for name, each in self.weights.items()}

    @cached_property
    def _view(self) -> View:
        features = Features([Part(*part) for part in self.header["observations"]])
        return View(features, self.header["plan"] and CompiledPlan.from_dict(self.header["plan"]))

    @cached_property
    def _tracker(self) -> Tracker | None:
        return self._view.plan.tracker() if self._view.plan else None

    @cached_property
    def _actor(self) -> Any:
        header, (kind, keywords) = self.header, self.header["actions"]
        env = _StandIn(
            self._view.space, kind, keywords | {"start": 0} if kind == "Discrete" else keywords
        )
        if header["network"]:
            require("stable_baselines3", "this policy", "stable-baselines3")
            from planshape.learning.deep.sb3_learner import Network

            return Network.from_description(header["network"], env, self.weights)
        if not self.learner:
            raise InputError(
                f"this policy holds the weights of {header['agent']}, and a file holds no code; "
                "give it the class, with load_policy(path).using(YourLearner)"
            )
        learner = self.learner(lambda: env, 0, header["gamma"], **header["parameters"])
        learner.load_state_dict(self.weights)
        return learner


class _StandIn(gym.Env[Any, Any]):
    """An env that cannot be stepped, with the spaces that a learner is made from."""

    def __init__(self, observation_space: Any, kind: str, keywords: Mapping[str, Any]) -> None:
        self.observation_space = observation_space
        number = np.float32 if kind == "Box" else np.int64
        arrays = {key: np.array(keywords[key], number)[()] for key in _ACTION_SPACES[kind]}
        self.action_space = getattr(spaces, kind)(**arrays)

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        return self.observation_space.sample(), {}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else type(value).__name__
