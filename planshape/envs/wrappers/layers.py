"""Find the wrappers around an env, and those inside it."""

import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium as gym


def is_vec_env(candidate: object) -> bool:
    """Whether this is a Stable-Baselines3 VecEnv, told without importing that package."""
    return any(kind.__name__ == "VecEnv" for kind in type(candidate).__mro__)


def callers(method: str) -> list[Any]:
    """The envs whose `method` is running now, innermost first.

    An env holds no reference to the wrappers around it, but their calls are on the stack.
    """
    found = {}
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == method and frame.f_code.co_argcount:
            owner = frame.f_locals.get(frame.f_code.co_varnames[0])
            if isinstance(owner, gym.Env | gym.vector.VectorEnv) or is_vec_env(owner):
                found[id(owner)] = owner
    return list(found.values())


def wrappers_in(env: object) -> Iterator[Any]:
    """`env` and each wrapper under it, outermost first, without the bare env at the core."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
