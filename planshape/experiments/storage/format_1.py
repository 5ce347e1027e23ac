"""Results of format 1, which judged success by an older rule and had no digests.

With no digest to compare, damage is found by checking the type of each field.
"""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planshape.files import JsonObject
from planshape.learning.engine.arrays import Array

RULE = "format 1"
"""The `success_rule` that these runs are given."""
MEANING = 'info["is_success"], or else termination on a positive reward'

_NUMBER = int | float
_SETTINGS = {
    **dict.fromkeys(["task", "agent", "shaping", "progress", "world", "plan", "code", "key"], str),
    **dict.fromkeys(["gamma", "goal_reward", "episode_steps", "slip", "memory_limit"], _NUMBER),
    **dict.fromkeys(["base", "confidence", "budget_steps", "budget_episodes"], _NUMBER | None),
    **dict.fromkeys(["revise", "measures_regret"], bool),
    **{"set": {str: _NUMBER}, "parameters": {str: _NUMBER | str}},
}
_VARIANT = {
    **{"folder": str, "task_folder": str, "label": str | None, "panel": str | None},
    **{"figures": [str], "seeds": [int], "settings": _SETTINGS},
}
_SHAPES = {
    "index": {
        **dict.fromkeys(["name?", "title?", "description?", "claims?", "text?"], str),
        **{"overrides?": {str: object}, "figures?": {str: dict}, "variants": [_VARIANT]},
    },
    "run": {
        **dict.fromkeys(["seed", "steps", "episodes", "states"], int),
        **dict.fromkeys(["seconds", "success", "return", "discounted_return", "length"], _NUMBER),
        **dict.fromkeys(["first_goal", "solved_at", "optimal_at"], int | None),
        **dict.fromkeys(["training_return", "regret", "optimal_value"], _NUMBER | None),
        **{"key": str, "stopped": str | None, "first_reached": {str: int | None}},
        **{"cell_visits": [(int, int, int)], "files": {str: int}},
        "revisions?": [{"step": int, "episode": int, "kind": str, "atom": str}],
        "revised?": {"changes": [{"step": int, "episode": int}]},
    },
    "failure": {"error": str},
    "map": {"rows": [str], "start": (int, int)},
    "report": {"files": [str]},
}


def migrated(record: JsonObject, kind: str) -> JsonObject:
    """The record with the fields that format 2 added. Raises ValueError if it is damaged."""
    if not _fits(record, _SHAPES[kind]):
        raise ValueError("a field has the wrong type")
    if kind == "run":
        record |= {"success_rule": RULE, "goal_only": None, "reward_only": None, "took_over": None}
    for variant in record["variants"] if kind == "index" else ():
        variant["settings"]["success_rule"] = RULE
    return record


def _fits(value: Any, shape: Any) -> bool:
    """A shape is a type, `[item]`, `(first, second)`, `{str: value}` or `{"field": value}`."""
    if isinstance(shape, list | tuple):
        if not isinstance(value, list):
            return False
        shapes = shape * len(value) if isinstance(shape, list) else shape
        return len(value) == len(shapes) and all(map(_fits, value, shapes))
    if not isinstance(shape, dict):
        return isinstance(value, shape) and not (isinstance(value, int) and abs(value) > 1e100)
    if str in shape:
        return all(_fits(each, shape[str]) for each in value.values())
    fields = {name.rstrip("?"): name for name in shape if name[-1] != "?" or name[:-1] in value}
    return all(_fits(value[field], shape[name]) for field, name in fields.items())


def is_whole(home: Path, record: JsonObject, curve: Mapping[str, Array], episodes: Array) -> bool:
    """Whether a run's files have their sizes and checksums, and agree with its record."""
    for name, size in record["files"].items():
        if (home / name).stat().st_size < size:  # Changed line ends can make text longer.
            return False
        if name.endswith(".npz"):
            with zipfile.ZipFile(home / name) as archive:
                if archive.testzip():
                    return False
    columns = "step", "episode", "success", "return", "discounted_return", "length"
    final = [record[name] for name in ("steps", "episodes", *columns[2:])]
    agrees = [curve[column][-1] for column in columns] == final
    return agrees and "regret" in curve and len(episodes) == record["episodes"]
