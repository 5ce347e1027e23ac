"""Refuse an inner wrapper that hides where episodes begin, or that shapes the reward too."""

from typing import Any

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from planshape.envs.wrappers.layers import callers, wrappers_in
from planshape.envs.wrappers.order.outer import PASSING_STEPS
from planshape.errors import InputError

_NEVER_RESET = (*PASSING_STEPS, OrderEnforcing.step, PassiveEnvChecker.step, TimeLimit.step)


class ResetNeededError(InputError, gym.error.ResetNeeded):
    """`step` was called with no episode running."""


def shaped_twice_error(name: str) -> InputError:
    return InputError(
        f"{name} is outside another PlanShaping, whose shaped reward it would take for the env's "
        "own. Keep one, and give it a problem that has the goals of both"
    )


def may_reset(env: gym.Env[Any, Any]) -> bool:
    """Whether there is a wrapper here whose `step` is not known to leave `reset` alone."""
    return any(type(wrapper).step not in _NEVER_RESET for wrapper in wrappers_in(env))


def step_without_reset(env: gym.Env[Any, Any], action: Any) -> Any:
    """`env.step(action)`, or an error that names the wrapper that calls `reset` during it."""
    core = env.unwrapped
    reset, was_replaced = core.reset, "reset" in vars(core)

    def refuse(*arguments: Any, **keywords: Any) -> Any:
        # The env itself may use `reset` to put the agent back at the start.
        if (caller := callers("step")[0]) is core:
            return reset(*arguments, **keywords)
        name = type(caller).__name__
        raise InputError(
            f"{name} is inside PlanShaping and resets the env during a step, so one episode's "
            f"progress would run into the next. Put it outside: {name}(PlanShaping(env, ...))"
        )

    vars(core)["reset"] = refuse
    try:
        return env.step(action)
    finally:
        vars(core)["reset"] = reset
        if not was_replaced:
            del vars(core)["reset"]
