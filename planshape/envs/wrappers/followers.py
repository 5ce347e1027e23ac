"""Follow episodes through a plan: one env with the plain tracker, or a batch with arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

from planshape.envs.labelling import Labeller, Labelling, failure_of
from planshape.envs.wrappers.episode_plans import plan_for
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import Judge


class Standing(NamedTuple):
    """How far an episode has come. For a batch, each field is an array over the envs."""

    step: Any
    size: Any
    """The highest plan step, or 1 for an empty plan."""
    level: Any
    """Φ, before the end of an episode zeroes it."""
    achieved: Any
    """The subgoals' ids, in order. For a batch, truth values, or a function that gives them."""
    undone: Any
    success: Any

    def report(self, potential: Any, reward: Any, weight: Any) -> dict[str, Any]:
        """`info["planshape"]`."""
        return {
            "step": self.step,
            "potential": potential,
            "reward": reward,
            "achieved": self.achieved,
            "undone": self.undone,
            "success": self.success,
            "head_start": weight,
        }


NO_PROGRESS = Standing(0, 1, 0.0, (), (), False)


def ask(function: Callable[..., Any], env: object, observation: object, info: object) -> Any:
    """Call a user's function, and name it and its line if it raises."""
    try:
        return function(env, observation, info)
    except Exception as error:
        raise failure_of(function, error) from error


class Follower:
    """Follows one env. While nothing changes, it returns the very same standing."""

    def __init__(self, plan: CompiledPlan, labeller: Labeller | None, rule: RewardRule) -> None:
        self._rule, self._levels = rule, rule.levels(plan)
        self.plan, self.tracker = plan, plan.tracker()
        self._labelling = Labelling(labeller, plan)
        self._judge = Judge(rule.success, plan)
        self.standing = NO_PROGRESS

    def reset(self, env: object, observation: object, info: dict[str, Any]) -> Standing:
        if self._rule.problem is not None:
            self._use(plan_for(ask(self._rule.problem, env, observation, info), self.plan))
        label = self._label = self._labelling(env, observation, info)
        self.tracker.reset(label)
        return self._read(self._judge.reset(label), advanced=True)

    def step(
        self, env: object, observation: object, reward: float, terminated: bool, info: Any
    ) -> Standing:
        label = self._labelling(env, observation, info)
        try:
            flag = self._judge.flag(env, observation, info)
        except Exception as error:
            raise failure_of(self._rule.success, error) from error
        success = self._judge.step(label, reward, terminated, flag)
        if label is self._label and success == self.standing.success:
            return self.standing
        self._label, state = label, self.tracker.state
        self.tracker.see(label)
        return self._read(success, advanced=self.tracker.state is not state)

    def _use(self, plan: CompiledPlan) -> None:
        if plan is not self.plan:
            self.plan, self.tracker, self._levels = plan, plan.tracker(), self._rule.levels(plan)
            self._labelling.reader.use(plan.signature)
            self._judge.use(plan)

    def _read(self, success: bool, advanced: bool) -> Standing:
        tracker = self.tracker
        self.standing = Standing(
            tracker.step,
            tracker.size or 1,
            self._levels[tracker.step],
            tuple(sorted(tracker.achieved)) if advanced else self.standing.achieved,
            tuple(sorted(tracker.undone)),
            bool(success),
        )
        return self.standing
