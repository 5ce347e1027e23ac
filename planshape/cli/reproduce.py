"""`planshape reproduce`: a paper's experiment, its report, and whether its claims hold."""

import json
from typing import Any

import click

from planshape.cli.running import experiment_options, notes_on_stderr, show_failures
from planshape.experiments.papers import PAPERS, experiment_file
from planshape.files import read_text


@click.command()
@click.argument("paper", type=click.Choice(PAPERS, case_sensitive=False))
@click.option("--out", metavar="DIR", help="Where runs are stored.  [default: PAPER-results]")
@click.option("--show", is_flag=True, help="Only print the experiment file, to adapt it.")
@experiment_options
def command(paper: str, out: str | None, show: bool, as_json: bool, **options: Any) -> int:
    """Run a paper's experiment, draw its figures and test its claims. Run it again to resume."""
    if show:
        click.echo(read_text(experiment_file(paper)).encode(), nl=False)
        return 0
    from planshape.experiments.reporting.report import report
    from planshape.experiments.running import run

    with notes_on_stderr():
        tally = run(experiment_file(paper), out or f"{paper}-results", **options)
        show_failures(tally)
        made = report(tally.study.folder)
    click.echo(json.dumps(tally.to_dict() | made.to_dict()) if as_json else made)
    return tally.exit_status
