"""`planshape reproduce`: a paper's experiment, its report, and whether its claims hold."""

from typing import Any

import click

from planshape.cli.training_options import (
    CommandResult,
    answering,
    experiment_options,
    run_experiment,
)
from planshape.experiments.papers import PAPERS, experiment_file
from planshape.files import read_text


@click.command()
@answering
@click.argument("paper", type=click.Choice(PAPERS, case_sensitive=False))
@click.option("--out", metavar="DIR", help="Where runs are stored.  [default: PAPER-results]")
@click.option("--show", is_flag=True, help="Only print the experiment file, to adapt it.")
@experiment_options
def command(paper: str, out: str | None, show: bool, **options: Any) -> CommandResult:
    """Run a paper's experiment, draw its figures and test its claims. Run it again to resume."""
    if show:
        text = read_text(experiment_file(paper))
        return CommandResult(text.rstrip(), {"experiment": text})
    folder = out or f"{paper}-results"
    return run_experiment(experiment_file(paper), with_report=True, out=folder, **options)
