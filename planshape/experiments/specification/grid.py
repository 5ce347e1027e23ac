"""One grid of an experiment: every combination of the values that it lists."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from planshape.errors import InputError
from planshape.experiments.specification.toml_file import TomlFile
from planshape.experiments.specification.variants import (
    SETTINGS,
    TASK_OPTIONS,
    Variant,
    seed_list,
    settled,
)
from planshape.learning.settings import PARAMETERS, Settings
from planshape.options import check_choice, checked
from planshape.shaping.plan_file import MEASURES
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task
from planshape.tasks.task_file import NUMBERS, TASK_SETTINGS

GRID_KEYS = ("task", *TASK_OPTIONS, *SETTINGS, "set", "seeds", "seed", "label", "panel", "figure")
MOST_VARIANTS = 100_000
_TASK_KEYS = ("name", "source", "domain", "problem", *TASK_OPTIONS)

TomlTable = dict[str, Any]


class Grid:
    """`tasks` holds those already loaded, which grids share."""

    def __init__(
        self, keys: TomlTable, document: TomlFile, start: int, tasks: dict[str, Task]
    ) -> None:
        self._keys, self._document, self._start, self._loaded = keys, document, start, tasks

    def variants(self) -> Iterator[Variant]:
        with self._at("seeds" if "seeds" in self._keys else "seed"):
            seeds = seed_list(self._keys.get("seeds", 1), self._keys.get("seed", 0))
        label, panel = self._text("label"), self._text("panel")
        figures = self._values("figure", self._keys.get("figure", [None]))
        for task, settings in product(*self._within_limit(self._tasks(), self._settings())):
            with self._at("base"):
                chosen = settled(task, settings)
            yield Variant(task, chosen, seeds, label, panel, [f for f in figures if f is not None])

    def _within_limit(self, tasks: Iterator[Task], settings: Iterator[Settings]) -> list[Any]:
        keys = self._keys
        tables = [keys, *(t for t in map(keys.get, ("set", "parameters")) if isinstance(t, dict))]
        axes = (v for t in tables for k, v in t.items() if k not in ("seeds", "figure", "world"))
        size = math.prod(len(values) for values in axes if isinstance(values, list))
        if size > MOST_VARIANTS:
            with self._at(""):
                raise InputError(f"a grid has {size:,} combinations; the most is {MOST_VARIANTS:,}")
        checked_first = list(settings)  # Tasks can take a while to plan.
        return [list(tasks), checked_first]

    def _at(self, key: str) -> Any:
        return self._document.blaming(key, self._start)

    def _text(self, key: str) -> str | None:
        text = self._keys.get(key)
        if text is not None and not isinstance(text, str):
            with self._at(key):
                raise InputError(f"{key} must be text in quotes, not {text!r}")
        return text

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
        table = keys.get(key, {})
        if not isinstance(table, dict):
            with self._at(key):
                raise InputError(f"{key} must be a table, such as {{ name = 1 }}, not {table!r}")
        return table

    def _settings(self) -> Iterator[Settings]:
        axes = {name: self._keys[name] for name in SETTINGS if name in self._keys}
        own, used = self._table("set", self._keys), set[str]()
        for chosen in self._combinations(axes):
            settings = self._checked(chosen)
            specs = PARAMETERS[settings.agent]
            used |= specs.keys()
            for parameters in self._combinations({k: v for k, v in own.items() if k in specs}):
                for name, value in parameters.items():
                    with self._at(name):
                        checked(name, value, specs[name].allowed)
                yield replace(settings, parameters=parameters)
        for name in own:
            with self._at(name):
                check_choice("learner's parameter", name, sorted(used))

    def _checked(self, chosen: TomlTable) -> Settings:
        """Key by key, so that a mistake is placed on its line."""
        settings = Settings()
        for name, value in chosen.items():
            with self._at(name):
                if isinstance(getattr(settings, name), bool) and not isinstance(value, bool):
                    raise InputError(f"{name} must be true or false, not {value!r}")
                if isinstance(value, str):
                    value = value.lower()
                elif name in ("steps", "episodes"):
                    value = int(value) if isinstance(value, float) and value.is_integer() else value
                settings = replace(settings, **{name: value})
        return settings

    def _tasks(self) -> Iterator[Task]:
        if "task" not in self._keys:
            with self._at(""):
                raise InputError('no task is named; add, for example, task = "household"')
        for entry in self._values("task", self._keys["task"]):
            own = {"source": entry}
            if isinstance(entry, dict):
                own = self._document.keys_of(entry, _TASK_KEYS, self._start)
            keys = self._keys | own
            axes = {name: keys[name] for name in TASK_OPTIONS if name in keys}
            axes.pop("parameters", None)
            tables = self._table("parameters", self._keys) | self._table("parameters", own)
            for options, parameters in product(*map(self._combinations, (axes, tables))):
                yield self._load(own, options | {"parameters": parameters})

    def _load(self, entry: TomlTable, options: TomlTable) -> Task:
        for name in options.keys() & {*NUMBERS, "env", "labeller", "state", "world"}:
            with self._at(name):
                checked(name, options[name], TASK_SETTINGS[name])
        with self._at("progress"):
            check_choice("measure of progress", options.get("progress", "plan"), MEASURES)
        pair = [entry[name] for name in ("domain", "problem") if name in entry]
        source = entry.get("source", pair or entry.get("name", []))
        key = repr((source, entry.get("name"), sorted(options.items())))
        if key not in self._loaded:
            with self._at("task"):
                task = load_task(source, **options, directory=self._document.path.parent)
            self._loaded[key] = replace(task, name=str(entry.get("name", task.name)))
        return self._loaded[key]


def _is_pddl_pair(given: object) -> bool:
    pair = given if isinstance(given, list) and len(given) == 2 else [None]
    return all(isinstance(name, str) and name.lower().endswith(".pddl") for name in pair)
