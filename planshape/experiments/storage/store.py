"""Writing a results folder. A run appears whole or not at all, and is never replaced."""

import os
import re
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from planshape.errors import InputError, PlanshapeError
from planshape.experiments.specification.digests import digest
from planshape.experiments.specification.variants import Variant
from planshape.experiments.storage import records
from planshape.experiments.storage.packing import Files, versions
from planshape.experiments.storage.records import CURVE, INDEX, TABLE, to_json
from planshape.experiments.storage.study import Study
from planshape.files import JsonObject, StrPath, inside, reporting, write_inside
from planshape.shaping.plan_file import dumps
from planshape.tasks.task import Task
from planshape.text import csv_text, slug
from planshape.worlds.world import World

_DRAFTS = ".drafts"
_OUTDATED_TABLE = f".outdated-{TABLE}"
"""`runs.csv` has this name while runs are added. It is kept for the sake of its permissions."""


class Store:
    """A results folder, open for writing. Several processes may write to one at once."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        with reporting("write to", folder):
            if not (self.folder / INDEX).is_dir():
                for name in (TABLE, records.REPORT):
                    if (self.folder / name).exists():
                        message = f"{folder} already has a {name} that is not planshape's"
                        raise InputError(f"{message}; choose another folder", str(folder))
            (self.folder / INDEX).mkdir(parents=True, exist_ok=True)
            self._drafts = inside(self.folder, f"{_DRAFTS}/any").parent
            for draft in self._drafts.glob("*"):
                writer = re.fullmatch(r"(\d{1,9})-[0-9a-f]{8}", draft.name)
                if writer and not psutil.pid_exists(int(writer[1])):
                    shutil.rmtree(draft, ignore_errors=True)

    def identify(self, experiment: StrPath, name: str) -> tuple[str, str]:
        """The name of an experiment's index file, and its own file's path from this folder.

        Both its name and its file tell an experiment from others, so two `grid.toml` can share
        a folder.
        """
        source = Path(experiment).resolve()
        with suppress(ValueError):  # Windows has no relative path between drives.
            source = Path(os.path.relpath(source, self.folder.resolve()))
        return f"{slug(name)}-{digest([name, source.as_posix()])}", source.as_posix()

    @contextmanager
    def adding_runs(
        self, index_name: str, variants: Sequence[Variant], /, **about: Any
    ) -> Iterator[None]:
        """Context in which runs are added. `runs.csv` is hidden, and written anew on leaving."""
        self._write_index(index_name, variants, about)
        for index in Study(self.folder).experiments:  # Damage is named before any work is done.
            if self._is_earlier_form(index, variants, about):
                self._rename(name := f"{INDEX}/{index['file']}.json", f"{name}.replaced")
        self._rename(TABLE, _OUTDATED_TABLE)
        try:
            yield
        except Exception:  # Ctrl-C is not caught, since it must not wait for a large table.
            with suppress(PlanshapeError):
                self._write_table()
            raise
        self._write_table()

    def _write_index(self, index_name: str, variants: Sequence[Variant], about: JsonObject) -> None:
        """List the runs that are wanted, in place of the earlier list of this name."""
        for folder, task in {variant.task_folder: variant.task for variant in variants}.items():
            home = Path(records.TASKS, folder)
            write_inside(self.folder, home / records.PLAN, dumps(task.plan.to_dict()))
            if drawing := _map_of(task):
                write_inside(self.folder, home / records.MAP, to_json(drawing))
        names = "folder", "task_folder", "label", "panel", "figures"
        entries = [
            {name: getattr(each, name) for name in names}
            | {"settings": each.description, "seeds": list(each.seeds)}
            for each in variants
        ]
        index = to_json({**about, "variants": entries})
        write_inside(self.folder, f"{INDEX}/{index_name}.json", index)

    def _is_earlier_form(
        self, index: JsonObject, variants: Sequence[Variant], about: JsonObject
    ) -> bool:
        """Whether `index` is this same experiment's, from before a move or from format 1."""
        if not about or index.get("name") != about["name"]:
            return False
        if "source" not in index:
            return bool(index.get("text") == about["text"])
        wanted = {variant.folder: set(variant.seeds) for variant in variants}
        covered = (set(v.seeds) <= wanted.get(v.folder, set()) for v in index["variants"])
        return not (self.folder / index["source"]).exists() and all(covered)

    def _home(self, variant: Variant, seed: int) -> Path:
        return inside(self.folder, records.run_folder(Path(), variant.folder, seed))

    def has(self, variant: Variant, seed: int) -> bool:
        """Whether the run is stored, and can be reused."""
        there = records.run_folder(self.folder, variant.folder, seed).exists()
        return there and _keep_if_whole(self._home(variant, seed))

    def record(
        self, variant: Variant, seed: int, files: Files | None, error: Exception | None = None
    ) -> None:
        """Store a run's files or, if it has none, its error."""
        home = self._home(variant, seed)
        if not files:
            failure = {"seed": seed, "error": str(error), "versions": versions()}
            name = records.failure_file(home).name
            write_inside(home.parent, name, to_json(variant.description | failure))
            return
        draft = self._drafts / f"{os.getpid()}-{os.urandom(4).hex()}"
        with reporting("write", home):
            try:
                draft.mkdir(parents=True)
                for name, content in files.items():
                    (draft / name).write_bytes(content)
                home.parent.mkdir(parents=True, exist_ok=True)
                self._move_into_place(draft, home)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            records.failure_file(home).unlink(missing_ok=True)

    def _move_into_place(self, draft: Path, home: Path) -> None:
        with suppress(OSError):  # It fails if the run is there, as a stored run is never empty.
            draft.rename(home)
            return
        if not _keep_if_whole(home):
            draft.rename(home)
        elif (home / CURVE).read_bytes().split() != (draft / CURVE).read_bytes().split():
            beside = draft.rename(_free_name(home, "again"))
            message = f"this run differs from {home}, so it is kept as {beside.name}"
            warnings.warn(f"{message}, which reports leave out", stacklevel=1)

    def _write_table(self) -> None:
        study = Study(self.folder)
        text = csv_text(study.columns(), study.rows())
        self._rename(_OUTDATED_TABLE, TABLE)
        write_inside(self.folder, TABLE, text)

    def _rename(self, old: str, new: str) -> None:
        with reporting("move", self.folder / old), suppress(FileNotFoundError):
            (self.folder / old).replace(self.folder / new)


def _keep_if_whole(home: Path) -> bool:
    """Whether the run is whole. If not, it is moved aside."""
    if records.read_run(home):
        return True
    with reporting("move", home):
        aside = home.rename(_free_name(home, "damaged"))
    warnings.warn(f"{home} is damaged; it is now {aside.name}, and is run again", stacklevel=1)
    return False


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
