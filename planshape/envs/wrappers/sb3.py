"""The wrapper that shapes the rewards of a Stable-Baselines3 VecEnv."""

from copy import deepcopy
from itertools import compress, count
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import utils

from planshape.envs.labelling import Labeller
from planshape.envs.wrappers.batch_shaping import SAME_STEP, BatchShaping
from planshape.envs.wrappers.env_kinds import wrong_kind_error
from planshape.envs.wrappers.order.inner import ResetNeededError, shaped_twice_error
from planshape.envs.wrappers.reward_rule import HINDSIGHT_REFUSAL, RewardRule
from planshape.errors import InputError, require
from planshape.shaping.plan import CompiledPlan

_NAME = "VecPlanShaping"

if TYPE_CHECKING:
    from stable_baselines3.common import vec_env
else:
    vec_env = require("stable_baselines3.common.vec_env", _NAME, "stable-baselines3")


class VecPlanShaping(BatchShaping, vec_env.VecEnvWrapper):
    """`VectorPlanShaping` for Stable-Baselines3. Infos are a list, with one dict for each env.

    >>> from stable_baselines3.common.env_util import make_vec_env
    >>> plan, labeller = planshape.ready_made("taxi")
    >>> envs = planshape.VecPlanShaping(make_vec_env("Taxi-v4", 2), plan, labeller, gamma=0.99)
    >>> envs.reset().shape
    (2,)
    """

    def __init__(
        self,
        venv: vec_env.VecEnv,
        plan: CompiledPlan,
        labeller: Labeller | None = None,
        *,
        gamma: float,
        per_env: bool | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(venv, vec_env.VecEnv):
            raise wrong_kind_error(_NAME, "a Stable-Baselines3 VecEnv", venv)
        if vec_env.is_vecenv_wrapped(venv, VecPlanShaping):
            raise shaped_twice_error(_NAME)
        rule, core = RewardRule(gamma=gamma, **options), venv.unwrapped
        is_separate = isinstance(core, vec_env.DummyVecEnv | vec_env.SubprocVecEnv)
        call = core.env_method if is_separate else None
        vec_env.VecEnvWrapper.__init__(self, venv)
        BatchShaping.__init__(self, venv, call, plan, labeller, per_env, rule, SAME_STEP)
        if self._view:
            self.observation_space = self._view.space

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        if method_name == "compute_reward":
            raise InputError(HINDSIGHT_REFUSAL.format(_NAME))
        return super().env_method(method_name, *arguments, **keywords)

    def reset(self) -> Any:
        self._prepare_reset()
        observations = self.venv.reset()
        infos = [dict(info) for info in self.venv.unwrapped.reset_infos]
        if any("planshape" in info for info in infos):
            raise shaped_twice_error(_NAME)
        self.reset_infos = _with(self._begin(observations, infos), infos)
        return self._observed(observations)

    def step_async(self, actions: Any) -> None:
        if not self._status:
            raise ResetNeededError(f"call reset() on {_NAME} before step()")
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        ended = np.flatnonzero(dones)
        truncated = dones & np.array([bool(info.get("TimeLimit.truncated")) for info in infos])
        last = deepcopy(observations) if len(ended) else observations
        for index in ended:
            _put(last, index, infos[index]["terminal_observation"])
        rewards, report = self._pay(last, infos, rewards, dones & ~truncated, truncated)
        infos = _with(report, infos)
        if len(ended):
            self._end_and_begin(observations, last, infos, dones)
        return self._observed(observations), rewards, dones, infos

    def _end_and_begin(self, observations: Any, last: Any, infos: list[Any], dones: Any) -> None:
        """Show the `last` observations their progress, and begin the episodes after them."""
        ended = np.flatnonzero(dones)
        if self._view:
            rows = list(utils.iterate(utils.batch_space(self._view.space), self._observed(last)))
            for index in ended:
                infos[index]["terminal_observation"] = rows[index]
        resets = self.venv.unwrapped.reset_infos
        first = [
            dict(reset if done else info)
            for reset, info, done in zip(resets, infos, dones, strict=True)
        ]
        first = _with(self._begin(observations, first, dones), first)
        for index in ended:
            self.reset_infos[index] = first[index]


def _put(observations: Any, index: Any, observation: Any) -> None:
    """Write one env's observation into a batch of them."""
    if isinstance(observations, dict | tuple):
        for key in observations if isinstance(observations, dict) else range(len(observations)):
            observations[key][index] = observation[key]
    else:
        observations[index] = observation


def _with(report: dict[str, Any], infos: list[Any]) -> list[dict[str, Any]]:
    """Each env's info, with its part of the report in the form that `PlanShaping` gives."""
    columns = {key: column.tolist() for key, column in report.items()}
    for key in "achieved", "undone":
        columns[key] = [tuple(compress(count(), row)) for row in columns[key]]
    rows = zip(infos, *columns.values(), strict=True)
    return [{**info, "planshape": dict(zip(columns, row, strict=True))} for info, *row in rows]
