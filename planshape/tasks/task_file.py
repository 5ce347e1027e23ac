"""A task's settings: what `task.toml` may say, and the values that each setting can take."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.files import read_text
from planshape.options import OPTIONS, Allowed, check_choice, checked

FILE_NAME = "task.toml"
# Task files written by version 0.1 name the bundled worlds by the modules that they had then.
_MOVED = re.compile(r"^planshape\.worlds\.(?=(flags|household|mario|minecraft)$)")


def _all_text(values: Any) -> bool:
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
        lambda v: isinstance(v, str) or (isinstance(v, list) and len(v) == 2 and _all_text(v)),
    ),
    "varies_with_seed": Allowed("true or false", lambda v: isinstance(v, bool)),
    "parameters": Allowed("a table", lambda v: isinstance(v, Mapping) and _all_text(v), dict),
    "files": Allowed(
        "a table of file names", lambda v: isinstance(v, dict) and _all_text(v.values())
    ),
}


def read_settings(file: Path) -> dict[str, Any]:
    """The file's settings, checked. Letter case, and `-` for `_`, do not matter in their names."""
    text = read_text(file)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        raise _error_at(file, int(place[1]) if place else None, str(error)) from error
    if not text.strip():
        raise _error_at(file, None, "the file is empty; name a world in it, or delete it")
    settings: dict[str, Any] = {}
    for written, value in table.items():
        try:
            name = written.lower().replace("-", "_")
            check_choice("setting", name, sorted(TASK_SETTINGS))
            if name in settings:
                raise InputError(f"{name} is set twice")
            settings[name] = checked(name, value, TASK_SETTINGS[name])
        except InputError as error:
            raise _error_at(file, _line_of(written, text), str(error)) from error
    if "env" in settings and "world" in settings:
        raise _error_at(file, _line_of("env", text), "give either env or world, not both")
    return settings


def current_module(name: str) -> str:
    """Where the module that a stored file calls `name` is now."""
    return _MOVED.sub("planshape.worlds.bundled.", name)


def _line_of(name: str, text: str) -> int | None:
    found = re.search(rf"""^[ \t\["']*{re.escape(name)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _error_at(file: Path, line: int | None, message: str) -> InputError:
    return InputError(f"{file}{f':{line}' if line else ''}: {message}", str(file), line)
