"""A task's settings: what `task.toml` may say, and the values that each setting can take."""

import math
import re
import tomllib
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

from planshape.errors import InputError, did_you_mean
from planshape.files import read_text

FILE_NAME = "task.toml"
LARGEST_COUNT = 2**31 - 1


class Rule(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _count(most: int) -> Rule:
    def accepts(value: Any) -> bool:
        whole = isinstance(value, Integral) or (_number(value) and value == int(value))
        return whole and not isinstance(value, bool) and 1 <= value <= most

    return Rule(f"a whole number from 1 to {most:,}", accepts, int)


def _texts(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


_TEXT = Rule("text in quotes", lambda value: isinstance(value, str))
NUMBERS = {
    "gamma": Rule("a number above 0 and at most 1", lambda v: _number(v) and 0 < v <= 1, float),
    "goal_reward": Rule("a positive number", lambda v: _number(v) and v > 0, float),
    "slip": Rule("a probability, from 0 to 1", lambda v: _number(v) and 0 <= v <= 1, float),
    "episode_steps": _count(LARGEST_COUNT),
    "steps": _count(10**15),
}
RULES = {
    **dict.fromkeys(
        ["description", "domain", "problem", "progress", "env", "labeller", "state"], _TEXT
    ),
    **NUMBERS,
    "world": Rule(
        '"module:name" or ["domain.pddl", "problem.pddl"]',
        lambda v: isinstance(v, str) or (isinstance(v, list) and len(v) == 2 and _texts(v)),
    ),
    "varies_with_seed": Rule("true or false", lambda v: isinstance(v, bool)),
    "parameters": Rule("a table", lambda v: isinstance(v, Mapping) and _texts(v), dict),
    "files": Rule("a table of file names", lambda v: isinstance(v, dict) and _texts(v.values())),
}


def checked(name: str, value: Any) -> Any:
    rule = RULES[name]
    if not rule.accepts(value):
        raise InputError(f"{name} must be {rule.expected}, not {value!r}")
    return rule.convert(value)


def read_settings(file: Path) -> dict[str, Any]:
    """The file's settings, checked. Letter case, and `-` for `_`, do not matter in their names."""
    text = read_text(file)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        raise _fault(file, int(place[1]) if place else None, str(error)) from error
    if not text.strip():
        raise _fault(file, None, "the file is empty; name a world in it, or delete it")
    settings: dict[str, Any] = {}
    for written, value in table.items():
        try:
            name = _known_name(written, settings)
            settings[name] = checked(name, value)
        except InputError as error:
            raise _fault(file, _line_of(written, text), str(error)) from error
    if "env" in settings and "world" in settings:
        raise _fault(file, _line_of("env", text), "give either env or world, not both")
    return settings


def _known_name(written: str, earlier: Mapping[str, object]) -> str:
    name = written.lower().replace("-", "_")
    if name not in RULES:
        hint = did_you_mean(name, RULES) or f"; the settings are {', '.join(sorted(RULES))}"
        raise InputError(f"unknown setting '{written}'{hint}")
    if name in earlier:
        raise InputError(f"{name} is set twice")
    return name


def _line_of(name: str, text: str) -> int | None:
    found = re.search(rf"""^[ \t\["']*{re.escape(name)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _fault(file: Path, line: int | None, message: str) -> InputError:
    return InputError(f"{file}{f':{line}' if line else ''}: {message}", str(file), line)
