"""A task's settings: what `task.toml` may say, and the values that each setting can take."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.options import OPTIONS, Allowed, checked
from planshape.toml_file import SWITCH, TEXT, TomlFile
from planshape.user_code import BUNDLED_TASKS

FILE_NAME = "task.toml"
# Task files written by version 0.1 name the bundled worlds by the modules that they had then.
_MOVED = re.compile(r"^planshape\.worlds\.(?=(flags|household|mario|minecraft)$)")


def _all_text(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


NUMBERS = ("gamma", "goal_reward", "slip", "episode_steps", "steps")
TASK_SETTINGS = {
    **dict.fromkeys(
        ["description", "domain", "problem", "progress", "env", "labeller", "state", "success"],
        TEXT,
    ),
    **{name: OPTIONS[name] for name in NUMBERS},
    "world": Allowed(
        '"module:name" or ["domain.pddl", "problem.pddl"]',
        lambda v: isinstance(v, str) or (isinstance(v, list) and len(v) == 2 and _all_text(v)),
    ),
    "varies_with_seed": SWITCH,
    "parameters": Allowed("a table", lambda v: isinstance(v, Mapping) and _all_text(v), dict),
    "files": Allowed(
        "a table of file names", lambda v: isinstance(v, dict) and _all_text(v.values())
    ),
}


def bundled_tasks() -> dict[str, Path]:
    """Each bundled task's folder, by name."""
    home = Path(BUNDLED_TASKS)
    return dict(sorted((file.parent.name, file.parent) for file in home.glob(f"*/{FILE_NAME}")))


def read_settings(file: Path) -> dict[str, Any]:
    """The file's settings, checked. Letter case, and `-` for `_`, do not matter in their names."""
    document = TomlFile(file)
    settings = document.keys_of(document.parse(), sorted(TASK_SETTINGS))
    for name, value in settings.items():
        with document.errors_at(name):
            settings[name] = checked(name, value, TASK_SETTINGS[name])
    with document.errors_at("env"):
        if not document.text.strip():
            raise InputError("the file is empty; name a world in it, or delete it")
        if "env" in settings and "world" in settings:
            raise InputError("give either env or world, not both")
    return settings


def current_module(name: str) -> str:
    """Where the module that a stored file calls `name` is now."""
    return _MOVED.sub("planshape.worlds.bundled.", name)
