"""What the commands that train have in common."""

import atexit
import functools
import gc
import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

import click

from planshape.cli.interrupts import prompt_interrupts
from planshape.experiments.reporting.text import printable
from planshape.files import StrPath

MOST_FAILURES = 10

jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many runs to do at once.  [default: one for each core]",
)


class CommandResult(NamedTuple):
    text: str
    data: dict[str, Any]
    exit_status: int = 0


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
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


def answering(command: Callable[..., CommandResult]) -> Callable[..., int]:
    """Add `--json`, and print the command's answer as the only thing on stdout."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    @functools.wraps(command)
    def answer(as_json: bool, **options: Any) -> int:
        atexit.register(gc.freeze)  # Collecting Numba's objects on the way out takes 0.2 s.
        with prompt_interrupts(), _notes_on_stderr():
            text, data, status = command(**options)
        click.echo(json.dumps(data) if as_json else text)
        return status

    return answer


def run_experiment(experiment: StrPath, with_report: bool, **options: Any) -> CommandResult:
    from planshape.experiments.execution.run_experiment import run

    tally = run(experiment, **options)
    for message, times in tally.study.errors().most_common(MOST_FAILURES):
        click.echo(f"error: in {times:,} of the runs: {printable(message)}", err=True)
    if not with_report:
        return CommandResult(str(tally), tally.to_dict(), tally.exit_status)
    from planshape.experiments.reporting.report import report

    made = report(tally.study.folder)
    return CommandResult(f"{tally}\n\n{made}", tally.to_dict() | made.to_dict(), tally.exit_status)
