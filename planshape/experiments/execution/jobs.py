"""One run as a unit of work, the same in this process, in a worker and on a cluster."""

import pickle
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from planshape.errors import InputError, PlanshapeError
from planshape.experiments.execution.one_run import train_one, warm_up
from planshape.experiments.storage.packing import Files, JsonObject, pack
from planshape.learning.engine.table import TableCache
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import OnProgress
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task

# Kernels are the same for every task, so compiling them need not run any of the user's code.
_SMALLEST_TASK = (
    "(define (domain d) (:predicates (done)) (:action finish :parameters () :effect (done)))",
    "(define (problem p) (:domain d) (:init) (:goal (done)))",
)


class Order(NamedTuple):
    """What to do with a task, and what to hand back."""

    settings: Settings
    seed: int
    keep_policy: bool = True
    keep_run: bool = True
    description: JsonObject | None = None
    """Asks for the run as files too, with this among them."""


class Job(NamedTuple):
    task: Task
    order: Order


class Summary(NamedTuple):
    """The little of a run that `train` prints."""

    values: JsonObject
    revisions: list[str]

    @classmethod
    def of(cls, run: Run) -> "Summary":
        return cls(run.to_dict(), run.revised.lines() if run.revised else [])


@dataclass(frozen=True, slots=True)
class JobResult:
    summary: Summary | None = None
    run: Run | None = None
    files: Files | None = None
    error: Exception | None = None


OnResult = Callable[[int, JobResult], None]
"""Told a job's place in the list, and how it went."""

OnShare = Callable[[float], None]
"""Told how much of the runs now under way is done, in runs."""


class Abandoned(BaseException):
    """Carries an error of the caller's through a run, which is not to blame for it."""


def perform(job: Job, tables: TableCache, on_progress: OnProgress | None = None) -> JobResult:
    task, (settings, seed, keep_policy, keep_run, description) = job
    try:
        run = train_one(
            task, settings, seed, tables=tables, on_progress=on_progress, keep_policy=keep_policy
        )
        files = pack(description, run) if description else None
    except PlanshapeError as error:
        return JobResult(error=error)
    except (Exception, SystemExit):  # As text, since not every exception can cross processes.
        return JobResult(error=RuntimeError(traceback.format_exc().strip()))
    return JobResult(Summary.of(run), run if keep_run else None, files)


def kinds_of(jobs: Iterable[Job]) -> list[Settings]:
    """Settings that between them need every kernel that `jobs` need."""
    kinds = {(order.settings.agent, order.settings.revise): order.settings for _, order in jobs}
    return [replace(settings, base=None) for settings in kinds.values()]


def compile_kernels(kinds: Iterable[Settings]) -> None:
    task = load_task(*_SMALLEST_TASK)
    for settings in kinds:
        warm_up(task, settings)


class Bench:
    """Where a worker does jobs: it keeps the latest task and its table for the next."""

    def __init__(self) -> None:
        self._tables = TableCache()
        self._latest: tuple[bytes, Task] | None = None

    def perform(
        self, task: bytes, order: Order, on_progress: OnProgress | None = None
    ) -> JobResult:
        """`task` was pickled by the caller, and has its user's modules inside."""
        if self._latest is None or self._latest[0] != task:
            try:
                self._latest = task, pickle.loads(task)
            except Exception as error:
                return JobResult(error=InputError(f"a worker cannot load the task: {error!r}"))
        return perform(Job(self._latest[1], order), self._tables, on_progress)


def pickled_tasks(jobs: Iterable[Job]) -> dict[int, bytes]:
    """By the `id` of each task."""
    tasks = {id(job.task): job.task for job in jobs}
    return {key: pickle.dumps(task) for key, task in tasks.items()}
