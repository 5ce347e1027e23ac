"""Keep the reward right under the wrappers that are put around `PlanShaping`.

One rule judges them all, by what they do: a wrapper must hand on the sum of the rewards that it
was given. If it does, the shaping term is worked out again for the wrapper's own step, which may
cover several frames, or end an episode that the env has not ended. If it does not, it is refused
before the learner sees that reward.

Each wrapper's `step` is replaced by one that applies the rule. One trial at the start would not
do: a wrapper may first end an episode much later, at a lost life.
"""

import copy
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym

from planshape.envs.wrappers.layers import wrappers_in
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError
from planshape.shaping.potential import shaping_term

ROUNDING = 1e-6
"""A reward may change by this share of itself, as it does when it is stored in float32."""
UNDERFLOW = 1e-37
"""And by this much, which float32 cannot hold."""
TRIAL_REWARDS = (0.123456, -1234.5, 1234.5)
"""A `RewardWrapper` is tried on these at once, as the first reward that it clips may be far off."""

PASSING_STEPS = (gym.Wrapper.step, gym.ObservationWrapper.step, gym.ActionWrapper.step)
"""Gymnasium's own, which need no check."""


class Paid(NamedTuple):
    """One step's rewards, and Φ before and after it, not zeroed by the end of an episode."""

    shaped: float
    unshaped: float
    before: float
    after: float


@dataclass(eq=False, slots=True)
class StepLog:
    """What a `PlanShaping` has done, for the checks on the wrappers around it."""

    shaping: gym.Env[Any, Any]
    rule: RewardRule
    potential: float = 0.0
    """Φ now, not zeroed by the end of an episode."""
    resets: int = 0
    running: bool = False
    """Whether an episode has begun, and has not ended."""
    steps: list[Paid] | None = None
    """The steps within the one that an outer wrapper is taking, if one is."""


def check_wrappers(callers: list[Any], log: StepLog) -> None:
    """Put the check on each single env among those that are calling the shaping's `reset`."""
    for wrapper in callers:
        if not isinstance(wrapper, gym.Env):
            break
        step = wrapper.step
        if isinstance(step, _CheckedStep):
            step.log = log
        elif wrapper is not log.shaping and getattr(step, "__func__", step) not in PASSING_STEPS:
            if isinstance(wrapper, gym.RewardWrapper):
                _try_rewards(wrapper)
            vars(wrapper)["step"] = _CheckedStep(wrapper, log)


def is_unchanged(given: Any, handed_on: Any, scale: Any) -> Any:
    """Whether two rewards differ only by the rounding of numbers as large as `scale`."""
    return abs(handed_on - given) <= ROUNDING * scale + UNDERFLOW


def check_sum(
    wrapper: object, given: list[float], handed_on: Any, name: str = "PlanShaping"
) -> None:
    """Refuse a wrapper that has not handed on the sum of the rewards that it was given."""
    with suppress(TypeError, ValueError):
        if is_unchanged(sum(given), handed_on, sum(map(abs, given))):
            return
    kind = type(wrapper).__name__
    raise InputError(
        f"{kind} is outside {name} and changes its reward ({sum(given):g} became {handed_on}), "
        f"which can change the best policy. Put it inside: {name}({kind}(env), ...)"
    )


def _try_rewards(wrapper: Any) -> None:
    answers = []
    # A copy is tried, so that the wrapper's state stays. If that fails, its real steps will tell.
    with suppress(Exception):
        twin = copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env})
        answers = [twin.reward(reward) for reward in TRIAL_REWARDS]
    for reward, answer in zip(TRIAL_REWARDS, answers, strict=False):
        check_sum(wrapper, [reward], answer)


class _CheckedStep:
    """Stands in for the `step` of one wrapper."""

    def __init__(self, wrapper: gym.Env[Any, Any], log: StepLog) -> None:
        self.wrapper, self.log, self.__wrapped__ = wrapper, log, wrapper.step

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        log = self.log
        resets, outer_steps = log.resets, log.steps
        steps = log.steps = []
        try:
            result = self.__wrapped__(*arguments, **keywords)
        finally:
            log.steps = outer_steps
        if type(result) not in (tuple, list) or len(result) not in (4, 5):
            return result  # Another API's, in which the reward cannot be told.
        same_reward = len(steps) == 1 and result[1] is steps[0].shaped
        if not (same_reward and log.running and not result[2] and not result[3]):
            result = self._corrected(result, steps, was_reset=log.resets != resets)
        if outer_steps is not None:
            outer_steps += steps
        return result

    def _corrected(self, result: Any, steps: list[Paid], was_reset: bool) -> Any:
        """The wrapper's step, shaped as one step. The inner `steps` are merged in place."""
        log, rule = self.log, self.log.rule
        observation, reward, *ends, info = result
        if not steps:
            if was_reset or not log.running or log.shaping not in wrappers_in(self.wrapper):
                return result
            # The wrapper let time pass without stepping the env, and its reward is its own.
            steps.append(Paid(float(reward), float(reward), log.potential, log.potential))
        paid, unshaped, befores, afters = zip(*steps, strict=True)
        check_sum(self.wrapper, list(paid), reward)
        # The old gym API has one flag, and its learners look no further whatever raised it.
        terminated, truncated = bool(ends[0]), bool(ends[-1])
        reached = afters[-1] if terminated or truncated else log.potential
        after = 0.0 if rule.is_final(terminated, truncated) else reached
        right = sum(unshaped) + shaping_term(befores[0], after, rule.gamma)
        if rule.head_start or right == sum(paid):
            right = reward
        steps[:] = [Paid(right, sum(unshaped), befores[0], reached)]
        if "planshape" in info:
            report = {**info["planshape"], "potential": after, "reward": sum(unshaped)}
            info = {**info, "planshape": report}
        return observation, right, *ends, info
