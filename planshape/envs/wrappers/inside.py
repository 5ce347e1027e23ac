"""Refuse an env that the shaping cannot follow: one that resets itself, or has the old gym API."""

import inspect
from typing import Any

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from planshape.envs.wrappers.layers import callers, is_vec_env, wrappers_in
from planshape.envs.wrappers.outside import PASSING_STEPS
from planshape.errors import InputError

_NEVER_RESET = (*PASSING_STEPS, OrderEnforcing.step, PassiveEnvChecker.step, TimeLimit.step)


class ResetNeededError(InputError, gym.error.ResetNeeded):
    """`step` was called with no episode running."""


def check_env(env: object) -> None:
    """Check that this is one env, with Gymnasium's API."""
    if isinstance(env, gym.Env):
        try:
            inspect.signature(env.reset).bind(seed=None, options=None)
        except TypeError:
            raise old_api_error(env) from None
    elif wrapper_for(env) is None and hasattr(env, "reset") and hasattr(env, "step"):
        raise old_api_error(env)
    else:
        raise wrong_kind_error("PlanShaping", "one gymnasium.Env", env)


def wrapper_for(env: object) -> str | None:
    """The name of the wrapper that shapes this kind of env."""
    if isinstance(env, gym.Env):
        return "PlanShaping"
    if isinstance(env, gym.vector.VectorEnv):
        return "VectorPlanShaping"
    if is_vec_env(env):
        return "VecPlanShaping"
    return "GymnaxPlanShaping" if hasattr(env, "default_params") else None


def wrong_kind_error(name: str, wanted: str, env: object) -> InputError:
    advice = f"; use planshape.{other}" if (other := wrapper_for(env)) else ""
    return InputError(f"{name} wraps {wanted}, not a {type(env).__name__}{advice}")


def old_api_error(env: object) -> InputError:
    return InputError(
        f"{type(getattr(env, 'unwrapped', env)).__name__} has the old gym API, and PlanShaping "
        "needs Gymnasium's: a gymnasium.Env whose reset(seed=, options=) returns (observation, "
        "info) and whose step returns five values. Convert it first, as shimmy's "
        "GymV21CompatibilityV0 does, or planshape.envs.crafter.CrafterEnv for Crafter"
    )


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
