"""What the commands that train have in common."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from planshape.experiments.running import Tally

MOST_FAILURES = 10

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


def experiment_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those of `run` and `reproduce`."""
    whole = click.IntRange(min=1)
    options = [
        json_option,
        click.option(
            "--episodes", type=whole, metavar="N", help="Replace the budget, in episodes."
        ),
        click.option("--steps", type=whole, metavar="N", help="Replace the budget, in steps."),
        click.option("--seeds", type=whole, metavar="N", help="Replace the number of seeds."),
        click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
        jobs_option,
    ]
    for option in options:
        command = option(command)
    return command


def show_failures(tally: "Tally") -> None:
    for message, times in tally.study.errors().most_common(MOST_FAILURES):
        click.echo(f"error: in {times:,} of the runs: {message}", err=True)
