"""Observations and states as keys: plain, hashable values that survive a trip through JSON."""

import copyreg
import dataclasses
import math
from collections.abc import Collection, Hashable, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import cached_property
from hashlib import blake2b
from numbers import Number
from operator import le
from typing import Any, TypeVar

from planshape.errors import InputError

T = TypeVar("T", bound=Any)

_PLAIN = frozenset({int, str, bool, type(None)})
_NUMBERS = frozenset({int, float})
LARGEST_GRID_KEPT_WHOLE = 32
"""An array with several axes and more entries than this, such as an image, becomes a digest."""


def observation_key(observation: Any, typed: bool = True) -> Hashable:
    """The observation as numbers, strings, None and nested tuples. A key is its own key.

    The key of a dataclass, an object or an enum names its class, so that `Walking(0)` and
    `Driving(0)` differ. Policies of format 1 have keys without, which `typed=False` gives.

    >>> observation_key({"view": [1.0, 2], "doors": {"b", "a"}})
    (('doors', ('a', 'b')), ('view', (1, 2)))
    """
    if type(observation) in _PLAIN:
        key: Hashable = observation
        return key
    if isinstance(observation, tuple | list):
        if _PLAIN.issuperset(map(type, observation)):
            return tuple(observation)
        return tuple([observation_key(part, typed) for part in observation])
    if hasattr(observation, "tolist"):
        return _array_key(observation, typed)
    if isinstance(observation, Mapping):
        items = [
            (observation_key(k, typed), observation_key(v, typed)) for k, v in observation.items()
        ]
        return tuple(sorted(items, key=lambda item: repr(item[0])))
    if isinstance(observation, Set):
        return tuple(sorted((observation_key(part, typed) for part in observation), key=repr))
    if isinstance(observation, float):
        return _number_key(observation)
    return _object_key(observation, typed)


def numbers_in(observation: Any) -> tuple[float, ...]:
    """All the numbers of a continuous observation, in a row.

    >>> numbers_in({"speed": 0.5, "at": [1.5, 2.0], "mission": "park"})
    (1.5, 2.0, 0.5)
    """
    if hasattr(observation, "ravel"):
        return tuple(observation.ravel().tolist())
    if isinstance(observation, Mapping):
        observation = [observation[name] for name in sorted(observation)]
    if isinstance(observation, tuple | list):
        if _NUMBERS.issuperset(map(type, observation)):
            return tuple(observation)
        return sum(map(numbers_in, observation), ())
    return (observation,) if isinstance(observation, int | float) else ()


def in_stable_order(things: Collection[T]) -> list[T]:
    """States, or tuples that hold them, sorted in a way that is the same in every process."""
    with suppress(TypeError):
        ordered = sorted(things)
        if all(map(le, ordered, ordered[1:])):  # Sets sort without an error, but not always so.
            return ordered
    with suppress(InputError, RecursionError):
        return sorted(things, key=lambda thing: repr(observation_key(thing)))
    return sorted(things, key=repr)


def _array_key(array: Any, typed: bool) -> Hashable:
    if getattr(array, "ndim", 1) > 1 and math.prod(array.shape) > LARGEST_GRID_KEPT_WHOLE:
        return blake2b(array.tobytes(), digest_size=16).hexdigest()
    return observation_key(array.tolist(), typed)


def _number_key(number: float) -> Hashable:
    if not math.isfinite(number):
        return repr(number)
    return int(number) if number.is_integer() else number


def _object_key(value: Any, typed: bool) -> Hashable:
    if isinstance(value, Enum):
        if isinstance(value, int | str):  # It equals its value.
            return observation_key(value.value)
        return f"{type(value).__name__}.{value.name}" if typed else value.name
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Number):
        return str(value)
    kind = [f"<{type(value).__name__}>"] if typed else []
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.compare]
        return observation_key([*kind, *(getattr(value, name) for name in fields)], typed)
    if attributes := _attributes(value):
        return (*kind, *observation_key(attributes, typed))  # type: ignore[misc]
    raise InputError(
        f"cannot look up a policy by {value!r}: an observation is made of numbers, strings, "
        "arrays, tuples, sets, dicts, enums and dataclasses"
    )


def _attributes(value: object) -> dict[str, object]:
    """Those in slots too, but not cached properties, which an equal object may not have yet."""
    kind = type(value)
    slots = copyreg._slotnames(kind)  # type: ignore[attr-defined]
    names = [*getattr(value, "__dict__", ()), *slots]
    names = [name for name in names if not isinstance(getattr(kind, name, None), cached_property)]
    return {name: getattr(value, name, None) for name in names}
