"""A run as the files that store it. The process that did the run packs it; the caller writes it."""

import io
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from planshape.experiments.storage.records import (
    CURVE,
    EPISODES,
    POLICY,
    RECORD,
    file_digest,
    to_json,
)
from planshape.learning.run import Checkpoint, Run

Files = dict[str, bytes]


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("planshape", "numpy", "numba", "gymnasium")}
    return packages | {"python": platform.python_version()}


def pack(description: Mapping[str, Any], run: Run) -> Files:
    rows = [",".join(name.rstrip("_") for name in Checkpoint._fields)]
    rows += [",".join(map(str, point)) for point in run.curve]
    # Field by field, as the padding between a record's fields is not initialised.
    fields = [(name, run.history.dtype[name]) for name in run.history.dtype.names or ()]
    history, rates = run.history.astype(fields), np.array([*run.subgoal_rates.values()])
    np.savez_compressed(episodes := io.BytesIO(), episodes=history, subgoal_rates=rates)
    files = {CURVE: "\n".join([*rows, ""]).encode(), EPISODES: episodes.getvalue()}
    if run.policy:
        files[POLICY] = run.policy.to_bytes()
    if run.revised:
        files |= {name: text.encode() for name, text in run.revised.files().items()}
    details = {
        "first_reached": run.first_reached,
        "cell_visits": [[*cell, visits] for cell, visits in run.cell_visits.items()],
        "versions": versions(),
        "files": {name: file_digest(name, content) for name, content in files.items()},
    }
    return files | {RECORD: to_json({**description, **run.to_dict(), **details})}
