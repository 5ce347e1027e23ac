"""Runs in parallel on this machine.

The calling process takes jobs from the start, and workers join in once they are ready. So a short
list never waits for a worker, and a long one uses every core.
"""

import pickle
import time
import warnings
from collections import Counter, deque
from collections.abc import Sequence
from queue import Empty, SimpleQueue
from typing import Any

from planshape.errors import InputError, PlanshapeError
from planshape.experiments.execution.jobs import (
    Abandoned,
    Job,
    JobResult,
    OnResult,
    OnShare,
    compile_kernels,
    kinds_of,
    perform,
    pickled_tasks,
)
from planshape.experiments.execution.worker import SECONDS_BETWEEN_REPORTS, Inbox, Worker
from planshape.learning.engine.table import TableCache
from planshape.options import checked, whole

SECONDS_ALONE = 0.5
"""Unless told how many processes to use, start no worker for a list that ends this soon."""
SECONDS_QUEUED = 0.25
MOST_QUEUED = 64
MOST_PROCESSES = 4096
ATTEMPTS = 2
"""A run fails once this many workers have died under it."""


def check_jobs(processes: object) -> None:
    if processes is not None:
        checked("jobs", processes, whole(1, MOST_PROCESSES))


def _cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine's."""
    from loky import cpu_count

    return int(cpu_count())


class Pool:
    """With `isolated`, only workers run jobs, so that code which crashes fails one run alone."""

    def __init__(
        self, jobs: Sequence[Job], on_outcome: OnResult, on_share: OnShare, isolated: bool = False
    ) -> None:
        self._jobs, self._on_outcome, self._on_share = jobs, on_outcome, on_share
        self._isolated = isolated
        self._waiting = deque(range(len(jobs)))
        self._workers: list[Worker] = []
        self._inbox: Inbox = SimpleQueue()
        self._deaths: Counter[int] = Counter()
        self._kinds = kinds_of(jobs)

    def run(self, processes: int | None) -> None:
        """Do every job, in about the order given, which is what lets tables be reused."""
        if not self._jobs:
            return
        compile_kernels(self._kinds)
        self._wanted = self._count_workers(processes)
        at_once = self._isolated or processes is not None
        self._hire_at = time.monotonic() + (0 if at_once else SECONDS_ALONE)
        tables = TableCache()
        try:
            while self._waiting or any(worker.jobs for worker in self._workers):
                if self._waiting and not self._isolated:
                    self._work(self._waiting.popleft(), tables)
                else:
                    self._manage(0.0, wait=SECONDS_BETWEEN_REPORTS)
        finally:
            for worker in self._workers:
                worker.stop()

    def _count_workers(self, processes: int | None) -> int:
        cores = processes or (_cores() if len(self._jobs) > 1 else 1)
        wanted = min(cores, len(self._jobs)) - (not self._isolated)
        try:
            self._pickled = pickled_tasks(self._jobs) if wanted else {}
        except (PlanshapeError, pickle.PicklingError, TypeError, AttributeError) as error:
            if processes:
                warnings.warn(f"training in one process, because {error}", stacklevel=1)
            self._isolated, wanted = False, 0
        return wanted

    def _work(self, index: int, tables: TableCache) -> None:
        def between_stretches(share: float) -> None:
            try:
                self._manage(share)
            except Exception as error:
                raise Abandoned(error) from None

        self._manage(0.0)
        try:
            outcome = perform(self._jobs[index], tables, between_stretches)
        except Abandoned as abandoned:
            error = abandoned.args[0]
            raise error from error.__cause__
        self._on_outcome(index, outcome)

    def _manage(self, own_share: float, wait: float = 0.0) -> None:
        if len(self._workers) < self._wanted and time.monotonic() >= self._hire_at:
            idle = sum(not worker.jobs for worker in self._workers)
            for _ in range(min(self._wanted - len(self._workers), len(self._waiting) - idle)):
                self._workers.append(Worker(self._inbox, self._kinds))
        while wait or not self._inbox.empty():
            try:
                self._hear(*self._inbox.get(timeout=wait or None))
            except Empty:
                break
            wait = 0.0
        for worker in self._workers:
            self._feed(worker)
        self._on_share(own_share + sum(worker.share for worker in self._workers))

    def _feed(self, worker: Worker) -> None:
        fair_share = 1 + len(self._waiting) // (self._wanted + 1)
        while self._waiting and len(worker.jobs) < min(worker.capacity, fair_share):
            worker.jobs.append(self._waiting.popleft())
            task, order = self._jobs[worker.jobs[-1]]
            worker.send((None if task is worker.task else self._pickled[id(task)], order))
            worker.task = task

    def _hear(self, worker: Worker, kind: str, content: Any) -> None:
        if kind == "ready":
            worker.capacity = 1
        elif kind == "progress":
            worker.share = content
        elif kind == "warning":
            warnings.warn(content, stacklevel=1)
        elif kind == "done":
            outcome, seconds = content
            worker.share = 0.0
            worker.capacity = min(MOST_QUEUED, 1 + int(SECONDS_QUEUED / (seconds + 1e-6)))
            self._on_outcome(worker.jobs.popleft(), outcome)
        else:
            self._bury(worker)

    def _bury(self, worker: Worker) -> None:
        self._workers.remove(worker)
        status = worker.stop()
        if not worker.capacity:  # It could not even start, so another is unlikely to.
            self._wanted -= 1
            self._isolated &= self._wanted > 0
            warnings.warn(f"a worker did not start (exit status {status})", stacklevel=1)
        if worker.jobs:
            self._deaths[worker.jobs[0]] += 1
            if self._deaths[worker.jobs[0]] == ATTEMPTS:
                message = f"its process died {ATTEMPTS} times, last with exit status {status}"
                self._on_outcome(worker.jobs.popleft(), JobResult(error=InputError(message)))
            self._waiting.extendleft(reversed(worker.jobs))
