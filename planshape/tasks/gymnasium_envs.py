"""The part of loading a task that needs Gymnasium."""

from collections.abc import Hashable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium as gym
from gymnasium.envs import registration

from planshape.atoms import Label
from planshape.envs.blackbox import BlackBox, Env
from planshape.envs.labelling import Labelling
from planshape.envs.tabled import as_world, wrappers
from planshape.errors import InputError, did_you_mean
from planshape.tasks.code import Given
from planshape.tasks.recipe import WorldRecipe, is_env
from planshape.worlds.checked import CheckedWorld

# Packages that register their envs only when imported, by how their IDs begin.
_REGISTRARS = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid"}


def registered(env_id: str) -> Given:
    """A maker of the env with this ID. With no version, the ID means the latest."""
    for prefix, package in _REGISTRARS.items():
        if env_id.startswith(prefix):
            try:
                import_module(package)
            except ImportError as error:
                advice = f"pip install 'planshape[{package}]'"
                raise InputError(f"{env_id} needs {package}: {advice}") from error
    with suppress(gym.error.Error):
        namespace, name, version = registration.parse_env_id(env_id)
        if version is None:
            version = registration.find_highest_version(namespace, name)
        if spec := gym.registry.get(registration.get_env_id(namespace, name, version)):
            home = spec.entry_point.partition(":")[0] if isinstance(spec.entry_point, str) else ""
            return Given(_Maker(spec), (home,))
    hint = did_you_mean(env_id, gym.registry) or "; name your own as module:name"
    raise InputError(f"Gymnasium has no env '{env_id}'{hint}")


class _Maker:
    def __init__(self, spec: registration.EnvSpec) -> None:
        self.spec = spec
        self.__name__ = spec.id

    def __call__(self, **parameters: Any) -> Env:
        return gym.make(self.spec, **parameters)


def time_limit(env: Env) -> int | None:
    """The env's own limit on an episode, where it shows one."""
    limits = [limit._max_episode_steps for limit in _time_limits(env)]
    own = getattr(env.unwrapped, "max_steps", None)  # As MiniGrid names it.
    return min(limits, default=own if type(own) is int and own > 0 else None)


def _time_limits(env: Env) -> list[Any]:
    return [wrapper for wrapper in wrappers(env) if isinstance(wrapper, gym.wrappers.TimeLimit)]


def open_env(recipe: WorldRecipe, made: Any, seed: int) -> CheckedWorld | BlackBox:
    labeller, state = (part.get() if part else None for part in (recipe.labeller, recipe.state))
    if not is_env(made):
        if state is not None:
            raise InputError("a state function is for a Gymnasium env; a world has its own states")
        return _Relabelled(made, Labelling(labeller, recipe.plan))
    make = partial(_fresh_env, recipe, seed, [made])
    box = BlackBox(make, recipe.plan, labeller, state, exact=recipe.tabular)
    world = as_world(box) if state is None else None
    return box if world is None else CheckedWorld.of(world)


def _fresh_env(recipe: WorldRecipe, seed: int, unused: list[Env]) -> Env:
    env: Env = unused.pop() if unused else recipe.make(seed)
    if env is recipe.maker.get():
        try:
            env = deepcopy(env)
        except Exception as error:
            raise InputError(
                f"{env} cannot be copied ({error}), and each run needs its own; "
                "give a function that makes it"
            ) from error
    for limit in _time_limits(env) if recipe.episode_steps else ():
        limit._max_episode_steps = recipe.episode_steps
    return env


class _Relabelled(CheckedWorld):
    """A world with a labeller, which finds the world's own atoms in `info["atoms"]`."""

    def __init__(self, world: Any, labelling: Labelling) -> None:
        super().__init__(world)
        self._labelling = labelling

    def label(self, state: Hashable) -> Label:
        info = {"atoms": sorted(super().label(state))}
        return self._labelling(self.world, self.observe(state), info)
