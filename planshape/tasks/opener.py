"""How to make a task's world, in a form that can be sent to a worker."""

import inspect
import pickle
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from planshape.errors import InputError
from planshape.options import check_choice
from planshape.pddl.source import Source
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import Judge
from planshape.tasks.fingerprint import Survey, fingerprint
from planshape.tasks.shipping import ship
from planshape.tasks.task import EPISODE_STEPS
from planshape.tasks.user_modules import UserModules
from planshape.user_code import blame
from planshape.worlds.checked import CheckedWorld
from planshape.worlds.pddl_world import PddlWorld

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox

_TRUSTED = ("planshape.", "gymnasium.envs.toy_text.")
_ground_once = lru_cache(maxsize=1)(PddlWorld)


class PddlMaker(NamedTuple):
    """Makes a world of a domain and a problem."""

    domain: Source
    problem: Source

    def __call__(self) -> PddlWorld:
        return _ground_once(self.domain, self.problem)


@dataclass(frozen=True)
class Recipe:
    """Opens a task's world. `maker` is a world or an env, or makes one from `parameters`.

    Gymnasium is imported only where it is used, so that a plain world starts without it.
    """

    maker: Any
    plan: CompiledPlan
    modules: UserModules
    parameters: dict[str, Any] = field(default_factory=dict)
    labeller: Any = None
    state: Any = None
    success: Any = None
    varies_with_seed: bool = False
    episode_steps: int | None = None
    """Replaces the limit of an env's `TimeLimit`."""
    tabular: bool = True
    exact: bool = False
    """Whether labels keep numbers as they are."""
    reads_table: bool = False
    """Whether the env's table stands in for it."""
    registrations: Mapping[str, Any] = field(default_factory=dict)
    """The entries of Gymnasium's registry that `maker` uses, which a worker may lack."""
    generators: Sequence[tuple[Any, object]] = ()
    """Each generator that the user's code shares between runs, and the state to start it in."""

    def __call__(self, seed: int) -> "CheckedWorld | BlackBox":
        self.modules.publish()
        for generator, state in self.generators:
            generator.__setstate__(state)
        return self._open(self._make(seed), seed)

    def __reduce__(self) -> tuple[Any, ...]:
        late = self.modules.late
        fields = vars(self) | {"modules": UserModules(self.modules.path, dict(late), late)}
        return _unship, (ship(fields),)

    @property
    def has_user_code(self) -> bool:
        """Whether any part comes from outside planshape and Gymnasium's toy-text envs."""
        parts = (self.maker, self.labeller, self.state, self.success)
        homes = [str(getattr(p, "__module__", "")) for p in parts if not isinstance(p, str | None)]
        return is_env(self.maker) or not all(home.startswith(_TRUSTED) for home in homes)

    def tried_out(self) -> tuple[Self, str, str]:
        """Start an episode, so that a mistake shows before any run does.

        Returns the recipe with what that taught, the success rule's name, and a fingerprint.
        """
        imported = set(self.modules.modules)
        made = self._make(0)
        self.modules.late |= {n: m for n, m in self.modules.modules.items() if n not in imported}
        with self.modules.active():
            recipe = self._for_env(made) if is_env(made) else self
            rule = _start_episode(recipe._open(made, 0))
            is_pddl = isinstance(self.maker, PddlMaker)
            maker = [source.text for source in self.maker] if is_pddl else self.maker
            parts = [maker, self.labeller, self.state, self.success, self.varies_with_seed]
            parts += [self.parameters, dict(self.modules.late)]
            survey, entries = Survey(parts), {}
            if "gymnasium" in sys.modules:
                from planshape.tasks.gymnasium_envs import registrations

                if entries := registrations(made, set(survey.strings)):
                    survey = Survey([parts, entries])
        with self.modules.active():  # Again, so that the modules just imported are the task's.
            digest = fingerprint([parts, entries], self.modules, survey.namespaces)
        self.modules.late |= survey.late
        sources = [each for each in survey.met.values() if _is_generator(each)]
        generators = [(each, each.__getstate__()) for each in sources]
        return replace(recipe, registrations=entries, generators=generators), rule, digest

    def _for_env(self, env: Any) -> Self:
        """The recipe with the env's time limit, and with whether to read its table."""
        from planshape.envs.tabled import has_table, replays
        from planshape.tasks.gymnasium_envs import RegisteredEnv, check_copy, time_limit

        recipe = replace(self, episode_steps=self.episode_steps or time_limit(env))
        is_function = env is not self.maker and not isinstance(self.maker, type | RegisteredEnv)
        if is_function and (other := self._make(0)).unwrapped is env.unwrapped:
            # The function keeps returning one env, which must be copied like any made already.
            recipe = replace(recipe, maker=env, parameters={}, varies_with_seed=False)
        elif is_function:
            other.close()
        if env is recipe.maker:
            check_copy(env, [self.labeller, self.state, self.success])
        if self.state is not None or not has_table(env):
            return recipe
        if not self.has_user_code:
            return replace(recipe, reads_table=True)
        with closing(recipe._box(0, [])) as box:
            return replace(recipe, reads_table=replays(box, recipe.episode_steps or EPISODE_STEPS))

    def _open(self, made: Any, seed: int) -> "CheckedWorld | BlackBox":
        if is_env(made):
            from planshape.envs.tabled import TabledEnv

            box = self._box(seed, [made])
            return TabledEnv(box) if self.reads_table else box
        if self.state is not None:
            raise InputError("a state function is for a Gymnasium env; a world has its own states")
        judge = Judge(self.success, self.plan)
        if self.labeller is None:
            return CheckedWorld(made, self.plan.signature, judge, self.exact)
        from planshape.envs.labelling import Labelling
        from planshape.envs.tabled import LabelledWorld

        return LabelledWorld(made, Labelling(self.labeller, self.plan, exact=self.exact), judge)

    def _box(self, seed: int, unused: list[Any]) -> "BlackBox":
        """`unused` holds any env that has been made already."""
        from planshape.envs.blackbox import BlackBox, Reading
        from planshape.tasks.gymnasium_envs import copy_env, set_time_limit

        def fresh_env() -> Any:
            env = unused.pop() if unused else self._make(seed)
            return set_time_limit(copy_env(env) if env is self.maker else env, self.episode_steps)

        return BlackBox(fresh_env, Reading(*(getattr(self, name) for name in Reading._fields)))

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


def _is_generator(thing: object) -> bool:
    numpy = sys.modules.get("numpy.random")
    kinds = (numpy.BitGenerator, numpy.RandomState) if numpy else ()
    return isinstance(thing, (random.Random, *kinds))


def _unship(shipped: bytes) -> Recipe:
    """Only ever given what `Recipe.__reduce__` wrote."""
    return Recipe(**pickle.loads(shipped))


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


def _start_episode(opened: "CheckedWorld | BlackBox") -> str:
    """Returns the success rule, as far as the start of an episode shows it."""
    if isinstance(opened, CheckedWorld):
        start = next(iter(opened.starts()))
        opened.verdict(start, opened.label(start), 0.0, False)
        opened.key(start)
    else:
        with closing(opened):
            opened.reset(0)
    return opened.judge.rule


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
