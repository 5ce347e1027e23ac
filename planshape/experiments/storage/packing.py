"""A run as the files that store it. The process that did the run packs it; the caller writes it."""

import io
import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from planshape.learning.run import Checkpoint, Run

FORMAT = 1
RECORD, CURVE, EPISODES, POLICY = "run.json", "curve.csv", "episodes.npz", "policy.npz"

Files = dict[str, bytes]


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("planshape", "numpy", "numba", "gymnasium")}
    return packages | {"python": platform.python_version()}


def to_json(record: Mapping[str, Any]) -> bytes:
    """The record on one line, so that several files can be joined and read as JSON Lines."""
    return json.dumps({"format": FORMAT, **record}).encode() + b"\n"


def pack(description: Mapping[str, Any], run: Run) -> Files:
    rows = [",".join(name.rstrip("_") for name in Checkpoint._fields)]
    rows += [",".join(map(str, point)) for point in run.curve]
    # Field by field, as the padding between a record's fields is not initialised.
    fields = [(name, run.history.dtype[name]) for name in run.history.dtype.names or ()]
    np.savez_compressed(episodes := io.BytesIO(), episodes=run.history.astype(fields))
    files = {CURVE: "\n".join([*rows, ""]).encode(), EPISODES: episodes.getvalue()}
    if run.policy:
        files[POLICY] = run.policy.to_bytes()
    if run.revised:
        files |= {name: text.encode() for name, text in run.revised.files().items()}
    details = {
        "first_reached": run.first_reached,
        "cell_visits": [[*cell, visits] for cell, visits in run.cell_visits.items()],
        "versions": versions(),
        "files": {name: len(content) for name, content in files.items()},
    }
    return files | {RECORD: to_json({**description, **run.to_dict(), **details})}
