"""Tell the kinds of env apart, and explain what to do with one of the wrong kind."""

import inspect

import gymnasium as gym

from planshape.errors import InputError


def wrapper_for(env: object) -> str | None:
    """The name of the wrapper that shapes this kind of env. No optional package is imported."""
    if isinstance(env, gym.Env):
        return "PlanShaping"
    if isinstance(env, gym.vector.VectorEnv):
        return "VectorPlanShaping"
    if any(kind.__name__ == "VecEnv" for kind in type(env).__mro__):
        return "VecPlanShaping"
    return "GymnaxPlanShaping" if hasattr(env, "default_params") else None


def check_single_env(env: object) -> None:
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
