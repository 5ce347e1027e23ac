"""Workers on this machine. They are loky's processes, which never import the caller's script."""

import os
import signal
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from multiprocessing import Pipe, resource_tracker

from planshape.experiments.execution.executor import WorkerDiedError
from planshape.experiments.execution.jobs import BatchResult, Request, perform_batch
from planshape.experiments.execution.worker_setup import report_progress, set_up

_ENVIRONMENT = {
    # There is already one worker for each core.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    # A user's file in the current folder must not hide one of Python's modules.
    "PYTHONSAFEPATH": "1",
    # loky would take a growing table for a leak, and restart the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
    # After a kill, loky's helper process frees the semaphores. That is no news to the user.
    "PYTHONWARNINGS": "ignore:resource_tracker",
}


def usable_cores() -> int:
    """How many cores this process may use. In a container that is fewer than the machine has."""
    from loky import cpu_count

    return int(cpu_count())


class _Worker:
    """A loky pool of one process, because a crash takes down every process of its pool."""

    def __init__(self, prepare: Callable[[], None]) -> None:
        from loky import ProcessPoolExecutor

        self.pipe, far_end = Pipe()
        with _worker_environment(), _ctrl_c_blocked():
            self.pool = ProcessPoolExecutor(1, initializer=set_up, initargs=(far_end,))
            self.prepared: Future[None] = self.pool.submit(prepare)
        (self.process,) = self.pool._processes.values()
        # loky keeps a sending end open here, and so would wait forever for the rest of a result
        # whose sender was killed.
        self.pool._result_queue._writer.close()
        self.share = 0.0

    def close(self) -> None:
        self.pool.shutdown(kill_workers=True)
        self.pipe.close()


@contextmanager
def _worker_environment() -> Iterator[None]:
    """Set here, as loky's `env` does not reach its helper processes. The user's values win."""
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A process started in this context cannot be interrupted before `set_up` has run."""
    if os.name == "nt":
        yield
        return
    resource_tracker.ensure_running()  # loky would start it, and that lifts the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class LocalExecutor:
    """Starts up to `size` workers once the caller has worked for `delay` seconds.

    Every process calls `prepare` before its first run. A worker that dies is replaced.
    """

    def __init__(
        self, size: int, delay: float, prepare: Callable[[], None], caller_works: bool
    ) -> None:
        self.caller_works, self._size, self._prepare = caller_works, size, prepare
        if caller_works:  # Before any worker, so that kernels are compiled only once.
            prepare()
        self._start_at = time.monotonic() + delay
        self._starting: list[_Worker] = []
        self._ready: list[_Worker] = []
        self._holders: dict[Future[BatchResult], _Worker] = {}

    def ready_workers(self, jobs_left: int) -> int:
        missing = min(self._size, jobs_left) - len(self._starting) - len(self._ready)
        if missing > 0 and time.monotonic() >= self._start_at:
            try:
                self._starting.extend(_Worker(self._prepare) for _ in range(missing))
            except (OSError, AssertionError) as error:  # A daemon process may have no children.
                self._start_no_more(error)
        for worker in [each for each in self._starting if each.prepared.done()]:
            self._starting.remove(worker)
            if failure := worker.prepared.exception():
                worker.close()
                died = isinstance(failure, BrokenExecutor)
                self._start_no_more(f"exit status {worker.process.exitcode}" if died else failure)
            else:
                self._ready.append(worker)
        return len(self._ready)

    def _start_no_more(self, cause: object) -> None:
        warnings.warn(f"a worker did not start ({cause})", stacklevel=1)
        self._size = len(self._starting) + len(self._ready)
        if not self._size and not self.caller_works:
            self.caller_works = True
            self._prepare()

    def submit(self, pickled_task: bytes, requests: Sequence[Request]) -> Future[BatchResult]:
        worker = min(self._ready, key=Counter(self._holders.values()).__getitem__)
        future: Future[BatchResult]
        try:
            future = worker.pool.submit(perform_batch, pickled_task, requests, report_progress)
        except BrokenExecutor as error:  # It died while idle.
            (future := Future()).set_exception(error)
        self._holders[future] = worker
        return future

    def result(self, future: Future[BatchResult]) -> BatchResult:
        worker = self._holders.pop(future)
        self.progress()  # Read the batch's last reports, which are now out of date.
        worker.share = 0.0
        try:
            return future.result()
        except BrokenExecutor as error:
            if worker in self._ready:
                self._ready.remove(worker)
                worker.close()
            raise WorkerDiedError(f"exit status {worker.process.exitcode}") from error

    def progress(self) -> float:
        for worker in self._ready:
            while worker.pipe.poll():
                worker.share = worker.pipe.recv()
        return sum(worker.share for worker in self._ready)

    def close(self) -> None:
        for worker in self._starting + self._ready:
            worker.close()
