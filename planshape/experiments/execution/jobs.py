"""One run as a unit of work, done alike in this process, in a worker and on a cluster."""

import pickle
import threading
import time
import traceback
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from planshape.errors import InputError, PlanshapeError
from planshape.experiments.execution.one_run import train_one
from planshape.experiments.storage.packing import Files, pack
from planshape.files import JsonObject
from planshape.learning.engine.table import TableCache
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import OnProgress
from planshape.tasks.task import Task

SECONDS_PER_BATCH = 0.2
"""Short runs travel together, since a trip to a worker can take longer than the run."""

_worker = threading.local()
"""Holds a worker's latest task and its tables, for the next batch."""


class Request(NamedTuple):
    """How to train on a task, and what to send back."""

    settings: Settings
    seed: int
    description: JsonObject | None
    """If given, the run is also packed as files, with this as its settings."""
    keep_policy: bool = True
    keep_run: bool = False


class Job(NamedTuple):
    task: Task
    request: Request


class JobResult(NamedTuple):
    summary: JsonObject | None = None
    """The little of a run that `train` prints."""
    run: Run | None = None
    files: Files | None = None
    error: Exception | None = None


class BatchResult(NamedTuple):
    results: list[JobResult]
    """Those of the batch's first jobs, as many as there was time for."""
    warnings: list[str]
    seconds: float


def summary_of(run: Run) -> JsonObject:
    revisions = run.revised.lines() if run.revised else []
    return {
        "fields": run.to_dict(),
        "evaluations": run.curve[-1].evaluations,
        "revisions": revisions,
    }


def perform(job: Job, tables: TableCache, on_progress: OnProgress | None) -> JobResult:
    """Do one run. An error in it is returned, not raised."""
    task, (settings, seed, description, keep_policy, keep_run) = job
    try:
        run = train_one(
            task, settings, seed, tables=tables, on_progress=on_progress, keep_policy=keep_policy
        )
        files = pack(description, run) if description else None
    except PlanshapeError as error:
        return JobResult(error=error)
    except (Exception, SystemExit):  # Sent as text, since not every exception can be pickled.
        return JobResult(error=RuntimeError(traceback.format_exc().strip()))
    return JobResult(summary_of(run), run if keep_run else None, files)


def perform_batch(
    pickled_task: bytes, requests: Sequence[Request], on_progress: OnProgress | None = None
) -> BatchResult:
    """In a worker, do runs of one task until they are done or the batch's time is up."""
    results, started = [], time.monotonic()
    with warnings.catch_warnings(record=True) as caught:
        try:
            task = _unpickled(pickled_task)
        except Exception as error:
            failure = InputError(f"a worker cannot load the task: {error!r}")
            return BatchResult([JobResult(error=failure)] * len(requests), [], 0.0)
        for request in requests:
            results.append(perform(Job(task, request), _worker.tables, on_progress))
            if time.monotonic() > started + SECONDS_PER_BATCH:
                break
    return BatchResult(results, [str(each.message) for each in caught], time.monotonic() - started)


def _unpickled(pickled_task: bytes) -> Task:
    if not hasattr(_worker, "tables"):
        _worker.tables, _worker.pickled_task = TableCache(), None
    if _worker.pickled_task != pickled_task:
        _worker.task, _worker.pickled_task = pickle.loads(pickled_task), pickled_task
    task: Task = _worker.task
    return task
