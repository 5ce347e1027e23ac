"""A worker process, and the caller's handle on it. They talk over its standard streams.

A worker is a fresh interpreter that never imports the caller's script, and it exits as soon as its
input closes, so it cannot outlive the caller, however the caller ends.
"""

import os
import pickle
import subprocess
import sys
import time
import warnings
from collections import deque
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

SECONDS_BETWEEN_REPORTS = 0.1
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

Inbox = SimpleQueue[tuple["Worker", str, Any]]
"""Messages: ready, progress (a share), warning (its text), done (an outcome, seconds), gone."""


class Worker:
    def __init__(self, inbox: Inbox, kinds: object) -> None:
        self.jobs: deque[int] = deque()
        """Those sent and not yet done. It is working on the first."""
        self.share = 0.0
        self.capacity = 0
        """How many jobs it may hold: none until it is ready."""
        self.task: object = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ, PYTHONPATH=os.pathsep.join(map(str, sys.path))),
            # Ctrl-C is for the caller alone.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        Thread(target=self._listen, args=(inbox,), daemon=True).start()
        self.send(kinds)

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # If it has died, `_listen` says so.
            pickle.dump(pickle.dumps(message), self._process.stdin)
            self._process.stdin.flush()

    def stop(self) -> int:
        """End the process, and give its exit status."""
        assert self._process.stdin
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        return self._process.wait()

    def _listen(self, inbox: Inbox) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as stream, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    kind, content = pickle.loads(pickle.load(stream))
                    inbox.put((self, kind, content))
        finally:
            inbox.put((self, "gone", None))


def _take_stream(number: int, stand_in: int, mode: str) -> IO[bytes]:
    """Keep a standard stream for messages, out of reach of a world that reads or prints."""
    stream = os.fdopen(os.dup(number), mode)
    os.dup2(stand_in, number)
    return stream


def _receive(stream: IO[bytes], orders: SimpleQueue[bytes]) -> None:
    try:
        while True:
            orders.put(pickle.load(stream))
    finally:
        os._exit(0)


def _serve(orders: SimpleQueue[bytes], replies: IO[bytes]) -> None:
    from planshape.experiments.execution.jobs import Bench, compile_kernels

    def reply(kind: str, content: object = None) -> None:
        try:
            pickle.dump(pickle.dumps((kind, content)), replies)
            replies.flush()
        except OSError:
            os._exit(0)

    reported = 0.0

    def report(share: float) -> None:
        nonlocal reported
        if time.monotonic() > reported + SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            reply("progress", share)

    compile_kernels(pickle.loads(orders.get()))
    warnings.showwarning = lambda message, *_, **__: reply("warning", str(message))
    reply("ready")
    bench, task = Bench(), b""
    while True:
        new_task, order = pickle.loads(orders.get())
        task = new_task or task
        reported = started = time.monotonic()
        outcome = bench.perform(task, order, report)
        reply("done", (outcome, time.monotonic() - started))


if __name__ == "__main__":
    _orders: SimpleQueue[bytes] = SimpleQueue()
    _input = _take_stream(0, os.open(os.devnull, os.O_RDONLY), "rb")
    Thread(target=_receive, args=(_input, _orders), daemon=True).start()
    sys.stdout = sys.stderr
    _serve(_orders, _take_stream(1, 2, "wb"))
