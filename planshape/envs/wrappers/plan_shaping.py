"""The Gymnasium wrapper that shapes an env's reward with a plan."""

import warnings
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from planshape.envs.labelling import Labeller, Labelling, check_function, failure_of
from planshape.envs.wrappers.episode_plans import ProblemWriter, plan_for
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.monitors import MonitorCheckingDict, warn_of_outer_monitor
from planshape.envs.wrappers.progress_view import ProgressView
from planshape.errors import InputError
from planshape.options import check_choice, checked
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.potential import potentials, shaping_term
from planshape.shaping.success import is_success


class PlanShaping(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds γΦ(s′) − Φ(s) to the reward, where Φ rises with progress through a plan.

    >>> plan, labeller = planshape.ready_made("taxi")
    >>> env = planshape.PlanShaping(gym.make("Taxi-v4"), plan, labeller, gamma=0.99)
    >>> env.reset(seed=0)[1]["planshape"]["step"]
    0

    `gamma` must be the learner's discount. docs/deep-rl.md explains the other options, and
    `info["planshape"]`.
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
    ) -> None:
        # `gym.make(env.spec)` builds the wrapper again from these.
        arguments = {name: value for name, value in locals().items() if name not in ("self", "env")}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        _check_parts(env, plan, problem)
        check_choice("potential", potential, ("linear", "exponential"))
        check_choice("truncation", truncation, ("keep", "terminal"))
        if base is not None and potential == "linear":
            warnings.warn("base has no effect unless potential='exponential'", stacklevel=2)
        head_start = checked("head_start", head_start)
        gym.Wrapper.__init__(self, env)
        self.gamma = checked("gamma", gamma)
        self._shape = "linear" if head_start else potential, goal_reward, base
        self._zero_at_truncation = truncation == "terminal"
        self._head_start = HeadStart(head_start) if head_start else None
        self._problem = problem
        self._labelling = Labelling(labeller, plan)
        self._follow(plan)
        self._potential: float | None = None
        self._warned_of_monitor = False
        self._view = None
        if observe_progress:
            # Subgoals mean something else in each problem, so they get no bits of their own.
            bits = 0 if problem else len(plan.measure.names)
            self._view = ProgressView(env.observation_space, bits)
            self.observation_space = self._view.space

    def _follow(self, plan: CompiledPlan) -> None:
        self.plan = plan
        self.tracker = plan.tracker()
        self._labelling.reader.use(plan.signature)
        kind, goal_reward, base = self._shape
        # Deep learners keep rewards in float32, so the default base must fit it.
        levels = potentials(kind, self.tracker.size, goal_reward, base, "float32")
        self._levels = tuple(map(float, levels))

    def _replan(self, problem: ProblemWriter, observation: Any, info: dict[str, Any]) -> None:
        try:
            text = problem(self.env, observation, info)
        except Exception as error:
            raise failure_of(problem, error) from error
        plan = plan_for(text, self.plan)
        if plan is not self.plan:
            self._follow(plan)

    def _redraw(self) -> None:
        if self._view:
            self._progress = np.zeros(1 if self._problem else 1 + len(self.plan.measure.names), "f")
            self._progress[0] = self.tracker.step / (self.tracker.size or 1)
            self._progress[1:][[] if self._problem else list(self.tracker.achieved)] = 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._warned_of_monitor = self._warned_of_monitor or warn_of_outer_monitor()
        observation, info = self.env.reset(seed=seed, options=options)
        if self._problem is not None:
            self._replan(self._problem, observation, info)
        self._label = self._labelling(self.env, observation, info)
        step = self.tracker.reset(self._label)
        self._redraw()
        self._potential = self._levels[step]
        if self._head_start:
            self._head_start.begin_episode(self._potential)
        if self._view:
            observation = self._view(observation, self._progress)
        report = MonitorCheckingDict(step=step, potential=self._potential, reward=0.0)
        return observation, {**info, "planshape": report}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        before = self._potential
        if before is None:
            raise _ResetNeededError("call reset() on PlanShaping before step()")
        observation, reward, terminated, truncated, info = self.env.step(action)
        # A vector env gives every env's entry the type of the first, so an int would lose data.
        reward = float(reward)
        label = self._labelling(self.env, observation, info)
        if label is not self._label:
            self._label = label
            self.tracker.update(label)
            self._redraw()
        step = self.tracker.step
        ended = terminated or (truncated and self._zero_at_truncation)
        after = self._potential = 0.0 if ended else self._levels[step]
        if self._head_start is None:
            extra = shaping_term(before, after, self.gamma)
        else:
            extra = self._head_start.pay(after)
            if terminated or truncated:
                self._head_start.end_episode(is_success(reward, terminated, info))
        if self._view:
            observation = self._view(observation, self._progress)
        info = {**info, "planshape": {"step": step, "potential": after, "reward": reward}}
        return observation, reward + extra, terminated, truncated, info


class _ResetNeededError(InputError, gym.error.ResetNeeded):
    pass


def _check_parts(env: object, plan: object, problem: object) -> None:
    if not isinstance(env, gym.Env):
        raise InputError(
            f"PlanShaping wraps one gymnasium.Env, not a {type(env).__name__}; "
            "for a vector env, wrap each env in it"
        )
    if not isinstance(plan, CompiledPlan):
        raise InputError(
            f"the plan must come from planshape.compile or planshape.load, not be {plan!r:.80}"
        )
    check_function("problem", problem)
