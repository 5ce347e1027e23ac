"""Reading a results folder, one run at a time."""

import json
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planshape.errors import InputError
from planshape.experiments.specification.variants import JsonObject
from planshape.experiments.storage.packing import CURVE, EPISODES, FORMAT, RECORD
from planshape.files import StrPath, read_text, reporting
from planshape.learning.engine.arrays import Array

INDEX, RUNS, TASKS, REPORT, TABLE = "planshape-index", "runs", "tasks", "report", "runs.csv"
PLAN, MAP = "plan.json", "map.json"

RESULTS = (
    *("steps", "episodes", "seconds", "first_goal", "solved_at", "optimal_at", "training_return"),
    *("success", "return", "discounted_return", "length", "regret", "optimal_value", "states"),
)
STATUSES = ("finished", "stopped", "failed", "missing")


def run_folder(results: Path, variant_folder: str, seed: int) -> Path:
    return results.joinpath(RUNS, variant_folder, f"seed-{seed}")


def failure_file(home: Path) -> Path:
    return home.with_name(f"{home.name}.failed.json")


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Context in which any failure to make sense of `path` is reported as damage to it."""
    faults = (ValueError, LookupError, TypeError, AttributeError, EOFError)
    try:
        with reporting("read", path):
            yield
    except (*faults, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged; delete it, and run again", str(path)) from error


def read_record(path: Path) -> JsonObject:
    with parsing(path):
        record: JsonObject = json.loads(read_text(path))
        if record["format"] > FORMAT:
            message = f"{path} has format {record['format']}, and this planshape reads {FORMAT}"
            raise NewerFormatError(f"{message}; upgrade planshape", str(path))
    return record


class NewerFormatError(InputError):
    """A later release wrote the file, so it is not to be taken for damaged."""


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    record: JsonObject

    def curve(self) -> Mapping[str, Array]:
        with parsing(self.folder / CURVE):
            header, *lines = read_text(self.folder / CURVE).splitlines()
            columns = np.loadtxt(lines, delimiter=",", ndmin=2).T
            return dict(zip(header.split(","), columns, strict=True))

    def episodes(self) -> Array:
        path = self.folder / EPISODES
        with parsing(path), path.open("rb") as file, np.load(file) as archive:
            episodes: Array = archive["episodes"]
            return episodes


def read_run(home: Path) -> StoredRun | None:
    """The run in this folder, or None if it is missing or damaged."""
    try:
        record = read_record(home / RECORD)
        with parsing(home):
            # Text files may have had their line ends changed, so none is too long.
            whole = all((home / name).stat().st_size >= n for name, n in record["files"].items())
    except NewerFormatError:
        raise
    except InputError:
        return None
    return StoredRun(home, record) if whole else None


class Totals(NamedTuple):
    values: Array
    statuses: Counter[str]
    errors: Counter[str]


@dataclass(eq=False)
class StoredVariant:
    """A task with settings, and its place in figures. `settings` is flat: `set.epsilon`."""

    results: Path
    folder: str
    task_folder: str
    settings: JsonObject
    seeds: Sequence[int]
    label: str | None = None
    panel: str | None = None
    figures: Sequence[str] = ()

    def runs(self) -> Iterator[StoredRun]:
        homes = (run_folder(self.results, self.folder, seed) for seed in self.seeds)
        return filter(None, map(read_run, homes))

    def rows(self) -> Iterator[JsonObject]:
        """A row of `runs.csv` for each seed, whether its run finished or not."""
        for seed in self.seeds:
            home = run_folder(self.results, self.folder, seed)
            row = {**self.settings, "seed": seed, "status": "missing"}
            if run := read_run(home):
                row |= {name: run.record.get(name) for name in RESULTS}
                row["status"] = "stopped" if run.record.get("stopped") else "finished"
                row["message"] = run.record.get("stopped")
                row["folder"] = f"{RUNS}/{self.folder}/{home.name}"
            elif failure_file(home).exists():
                row |= {"status": "failed", "message": read_record(failure_file(home))["error"]}
            elif home.exists():
                warnings.warn(f"{home} is damaged, and counts as missing", stacklevel=1)
            yield row

    def values(self, name: str) -> Array:
        """One result, from each stored run. NaN stands for null, as in a run never solved."""
        return self.totals.values[:, RESULTS.index(name)]

    @cached_property
    def totals(self) -> Totals:
        values, statuses, errors = [], Counter[str](), Counter[str]()
        for row in self.rows():
            statuses[row["status"]] += 1
            if "folder" in row:
                values.append(np.array([row[name] for name in RESULTS], float))
            elif row["status"] == "failed":
                errors[row["message"].strip().rpartition("\n")[2]] += 1
        return Totals(np.reshape(values, (-1, len(RESULTS))), statuses, errors)


class Study:
    """The runs that a folder's experiments ask for. Runs of earlier settings are left out."""

    def __init__(self, folder: StrPath, name: str = "*") -> None:
        self.folder = Path(folder)
        self.experiments: list[JsonObject] = []
        self.entries: list[StoredVariant] = []
        """The variants as the index lists them, so one that is in two grids is here twice."""
        with reporting("read", folder):
            paths = sorted((self.folder / INDEX).glob(f"{name}.json"))
        if not paths:
            message = f"{folder} has no results; make some with 'planshape run' or 'train --out'"
            raise InputError(message, str(folder))
        for path in paths:
            self.experiments.append(index := read_record(path))
            with parsing(path):
                index["variants"] = [self._entry(entry) for entry in index["variants"]]
                self.entries += index["variants"]
        self.variants = merged(self.entries)

    def _entry(self, entry: JsonObject) -> StoredVariant:
        settings: JsonObject = {}
        for name, value in entry["settings"].items():
            nested = isinstance(value, dict)
            settings |= {f"{name}.{k}": v for k, v in value.items()} if nested else {name: value}
        folders = (Path(entry[name]).name for name in ("folder", "task_folder"))
        places = entry["label"], entry["panel"], entry["figures"]
        seeds = [int(seed) for seed in entry["seeds"]]
        return StoredVariant(self.folder, next(folders), next(folders), settings, seeds, *places)

    def find(self, figure: str | None = None, **wanted: Any) -> StoredVariant:
        """The first variant of `figure` that has this label, this panel or these settings."""
        for entry in self.entries:
            known = {**entry.settings, "label": entry.label, "panel": entry.panel}
            if wanted.items() <= known.items() and (figure is None or figure in entry.figures):
                return entry
        raise InputError(f"{self.folder} has no runs with {wanted}", str(self.folder))

    def columns(self) -> list[str]:
        settings = dict.fromkeys(name for variant in self.variants for name in variant.settings)
        first = ["task", "agent", "shaping", "seed", "status", *RESULTS]
        return [*dict.fromkeys([*first, *settings]), "message", "folder"]

    def rows(self) -> Iterator[JsonObject]:
        for variant in self.variants:
            yield from variant.rows()

    def counts(self) -> dict[str, int]:
        return {s: sum(each.totals.statuses[s] for each in self.variants) for s in STATUSES}

    def errors(self) -> Counter[str]:
        return sum((variant.totals.errors for variant in self.variants), Counter[str]())


def merged(entries: Sequence[StoredVariant]) -> list[StoredVariant]:
    """Each variant once, with the seeds of all its entries."""
    variants: dict[str, StoredVariant] = {}
    for entry in entries:
        first = variants.setdefault(entry.folder, entry)
        if first is not entry and not set(entry.seeds) <= set(first.seeds):
            variants[entry.folder] = replace(first, seeds=sorted({*first.seeds, *entry.seeds}))
    return list(variants.values())


def load_results(folder: StrPath) -> Study:
    """Open a folder that `run` or `train(out=...)` wrote.

    >>> _ = planshape.train("mario", seeds=2, steps=100, jobs=1, out="results")
    >>> [(row["seed"], row["status"]) for row in load_results("results").rows()]
    [(0, 'finished'), (1, 'finished')]
    """
    return Study(folder)
