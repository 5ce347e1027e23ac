"""The Gymnasium wrapper that shapes one env's reward with a plan."""

from typing import Any, Literal, NoReturn

import gymnasium as gym

from planshape.envs.labelling import Labeller
from planshape.envs.wrappers.env_kinds import check_single_env, old_api_error
from planshape.envs.wrappers.env_tracker import EnvTracker
from planshape.envs.wrappers.episode_plans import ProblemWriter
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.layers import callers
from planshape.envs.wrappers.order import inner, outer, outer_batch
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
        check_single_env(env)
        gym.Wrapper.__init__(self, env)
        self._rule = RewardRule(**options)
        self.gamma = self._rule.gamma
        self._episode = EnvTracker(plan, labeller, self._rule)
        self.subgoal_names = self._rule.subgoal_names(plan)
        self._head_start = HeadStart(self._rule.head_start)
        self._log = outer.StepLog(self, self._rule)
        self._view = None
        if observe_progress:
            self._view = ProgressView(env.observation_space, self._rule.bits(plan))
            self.observation_space = self._view.space
        self._before = 0.0
        self._terminated = self._uncounted = self._warned_of_monitor = False
        inner.refuse_hidden_resets(env)
        if env.has_wrapper_attr("compute_reward"):
            self.compute_reward = _refuse_hindsight

    @property
    def plan(self) -> CompiledPlan:
        """The current episode's plan."""
        return self._episode.plan

    @property
    def tracker(self) -> Tracker:
        return self._episode.tracker

    def state_dict(self) -> dict[str, Any]:
        """The head start's state, in plain numbers. An episode under way counts as ended."""
        return self._head_start.state_dict(*self._tally() if self._uncounted else (0, 0, 0))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from what `state_dict` returned."""
        self._head_start.load_state_dict(state)
        self._uncounted = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._check_outer_wrappers()
        self._count_episode()
        result = self.env.reset(seed=seed, options=options)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise old_api_error(self.env)
        observation, info = result
        if "planshape" in info:
            raise inner.shaped_twice_error("PlanShaping")
        status = self._episode.reset(self.env, observation, info)
        self._before = self._log.potential = status["potential"]
        self._log.resets += 1
        self._log.running, self._terminated = True, False
        if self._view:
            observation = self._view.of_one(observation, status, self._episode.tracker.size)
        report = outer_batch.ReportFromReset(status, head_start=self._head_start.weight)
        report.truncation = self._rule.truncation
        return observation, {**info, "planshape": report}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        log, rule = self._log, self._rule
        result = self.env.step(action) if log.running else self._step_between_episodes(action)
        if len(result) != 5:
            raise old_api_error(self.env)
        observation, reward, terminated, truncated, info = result
        # Always a float: a vector env gives every env's entry the type of the first.
        reward = checked_reward(reward, "the env")
        report = self._episode.step(self.env, observation, reward, terminated, info).copy()
        report["reward"] = reward
        reached = after = report["potential"]
        if rule.head_start:
            report["head_start"], self._uncounted = self._head_start.weight, True
            self._head_start.elapsed += 1
        if terminated or truncated:
            if rule.is_final(bool(terminated), bool(truncated)):
                after = report["potential"] = 0.0
            self._terminated, log.running = terminated, False
            self._count_episode()
        extra, self._before = rule.pay(self._before, after, report["head_start"])
        shaped = reward + extra
        if log.steps is not None:
            log.steps.append(outer.Paid(shaped, reward, log.potential, reached))
        log.potential = reached
        if self._view:
            observation = self._view.of_one(observation, report, self._episode.tracker.size)
        return observation, shaped, terminated, truncated, {**info, "planshape": report}

    def _step_between_episodes(self, action: Any) -> Any:
        """Only an episode that was truncated may go on."""
        if not self._log.resets:
            raise inner.ResetNeededError("call reset() on PlanShaping before step()")
        result = self.env.step(action)  # First, so that an inner wrapper that resets is named.
        if self._terminated:
            raise inner.ResetNeededError(
                f"the episode has terminated, so call reset() on PlanShaping before step(). If "
                f"{self.env} resets itself, turn that off, and use Autoreset(PlanShaping(env, ...))"
            )
        return result

    def _count_episode(self) -> None:
        """Count the episode for the head start, once, whatever ended it."""
        if self._uncounted:
            self._head_start.count(*self._tally())
            self._uncounted = False

    def _tally(self) -> tuple[int, bool, float]:
        """One episode, its success, and its share of the plan."""
        status = self._episode.status
        return 1, status["success"], status["potential"] / self._rule.goal_reward

    def _check_outer_wrappers(self) -> None:
        wrappers = callers("reset")
        outer.check_wrappers(wrappers, self._log)
        outer_batch.check_batch_wrappers(wrappers, "PlanShaping", self._rule.truncation)
        if not self._warned_of_monitor:
            self._warned_of_monitor = outer_batch.warn_of_monitor(wrappers, "PlanShaping")


_OPTIONS = RewardRule.__dataclass_fields__


def _refuse_hindsight(*arguments: Any, **keywords: Any) -> NoReturn:
    raise InputError(HINDSIGHT_REFUSAL.format("PlanShaping"))
