"""`planshape run`: an experiment file, from the start or from where it was left."""

import json
from typing import Any

import click

from planshape.cli.running import experiment_options, notes_on_stderr, show_failures


@click.command()
@click.argument("experiment")
@click.option(
    "--out", metavar="DIR", help="Where runs are stored.  [default: NAME-results, beside the file]"
)
@experiment_options
def command(experiment: str, as_json: bool, **options: Any) -> int:
    """Run a grid of tasks, learners and seeds. Run it again to resume."""
    from planshape.experiments.running import run

    with notes_on_stderr():
        tally = run(experiment, **options)
    click.echo(json.dumps(tally.to_dict()) if as_json else tally)
    show_failures(tally)
    return tally.exit_status
