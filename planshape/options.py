"""The values that each option may take, the same on the command line, in Python and in files."""

from collections.abc import Callable, Collection
from numbers import Real
from typing import Any, NamedTuple

from planshape.errors import InputError, did_you_mean

MOST_STEPS = 10**15


class Allowed(NamedTuple):
    """The values of one option: in words, as a test, and as a conversion to their plain type."""

    expected: str
    accepts: Callable[[Any], object]
    convert: Callable[[Any], Any] = lambda value: value


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def numbers(expected: str, accepts: Callable[[Any], bool]) -> Allowed:
    return Allowed(expected, lambda value: _is_number(value) and accepts(value), float)


def between(lowest: float, highest: float) -> Allowed:
    return numbers(f"a number from {lowest:g} to {highest:g}", lambda v: lowest <= v <= highest)


def whole(lowest: int, highest: int) -> Allowed:
    """Whole numbers, which may be written as `1e6`."""
    return Allowed(
        f"a whole number from {lowest:,} to {highest:,}",
        lambda value: _is_number(value) and lowest <= value <= highest and value == int(value),
        int,
    )


OPTIONS = {
    "gamma": numbers("a number above 0 and at most 1", lambda value: 0 < value <= 1),
    "goal_reward": numbers("a positive number", lambda value: 0 < value < 1e38),
    "base": numbers("a number greater than 1", lambda value: 1 < value < 1e300),
    "slip": numbers("a probability, from 0 to 1", lambda value: 0 <= value <= 1),
    "confidence": numbers("a number from 0.5 up to 1", lambda value: 0.5 <= value <= 1 - 1e-12),
    "time_limit": numbers("a positive number of seconds", lambda value: value > 0),
    "memory_limit": numbers("a number of GB, at least 0.001", lambda value: value >= 1e-3),
    "episode_steps": whole(1, 2**31 - 1),
    "steps": whole(1, MOST_STEPS),
    "episodes": whole(1, MOST_STEPS),
    "head_start": whole(0, MOST_STEPS),
}
"""Options that several interfaces share."""


def checked(name: str, value: Any, allowed: Allowed | None = None) -> Any:
    """`value` as a plain Python value, if option `name` may take it.

    >>> checked("steps", 1e6), checked("size", 20, whole(17, 200))
    (1000000, 20)
    """
    allowed = allowed or OPTIONS[name]
    if not allowed.accepts(value):
        raise InputError(f"{name} must be {allowed.expected}, not {value!r:.80}")
    return allowed.convert(value)


def check_choice(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        hint = did_you_mean(str(name), known) or f"; choose from {', '.join(known) or 'none'}"
        raise InputError(f"unknown {what} {name!r}{hint}")
