"""Runs on a Dask cluster. Tasks travel out and results come back, so no disk is shared."""

import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from planshape.errors import InputError
from planshape.experiments.execution.jobs import (
    Bench,
    Job,
    JobResult,
    OnResult,
    OnShare,
    Order,
    pickled_tasks,
)
from planshape.experiments.specification.variants import code_digest

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_COUNTS = 1.0
QUEUED_PER_THREAD = 8

_THREAD = threading.local()


def run_on_cluster(
    address: str, jobs: Sequence[Job], on_outcome: OnResult, on_share: OnShare
) -> None:
    """Only a few jobs a thread are out at a time, so memory does not grow with the experiment."""
    if not jobs:
        return
    tasks, waiting = pickled_tasks(jobs), enumerate(jobs)
    out: dict[Any, int] = {}
    back: SimpleQueue[Any] = SimpleQueue()
    with _connected(address) as client:
        if not (threads := sum(client.nthreads().values())):
            logging.getLogger(__name__).info(f"Waiting for workers to join {address}.")
        for done in range(len(jobs)):
            room = QUEUED_PER_THREAD * max(1, threads) - len(out)
            for index, (task, order) in islice(waiting, max(0, room)):
                future = client.submit(_perform, tasks[id(task)], order, pure=False)
                out[future] = index
                future.add_done_callback(back.put)
            future = _next(back, client)
            on_outcome(out.pop(future), _outcome(future))
            on_share(0.0)
            if done % QUEUED_PER_THREAD == 0:  # Workers come and go.
                threads = sum(client.nthreads().values())


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a cluster needs Dask: pip install 'planshape[dask]'") from error
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        yield client
    except OSError as error:
        raise InputError(f"lost the cluster at {address}; run again to resume ({error})") from error
    finally:
        with suppress(OSError):
            client.close(timeout=1)  # type: ignore[no-untyped-call]


def _next(back: SimpleQueue[Any], client: Any) -> Any:
    while client.status == "running":
        with suppress(Empty):
            return back.get(timeout=SECONDS_BETWEEN_COUNTS)
    raise ConnectionError("its scheduler has gone")


def _outcome(future: Any) -> JobResult:
    from distributed import KilledWorker

    if future.cancelled():
        raise ConnectionError("its scheduler dropped a run")
    try:
        result: tuple[JobResult, list[str]] = future.result()
    except KilledWorker:
        return JobResult(error=InputError("every worker that took this run died"))
    except Exception as error:  # A run's own errors come back as outcomes.
        raise InputError(f"the cluster cannot do the runs: {error}") from error
    outcome, notes = result
    for note in notes:
        warnings.warn(note, stacklevel=1)
    return outcome


def _perform(task: bytes, order: Order) -> tuple[JobResult, list[str]]:
    """In a worker's thread."""
    if order.description and order.description["code"] != code_digest():
        raise InputError("a worker has other planshape code; install one version everywhere")
    if not hasattr(_THREAD, "bench"):
        _THREAD.bench = Bench()
    with warnings.catch_warnings(record=True) as caught:
        outcome = _THREAD.bench.perform(task, order)
    return outcome, [str(warning.message) for warning in caught]
