"""What the commands that train have in common."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import click

jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many runs to do at once.  [default: one for each core]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def notes_on_stderr() -> Iterator[None]:
    """Show our log and each warning as one line, and keep what users' code prints off stdout."""
    logger, handler, shown = logging.getLogger("planshape"), _Notes(), set()

    def show(message: object, *_: object, **__: object) -> None:
        if (line := " ".join(str(message).split())) not in shown:
            shown.add(line)
            print(f"warning: {line}", file=sys.stderr)

    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            warnings.showwarning = show
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
