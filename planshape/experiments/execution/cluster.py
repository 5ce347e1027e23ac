"""Workers on a Dask cluster. Tasks travel out and results come back, so no disk is shared."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from threading import Thread
from typing import Any

from planshape.errors import InputError, require
from planshape.experiments.execution.executor import WorkerDiedError
from planshape.experiments.execution.jobs import BatchResult, Request, perform_batch
from planshape.experiments.specification.digests import code_digest

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_COUNTS = 0.5
"""Workers join and leave, so the scheduler is asked this often how many there are."""


class ClusterExecutor:
    caller_works = False

    def __init__(self, address: str) -> None:
        self._address, self._dask = address, require("distributed", "a cluster")
        try:
            self._client = self._dask.Client(
                address, timeout=SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._threads, self._count_at = 0, 0.0

    def ready_workers(self, jobs_left: int) -> int:
        if self._client.status != "running":
            raise self._lost("its scheduler has gone")
        if time.monotonic() > self._count_at:
            try:
                self._threads = sum(self._client.nthreads().values())
            except OSError as error:
                raise self._lost(error) from error
            if not self._threads and not self._count_at:
                logging.getLogger(__name__).info(f"Waiting for workers to join {self._address}.")
            self._count_at = time.monotonic() + SECONDS_BETWEEN_COUNTS
        return max(1, self._threads)  # An adaptive cluster starts workers only for waiting work.

    def submit(self, pickled_task: bytes, requests: Sequence[Request]) -> Future[BatchResult]:
        arguments, future = (code_digest(), pickled_task, requests), Future[BatchResult]()
        remote = self._client.submit(_perform_batch, *arguments, pure=False)
        Thread(target=_fetch, args=(remote, future), daemon=True).start()
        return future

    def result(self, future: Future[BatchResult]) -> BatchResult:
        try:
            return future.result()
        except CancelledError as error:
            raise self._lost("its scheduler dropped a run") from error
        except self._dask.KilledWorker as error:
            raise WorkerDiedError("on the cluster") from error
        except Exception as error:  # A run's own errors come back as results.
            raise InputError(f"the cluster cannot do the runs: {error}") from error

    def progress(self) -> float:
        return 0.0

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=1)

    def _lost(self, cause: object) -> InputError:
        return InputError(f"lost the cluster at {self._address}; run again to resume ({cause})")


def _fetch(remote: Any, future: Future[BatchResult]) -> None:
    """Dask's `get_executor` does this too, but fails if a worker dies as its result is fetched."""
    try:
        future.set_result(remote.result())
    except Exception as error:
        future.set_exception(error)


def _perform_batch(code: str, pickled_task: bytes, requests: Sequence[Request]) -> BatchResult:
    if code != code_digest():
        raise InputError("a worker has other planshape code; install one version everywhere")
    return perform_batch(pickled_task, requests)
