"""One grid of an experiment: every combination of the values that it lists."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from planshape.errors import InputError
from planshape.experiments.specification import variants
from planshape.experiments.specification.variants import SETTINGS, TASK_OPTIONS, Variant
from planshape.learning.settings import Settings
from planshape.options import Allowed, check_choice, checked
from planshape.shaping import MEASURES
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task
from planshape.tasks.task_file import NUMBERS, TASK_SETTINGS
from planshape.toml_file import KEY_VALUE_TABLE, SWITCH, TEXT, TomlFile

GRID_KEYS = ("task", *TASK_OPTIONS, *SETTINGS, "set", "seeds", "seed", "label", "panel", "figure")
MOST_VARIANTS = 100_000
_TASK_KEYS = ("name", "source", "domain", "problem", *TASK_OPTIONS)

TomlTable = dict[str, Any]


@dataclass(frozen=True)
class Grid:
    keys: TomlTable
    document: TomlFile
    start: int
    """The offset of the grid's table in the document."""
    loaded: dict[str, Task]
    """The tasks loaded so far, which all the grids of a file share."""

    def combine(self) -> Iterator[Variant]:
        with self._at("seeds" if "seeds" in self.keys else "seed"):
            seeds = variants.seed_list(self.keys.get("seeds", 1), self.keys.get("seed", 0))
        label, panel = (self._get(self.keys, key, TEXT) for key in ("label", "panel"))
        figures = self._values("figure", self.keys["figure"]) if "figure" in self.keys else []
        self._check_size()
        all_settings = list(self._settings())  # Checked first, as tasks can take a while to plan.
        for task, settings in product(self._tasks(), all_settings):
            with self._at("base"):
                chosen = variants.settled(task, settings)
            yield Variant(task, chosen, seeds, label, panel, figures)

    def _check_size(self) -> None:
        tables = [self.keys, self._table("set", self.keys), self._table("parameters", self.keys)]
        axes = (v for t in tables for k, v in t.items() if k not in ("seeds", "figure", "world"))
        size = math.prod(len(values) for values in axes if isinstance(values, list))
        if size > MOST_VARIANTS:
            with self._at(""):
                raise InputError(f"a grid has {size:,} combinations; the most is {MOST_VARIANTS:,}")

    def _at(self, key: str) -> AbstractContextManager[None]:
        return self.document.errors_at(key, self.start)

    def _get(self, table: TomlTable, key: str, allowed: Allowed) -> Any:
        with self._at(key):
            return checked(key, table[key], allowed) if key in table else None

    def _values(self, key: str, given: Any) -> list[Any]:
        if given == []:
            with self._at(key):
                raise InputError(f"{key} lists nothing")
        is_pair = key in ("task", "world") and _is_pddl_pair(given)
        return given if isinstance(given, list) and not is_pair else [given]

    def _combinations(self, axes: Mapping[str, Any]) -> Iterator[TomlTable]:
        values = [self._values(key, given) for key, given in axes.items()]
        return (dict(zip(axes, chosen, strict=True)) for chosen in product(*values))

    def _table(self, key: str, keys: TomlTable) -> TomlTable:
        return self._get(keys, key, KEY_VALUE_TABLE) or {}

    def _settings(self) -> Iterator[Settings]:
        axes = {name: self.keys[name] for name in SETTINGS if name in self.keys}
        own, used = self._table("set", self.keys), set[str]()
        for chosen in self._combinations(axes):
            settings = self._checked(chosen)
            used.update(known := settings.settable(own))
            for parameters in self._combinations({k: v for k, v in own.items() if k in known}):
                for name, value in parameters.items():
                    with self._at(name):
                        replace(settings, parameters={name: value})
                yield replace(settings, parameters=parameters)
        for name in own:
            with self._at(name):
                check_choice("learner's parameter", name, sorted(used))

    def _checked(self, chosen: TomlTable) -> Settings:
        """The settings, built key by key so that a mistake is reported on its line."""
        with self._at("agent"):
            settings = Settings.of(self.document.path.parent, chosen.pop("agent", Settings.agent))
        for name, value in chosen.items():
            with self._at(name):
                if name in ("revise", "regret", "restore"):
                    checked(name, value, SWITCH)
                lowered: Any = value.lower() if isinstance(value, str) else value
                settings = replace(settings, **{name: lowered})
        return settings

    def _tasks(self) -> Iterator[Task]:
        if not self.keys.keys() & {"task", "env"}:
            with self._at(""):
                raise InputError('no task is named; add, for example, task = "household"')
        planless = self.keys.get("revise") is True
        for entry in self._values("task", self.keys.get("task", {})):
            own = {"source": entry}
            if isinstance(entry, dict):
                own = self.document.keys_of(entry, _TASK_KEYS, self.start)
            keys = self.keys | own
            axes = {name: keys[name] for name in TASK_OPTIONS if name in keys}
            axes.pop("parameters", None)
            tables = self._table("parameters", self.keys) | self._table("parameters", own)
            for options, parameters in product(*map(self._combinations, (axes, tables))):
                yield self._load(own, options | {"parameters": parameters, "planless": planless})

    def _load(self, entry: TomlTable, options: TomlTable) -> Task:
        for name in options.keys() & {*NUMBERS, "env", "labeller", "state", "world", "success"}:
            if isinstance(options[name], str | int | float | list | dict):  # Else a Python object.
                self._get(options, name, TASK_SETTINGS[name])
        with self._at("progress"):
            check_choice("measure of progress", options.get("progress", "plan"), MEASURES)
        pair = [entry[name] for name in ("domain", "problem") if name in entry]
        source = entry.get("source", pair or entry.get("name", []))
        key = json.dumps([source, entry.get("name"), options], skipkeys=True, default=id)
        if key not in self.loaded:
            with self._at("task"):
                task = load_task(source, **options, directory=self.document.path.parent)
            self.loaded[key] = replace(task, name=str(entry.get("name", task.name)))
        return self.loaded[key]


def _is_pddl_pair(given: object) -> bool:
    pair = given if isinstance(given, list) and len(given) == 2 else [None]
    return all(isinstance(name, str) and name.lower().endswith(".pddl") for name in pair)
