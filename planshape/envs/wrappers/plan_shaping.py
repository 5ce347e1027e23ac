"""The Gymnasium wrapper that shapes one env's reward with a plan."""

from dataclasses import replace
from typing import Any, Literal, NoReturn

import gymnasium as gym

from planshape.envs.labelling import Labeller
from planshape.envs.wrappers import inside, outside, outside_batch
from planshape.envs.wrappers.episode_plans import ProblemWriter
from planshape.envs.wrappers.followers import Follower
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.layers import callers
from planshape.envs.wrappers.progress_view import ProgressView
from planshape.envs.wrappers.reward_rule import HINDSIGHT_REFUSAL, RewardRule
from planshape.errors import InputError
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.tracker import Tracker
from planshape.worlds.checked import checked_reward


class PlanShaping(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds γΦ(s′) − Φ(s) to the reward, where Φ rises with progress through a plan.

    >>> plan, labeller = planshape.ready_made("taxi")
    >>> env = planshape.PlanShaping(gym.make("Taxi-v4"), plan, labeller, gamma=0.99)
    >>> env.reset(seed=0)[1]["planshape"]["step"]
    0

    `gamma` must be the learner's discount. docs/deep-rl.md explains the other options,
    `info["planshape"]`, and where other wrappers go.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        plan: CompiledPlan,
        labeller: Labeller | None = None,
        *,
        gamma: float,
        potential: Literal["linear", "exponential"] = "linear",
        base: float | None = None,
        goal_reward: float = 1.0,
        truncation: Literal["keep", "terminal"] = "keep",
        head_start: int = 0,
        observe_progress: bool = False,
        problem: ProblemWriter | None = None,
        success: Literal["goal", "reward"] | Any = None,
    ) -> None:
        options = {name: value for name, value in locals().items() if name in _OPTIONS}
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, plan=plan, labeller=labeller, **options
        )
        inside.check_env(env)
        gym.Wrapper.__init__(self, env)
        self._rule = RewardRule(**options)
        self.gamma = self._rule.gamma
        self._follower = Follower(plan, labeller, self._rule)
        self._head_start = HeadStart(self._rule.head_start)
        self._ledger = outside.Ledger(self, self._rule)
        self._view = None
        if observe_progress:
            self._view = ProgressView(env.observation_space, self._rule.bits(plan))
            self.observation_space = self._view.space
        self._before = 0.0
        self._terminated = self._uncounted = self._warned_of_monitor = False
        # A wrapper that resets the env by itself will show it by the end of the first episode.
        self._on_trial = inside.may_reset(env)
        if env.has_wrapper_attr("compute_reward"):
            self.compute_reward = _refuse_hindsight

    @property
    def plan(self) -> CompiledPlan:
        """The current episode's plan."""
        return self._follower.plan

    @property
    def tracker(self) -> Tracker:
        return self._follower.tracker

    def state_dict(self) -> dict[str, Any]:
        """The head start's state, in plain numbers. An episode under way counts as ended."""
        head_start = replace(self._head_start)
        head_start.count(self._uncounted, self._uncounted and self._follower.standing.success)
        return head_start.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from what `state_dict` returned."""
        self._head_start.load_state_dict(state)
        self._uncounted = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._check_outside()
        self._count_episode()
        result = self.env.reset(seed=seed, options=options)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise inside.old_api_error(self.env)
        observation, info = result
        if "planshape" in info:
            raise inside.shaped_twice_error("PlanShaping")
        standing = self._follower.reset(self.env, observation, info)
        self._before = self._ledger.level = standing.level
        self._ledger.resets += 1
        self._ledger.running, self._terminated = True, False
        if self._view:
            observation = self._view.of_one(observation, standing)
        report = outside_batch.ReportFromReset(
            standing.report(standing.level, 0.0, self._head_start.weight)
        )
        report.truncation = self._rule.truncation
        return observation, {**info, "planshape": report}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        ledger, rule = self._ledger, self._rule
        if ledger.running and not self._on_trial:
            result = self.env.step(action)
        else:
            result = self._step_with_care(action)
        if len(result) != 5:
            raise inside.old_api_error(self.env)
        observation, reward, terminated, truncated, info = result
        # Always a float: a vector env gives every env's entry the type of the first.
        reward = checked_reward(reward, "the env")
        standing = self._follower.step(self.env, observation, reward, terminated, info)
        potential, weight = standing.level, 0.0
        if rule.head_start:
            weight, self._uncounted = self._head_start.weight, True
            self._head_start.elapsed += 1
        if terminated or truncated:
            potential = rule.potential_after(potential, bool(terminated), bool(truncated))
            self._terminated, ledger.running, self._on_trial = terminated, False, False
            self._count_episode()
        extra, self._before = rule.pay(self._before, potential, weight)
        shaped = reward + extra
        if ledger.payments is not None:
            ledger.payments.append((shaped, reward, ledger.level, standing.level))
        ledger.level = standing.level
        if self._view:
            observation = self._view.of_one(observation, standing)
        info = {**info, "planshape": standing.report(potential, reward, weight)}
        return observation, shaped, terminated, truncated, info

    def _step_with_care(self, action: Any) -> Any:
        """A step of the first episode, or one after an episode's end, where a reset may hide."""
        if not self._ledger.resets:
            raise inside.ResetNeededError("call reset() on PlanShaping before step()")
        result = inside.step_without_reset(self.env, action)
        if self._terminated:
            raise inside.ResetNeededError(
                f"the episode has terminated, so call reset() on PlanShaping before step(). If "
                f"{self.env} resets itself, turn that off, and use Autoreset(PlanShaping(env, ...))"
            )
        return result

    def _count_episode(self) -> None:
        """Count the episode for the head start, once, whatever ended it."""
        if self._uncounted:
            self._head_start.count(1, self._follower.standing.success)
            self._uncounted = False

    def _check_outside(self) -> None:
        wrappers = callers("reset")
        outside.check_wrappers(wrappers, self._ledger)
        outside_batch.check_batch_wrappers(wrappers, "PlanShaping", self._rule.truncation)
        if not self._warned_of_monitor:
            self._warned_of_monitor = outside_batch.warn_of_monitor(wrappers, "PlanShaping")


_OPTIONS = RewardRule.__dataclass_fields__


def _refuse_hindsight(*arguments: Any, **keywords: Any) -> NoReturn:
    raise InputError(HINDSIGHT_REFUSAL.format("PlanShaping"))
