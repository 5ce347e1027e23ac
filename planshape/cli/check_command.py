"""`planshape check`: compare a plan with its world."""

import atexit
import json
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.inspection_options import inspection_options
from planshape.cli.long_commands import flush_open_files, long_command

if TYPE_CHECKING:
    from planshape.tasks.task import Task


@click.command()
@long_command()
@inspection_options
@click.option(
    "--episodes",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many to run.  [default: 100, or for as long as new subgoals come]",
)
@click.option(
    "--max-states",
    type=click.IntRange(min=0),
    metavar="N",
    help="Try every step of a world with at most N states.  [default: 200000, for up to 15 s]",
)
def command(task: "Task", as_json: bool, **options: Any) -> str:
    """Report which subgoals are reached, skipped or out of reach.

    With --policy, report how often that policy reaches each, where it stalls and what it undoes.
    """
    from planshape.inspection.check import check

    if task.has_user_code or options["policy"]:
        atexit.register(flush_open_files)
    report = check(task, **options)
    return json.dumps(report.to_dict()) if as_json else str(report)
