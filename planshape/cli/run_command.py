"""`planshape run`: an experiment file, from the start or from where it was left."""

import json
from collections.abc import Callable
from typing import Any

import click

from planshape.cli.answers import Printout, json_option
from planshape.cli.long_commands import jobs_option, long_command
from planshape.files import StrPath
from planshape.text import printable

MOST_ERRORS_SHOWN = 10


def experiment_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `run` and `reproduce` share."""
    for option in (
        json_option,
        click.option("--episodes", type=int, metavar="N", help="Replace the budget, in episodes."),
        click.option("--steps", type=int, metavar="N", help="Replace the budget, in steps."),
        click.option("--seeds", type=int, metavar="N", help="Replace the number of seeds."),
        click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
        jobs_option,
    ):
        command = option(command)
    return command


@click.command()
@click.argument("experiment")
@click.option(
    "--out", metavar="DIR", help="Where runs are stored.  [default: NAME-results, beside the file]"
)
@click.option("--report", "with_report", is_flag=True, help="Also write the report.")
@experiment_options
def command(experiment: str, **options: Any) -> Printout:
    """Run a grid of tasks, learners and seeds. Run it again to resume."""
    return run_experiment(experiment, **options)


@long_command()
def run_experiment(
    experiment: StrPath, with_report: bool, as_json: bool, **options: Any
) -> Printout:
    from planshape.experiments.execution.run_experiment import run

    tally = run(experiment, **options)
    for message, times in tally.study.errors().most_common(MOST_ERRORS_SHOWN):
        click.echo(f"error: in {times:,} of the runs: {printable(message)}", err=True)
    text, fields = str(tally), tally.to_dict()
    if with_report:
        from planshape.experiments.reporting.report import report

        made = report(tally.study.folder)
        text, fields = f"{text}\n\n{made}", fields | made.to_dict()
    return Printout(json.dumps(fields) if as_json else text, tally.exit_status)
