"""Give a learner the plan as a shaped reward, and observations that a network can read."""

import sys
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from planshape.envs.features import Features, parts_of
from planshape.envs.wrappers.plan_shaping import PlanShaping
from planshape.errors import require
from planshape.learning.deep.network_policy import NetworkPolicy, View
from planshape.learning.settings import HEAD_START
from planshape.learning.tracked_env import TrackedEnv


class ShapedLearner:
    """The `EnvLearner` around PPO, another Stable-Baselines3 algorithm, or a user's class."""

    def __init__(
        self, make_env: Callable[[], TrackedEnv], seed: int, gamma: float, **parameters: Any
    ) -> None:
        self._unused = [first := make_env()]
        self._make_env, self._first = make_env, first
        task, settings = first.task, first.settings
        plan = None if settings.shaping == "none" else task.plan
        self._view = View(Features(parts_of(first.box.env)), plan)
        kind = settings.learner.unpack() if settings.learner else _ppo()
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
        if hasattr(kind, "policy_aliases"):
            from planshape.learning.deep.sb3_learner import Sb3Learner

            self._learner: Any = Sb3Learner(self._shaped_env, seed, gamma, kind, parameters)
        else:
            self._learner = kind(self._shaped_env, seed, gamma, **parameters)
        self.policy()  # If it cannot be saved, say so now, and not after the run.

    def learn(self, steps: int) -> None:
        self._learner.learn(steps)

    def begin_episode(self) -> None:
        getattr(self._learner, "begin_episode", lambda: None)()

    def act(self, env: TrackedEnv) -> Any:
        return self._learner.act(self._view(env.box.observation, env.tracker))

    def policy(self) -> NetworkPolicy | None:
        if not hasattr(self._learner, "state_dict"):
            return None
        return NetworkPolicy.of(self._learner, self._view, self._first)

    def _shaped_env(self) -> gym.Env[Any, Any]:
        env = self._unused.pop() if self._unused else self._make_env()
        task, settings, features = env.task, env.settings, self._view.features
        encoded: Any = gym.wrappers.TransformObservation(env, features, features.space)
        if settings.shaping == "none":
            return encoded  # type: ignore[no-any-return]
        options: dict[str, Any] = {"potential": settings.shaping, "base": settings.base}
        return PlanShaping(
            encoded,
            task.plan,
            gamma=task.gamma,
            goal_reward=task.goal_reward,
            observe_progress=True,
            **{"head_start": True} if settings.shaping == HEAD_START else options,
        )


def _ppo() -> type:
    require("stable_baselines3", "--agent ppo", "stable-baselines3")
    from planshape.learning.deep.ppo import Ppo

    return Ppo
