"""Save the state of an env, and put the env back in it, for `--restore`.

The attributes of the env and its wrappers are copied, by pickling them in memory. What is no part
of the state is kept as it is, and Atari's emulator and MuJoCo save themselves.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from types import FunctionType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import PassiveEnvChecker

from planshape.envs.blackbox import BlackBox
from planshape.envs.wrappers.layers import wrappers_in
from planshape.errors import InputError
from planshape.user_code import blame
from planshape.worlds.world import World

ADVICE = (
    "give the env or a wrapper the methods clone_state() and restore_state(state), "
    "or train without restoring"
)
_CODE = (type, FunctionType, ModuleType)
_IMMUTABLE = (bool, int, float, str, type(None))
_SIMULATORS = ("ale_py", "mujoco", "pygame", "gymnasium.envs.mujoco.mujoco_rendering")
_BOOKKEEPING = {"_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs"}
_SIMULATOR_BYTES = 1 << 14
"""About what an emulator's own state takes."""

Saver = tuple[Callable[[], Any], Callable[[Any], object]]


def _is_fixed(kind: type) -> bool:
    is_setting = issubclass(kind, (*_CODE, gym.Env, gym.Space, EnvSpec, World))
    return is_setting or kind.__module__.startswith(_SIMULATORS)


_is_kept: Callable[[type], bool] = cache(_is_fixed)


@lru_cache
def _changeable(names: tuple[str, ...], kinds: tuple[type, ...]) -> list[str]:
    return [
        name
        for name, kind in zip(names, kinds, strict=True)
        if not (kind in _IMMUTABLE or name in _BOOKKEEPING or _is_kept(kind))
    ]


class Snapshots:
    """Of one box. Its labeller is saved too, if that is an object with a memory."""

    def __init__(self, box: BlackBox) -> None:
        self.size = 0
        """About how many bytes the latest snapshot takes."""
        self._name, self._kept = box.name, dict[int, Any]()
        core = box.env.unwrapped
        # The checker only remembers which of its checks are done, and those must not run again.
        wrappers = [x for x in wrappers_in(box.env) if type(x) is not PassiveEnvChecker]
        own: Any = next((each for each in (*wrappers, core) if _saves_itself(each)), None)
        cores = [] if own else [core, *(v for v in vars(core).values() if isinstance(v, gym.Env))]
        owners = [getattr(function, "__self__", function) for function in box.functions]
        owners = [each for each in owners if hasattr(each, "__dict__") and not _is_kept(type(each))]
        self._layers = {id(each): each for each in (*wrappers, *cores, *owners) if each is not own}
        self._savers: list[Saver] = [(own.clone_state, own.restore_state)] if own else []
        self._savers += _simulators_in(cores)

    def take(self) -> Any:
        # Pickling asks `_keep` about each thing, which is slow, so it gets only what may change.
        shallow = [vars(layer).copy() for layer in self._layers.values()]
        changeable = [
            {name: each[name] for name in _changeable((*each,), (*map(type, each.values()),))}
            for each in shallow
        ]
        pickler = pickle.Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.persistent_id = self._keep  # type: ignore[method-assign]
        try:
            pickler.dump(changeable)
        except Exception as error:
            raise InputError(f"{self._name} cannot be copied ({error}); {ADVICE}") from error
        self.size = stream.tell() + sum(map(sys.getsizeof, shallow))
        self.size += _SIMULATOR_BYTES * bool(self._savers)
        try:
            return shallow, stream.getvalue(), [save() for save, _ in self._savers]
        except Exception as error:
            raise blame(f"{self._name}.clone_state()", error) from error

    def restore(self, snapshot: Any) -> None:
        shallow, pickled, states = snapshot
        unpickler = pickle.Unpickler(io.BytesIO(pickled))
        unpickler.persistent_load = self._recall  # type: ignore[method-assign]
        layers = self._layers.values()
        for layer, kept, copied in zip(layers, shallow, unpickler.load(), strict=True):
            vars(layer).clear()
            vars(layer).update(kept | copied)
        try:
            for (_, restore), state in zip(self._savers, states, strict=True):
                restore(state)
        except Exception as error:
            raise blame(f"{self._name}.restore_state(state)", error) from error

    def _keep(self, thing: Any) -> tuple[int, Any] | None:
        """NumPy's generators are slow to make, so each is kept, and only its state is copied."""
        is_generator = type(thing) is np.random.Generator
        if not (is_generator or _is_kept(type(thing)) or id(thing) in self._layers):
            return None
        self._kept[id(thing)] = thing
        return id(thing), thing.bit_generator.state if is_generator else None

    def _recall(self, reference: tuple[int, Any]) -> Any:
        number, state = reference
        if state:
            self._kept[number].bit_generator.state = state
        return self._kept[number]


def _saves_itself(layer: Any) -> bool:
    """Atari's own methods leave out its dice, and the attributes of a subclass."""
    method = getattr(type(layer), "clone_state", None)
    return bool(method and not method.__module__.startswith(_SIMULATORS))


def _simulators_in(envs: list[Any]) -> Iterator[Saver]:
    for part in (part for env in envs for part in vars(env).values()):
        if type(part).__name__ == "ALEInterface":
            is_sticky = part.getFloat("repeat_action_probability") > 0
            yield partial(part.cloneState, include_rng=is_sticky), part.restoreState
        elif type(part).__name__ == "MjData":
            yield _mujoco_saver(part)


def _mujoco_saver(data: Any) -> Saver:
    import mujoco

    model, fields = data.model, mujoco.mjtState.mjSTATE_INTEGRATION

    def save() -> Any:
        mujoco.mj_getState(
            model, data, state := np.empty(mujoco.mj_stateSize(model, fields)), fields
        )
        return state

    def restore(state: Any) -> None:
        mujoco.mj_setState(model, data, state, fields)
        mujoco.mj_forward(model, data)

    return save, restore
