"""Find the wrappers around an env, and those inside it."""

import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from planshape.envs.wrappers.env_kinds import wrapper_for


def running_calls(method: str) -> Iterator[list[Any]]:
    """The arguments, `self` first, of each call of `method` under way, innermost first.

    An env holds no reference to the wrappers around it, but their calls are on the stack.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if (code := frame.f_code).co_name == method and code.co_argcount:
            yield [*map(frame.f_locals.get, code.co_varnames[: code.co_argcount])]


def callers(method: str) -> list[Any]:
    """The envs and batches of envs whose `method` is running now, innermost first."""
    return [*{id(env): env for env, *_ in running_calls(method) if wrapper_for(env)}.values()]


def wrappers_in(env: object) -> Iterator[Any]:
    """`env` and each wrapper under it, outermost first, without the bare env at the core."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def jax_layers(env: Any) -> list[Any]:
    """A JAX env's wrappers, outermost first, and then the game."""
    link = _link_of(env)
    return [env, *jax_layers(vars(env)[link])] if link else [env]


def rewrapped(wrapper: Any, env: Any) -> Any:
    """A copy of a JAX wrapper, around another env."""
    twin = object.__new__(type(wrapper))  # Under `copy.copy`, its `__getattr__` never returns.
    vars(twin).update(vars(wrapper), **{_link_of(wrapper): env})
    return twin


def _link_of(wrapper: object) -> str:
    """The attribute in which a JAX wrapper keeps its env, if it is one."""
    own = getattr(wrapper, "__dict__", {})
    return next((name for name in ("_env", "env") if hasattr(own.get(name), "step")), "")
