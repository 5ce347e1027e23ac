"""The wrapper that shapes the rewards of a Gymnasium vector env."""

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, utils

from planshape.envs.labelling import Labeller
from planshape.envs.wrappers import per_env_trackers
from planshape.envs.wrappers.batch_shaping import SAME_STEP, BatchShaping
from planshape.envs.wrappers.env_kinds import wrong_kind_error
from planshape.envs.wrappers.order.inner import ResetNeededError, shaped_twice_error
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError
from planshape.shaping.plan import CompiledPlan

_NAME = "VectorPlanShaping"


class VectorPlanShaping(BatchShaping, gym.vector.VectorWrapper):
    """`PlanShaping` for a vector env, with the same options and one head start for the batch.

    >>> pddl = '''(define (domain cart) (:predicates (right)) (:action drive :effect (right)))
    ...           (define (problem go) (:domain cart) (:goal (right)))'''
    >>> envs = planshape.VectorPlanShaping(
    ...     gym.make_vec("CartPole-v1", 3),
    ...     planshape.compile(pddl, pddl),
    ...     lambda envs, observations, infos: {"(right)": observations[:, 0] > 0.5},
    ...     gamma=0.99,
    ... )
    >>> envs.reset(seed=0)[1]["planshape"]["step"].tolist()
    [0, 0, 0]

    Sync and async envs also take a labeller of one env. The first reset finds out which kind it
    has, unless `per_env` says so. See docs/batched.md.
    """

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        plan: CompiledPlan,
        labeller: Labeller | None = None,
        *,
        gamma: float,
        per_env: bool | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise wrong_kind_error(_NAME, "a gymnasium.vector.VectorEnv", env)
        core = env.unwrapped
        call = core.call if isinstance(core, SyncVectorEnv | AsyncVectorEnv) else None
        # Vector envs may share one metadata dict, so an env's own attribute comes first.
        declared = getattr(core, "autoreset_mode", env.metadata.get("autoreset_mode"))
        mode = AutoresetMode(declared or AutoresetMode.NEXT_STEP)
        gym.vector.VectorWrapper.__init__(self, env)
        rule = RewardRule(gamma=gamma, **options)
        BatchShaping.__init__(self, env, call, plan, labeller, per_env, rule, mode)
        self._honours_masks = call is not None
        self._observations: Any = None
        self._all = np.ones(env.num_envs, bool)
        if self._view:
            self.single_observation_space = self._view.space
            self.observation_space = utils.batch_space(self._view.space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self._prepare_reset()
        mask = (options or {}).get("reset_mask") if self._status else None
        earlier = None if mask is None else deepcopy(self._observations)
        observations, infos = self.env.reset(seed=seed, options=options)
        if not isinstance(infos, dict):
            raise InputError(f"{_NAME} needs infos as a dict: put DictInfoToList outside it")
        if "planshape" in infos:
            raise shaped_twice_error(_NAME)
        if mask is not None and self._ignored(mask, earlier, observations):
            mask = None
        report, self._observations = self._begin(observations, infos, mask), observations
        return self._observed(observations), self._with(report, infos, mask)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._status:
            raise ResetNeededError(f"call reset() on {_NAME} before step()")
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        self._observations = observations
        if "final_obs" in infos and self._mode is not SAME_STEP:
            self._use_mode(SAME_STEP)  # The env has not declared it.
        if self._mode is SAME_STEP and (terminated | truncated).any():
            infos = dict(infos)
            rewards, report = self._end_and_begin(rewards, terminated, truncated, infos)
        else:
            rewards, report = self._pay(observations, infos, rewards, terminated, truncated)
        return (
            self._observed(observations),
            rewards,
            terminated,
            truncated,
            self._with(report, infos),
        )

    def _end_and_begin(self, rewards: Any, terminated: Any, truncated: Any, infos: Any) -> Any:
        """A step in which episodes ended, and their envs were reset."""
        if "final_obs" not in infos:
            raise InputError(f"{self.env} resets in the same step, and gives no info['final_obs']")
        ended, space = terminated | truncated, self.env.single_observation_space
        indices = np.flatnonzero(ended)
        rows = list(utils.iterate(self.env.observation_space, self._observations))
        for index in indices:
            rows[index] = infos["final_obs"][index]
        last: Any = utils.create_empty_array(space, self.num_envs)
        last = utils.concatenate(space, rows, last)
        last_infos = _overlaid(infos, infos.get("final_info", {}), ended)
        rewards, last_report = self._pay(last, last_infos, rewards, terminated, truncated)
        infos["final_info"] = self._with(last_report, infos.get("final_info", {}), ended)
        infos["_final_info"] = ended
        if self._view:
            seen = list(utils.iterate(self.observation_space, self._observed(last)))
            infos["final_obs"] = np.full(self.num_envs, None)
            for index in indices:
                infos["final_obs"][index] = seen[index]
        report = self._begin(self._observations, infos, ended)
        report["reward"] = last_report["reward"] * ~ended
        return rewards, report

    def _ignored(self, mask: Any, earlier: Any, observations: Any) -> bool:
        """Whether the env reset all of its envs despite the mask, as CartPole's does."""
        if self._honours_masks:
            return False
        rows = (utils.iterate(self.env.observation_space, each) for each in (earlier, observations))
        return any(
            not chosen and not data_equivalence(*pair)
            for chosen, *pair in zip(mask, *rows, strict=True)
        )

    def _with(self, report: dict[str, Any], infos: Any, mask: Any = None) -> dict[str, Any]:
        """The infos with the report, and the mask that Gymnasium puts beside each entry."""
        mask = self._all.copy() if mask is None else mask
        if per_env_trackers.KEY in infos:
            infos = {key: value for key, value in infos.items() if per_env_trackers.KEY not in key}
        return {**infos, "planshape": report, "_planshape": mask}


def _overlaid(infos: dict[str, Any], final: dict[str, Any], ended: Any) -> dict[str, Any]:
    """The infos, with the `final` ones in the envs that `ended`."""
    merged = {**infos, **final}
    for key in infos.keys() & final.keys():
        if isinstance(final[key], dict):
            merged[key] = _overlaid(infos[key], final[key], ended)
        else:
            merged[key] = np.where(
                ended.reshape(-1, *[1] * (final[key].ndim - 1)), final[key], infos[key]
            )
    return merged
