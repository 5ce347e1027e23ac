"""Reading a results folder, one run at a time."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.experiments.storage import format_1, records
from planshape.experiments.storage.records import StoredRun, read_record, run_folder
from planshape.experiments.storage.totals import NUMBERS, Totals, row_of
from planshape.files import JsonObject, StrPath, reporting
from planshape.learning.engine.arrays import Array

STATUSES = ("finished", "stopped", "failed", "missing")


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
        """Those that are stored whole."""
        for seed in self.totals.seeds:
            home = run_folder(self.results, self.folder, seed)
            yield StoredRun(home, read_record(home / records.RECORD, "run"))

    def rows(self) -> Iterator[JsonObject]:
        """A row of `runs.csv` for each seed, whether its run finished or not."""
        for seed in self.seeds:
            yield self.settings | {"seed": seed} | self._outcome(seed)

    def _outcome(self, seed: int) -> JsonObject:
        home = run_folder(self.results, self.folder, seed)
        if run := records.read_run(home):
            return row_of(run.record) | {"folder": f"{records.RUNS}/{self.folder}/{home.name}"}
        if (failure := records.failure_file(home)).exists():
            return {"status": "failed", "message": read_record(failure, "failure")["error"]}
        if home.exists():
            warnings.warn(f"{home} is damaged, and counts as missing", stacklevel=1)
        return {"status": "missing"}

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.rows())

    def values(self, name: str) -> Array:
        return self.totals[name]


class Study:
    """The runs that a folder's experiments ask for. Runs of earlier settings are left out."""

    def __init__(self, folder: StrPath, index_name: str = "[!.]*") -> None:
        """By default, all experiments. Hidden files, such as macOS adds to a copy, are not ours."""
        self.folder = Path(folder)
        with reporting("read", folder):
            paths = sorted((self.folder / records.INDEX).glob(f"{index_name}.json"))
        if not paths:
            message = f"{folder} has no results; make some with 'planshape run' or 'train --out'"
            raise InputError(message, str(folder))
        self.experiments = sorted(map(self._read_index, paths), key=lambda each: -each["format"])
        """The index files, those of the latest format first."""
        self.entries: list[StoredVariant] = [v for e in self.experiments for v in e["variants"]]
        """The variants as the index lists them, so one that is in two grids is here twice."""
        self.variants = merged(self.entries)

    def _read_index(self, path: Path) -> JsonObject:
        index = read_record(path, "index")
        with records.parsing(path):
            return index | {"file": path.stem, "variants": [*map(self._entry, index["variants"])]}

    def _entry(self, entry: JsonObject) -> StoredVariant:
        if not all(re.fullmatch(r"[\w-]{1,200}", entry[key]) for key in ("folder", "task_folder")):
            raise ValueError("a name could lead out of the folder")
        settings: JsonObject = {}
        for name, value in entry["settings"].items():
            nested = isinstance(value, dict)
            settings |= {f"{name}.{k}": v for k, v in value.items()} if nested else {name: value}
        entry["settings"] = settings
        return StoredVariant(self.folder, **entry)

    def _repr_html_(self) -> str:
        from planshape.experiments.reporting.report import glance

        return glance(self)

    def find(self, figure: str | None = None, **wanted: Any) -> StoredVariant:
        """The first variant of `figure` that has this label, this panel or these settings."""
        for entry in self.entries:
            known = {**entry.settings, "label": entry.label, "panel": entry.panel}
            if wanted.items() <= known.items() and (figure is None or figure in entry.figures):
                return entry
        raise InputError(f"{self.folder} has no runs with {wanted}", str(self.folder))

    def columns(self) -> list[str]:
        settings = dict.fromkeys(name for variant in self.variants for name in variant.settings)
        first = ["task", "agent", "shaping", "seed", "status", *NUMBERS, "took_over"]
        last = ["policy_kind", "took_over_because", "message", "folder"]
        return [*dict.fromkeys([*first, *settings]), *last]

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
    study = Study(folder)
    if len({experiment["format"] for experiment in study.experiments}) > 1:
        older = f"runs of format 1, where success was {format_1.MEANING}"
        warnings.warn(f"{folder} mixes newer runs with {older}; see success_rule", stacklevel=2)
    return study
