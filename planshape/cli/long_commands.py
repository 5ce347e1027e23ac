"""What the commands that train have in common."""

import atexit
import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress

import click

from planshape.cli.group import INTERRUPTED

SECONDS_OF_GRACE = 0.6
_SHOW_CURSOR = b"\x1b[?25h"

jobs_option = click.option(
    "--jobs", type=int, metavar="N", help="How many runs to do at once.  [default: one a core]"
)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # The progress bar replaces sys.stderr.


@contextmanager
def long_command() -> Iterator[None]:
    """Decorator for a command that shows planshape's log, and ends promptly on Ctrl-C."""
    atexit.register(_skip_last_collection)
    logger, handler = logging.getLogger("planshape"), _StderrHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with prompt_interrupts(), redirect_stdout(sys.stderr):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _skip_last_collection() -> None:
    """Collecting Numba's objects takes 0.2 s. But a simulator, such as Atari's, must be freed."""
    if "gymnasium" not in sys.modules:
        gc.freeze()


def flush_open_files() -> None:
    """A long command ends without collecting its objects, which would leave files unwritten."""
    writers = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}
    for file in [each for each in gc.get_objects() if type(each) in writers]:
        with suppress(OSError, ValueError):  # It may be closed already.
            file.flush()


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """End the process after Ctrl-C even if Python cannot act on it, as while LLVM compiles."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    listening, signals = socket.socketpair()
    signals.setblocking(False)
    threading.Thread(target=_watch, args=(listening,), daemon=True).start()
    before = signal.set_wakeup_fd(signals.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        signals.close()


def _watch(listening: socket.socket) -> None:
    with listening:
        while (received := listening.recv(1)) and received[0] != signal.SIGINT:
            pass
    if received:
        time.sleep(SECONDS_OF_GRACE)
        os.write(2, _SHOW_CURSOR * os.isatty(2))
        os._exit(INTERRUPTED)
