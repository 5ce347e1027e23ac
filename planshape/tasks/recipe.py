"""How to make a task's world, in a form that travels to workers."""

import hashlib
import inspect
import sys
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from planshape.errors import InputError, did_you_mean
from planshape.pddl.source import Source
from planshape.shaping.plan import CompiledPlan
from planshape.tasks.code import Code, Given
from planshape.worlds.checked import CheckedWorld, blame
from planshape.worlds.observation import observation_key
from planshape.worlds.pddl_world import PddlWorld

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox


_ground_once = lru_cache(maxsize=1)(PddlWorld)


@dataclass(frozen=True)
class PddlRecipe:
    domain: Source
    problem: Source

    def __call__(self, seed: int) -> CheckedWorld:
        return CheckedWorld(_ground_once(self.domain, self.problem))

    def fingerprint(self) -> str:
        return _digest(self.domain.text, self.problem.text)


@dataclass(frozen=True)
class WorldRecipe:
    """`maker` is a world or an env, or makes one from `parameters`."""

    maker: Code
    plan: CompiledPlan
    parameters: dict[str, Any] = field(default_factory=dict)
    labeller: Code | None = None
    state: Code | None = None
    varies_with_seed: bool = False
    episode_steps: int | None = None
    """Replaces the limit of an env's `TimeLimit`."""
    tabular: bool = True

    def __call__(self, seed: int) -> "CheckedWorld | BlackBox":
        return self._open(self.make(seed), seed)

    def try_out(self, made: Any) -> None:
        """Start an episode, so that a mistake shows before any run does."""
        opened = self._open(made, 0)
        if isinstance(opened, CheckedWorld):
            start = next(iter(opened.starts()))
            opened.label(start)
            observation_key(opened.observe(start))
        else:
            with closing(opened):
                opened.reset(0)

    def _open(self, made: Any, seed: int) -> "CheckedWorld | BlackBox":
        if is_env(made) or self.labeller or self.state:
            # Imported only now, so that plain worlds start without Gymnasium.
            from planshape.tasks.gymnasium_envs import open_env

            return open_env(self, made, seed)
        return CheckedWorld(made, self.plan.signature)

    def make(self, seed: int) -> Any:
        maker = self.maker.get()
        parameters = self.parameters | ({"seed": seed} if self.varies_with_seed else {})
        name = getattr(maker, "__name__", type(maker).__name__)
        if not isinstance(maker, type) and (is_env(maker) or hasattr(maker, "outcomes")):
            if parameters:
                raise InputError(f"this {name} is already made, so it takes no parameters")
            return maker
        _check_parameters(maker, name, parameters)
        try:
            made = maker(**parameters)
        except Exception as error:
            raise blame(f"{name}()", error) from error
        if not is_env(made) and not hasattr(made, "outcomes"):
            raise InputError(
                f"{name}() gave {made!r:.80}, which is neither a Gymnasium env "
                "nor a world, as it has no `outcomes`"
            )
        return made

    def fingerprint(self) -> str:
        code = [part and part.identity() for part in (self.maker, self.labeller, self.state)]
        return _digest(code, _spelt_out(self.parameters), self.varies_with_seed)


def is_env(thing: object) -> bool:
    gymnasium = sys.modules.get("gymnasium")
    return gymnasium is not None and isinstance(thing, gymnasium.Env)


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
        unknown = [given for given in parameters if given not in known]
        if not unknown or any(each.kind is each.VAR_KEYWORD for each in known.values()):
            raise InputError(f"{name} cannot be made: {error}") from error
        hint = did_you_mean(unknown[0], known) or f"; it takes {', '.join(known) or 'none'}"
        raise InputError(f"{name} has no parameter '{unknown[0]}'{hint}") from error


def _spelt_out(value: Any) -> object:
    """A value whose repr tells all: an array's leaves out its middle, and an object's its parts."""
    if isinstance(value, dict):
        return [(name, _spelt_out(part)) for name, part in value.items()]
    if isinstance(value, list | tuple):
        return [_spelt_out(part) for part in value]
    plain = value is None or isinstance(value, str | int | float)
    return value if plain else Given(value).identity()


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
