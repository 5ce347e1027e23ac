"""Turn any observation into what a network reads: one vector, with any pictures beside it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod
from operator import getitem
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from planshape.envs import minigrid
from planshape.errors import InputError
from planshape.worlds.observation import numbers_in

VECTOR = "vector"
SMALLEST_PICTURE = 36
"""Stable-Baselines3's convolutions need this many pixels each way. Fewer are read as numbers."""


class Part(NamedTuple):
    """One leaf of an observation, in plain values that a saved policy can hold."""

    path: Sequence[str | int]
    kind: str
    sizes: Sequence[int]
    """The shape, or for `choices` how many values each can take."""
    lowest: Sequence[int] = ()


def parts_of(env: gym.Env[Any, Any]) -> list[Part]:
    is_minigrid = any(kind.__name__ == "MiniGridEnv" for kind in type(env.unwrapped).__mro__)
    return list(_parts(env.observation_space, (), is_minigrid))


def _parts(space: Any, path: tuple[str | int, ...], is_minigrid: bool) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(inner, (*path, key), is_minigrid)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        yield Part(path, "choices", np.ravel(sizes).tolist(), np.ravel(space.start).tolist())
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        shape, kind = space.shape, "numbers"
        if space.dtype == np.uint8 and isinstance(space, spaces.Box) and space.high.min() == 255:
            is_large = len(shape) in (2, 3) and sorted(shape)[-2] >= SMALLEST_PICTURE
            is_grid = is_minigrid and shape[2:] == (3,)
            kind = "picture" if is_large else "grid" if is_grid else "bytes"
        yield Part(path, kind, shape)
    elif is_minigrid and path == ("mission",):
        yield Part(path, "mission", ())
    else:
        raise InputError(
            f"a network cannot read observations in {space}; leave that part out or encode it, "
            "with an observation wrapper in a function that makes the env"
        )


class Features:
    """Gives a float32 vector or, if there are pictures, a dict of it and them, channels first.

    >>> Features(parts_of(gym.make("FrozenLake-v1", desc=["SF", "FG"])))(2)
    array([0., 0., 1., 0.], dtype=float32)
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._pictures = [part for part in parts if part.kind == "picture"]
        self._others = [(part, _ENCODERS[part.kind]) for part in parts if part.kind != "picture"]
        width = sum(len(encode(_blank(part), part)) for part, encode in self._others)
        vector = spaces.Box(-np.inf, np.inf, (width,), np.float32)
        named: dict[str, spaces.Space[Any]] = {VECTOR: vector} if width else {}
        for number, part in enumerate(self._pictures):
            shape = _channels_first(_blank(part)).shape
            named[f"picture_{number}"] = spaces.Box(0, 255, shape, np.uint8)
        self.space = spaces.Dict(named) if self._pictures else vector

    def __call__(self, observation: Any) -> Any:
        pieces = [encode(_at(observation, part), part) for part, encode in self._others]
        named = {VECTOR: np.concatenate(pieces, dtype=np.float32)} if pieces else {}
        for number, part in enumerate(self._pictures):
            named[f"picture_{number}"] = _channels_first(_at(observation, part))
        return named if self._pictures else named[VECTOR]


def _at(observation: Any, part: Part) -> Any:
    return reduce(getitem, part.path, observation)


def _blank(part: Part) -> Any:
    if part.kind == "mission":
        return ""
    return part.lowest if part.kind == "choices" else np.zeros(part.sizes, np.uint8)


def _channels_first(picture: Any) -> Any:
    picture = np.atleast_3d(picture)
    return np.moveaxis(picture, -1, 0) if picture.shape[-1] < picture.shape[0] else picture


def _one_hot(choices: Any, part: Part) -> Any:
    bits, offset = np.zeros(sum(part.sizes), np.float32), 0
    values = [choices] if type(choices) is int else numbers_in(choices)
    for value, size, lowest in zip(values, part.sizes, part.lowest, strict=True):
        if not lowest <= value < lowest + size:
            raise InputError(f"the observation {choices!r:.80} is not in the env's space")
        bits[offset + int(value) - lowest] = 1
        offset += size
    return bits


_ENCODERS: dict[str, Any] = {
    "choices": _one_hot,
    "numbers": lambda numbers, part: np.reshape(numbers, prod(part.sizes)),
    "bytes": lambda numbers, _: np.ravel(numbers) / 255,
    "grid": lambda image, _: minigrid.grid_bits(image),
    "mission": lambda text, _: minigrid.mission_bits(text),
}
