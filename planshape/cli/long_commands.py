"""What the commands that train have in common."""

import atexit
import gc
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import click

from planshape.cli.interrupts import prompt_interrupts

jobs_option = click.option(
    "--jobs", type=int, metavar="N", help="How many runs to do at once.  [default: one a core]"
)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # The progress bar replaces sys.stderr.


@contextmanager
def long_command() -> Iterator[None]:
    """Decorator for a command that shows planshape's log, and ends promptly on Ctrl-C."""
    atexit.register(gc.freeze)  # Collecting Numba's objects on the way out takes 0.2 s.
    logger, handler, shown = logging.getLogger("planshape"), _StderrHandler(), set()

    def show(message: object, *_: object, **__: object) -> None:
        if (line := " ".join(str(message).split())) not in shown:
            shown.add(line)
            print(f"warning: {line}", file=sys.stderr)

    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with prompt_interrupts(), warnings.catch_warnings(), redirect_stdout(sys.stderr):
            warnings.showwarning = show
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
