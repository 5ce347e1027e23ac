"""Observations as keys: plain, hashable values that survive a trip through JSON."""

import dataclasses
import math
from collections.abc import Hashable, Mapping, Set
from enum import Enum
from hashlib import blake2b
from typing import Any

from planshape.errors import InputError

_PLAIN = frozenset({int, str, bool, type(None)})
LARGEST_GRID_KEPT_WHOLE = 32
"""An array with several axes and more entries than this, such as an image, becomes a digest."""


def observation_key(observation: Any) -> Hashable:
    """The observation as numbers, strings, None and nested tuples. A key is its own key.

    >>> observation_key({"view": [1.0, 2], "doors": {"b", "a"}})
    (('doors', ('a', 'b')), ('view', (1, 2)))
    """
    if type(observation) in _PLAIN:
        key: Hashable = observation
        return key
    if isinstance(observation, tuple | list):
        if _PLAIN.issuperset(map(type, observation)):
            return tuple(observation)
        return tuple(map(observation_key, observation))
    if hasattr(observation, "tolist"):
        return _array_key(observation)
    if isinstance(observation, Mapping):
        items = [(observation_key(name), observation_key(v)) for name, v in observation.items()]
        return tuple(sorted(items, key=lambda item: repr(item[0])))
    if isinstance(observation, Set):
        return tuple(sorted(map(observation_key, observation), key=repr))
    if isinstance(observation, float):
        return _number_key(observation)
    return _object_key(observation)


def _array_key(array: Any) -> Hashable:
    if getattr(array, "ndim", 1) > 1 and math.prod(array.shape) > LARGEST_GRID_KEPT_WHOLE:
        return blake2b(array.tobytes(), digest_size=16).hexdigest()
    return observation_key(array.tolist())


def _number_key(number: float) -> Hashable:
    if not math.isfinite(number):
        return repr(number)
    return int(number) if number.is_integer() else number


def _object_key(value: Any) -> Hashable:
    if isinstance(value, Enum):
        return observation_key(value.value) if isinstance(value, int | str) else value.name
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return int(value)
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.compare]
        return observation_key([getattr(value, name) for name in fields])
    if getattr(value, "__dict__", None):
        return observation_key(vars(value))
    raise InputError(
        f"cannot look up a policy by {value!r}: an observation is made of numbers, strings, "
        "arrays, tuples, sets, dicts, enums and dataclasses"
    )
