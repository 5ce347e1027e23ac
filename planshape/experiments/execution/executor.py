"""The one interface to workers, which loky provides on this machine and Dask on a cluster."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

from planshape.experiments.execution.jobs import BatchResult, Request


class WorkerDiedError(Exception):
    """The process that held a batch crashed or was killed. The message says how."""


class Executor(Protocol):
    caller_works: bool
    """Whether the calling process does runs too."""

    def ready_workers(self, jobs_left: int) -> int:
        """How many workers can take batches now. More may be started for the jobs left."""

    def submit(self, pickled_task: bytes, requests: Sequence[Request]) -> Future[BatchResult]:
        """Have the least busy worker call `perform_batch`."""

    def result(self, future: Future[BatchResult]) -> BatchResult:
        """The result of a finished future. Raises `WorkerDiedError` if its worker died."""

    def progress(self) -> float:
        """The finished shares of the runs that workers have under way, added up."""

    def close(self) -> None:
        """Drop the unfinished batches, and end any process that was started for them."""
