"""`planshape train`: one learner on one task, over some seeds."""

import atexit
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.answers import Printout, json_option
from planshape.cli.long_commands import flush_open_files, jobs_option, long_command
from planshape.cli.task_options import name_values, task_options
from planshape.errors import LimitError
from planshape.learning.settings import PARAMETERS, SHAPINGS, Settings

if TYPE_CHECKING:
    from planshape.tasks.task import Task


_HELP = {
    "agent": f"The learner: {', '.join(PARAMETERS)}, or the MODULE:NAME of your own.",
    "shaping": "With none, the plan is not used at all, and no PDDL is needed.  "
    "[default: exponential, but head-start for ppo and your own learners]",
    "restore": "Let the explorer go back to saved states of the env.",
    "confidence": "How sure revision must be before it retracts a fact.",
    "set": "A parameter of the learner, such as epsilon=0.2. May be repeated.",
    "regret": "Compare with the optimal policy, where the world is small enough to find it.",
    "memory": "Stop a run that needs more, and keep its results.",
}


@click.command(context_settings={"show_default": True})
@long_command()
@task_options
@click.option(
    "--agent",
    default=Settings.agent,
    metavar="NAME",
    help=_HELP["agent"],
    shell_complete=click.Choice(list(PARAMETERS)).shell_complete,
)
@click.option("--shaping", type=click.Choice(SHAPINGS, False), help=_HELP["shaping"])
@click.option("--base", type=float, metavar="B", help="The exponential potential's base.")
@click.option("--revise", is_flag=True, help="Correct the model from experience, and replan.")
@click.option("--confidence", default=Settings.confidence, metavar="P", help=_HELP["confidence"])
@click.option("--restore", is_flag=True, help=_HELP["restore"])
@click.option("--set", multiple=True, metavar="NAME=VALUE", callback=name_values, help=_HELP["set"])
@click.option("--steps", type=int, metavar="N", help="Each run's budget.  [default: the task's]")
@click.option("--episodes", type=int, metavar="N", help="A budget in episodes instead.")
@click.option("--seeds", default=1, metavar="N", help="How many runs.")
@click.option("--seed", default=0, metavar="FIRST", help="The first seed.")
@click.option("--regret/--no-regret", default=True, help=_HELP["regret"])
@click.option("--memory-limit", default=Settings.memory_limit, metavar="GB", help=_HELP["memory"])
@jobs_option
@click.option("--out", metavar="DIR", help="Store the runs and their policies in this folder.")
@json_option
def command(
    task: "Task", jobs: int | None, out: str | None, as_json: bool, **options: Any
) -> Printout:
    """Train a learner on a task, and show how well it did."""
    from planshape.experiments.execution.results import describe_runs
    from planshape.experiments.execution.train_seeds import train_variant, variant_of
    from planshape.experiments.storage.records import RUNS

    if task.has_user_code:
        atexit.register(flush_open_files)
    variant = variant_of(task, **options)
    results = train_variant(variant, jobs, out, keep_policy=out is not None, keep_run=False)
    summaries = [result.summary for result in results if result.summary]
    runs = [summary["fields"] for summary in summaries]
    stopped = [run for run in runs if run["stopped"]]
    for run in stopped:
        click.echo("seed {seed} stopped at step {steps:,}: {stopped}".format(**run), err=True)
    text = describe_runs(variant, summaries)
    if out is not None:
        text += f"\n\nStored in {Path(out, RUNS, variant.folder)}"
    status = LimitError.exit_status if stopped else 0
    return Printout(json.dumps({"runs": runs}) if as_json else text, status)
