"""Open a task's world for a run, and try it out when the task is loaded.

Gymnasium is imported only where it is used, so that a plain world starts without it.
"""

import random
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from planshape.errors import InputError
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import Judge
from planshape.tasks.fingerprint import Census, fingerprint
from planshape.tasks.shipping import global_generators
from planshape.tasks.task import EPISODE_STEPS
from planshape.tasks.world_code import GeneratorStates, WorldCode, is_env, overriding
from planshape.worlds.checked import CheckedWorld

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox


@dataclass
class Opener:
    """A task's `open`."""

    code: WorldCode
    plan: CompiledPlan
    varies_with_seed: bool
    episode_steps: int | None
    """Replaces the limit of an env's `TimeLimit`."""
    exact: bool = False
    """Whether labels keep numbers as they are."""
    is_stepped: bool = False
    """Whether the world is an env, with no table that can stand in for it."""
    has_model: bool = True
    is_continuous: bool = False
    """Whether the env's actions, or its first observation, fit no table."""

    def __call__(self, seed: int) -> "CheckedWorld | BlackBox":
        if self.is_stepped:
            return self.box(seed)
        self.code.modules.publish()
        _restore(self.code.generators)
        return self._open(self._make(self.code, seed))

    def box(self, seed: int) -> "BlackBox":
        """The world as an env to step, even if it has a table."""
        self.code.modules.publish()
        _restore(self.code.generators)
        return self._own_box(seed, _states(global_generators().values()))

    def try_out(self) -> tuple[str, str]:
        """Start an episode, so that a mistake shows before any run does, and note what runs need.

        Returns the name of the success rule, and a fingerprint of the code.
        """
        code, modules = self.code, self.code.modules
        imported = set(modules.modules)
        made = self._make(code, 0)
        with modules.active():
            if is_env(made):
                self._examine(made)
            rule = _start_episode(opened := self._open(made))
            self.is_continuous = not isinstance(opened, CheckedWorld) and opened.is_continuous
        modules.late |= {name: modules.modules[name] for name in modules.modules.keys() - imported}
        parts = [code.maker, code.functions, code.parameters, sorted(modules.late.items())]
        with modules.active():
            census = Census(parts)
            if "gymnasium" in sys.modules:
                from planshape.tasks.gymnasium_envs import registrations

                if entries := registrations(made, set(census.strings)):
                    code.registrations, census = entries, Census(parts := [parts, entries])
        with modules.active():  # Again, so that the modules just imported are the task's.
            digest = fingerprint(parts, modules, census)
        modules.late |= census.late
        code.generators = _states(filter(_is_generator, census.met.values()))
        return rule, digest

    def _examine(self, env: Any) -> None:
        """Find the env's time limit, whether it must be copied, and whether to step it."""
        from planshape.envs.tabled import has_table, replays
        from planshape.tasks.gymnasium_envs import RegisteredEnv, check_copy, time_limit

        code = self.code
        self.episode_steps = self.episode_steps or time_limit(env)
        if env is not code.maker and not isinstance(code.maker, type | RegisteredEnv):
            other = self._make(code, 0)
            if other.unwrapped is env.unwrapped:  # It must be copied, like any env made already.
                code.maker, code.parameters, self.varies_with_seed = env, {}, False
            else:
                other.close()
        if env is code.maker:
            check_copy(env, code.functions)
        self.is_stepped = code.state is not None or not has_table(env)
        if code.is_users and not self.is_stepped:
            with closing(self._box(code, self._make(code, 0))) as box:
                self.is_stepped = not replays(box, self.episode_steps or EPISODE_STEPS)

    def _make(self, code: WorldCode, seed: int) -> Any:
        return code.make(seed=seed) if self.varies_with_seed else code.make()

    def _open(self, made: Any) -> "CheckedWorld | BlackBox":
        code = self.code
        if is_env(made):
            from planshape.envs.tabled import TabledEnv

            box = self._box(code, made)
            return box if self.is_stepped else TabledEnv(box)
        if code.state is not None:
            raise InputError("a state function is for a Gymnasium env; a world has its own states")
        judge = self._judge(code)
        if code.labeller is None:
            return CheckedWorld(made, self.plan.signature, judge, self.exact)
        from planshape.envs.labelling import Labelling
        from planshape.envs.tabled import LabelledWorld

        return LabelledWorld(made, Labelling(code.labeller, self.plan, self.exact), judge)

    def _own_box(self, seed: int, dice: GeneratorStates) -> "BlackBox":
        """A box that shares no code with any other.

        The global generators are set to `dice` while its env is made. So if the env draws its map
        then, training and evaluation have the same one.
        """
        code, dice_now = self.code.take(), _states(global_generators().values())
        # When a copy's function imports one of the user's modules, it must find the copy of that.
        with_own_modules = overriding(sys.modules, code.modules.late)
        _restore(dice)
        box = self._box(code, with_own_modules(self._make)(code, seed))
        _restore(dice_now)
        box.copy = partial(self._own_box, seed, dice)
        for method in ("reset", "step") if code.modules.late else ():
            setattr(box, method, with_own_modules(getattr(box, method)))
        return box

    def _box(self, code: WorldCode, env: Any) -> "BlackBox":
        from planshape.envs.blackbox import BlackBox
        from planshape.envs.labelling import Labelling
        from planshape.envs.world_env import WorldEnv
        from planshape.tasks.gymnasium_envs import copy_env, set_time_limit

        env = env if is_env(env) else WorldEnv(env)
        env = set_time_limit(copy_env(env) if env is code.maker else env, self.episode_steps)
        labelling = Labelling(code.labeller, self.plan, self.exact)
        box = BlackBox(env, labelling, self._judge(code), code.state)
        box.functions = code.functions
        return box

    def _judge(self, code: WorldCode) -> Judge:
        return Judge(code.success, self.plan if self.has_model else None)


def _states(generators: Iterable[Any]) -> GeneratorStates:
    return [(each, each.__getstate__()) for each in generators]


def _restore(states: GeneratorStates) -> None:
    for generator, state in states:
        generator.__setstate__(state)


def _is_generator(thing: object) -> bool:
    numpy = sys.modules.get("numpy.random")
    kinds = (numpy.BitGenerator, numpy.RandomState) if numpy else ()
    return isinstance(thing, (random.Random, *kinds))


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
