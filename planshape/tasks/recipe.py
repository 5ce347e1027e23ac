"""How to make a task's world, in a form that can be sent to a worker."""

import inspect
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Self

from planshape.errors import InputError
from planshape.options import check_choice
from planshape.pddl.source import Source
from planshape.shaping.plan import CompiledPlan
from planshape.tasks.fingerprint import Fingerprint
from planshape.tasks.user_modules import UserModules
from planshape.worlds.checked import CheckedWorld, blame
from planshape.worlds.observation import observation_key
from planshape.worlds.pddl_world import PddlWorld

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox

_ground_once = lru_cache(maxsize=1)(PddlWorld)


@dataclass(frozen=True)
class PddlRecipe:
    """Makes a world of a domain and a problem."""

    domain: Source
    problem: Source

    def __call__(self, seed: int) -> CheckedWorld:
        return CheckedWorld(_ground_once(self.domain, self.problem))


@dataclass(frozen=True)
class WorldRecipe:
    """Makes a Python world or an env. `maker` is one already, or makes one from `parameters`.

    Gymnasium is imported only where it is used, so that a plain world starts without it.
    """

    maker: Any
    plan: CompiledPlan
    modules: UserModules
    parameters: dict[str, Any] = field(default_factory=dict)
    labeller: Any = None
    state: Any = None
    varies_with_seed: bool = False
    episode_steps: int | None = None
    """Replaces the limit of an env's `TimeLimit`."""
    tabular: bool = True
    registrations: Mapping[str, Any] = field(default_factory=dict)
    """The entries of Gymnasium's registry that `maker` uses, which a worker may lack."""

    def __call__(self, seed: int) -> "CheckedWorld | BlackBox":
        self.modules.publish()
        return self._open(self._make(seed), seed)

    def __reduce__(self) -> tuple[Any, ...]:
        from planshape.tasks.shipping import ship

        late = self.modules.late
        fields = vars(self) | {"modules": UserModules(self.modules.path, dict(late), late)}
        return _unship, (ship(fields),)

    def tried_out(self, fingerprint: Fingerprint) -> Self:
        """Start an episode, so that a mistake shows before any run does.

        Returns the recipe with what that taught, and adds all that it uses to `fingerprint`.
        """
        imported = set(self.modules.modules)
        made, recipe = self._make(0), self
        self.modules.late |= {n: m for n, m in self.modules.modules.items() if n not in imported}
        with self.modules.active():
            if is_env(made):
                from planshape.tasks.gymnasium_envs import time_limit

                recipe = replace(self, episode_steps=self.episode_steps or time_limit(made))
            _start_episode(recipe._open(made, 0))
            fingerprint.add([self.maker, self.labeller, self.state, self.varies_with_seed])
            fingerprint.add([list(self.parameters.items()), list(self.modules.late.values())])
            if "gymnasium" in sys.modules:
                from planshape.tasks.gymnasium_envs import registrations

                recipe = replace(recipe, registrations=registrations(made, fingerprint.strings))
                if recipe.registrations:
                    fingerprint.add(recipe.registrations)
        fingerprint.add_files(self.modules.modules.values())
        self.modules.late |= fingerprint.late
        return recipe

    def _open(self, made: Any, seed: int) -> "CheckedWorld | BlackBox":
        if self.state is not None and not is_env(made):
            raise InputError("a state function is for a Gymnasium env; a world has its own states")
        if not is_env(made) and self.labeller is None:
            return CheckedWorld(made, self.plan.signature)
        from planshape.tasks.gymnasium_envs import Relabelled, open_env

        if not is_env(made):
            return Relabelled(made, self.labeller, self.plan)
        make = partial(self._fresh_env, seed, [made])
        return open_env(make, self.plan, self.labeller, self.state, self.tabular)

    def _fresh_env(self, seed: int, unused: list[Any]) -> Any:
        from planshape.tasks.gymnasium_envs import copy_env, set_time_limit

        env = unused.pop() if unused else self._make(seed)
        return set_time_limit(copy_env(env) if env is self.maker else env, self.episode_steps)

    def _make(self, seed: int) -> Any:
        maker = self.maker
        parameters = self.parameters | ({"seed": seed} if self.varies_with_seed else {})
        name = getattr(maker, "__name__", type(maker).__name__)
        if not isinstance(maker, type) and (is_env(maker) or hasattr(maker, "outcomes")):
            if parameters:
                raise InputError(f"this {name} is already made, so it takes no parameters")
            return maker
        _check_parameters(maker, name, parameters)
        try:
            with self.modules.active(), _registered(self.registrations):
                made = maker(**parameters)
        except Exception as error:
            raise blame(f"{name}()", error) from error
        if not is_env(made) and not hasattr(made, "outcomes"):
            raise InputError(
                f"{name}() gave {made!r:.80}, which is neither a Gymnasium env "
                "nor a world, as it has no `outcomes`"
            )
        return made


def is_env(thing: object) -> bool:
    gymnasium = sys.modules.get("gymnasium")
    return gymnasium is not None and isinstance(thing, gymnasium.Env)


def _unship(shipped: bytes) -> WorldRecipe:
    """Only ever given what `WorldRecipe.__reduce__` wrote."""
    return WorldRecipe(**pickle.loads(shipped))


@contextmanager
def _registered(entries: Mapping[str, Any]) -> Iterator[None]:
    """Context in which Gymnasium's registry has these entries."""
    registry = sys.modules["gymnasium"].registry if entries else {}
    replaced = {name: registry[name] for name in entries if name in registry}
    registry.update(entries)
    try:
        yield
    finally:
        registry.update(replaced)


def _start_episode(opened: "CheckedWorld | BlackBox") -> None:
    if isinstance(opened, CheckedWorld):
        start = next(iter(opened.starts()))
        opened.label(start)
        observation_key(opened.observe(start))
    else:
        with closing(opened):
            opened.reset(0)


def _check_parameters(maker: Any, name: str, parameters: dict[str, Any]) -> None:
    if not callable(maker):
        raise InputError(f"{maker!r:.80} is not a world, an env, or a function that makes one")
    try:
        signature = inspect.signature(maker)
        signature.bind(**parameters)
    except ValueError:
        return  # Compiled code may have no signature to read.
    except TypeError as error:
        known = signature.parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in known.values())
        for given in () if takes_any else parameters:
            check_choice(f"{name} parameter", given, known)
        raise InputError(f"{name} cannot be made: {error}") from error
