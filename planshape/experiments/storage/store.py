"""Writing a results folder. A run appears whole or not at all, and is never replaced."""

import os
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from planshape.errors import InputError, PlanshapeError
from planshape.experiments.specification.variants import Variant
from planshape.experiments.storage import study
from planshape.experiments.storage.packing import CURVE, Files, to_json, versions
from planshape.experiments.storage.study import INDEX, TABLE, failure_file, read_run, run_folder
from planshape.files import StrPath, reporting, write_atomically
from planshape.tasks.task import Task
from planshape.text import csv_text
from planshape.worlds.world import World

_DRAFTS = ".drafts"


class Store:
    """A results folder, open for writing. Several processes may write to one at once."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        with reporting("write to", folder):
            if not (self.folder / INDEX).is_dir():
                for name in (TABLE, study.REPORT):
                    if (self.folder / name).exists():
                        message = f"{folder} already has a {name} that is not planshape's"
                        raise InputError(f"{message}; choose another folder", str(folder))
            (self.folder / INDEX).mkdir(parents=True, exist_ok=True)
            for draft in (self.folder / _DRAFTS).glob("[0-9]*-*"):
                if not psutil.pid_exists(int(draft.name.partition("-")[0])):
                    shutil.rmtree(draft, ignore_errors=True)

    @contextmanager
    def adding_runs(
        self, name: str, variants: Sequence[Variant], /, **about: Any
    ) -> Iterator[None]:
        """Context in which runs are added. `runs.csv` is removed, and written anew on leaving."""
        self._write_index(name, variants, **about)
        with reporting("replace", self.folder / TABLE):
            (self.folder / TABLE).unlink(missing_ok=True)
        try:
            yield
        except Exception:  # Ctrl-C is not caught, since it must not wait for a large table.
            with suppress(PlanshapeError):
                self._write_table()
            raise
        self._write_table()

    def _write_index(self, name: str, variants: Sequence[Variant], /, **about: Any) -> None:
        """List the runs that are wanted, in place of the earlier list of this name."""
        for folder, task in {variant.task_folder: variant.task for variant in variants}.items():
            task.plan.save(self.folder / study.TASKS / folder / study.PLAN)
            if drawing := _map_of(task):
                write_atomically(self.folder / study.TASKS / folder / study.MAP, to_json(drawing))
        names = "folder", "task_folder", "label", "panel", "figures"
        entries = [
            {name: getattr(each, name) for name in names}
            | {"settings": each.description, "seeds": list(each.seeds)}
            for each in variants
        ]
        index = to_json({**about, "variants": entries})
        write_atomically(self.folder / INDEX / f"{name}.json", index)

    def has(self, variant: Variant, seed: int) -> bool:
        """Whether the run is stored whole. One that is damaged is moved aside."""
        home = run_folder(self.folder, variant.folder, seed)
        if not home.exists():
            return False
        if read_run(home):
            return True
        with reporting("move", home):
            aside = home.rename(_free_name(home, "damaged"))
        warnings.warn(f"{home} is damaged; it is now {aside.name}, and is run again", stacklevel=1)
        return False

    def record(
        self, variant: Variant, seed: int, files: Files | None, error: Exception | None = None
    ) -> None:
        """Store a run's files or, if it has none, its error."""
        home = run_folder(self.folder, variant.folder, seed)
        if not files:
            failure = {"seed": seed, "error": str(error), "versions": versions()}
            write_atomically(failure_file(home), to_json(variant.description | failure))
            return
        draft = self.folder / _DRAFTS / f"{os.getpid()}-{os.urandom(4).hex()}"
        with reporting("write", home):
            try:
                draft.mkdir(parents=True)
                for name, content in files.items():
                    (draft / name).write_bytes(content)
                home.parent.mkdir(parents=True, exist_ok=True)
                self._move_into_place(draft, variant, seed)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            failure_file(home).unlink(missing_ok=True)

    def _move_into_place(self, draft: Path, variant: Variant, seed: int) -> None:
        home = run_folder(self.folder, variant.folder, seed)
        with suppress(OSError):  # It fails if the run is there, as a stored run is never empty.
            draft.rename(home)
            return
        if not self.has(variant, seed):
            draft.rename(home)
        elif (home / CURVE).read_bytes() != (draft / CURVE).read_bytes():
            beside = draft.rename(_free_name(home, "again"))
            message = f"this run differs from {home}, so it is kept as {beside.name}"
            warnings.warn(f"{message}, which reports leave out", stacklevel=1)

    def _write_table(self) -> None:
        stored = study.Study(self.folder)
        write_atomically(self.folder / TABLE, csv_text(stored.columns(), stored.rows()))


def _free_name(home: Path, reason: str) -> Path:
    names = (home.with_name(f"{reason}-{number}-{home.name}") for number in count(1))
    return next(name for name in names if not name.exists())


def _map_of(task: Task) -> Mapping[str, Any] | None:
    """A grid world's first state as text, with the agent's cell. None for other worlds."""
    if task.varies_with_seed:
        return None
    with suppress(PlanshapeError):
        world = task.open(0)
        if not isinstance(world, World):
            world.close()
            return None
        start = next(iter(world.starts()))
        if cell := world.cell(start):
            return {"rows": world.render(start).splitlines(), "start": [*map(int, cell)]}
    return None
