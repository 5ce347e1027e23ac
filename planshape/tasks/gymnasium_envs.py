"""The part of loading and opening a task that needs Gymnasium."""

from collections.abc import Collection
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

import gymnasium as gym
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec

from planshape.envs.blackbox import Env
from planshape.envs.wrappers.layers import wrappers_in
from planshape.errors import InputError, did_you_mean, require
from planshape.tasks.fingerprint import Census
from planshape.user_code import blame

# Packages that register their envs only when imported, by how their IDs begin.
_REGISTRARS = {
    ("MiniGrid-", "BabyAI-"): "minigrid",
    ("ALE/",): "ale_py",
    ("PointMaze_", "AntMaze_", "Fetch"): "gymnasium_robotics",
}
_COPY_ADVICE = "each run needs its own env, so give a function that makes a new one each time"
_COPY_HOOKS = ("__getstate__", "__reduce__", "__reduce_ex__", "__deepcopy__")


class RegisteredEnv:
    """Makes the env with a Gymnasium ID. With no version, the ID means the latest."""

    def __init__(self, env_id: str) -> None:
        for prefixes, package in _REGISTRARS.items():
            if env_id.startswith(prefixes) and env_id not in gym.registry:
                require(package, env_id, package.replace("_", "-"))
        spec = None
        with suppress(gym.error.Error):
            namespace, name, version = registration.parse_env_id(env_id)
            if version is None:
                version = registration.find_highest_version(namespace, name)
            spec = gym.registry.get(registration.get_env_id(namespace, name, version))
        if spec is None:
            hint = did_you_mean(env_id, gym.registry) or "; name your own as module:name"
            raise InputError(f"Gymnasium has no env '{env_id}'{hint}")
        try:
            self.spec, self.__name__ = _with_its_class(spec), spec.id
        except Exception as error:
            raise blame(f"importing {spec.id}", error) from error
        self.__module__ = getattr(self.spec.entry_point, "__module__", "")

    def __call__(self, **parameters: Any) -> Env:
        return gym.make(self.spec, **parameters)


def registrations(made: object, strings: Collection[str]) -> dict[str, EnvSpec]:
    """The registry's entries for `made`, for the envs that it holds, and for IDs in `strings`."""
    core = getattr(made, "unwrapped", made)
    envs = [e for e in (core, *getattr(core, "__dict__", {}).values()) if isinstance(e, gym.Env)]
    ids = {env.unwrapped.spec.id for env in envs if env.unwrapped.spec}
    found = {}
    for env_id, spec in list(gym.registry.items()):
        if env_id in ids or env_id in strings or env_id.rpartition("-v")[0] in strings:
            with suppress(Exception):  # A string may only look like the ID of an env.
                found[env_id] = _with_its_class(spec)
    return dict(sorted(found.items()))


def _with_its_class(spec: EnvSpec) -> EnvSpec:
    """An entry that holds its env's class, which can be sent to a worker, and not only its name."""
    spec = copy(spec)
    if isinstance(spec.entry_point, str):
        spec.entry_point = registration.load_env_creator(spec.entry_point)  # type: ignore[assignment]
    return spec


def time_limit(env: Env) -> int | None:
    """The env's own limit on an episode, where it shows one."""
    limits = [limit._max_episode_steps for limit in _time_limits(env)]
    own = getattr(env.unwrapped, "max_steps", None)  # As MiniGrid names it.
    return min(limits, default=own if type(own) is int and own > 0 else None)


def set_time_limit(env: Env, steps: int | None) -> Env:
    for limit in _time_limits(env) if steps else ():
        limit._max_episode_steps = steps
    return env


def _time_limits(env: Env) -> list[Any]:
    return [wrapper for wrapper in wrappers_in(env) if isinstance(wrapper, gym.wrappers.TimeLimit)]


def copy_env(env: Env) -> Env:
    try:
        return deepcopy(env)
    except Exception as error:
        raise InputError(f"{env} cannot be copied ({error}); {_COPY_ADVICE}") from error


def check_copy(env: Env, functions: list[object]) -> None:
    """Refuse an env whose copy differs from it, or would be read through the original."""
    clone = copy_env(env)
    layers = ([*wrappers_in(each), each.unwrapped] for each in (env, clone))
    for layer, copied in zip(*layers, strict=False):
        # MuJoCo's and Atari's envs, for example, copy themselves by calling their constructor.
        if any(getattr(type(layer), h, None) is not getattr(object, h, None) for h in _COPY_HOOKS):
            for name, part in vars(layer).items():
                if Census(part).digest != Census(vars(copied).get(name)).digest:
                    raise InputError(f"a copy of {env} does not keep its `{name}`; {_COPY_ADVICE}")
    if id(env.unwrapped) in Census([clone, functions]).met:
        raise InputError(
            f"a function of yours reads {env} itself, and runs use copies of it. Have a labeller "
            "read its `env` argument, and build wrappers in a function that makes a new env"
        )
