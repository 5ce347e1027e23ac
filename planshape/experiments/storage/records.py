"""The files of a results folder: their names, and how each is written, checked and read back."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from planshape.errors import InputError
from planshape.experiments.specification.digests import digest
from planshape.experiments.storage import format_1
from planshape.files import JsonObject, read_text, reporting
from planshape.learning.engine.arrays import Array

FORMAT = 2
INDEX, RUNS, TASKS, REPORT, TABLE = "planshape-index", "runs", "tasks", "report", "runs.csv"
RECORD, CURVE, EPISODES, POLICY = "run.json", "curve.csv", "episodes.npz", "policy.npz"
PLAN, MAP = "plan.json", "map.json"

_PARSING_ERRORS = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError),
    *(EOFError, zipfile.BadZipFile, zlib.error),
)


class NewerFormatError(InputError):
    """A later release wrote the file, so it is not to be taken for damaged."""


def run_folder(results: Path, variant_folder: str, seed: int) -> Path:
    return results.joinpath(RUNS, variant_folder, f"seed-{seed}")


def failure_file(home: Path) -> Path:
    return home.with_name(f"{home.name}.failed.json")


def to_json(fields: Mapping[str, Any]) -> bytes:
    """A record with its format and digest, on one line, so that files join as JSON Lines."""
    record = json.loads(json.dumps({"format": FORMAT, **fields}))
    return json.dumps(record | {"digest": _record_digest(record)}).encode() + b"\n"


def _record_digest(record: JsonObject) -> str:
    """`seconds` is left out, so that a run has the same digest whenever it is done."""
    return digest({k: value for k, value in record.items() if k not in ("digest", "seconds")})


def file_digest(name: str, content: bytes) -> str:
    """Git and Windows change the line ends of text, which is no damage."""
    return digest(content if name.endswith(".npz") else content.replace(b"\r\n", b"\n"))


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Context in which any failure to make sense of `path` is reported as damage to it."""
    try:
        with reporting("read", path):
            yield
    except _PARSING_ERRORS as error:
        raise InputError(f"{path} is damaged; delete it, and run again", str(path)) from error


def read_record(path: Path, kind: str) -> JsonObject:
    """A checked record of this kind: "index", "run", "failure", "map" or "report"."""
    with parsing(path):
        record: JsonObject = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            message = f"{path} has format {record['format']}, and this planshape reads {FORMAT}"
            raise NewerFormatError(f"{message}; upgrade planshape", str(path))
        if record["format"] == 1 and "digest" not in record:
            return format_1.migrated(record, kind)
        if record["digest"] != _record_digest(record):
            raise ValueError("the digest differs")
    return record


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    record: JsonObject

    def curve(self) -> Mapping[str, Array]:
        with parsing(self.folder / CURVE):
            header, *lines = read_text(self.folder / CURVE).splitlines()
            columns = np.array([line.split(",") for line in lines], float).T
            return dict(zip(header.split(","), columns, strict=True))

    def episodes(self) -> Array:
        path = self.folder / EPISODES
        with parsing(path), path.open("rb") as file, np.load(file) as archive:
            episodes: Array = archive["episodes"]
            return episodes

    def subgoal_rates(self) -> Mapping[str, Array]:
        """As `Run.subgoal_rates`. It is empty for a run that was stored without them."""
        path = self.folder / EPISODES
        with parsing(path), path.open("rb") as file, np.load(file) as archive:
            rates = archive.get("subgoal_rates", ())
            return dict(zip(self.record["first_reached"], rates, strict=False))


def read_run(home: Path) -> StoredRun | None:
    """The run in this folder, or None if it is missing, damaged, or a copy of another run."""
    try:
        run = StoredRun(home, record := read_record(home / RECORD, "run"))
        with parsing(home):
            if record["format"] == 1:
                whole = format_1.is_whole(home, record, run.curve(), run.episodes())
            else:
                whole = isinstance(record["seconds"], float) and all(
                    file_digest(name, (home / name).read_bytes()) == expected
                    for name, expected in record["files"].items()
                )
    except NewerFormatError:
        raise
    except InputError:
        return None
    at_home = home.name == f"seed-{record['seed']}" and home.parent.name.endswith(record["key"])
    return run if whole and at_home else None
