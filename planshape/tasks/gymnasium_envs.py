"""The part of loading and opening a task that needs Gymnasium."""

from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

import gymnasium as gym
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec

from planshape.atoms import Label
from planshape.envs.blackbox import BlackBox, Env, StateFunction
from planshape.envs.labelling import Labeller, Labelling
from planshape.envs.tabled import as_world, wrappers
from planshape.errors import InputError, did_you_mean, require
from planshape.shaping.plan import CompiledPlan
from planshape.worlds.checked import CheckedWorld, blame

# Packages that register their envs only when imported, by how their IDs begin.
_REGISTRARS = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid"}


class RegisteredEnv:
    """Makes the env with a Gymnasium ID. With no version, the ID means the latest."""

    def __init__(self, env_id: str) -> None:
        for prefix, package in _REGISTRARS.items():
            if env_id.startswith(prefix):
                require(package, env_id)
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
    return [wrapper for wrapper in wrappers(env) if isinstance(wrapper, gym.wrappers.TimeLimit)]


def copy_env(env: Env) -> Env:
    try:
        return deepcopy(env)
    except Exception as error:
        raise InputError(
            f"{env} cannot be copied ({error}), and each run needs its own; "
            "give a function that makes it"
        ) from error


def open_env(
    make: Callable[[], Env],
    plan: CompiledPlan,
    labeller: Labeller | None,
    state: StateFunction | None,
    tabular: bool,
) -> CheckedWorld | BlackBox:
    """The env as a world if its table can be read, and otherwise as a black box."""
    box = BlackBox(make, plan, labeller, state, exact=tabular)
    world = as_world(box) if state is None else None
    return box if world is None else CheckedWorld.of(world)


class Relabelled(CheckedWorld):
    """A world with a labeller, which finds the world's own atoms in `info["atoms"]`."""

    def __init__(self, world: Any, labeller: Labeller, plan: CompiledPlan) -> None:
        super().__init__(world)
        self._labelling = Labelling(labeller, plan)

    def label(self, state: Hashable) -> Label:
        info = {"atoms": sorted(super().label(state))}
        return self._labelling(self.world, self.observe(state), info)
