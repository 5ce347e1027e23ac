"""`planshape reproduce`: a paper's experiment, its report, and whether its claims hold."""

import json
from typing import Any

import click

from planshape.cli.answers import Printout
from planshape.cli.run_command import experiment_options, run_experiment
from planshape.experiments.specification.papers import PAPERS, experiment_file
from planshape.files import read_text


@click.command()
@click.argument("paper", type=click.Choice(PAPERS, case_sensitive=False))
@click.option("--out", metavar="DIR", help="Where runs are stored.  [default: PAPER-results]")
@click.option("--show", is_flag=True, help="Only print the experiment file, to adapt it.")
@experiment_options
def command(paper: str, out: str | None, show: bool, **options: Any) -> Printout:
    """Run a paper's experiment, draw its figures and test its claims. Run it again to resume."""
    if show:
        text = read_text(experiment_file(paper)).rstrip()
        # As bytes, since TOML must be UTF-8 even where redirected output is not.
        return Printout(json.dumps({"experiment": text}) if options["as_json"] else text.encode())
    folder = out or f"{paper}-results"
    return run_experiment(experiment_file(paper), with_report=True, out=folder, **options)
