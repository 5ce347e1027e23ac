"""One run as a unit of work, the same in this process, in a worker and on a cluster."""

import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from planshape.errors import PlanshapeError
from planshape.experiments.packing import Files, pack
from planshape.learning.run import Run
from planshape.learning.session import OnProgress, train_one, warm_up
from planshape.learning.settings import Settings
from planshape.learning.table import TableCache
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
    as_run: bool = True
    as_files: bool = False


class Job(NamedTuple):
    task: Task
    order: Order


@dataclass(frozen=True)
class Outcome:
    run: Run | None = None
    files: Files | None = None
    stopped: str | None = None
    error: Exception | None = None


OnOutcome = Callable[[int, Outcome], None]
"""Told a job's place in the list, and how it went."""


class Abandoned(BaseException):
    """Carries an error of the caller's through a run, which is not to blame for it."""


def perform(job: Job, tables: TableCache, on_progress: OnProgress | None = None) -> Outcome:
    task, (settings, seed, keep_policy, as_run, as_files) = job
    try:
        run = train_one(
            task, settings, seed, tables=tables, on_progress=on_progress, keep_policy=keep_policy
        )
        files = pack(task, settings, run) if as_files else None
    except PlanshapeError as error:
        return Outcome(error=error)
    except (Exception, SystemExit):  # As text, since not every exception can cross processes.
        return Outcome(error=RuntimeError(traceback.format_exc().strip()))
    return Outcome(run if as_run else None, files, run.stopped)


def kinds_of(jobs: Iterable[Job]) -> list[Settings]:
    """Settings that between them need every kernel that `jobs` need."""
    kinds = {(order.settings.agent, order.settings.revise): order.settings for _, order in jobs}
    return [replace(settings, base=None) for settings in kinds.values()]


def compile_kernels(kinds: Iterable[Settings]) -> None:
    task = load_task(*_SMALLEST_TASK)
    for settings in kinds:
        warm_up(task, settings)
