"""Track the episodes of one env: label each step, and judge progress and success."""

from typing import Any

from planshape.envs.labelling import Labeller, Labelling, ask
from planshape.envs.wrappers.episode_plans import plan_for
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import Judge, flag_in
from planshape.worlds.checked import flag_from

Status = dict[str, Any]
"""How far an episode has come: `info["planshape"]`, before a step's reward is filled in.

Its potential is not yet zeroed by the end of an episode. For a batch, each entry is an array over
the envs, or a function that gives one.
"""


class EnvTracker:
    """While nothing changes, it returns the very same status."""

    def __init__(self, plan: CompiledPlan, labeller: Labeller | None, rule: RewardRule) -> None:
        self._rule, self._levels = rule, rule.levels(plan)
        self.plan, self.tracker = plan, plan.tracker()
        self._labelling = Labelling(labeller, plan)
        self._judge, self._always_asks = Judge(rule.success, plan), callable(rule.success)

    def reset(self, env: object, observation: object, info: dict[str, Any]) -> Status:
        if self._rule.problem is not None:
            self._use(plan_for(ask(self._rule.problem, env, observation, info), self.plan))
        label = self._labelling(env, observation, info)
        self.tracker.state = None
        self.tracker.see(label)
        return self._update(self._judge.reset(label), advanced=True)

    def step(
        self, env: object, observation: object, reward: float, terminated: bool, info: Any
    ) -> Status:
        label, tracker = self._labelling.__call__(env, observation, info), self.tracker
        if terminated or self._always_asks or (info and flag_in(info) is not None):
            flag = flag_from(self._judge, env, observation, info)
        elif label is tracker.label:
            return self.status
        else:
            flag = None
        state = tracker.state
        if label is not tracker.label:
            tracker.see(label)
        success = self._judge.step(label, reward, terminated, flag)
        return self._update(success, advanced=tracker.state is not state)

    def _use(self, plan: CompiledPlan) -> None:
        if plan is not self.plan:
            if plan.size != self.plan.size:
                self._levels = self._rule.levels(plan)
            if plan.signature != self.plan.signature:
                self._labelling.reader.use(plan.signature)
            self.plan, self.tracker = plan, plan.tracker()
            self._judge.use(plan)

    def _update(self, success: bool, advanced: bool) -> Status:
        tracker = self.tracker
        self.status: Status = {
            "step": tracker.step,
            "potential": self._levels[tracker.step],
            "reward": 0.0,
            "achieved": tuple(sorted(tracker.achieved)) if advanced else self.status["achieved"],
            "undone": tuple(sorted(tracker.undone)),
            "success": bool(success),
            "head_start": 0.0,
        }
        return self.status
