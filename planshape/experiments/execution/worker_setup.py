"""The first code that a local worker runs. It imports little, so that it takes effect at once."""

import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from threading import Thread

SECONDS_BETWEEN_REPORTS = 0.1

_caller: Connection
_reported = 0.0


def set_up(caller: Connection) -> None:
    """Leave Ctrl-C and standard output to the caller, and exit whenever the caller does."""
    global _caller
    _caller = caller
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    Thread(target=_exit_with_caller, daemon=True).start()


def _exit_with_caller() -> None:
    try:
        _caller.recv()  # Nothing is ever sent, so this ends only when the other end is closed.
    finally:
        os._exit(0)


def report_progress(share: float) -> None:
    global _reported
    if time.monotonic() > _reported + SECONDS_BETWEEN_REPORTS:
        _reported = time.monotonic()
        _caller.send(share)
