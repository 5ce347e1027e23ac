"""Ctrl-C that works even while Python cannot see it, as when LLVM is compiling a kernel."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from planshape.cli.group import INTERRUPTED

SECONDS_OF_GRACE = 0.6
_SHOW_CURSOR = b"\x1b[?25h"


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """End the process if it lingers after Ctrl-C. Stored results and workers are safe from that."""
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
