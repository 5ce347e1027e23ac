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
from typing import Any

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

Payment = tuple[float, float, float, float]
"""One step's shaped reward, its unshaped reward, and the levels of Φ before and after it."""


@dataclass(eq=False, slots=True)
class Ledger:
    """What a `PlanShaping` tells the checks on the wrappers around it."""

    shaping: gym.Env[Any, Any]
    rule: RewardRule
    level: float = 0.0
    """Φ now, before the end of an episode zeroes it."""
    resets: int = 0
    running: bool = False
    """Whether an episode has begun, and has not ended."""
    payments: list[Payment] | None = None
    """A list while a wrapper outside is taking its step."""


def check_wrappers(callers: list[Any], ledger: Ledger) -> None:
    """Put the check on each single env among those that are calling the shaping's `reset`."""
    for wrapper in callers:
        if not isinstance(wrapper, gym.Env):
            break
        step = wrapper.step
        if isinstance(step, _CheckedStep):
            step.ledger = ledger
        elif wrapper is not ledger.shaping and getattr(step, "__func__", step) not in PASSING_STEPS:
            if isinstance(wrapper, gym.RewardWrapper):
                _try_rewards(wrapper)
            vars(wrapper)["step"] = _CheckedStep(wrapper, ledger)


def _try_rewards(wrapper: Any) -> None:
    answers = []
    # A copy is tried, so that the wrapper's state stays. If that fails, its real steps will tell.
    with suppress(Exception):
        twin = copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env})
        answers = [twin.reward(reward) for reward in TRIAL_REWARDS]
    for reward, answer in zip(TRIAL_REWARDS, answers, strict=False):
        _check_sum(wrapper, [reward], answer)


def _check_sum(wrapper: object, given: list[float], handed_on: Any) -> None:
    with suppress(TypeError, ValueError):
        if abs(handed_on - sum(given)) <= ROUNDING * sum(map(abs, given)) + UNDERFLOW:
            return
    name = type(wrapper).__name__
    raise InputError(
        f"{name} is outside PlanShaping and changes its reward ({sum(given):g} became "
        f"{handed_on}), which can change the best policy. "
        f"Put it inside: PlanShaping({name}(env), ...)"
    )


class _CheckedStep:
    """Stands in for the `step` of one wrapper."""

    def __init__(self, wrapper: gym.Env[Any, Any], ledger: Ledger) -> None:
        self.wrapper, self.ledger, self.__wrapped__ = wrapper, ledger, wrapper.step

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        ledger = self.ledger
        resets, outer_payments = ledger.resets, ledger.payments
        payments = ledger.payments = []
        try:
            result = self.__wrapped__(*arguments, **keywords)
        finally:
            ledger.payments = outer_payments
        if type(result) not in (tuple, list) or len(result) not in (4, 5):
            return result  # Another API's, in which the reward cannot be told.
        same_reward = len(payments) == 1 and result[1] is payments[0][0]
        if not (same_reward and ledger.running and not result[2] and not result[3]):
            result = self._settle(result, payments, was_reset=ledger.resets != resets)
        if outer_payments is not None:
            outer_payments += payments
        return result

    def _settle(self, result: Any, payments: list[Payment], was_reset: bool) -> Any:
        """Check the wrapper's step and correct it. Its `payments` are merged into one."""
        ledger, rule = self.ledger, self.ledger.rule
        observation, reward, *ends, info = result
        if not payments:
            if was_reset or not ledger.running or ledger.shaping not in wrappers_in(self.wrapper):
                return result
            # The wrapper let time pass without stepping the env, and its reward is its own.
            payments.append((float(reward), float(reward), ledger.level, ledger.level))
        paid, unshaped, befores, levels = zip(*payments, strict=True)
        _check_sum(self.wrapper, list(paid), reward)
        # The old gym API has one flag, and its learners look no further whatever raised it.
        terminated, truncated = bool(ends[0]), bool(ends[-1])
        level = levels[-1] if terminated or truncated else ledger.level
        after = rule.potential_after(level, terminated, truncated)
        right = sum(unshaped) + shaping_term(befores[0], after, rule.gamma)
        if rule.head_start or right == sum(paid):
            right = reward
        payments[:] = [(right, sum(unshaped), befores[0], level)]
        if "planshape" in info:
            report = {**info["planshape"], "potential": after, "reward": sum(unshaped)}
            info = {**info, "planshape": report}
        return observation, right, *ends, info
