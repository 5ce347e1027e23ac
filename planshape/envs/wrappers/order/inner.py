"""Refuse an inner wrapper that hides where episodes begin, or that shapes the reward too."""

from typing import Any

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from planshape.envs.wrappers.layers import callers, wrappers_in
from planshape.envs.wrappers.order.outer import PASSING_STEPS, StepLog
from planshape.errors import InputError

_NEVER_RESET = (*PASSING_STEPS, OrderEnforcing.step, PassiveEnvChecker.step, TimeLimit.step)


class ResetNeededError(InputError, gym.error.ResetNeeded):
    """`step` was called with no episode running."""


def shaped_twice_error(name: str) -> InputError:
    return InputError(
        f"{name} is outside another PlanShaping, whose shaped reward it would take for the env's "
        "own. Keep one, and give it a problem that has the goals of both"
    )


def refuse_hidden_resets(env: gym.Env[Any, Any]) -> None:
    """Guard the bare env's `reset`, unless every wrapper around it is known to leave that alone."""
    core = env.unwrapped
    may_reset = any(type(wrapper).step not in _NEVER_RESET for wrapper in wrappers_in(env))
    if may_reset and not isinstance(core.reset, _GuardedReset):
        vars(core)["reset"] = _GuardedReset(core)


class _GuardedReset:
    """Stands in for a bare env's `reset`, and refuses a call from within a shaped step."""

    def __init__(self, core: gym.Env[Any, Any]) -> None:
        self.core, self.__wrapped__ = core, core.reset

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        stepping = callers("step")
        # The env itself may use `reset` to put the agent back at the start.
        if stepping and stepping[0] is not self.core and any(map(self._shapes, stepping)):
            name = type(stepping[0]).__name__
            raise InputError(
                f"{name} is inside PlanShaping and resets the env during a step, so one episode's "
                f"progress would run into the next. Put it outside: {name}(PlanShaping(env, ...))"
            )
        return self.__wrapped__(*arguments, **keywords)

    def _shapes(self, env: Any) -> bool:
        return isinstance(vars(env).get("_log"), StepLog) and env.unwrapped is self.core
