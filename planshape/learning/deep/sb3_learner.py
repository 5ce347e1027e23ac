"""A Stable-Baselines3 algorithm as a learner, and its network as plain data."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv
from torch.distributions import Distribution

from planshape.envs.wrappers.subgoal_callback import SubgoalCallback
from planshape.errors import InputError

_TRUSTED = ("stable_baselines3.", "sb3_contrib.", "torch.nn.modules.", f"{__package__}.")
"""The modules whose layers a saved policy may name."""


class Sb3Learner:
    """Trains `algorithm`. `parameters` are its keywords, and `envs` is how many it steps."""

    def __init__(
        self,
        make_env: Callable[[], gym.Env[Any, Any]],
        seed: int,
        gamma: float,
        algorithm: Any,
        parameters: Mapping[str, Any],
    ) -> None:
        keywords = dict(parameters)
        envs = _Envs([make_env] * keywords.pop("envs", 1))
        has_pictures = isinstance(envs.observation_space, gym.spaces.Dict)
        prefix = "MultiInput" if has_pictures else "Mlp"
        fitting = [name for name in algorithm.policy_aliases if name.startswith(prefix)]
        keywords.setdefault("policy", next(iter(fitting), None))
        keywords.setdefault("device", "auto" if has_pictures else "cpu")
        keywords["tensorboard_log"] = keywords.get("tensorboard_log") or None
        self._logs_subgoals = keywords["tensorboard_log"] and envs.has_attr("subgoal_names")
        # Env i gets the seed plus i, so neighbouring runs' seeds must lie far apart.
        spread = int(np.random.SeedSequence(seed).generate_state(1)[0])
        with _one_thread():
            self.model = algorithm(env=envs, seed=spread, gamma=gamma, **keywords)
        self.network = Network(self.model.policy, self.model.policy_kwargs)
        self.act, self.begin_episode = self.network.act, self.network.begin_episode

    def learn(self, steps: int) -> None:
        callback = SubgoalCallback() if self._logs_subgoals else None
        with _one_thread():
            self.model.learn(steps, callback, reset_num_timesteps=not self.model.num_timesteps)

    def state_dict(self) -> Mapping[str, Any]:
        return self.model.policy.state_dict()  # type: ignore[no-any-return]


class Network:
    """Acts as the algorithm is meant to: an actor-critic samples, and any other is greedy."""

    def __init__(self, policy: BasePolicy, keywords: Mapping[str, Any]) -> None:
        self._policy, self._keywords = policy, keywords
        self._dice = torch.Generator().manual_seed(0).get_state()
        self.begin_episode()

    def begin_episode(self) -> None:
        self._memory: Any = None

    def act(self, observation: Any) -> Any:
        is_greedy = not isinstance(self._policy, ActorCriticPolicy)
        others = torch.get_rng_state()  # Kept apart, so that evaluation does not alter training.
        torch.set_rng_state(self._dice)
        action, self._memory = self._policy.predict(observation, self._memory, None, is_greedy)
        self._dice = torch.get_rng_state()
        torch.set_rng_state(others)
        return action

    def describe(self) -> dict[str, Any]:
        """What `from_description` needs, as JSON. Classes are given by name."""
        keywords = {"policy": type(self._policy), **self._keywords}
        return {
            name: {"class": f"{value.__module__}:{value.__name__}"}
            if isinstance(value, type)
            else value
            for name, value in keywords.items()
            if not name.startswith("optimizer")
        }

    @classmethod
    def from_description(
        cls, described: Mapping[str, Any], env: gym.Env[Any, Any], weights: Mapping[str, Any]
    ) -> "Network":
        keywords = {
            name: layer_named(value["class"])
            if isinstance(value, dict) and "class" in value
            else value
            for name, value in described.items()
        }
        kind: Any = keywords.pop("policy")
        policy = kind(env.observation_space, env.action_space, lambda _: 0.0, **keywords)
        policy.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
        return cls(policy, keywords)


def layer_named(name: str) -> type[torch.nn.Module]:
    """A class that a file names. Nothing else is imported, so that a file cannot run code."""
    found: Any = resolve_name(name) if name.startswith(_TRUSTED) else None
    is_layer = isinstance(found, type) and issubclass(found, torch.nn.Module)
    if not (is_layer and found.__module__.startswith(_TRUSTED)):
        raise InputError(
            f"the policy's network has the part {name!r:.80}, and a file may name only the layers "
            "of Torch and Stable-Baselines3. Build the network, and load policy.weights into it"
        )
    return found  # type: ignore[no-any-return]


class _Envs(DummyVecEnv):
    """Spares the deep copy of each step's infos, which takes longer than many an env's step."""

    def __init__(self, makers: list[Callable[[], gym.Env[Any, Any]]]) -> None:
        super().__init__(makers)
        self.buf_infos = _ShallowList(self.buf_infos)
        # Episodes that all ran to the time limit together would show each update only one stage.
        for number, env in enumerate(self.envs, 1):
            tracked: Any = env.unwrapped
            tracked.limit = max(1, tracked.limit * number // self.num_envs)


class _ShallowList(list[Any]):
    def __deepcopy__(self, _: object) -> list[Any]:
        return list(self)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Context in which sums add up in one order, so that a run is the same on any core count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    checks, Distribution._validate_args = Distribution._validate_args, False  # A tenth of the time.
    torch.set_flush_denormal(True)  # Adam's averages decay to these, which are very slow.
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
        Distribution._validate_args = checks
