"""Track and pay a batch of episodes with pure functions of arrays, in any array library."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, device

from planshape.envs.labelling import Labeller, ask
from planshape.envs.wrappers.env_tracker import Status
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.lazy_report import LazyReport, computed
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError
from planshape.shaping.array_tracker import TrackerState
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import flag_in, paid

Memory = tuple[TrackerState, Any]
"""The array tracker's state, and whether a flag, a function or the reward has told of success."""


class BatchTracker:
    """`EnvTracker` for labels that are a mapping to arrays. The caller keeps its `Memory`.

    `arguments` are the labeller's three.
    """

    def __init__(self, plan: CompiledPlan, labeller: Labeller, rule: RewardRule) -> None:
        if rule.problem is not None:
            raise InputError(
                "a problem for each episode needs separate envs, and a labeller of one env"
            )
        self._levels = np.array(rule.levels(plan))
        self._tracker, self._labeller = plan.array_tracker(), labeller
        self._success, self._by_goal = rule.success, rule.success in (None, "goal")
        self.size = plan.size or 1

    def start(
        self, arguments: tuple[Any, Any, Any], memory: Memory | None = None, mask: Any = None
    ) -> tuple[Memory, Status]:
        """Begin an episode in every env, or only in those of the `mask`."""
        labels = self._tracker.read(ask(self._labeller, *arguments))
        state = self._tracker.reset(labels)
        if memory is None:
            return self._result(state, state.step < 0, labels)
        state = self._tracker.where(mask, state, memory[0])
        return self._result(state, memory[1] if self._by_goal else memory[1] & ~mask, labels)

    def step(
        self,
        memory: Memory,
        arguments: tuple[Any, Any, Any],
        reward: Any,
        terminated: Any,
        starting: Any = None,
    ) -> tuple[Memory, Status]:
        """See a step. Where `starting` is true, it is the first of a new episode."""
        state, flagged = memory
        labels = self._tracker.read(ask(self._labeller, *arguments))
        if (flags := self._flags(arguments, reward, terminated)) is not None:
            # Flags decide from now on, as many envs give one only when an episode ends.
            self._by_goal, flagged = False, flagged | (like(flagged, flags) != 0)
        if not self._by_goal and starting is not None:
            flagged = flagged & ~starting
        return self._result(self._tracker.update(state, labels, starting), flagged, labels)

    def potential(self, memory: Memory) -> Any:
        return self._tracker.potential(memory[0], self._levels)

    def _flags(self, arguments: tuple[Any, Any, Any], reward: Any, terminated: Any) -> Any:
        """Which envs have succeeded in this step, or None if that is left to the goal."""
        if self._success is None:
            if isinstance(infos := arguments[-1], dict):
                return flag_in(infos)
            flags = [*map(flag_in, infos)]
            return None if flags.count(None) == len(flags) else [*map(bool, flags)]
        if callable(self._success):
            return ask(self._success, *arguments)
        return paid(reward, terminated) if self._success == "reward" else None

    def _result(self, state: Any, flagged: Any, labels: Any) -> tuple[Memory, Status]:
        tracker = self._tracker
        return (state, flagged), {
            "step": state.step,
            "potential": tracker.potential(state, self._levels),
            "achieved": lambda: tracker.achieved(state),
            "undone": lambda: tracker.undone(state, labels),
            "success": tracker.goal_held(state) if self._by_goal else flagged,
        }


def pay_batch(
    rule: RewardRule,
    head_start: HeadStart,
    before: Any,
    status: Status,
    reward: Any,
    terminated: Any,
    truncated: Any,
    stepped: Any = True,
) -> tuple[Any, Any, LazyReport]:
    """The shaped rewards, the next `before` and the report. The `head_start` is moved on.

    `stepped` is false for an env that spent this step on its reset.
    """
    after, weight = status["potential"] * ~rule.is_final(terminated, truncated), 0.0
    if rule.head_start:
        ended, weight = terminated | truncated, head_start.weight
        head_start.tick(((ended | True) & stepped).sum())
        head_start.count(*tally(rule, status, ended))
    extra, before = rule.pay(before, after, weight)
    report = LazyReport(
        status, potential=after, reward=reward, head_start=lambda: 0 * after + weight
    )
    return reward + extra * stepped, before, report


def tally(rule: RewardRule, status: Status, episodes: Any) -> tuple[Any, Any, Any]:
    """How many of these episodes there are, their successes, and their shares of the plan."""
    progress = (status["potential"] * episodes).sum() / rule.goal_reward
    return episodes.sum(), (episodes & status["success"]).sum(), progress


def progress_of(status: Status, size: Any, bits: int) -> Any:
    """The vectors that `ProgressView` adds to a batch of observations."""
    xp = array_namespace(status["step"])
    parts = (status["step"] / size)[..., None], computed(status["achieved"])[..., :bits]
    return xp.concat([xp.astype(part, xp.float32) for part in parts], axis=-1)


def like(model: Any, values: Any) -> Any:
    """`values` in the array library of `model`, and on its device."""
    if type(values) is type(model):
        return values
    return array_namespace(model).asarray(values, device=device(model))
