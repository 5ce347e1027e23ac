"""Sharing a list of runs between the calling process and an executor's workers.

The caller starts on the runs at once, and each worker joins in when it is ready. So a short list
never waits for a worker, and a long one uses every core.
"""

import math
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from planshape.errors import InputError, PlanshapeError
from planshape.experiments.execution.bar import MoveBar, progress_bar
from planshape.experiments.execution.cluster import ClusterExecutor
from planshape.experiments.execution.executor import Executor, WorkerDiedError
from planshape.experiments.execution.jobs import (
    SECONDS_PER_BATCH,
    BatchResult,
    Job,
    JobResult,
    perform,
)
from planshape.experiments.execution.local import LocalExecutor, usable_cores
from planshape.experiments.execution.one_run import compile_kernels
from planshape.learning.engine.table import TableCache

SECONDS_ALONE = 0.5
"""By default, no worker is started for a list that the caller finishes this soon."""
SECONDS_BETWEEN_VISITS = 0.02
"""How often the caller breaks off its own run to collect results and hand out batches."""
LONG_RUN = 1.0
"""In seconds. No batch is queued behind runs this long, as another worker may be free sooner."""

OnResult = Callable[[int, JobResult], None]
"""Called with a job's place in the list, and its result."""


def perform_all(
    jobs: Sequence[Job],
    on_result: OnResult,
    processes: int | None = None,
    cluster: str | None = None,
    *,
    isolated: bool = False,
    quiet: bool = False,
    done_earlier: int = 0,
) -> None:
    """Do every job, in about the order given, so that neighbours can share a table.

    With `isolated`, only workers do runs, so that code which crashes fails just its own run.
    """
    executor: Executor
    if cluster:
        pickled_tasks, executor = _pickled_tasks(jobs), ClusterExecutor(cluster)
    else:
        pickled_tasks, executor = _on_this_machine(jobs, processes, isolated)
    with closing(executor), progress_bar(done_earlier, len(jobs), quiet) as move_bar:
        _Dispatcher(jobs, pickled_tasks, executor, on_result, move_bar).run()


def _pickled_tasks(jobs: Sequence[Job]) -> dict[int, bytes]:
    """Each task pickled once, under its `id`."""
    return {key: pickle.dumps(task) for key, task in {id(t): t for t, _ in jobs}.items()}


def _on_this_machine(
    jobs: Sequence[Job], processes: int | None, isolated: bool
) -> tuple[dict[int, bytes], Executor]:
    learners = {(each.settings.agent, each.settings.revise): each.settings for _, each in jobs}
    prepare = partial(compile_kernels, list(learners.values()))
    size = min(len(jobs), processes or (usable_cores() if len(jobs) > 1 else 1)) - (not isolated)
    try:
        pickled_tasks = _pickled_tasks(jobs) if size else {}
    except (PlanshapeError, pickle.PicklingError, TypeError, AttributeError) as error:
        if processes:
            warnings.warn(f"training in one process, because {error}", stacklevel=1)
        pickled_tasks, size, isolated = {}, 0, False
    delay = 0 if isolated or processes else SECONDS_ALONE
    return pickled_tasks, LocalExecutor(size, delay, prepare, caller_works=not isolated)


class _CallerError(BaseException):
    """Carries the caller's own error out through a run, which must not be blamed for it."""


@dataclass
class _Dispatcher:
    jobs: Sequence[Job]
    pickled_tasks: dict[int, bytes]
    executor: Executor
    on_result: OnResult
    move_bar: MoveBar

    def __post_init__(self) -> None:
        self._waiting = deque(range(len(self.jobs)))
        self._sent: dict[Future[BatchResult], list[int]] = {}
        self._retried: set[int] = set()
        """Jobs whose worker died. Each is tried again alone, to tell which is at fault."""
        self._finished, self._seconds_per_run, self._visit_at = 0, math.inf, 0.0

    def run(self) -> None:
        tables = TableCache()
        self._visit(0.0)
        while self._waiting or self._sent:
            if self._waiting and self.executor.caller_works:
                index = self._waiting.popleft()
                try:
                    self._finish(index, perform(self.jobs[index], tables, self._break_off))
                except _CallerError as carrier:
                    raise carrier.args[0] from carrier.args[0].__cause__
            else:  # With nothing sent, a future that never finishes makes this a sleep.
                wait(self._sent or [Future()], SECONDS_BETWEEN_VISITS, FIRST_COMPLETED)
                self._visit(0.0)

    def _break_off(self, own_share: float) -> None:
        try:
            if time.monotonic() >= self._visit_at:
                self._visit(own_share)
        except Exception as error:
            raise _CallerError(error) from None

    def _visit(self, own_share: float) -> None:
        """Collect the finished batches, hand out more, and move the progress bar."""
        for future in [each for each in self._sent if each.done()]:
            self._collect(future)
        self._hand_out()
        self.move_bar(self._finished, own_share + self.executor.progress())
        self._visit_at = time.monotonic() + SECONDS_BETWEEN_VISITS

    def _hand_out(self) -> None:
        workers = self.executor.ready_workers(len(self._waiting) + len(self._sent))
        while self._waiting:
            alone = self._waiting[0] in self._retried
            # A second batch for each worker keeps it busy until the next visit.
            may_queue = self._seconds_per_run < LONG_RUN and len(self._waiting) > workers
            if len(self._sent) >= workers * (2 if may_queue and not alone else 1):
                return
            batch = [self._waiting.popleft()] if alone else self._take_batch(workers)
            pickled_task = self.pickled_tasks[id(self.jobs[batch[0]].task)]
            requests = [self.jobs[index].request for index in batch]
            self._sent[self.executor.submit(pickled_task, requests)] = batch

    def _take_batch(self, workers: int) -> list[int]:
        """The next jobs of one task: a batch's time of them, and no more than a fair share."""
        fair_share = len(self._waiting) // (2 * workers + 1)
        size = min(fair_share, SECONDS_PER_BATCH / (self._seconds_per_run + 1e-6))
        batch = [self._waiting.popleft()]
        while len(batch) + 1 <= size and self._waiting[0] not in self._retried:
            if self.jobs[self._waiting[0]].task is not self.jobs[batch[0]].task:
                break
            batch.append(self._waiting.popleft())
        return batch

    def _collect(self, future: Future[BatchResult]) -> None:
        batch = self._sent.pop(future)
        try:
            results, messages, seconds = self.executor.result(future)
            self._seconds_per_run = seconds / len(results)
        except WorkerDiedError as death:
            failure = JobResult(error=InputError(f"its process died twice ({death})"))
            results, messages = [failure] if batch[0] in self._retried else [], []
            self._retried.update(batch)
        self._waiting.extendleft(reversed(batch[len(results) :]))
        for message in messages:
            warnings.warn(message, stacklevel=1)
        for index, result in zip(batch, results, strict=False):
            self._finish(index, result)

    def _finish(self, index: int, result: JobResult) -> None:
        self._finished += 1
        self.on_result(index, result)
