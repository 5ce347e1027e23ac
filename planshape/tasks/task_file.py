"""A task's settings: what `task.toml` may say, and the values that each setting can take."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planshape.errors import InputError, did_you_mean
from planshape.files import read_text
from planshape.options import OPTIONS, Allowed, checked

FILE_NAME = "task.toml"


def _texts(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


_TEXT = Allowed("text in quotes", lambda value: isinstance(value, str))
NUMBERS = ("gamma", "goal_reward", "slip", "episode_steps", "steps")
TASK_SETTINGS = {
    **dict.fromkeys(
        ["description", "domain", "problem", "progress", "env", "labeller", "state"], _TEXT
    ),
    **{name: OPTIONS[name] for name in NUMBERS},
    "world": Allowed(
        '"module:name" or ["domain.pddl", "problem.pddl"]',
        lambda v: isinstance(v, str) or (isinstance(v, list) and len(v) == 2 and _texts(v)),
    ),
    "varies_with_seed": Allowed("true or false", lambda v: isinstance(v, bool)),
    "parameters": Allowed("a table", lambda v: isinstance(v, Mapping) and _texts(v), dict),
    "files": Allowed("a table of file names", lambda v: isinstance(v, dict) and _texts(v.values())),
}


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
            settings[name] = checked(name, value, TASK_SETTINGS[name])
        except InputError as error:
            raise _fault(file, _line_of(written, text), str(error)) from error
    if "env" in settings and "world" in settings:
        raise _fault(file, _line_of("env", text), "give either env or world, not both")
    return settings


def _known_name(written: str, earlier: Mapping[str, object]) -> str:
    name = written.lower().replace("-", "_")
    if name not in TASK_SETTINGS:
        hint = (
            did_you_mean(name, TASK_SETTINGS)
            or f"; the settings are {', '.join(sorted(TASK_SETTINGS))}"
        )
        raise InputError(f"unknown setting '{written}'{hint}")
    if name in earlier:
        raise InputError(f"{name} is set twice")
    return name


def _line_of(name: str, text: str) -> int | None:
    found = re.search(rf"""^[ \t\["']*{re.escape(name)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _fault(file: Path, line: int | None, message: str) -> InputError:
    return InputError(f"{file}{f':{line}' if line else ''}: {message}", str(file), line)
