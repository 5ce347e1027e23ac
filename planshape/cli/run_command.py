"""`planshape run`: an experiment file, from the start or from where it was left."""

from typing import Any

import click

from planshape.cli.training_options import (
    CommandResult,
    answering,
    experiment_options,
    run_experiment,
)


@click.command()
@answering
@click.argument("experiment")
@click.option(
    "--out", metavar="DIR", help="Where runs are stored.  [default: NAME-results, beside the file]"
)
@click.option("--report", "with_report", is_flag=True, help="Also write the report.")
@experiment_options
def command(experiment: str, **options: Any) -> CommandResult:
    """Run a grid of tasks, learners and seeds. Run it again to resume."""
    return run_experiment(experiment, **options)
