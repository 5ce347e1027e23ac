"""`planshape check`: hold a plan against its world."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.task_options import inspection_options

if TYPE_CHECKING:
    from planshape.inspection.check import Diagnosis
    from planshape.tasks import Task

_WIDTH = 100


@click.command()
@inspection_options
@click.option(
    "--episodes",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many to run.  [default: 300, or 100 on an env that can only be stepped]",
)
@click.option(
    "--max-states",
    type=click.IntRange(min=0),
    metavar="N",
    help="Try every step of a world with at most N states.  [default: 200000]",
)
def command(task: "Task", episodes: int | None, max_states: int | None, **options: Any) -> None:
    """Run episodes, and report which subgoals are reached, skipped or out of reach."""
    from planshape.inspection.check import diagnose
    from planshape.shaping.potential import potentials
    from planshape.worlds.enumeration import STATE_LIMIT

    size = task.plan.measure.size
    levels = potentials(options["shaping"], size, task.goal_reward, options["base"])
    limit = STATE_LIMIT if max_states is None else max_states
    found = diagnose(task, levels, episodes, options["seed"], limit)
    click.echo(json.dumps(found.to_dict()) if options["as_json"] else "\n".join(_report(found)))


def _report(found: "Diagnosis") -> Iterator[str]:
    sample, survey = found.sample, found.survey
    yield (
        f"{found.task.name}: {sample.episodes:,} exploring episodes, {sample.steps:,} steps, "
        f"{sample.successes:,} succeeded\n"
    )
    yield from _table(found.to_dict()["subgoals"])
    yield ""
    yield _wrapped(f"Atoms that never appeared: {' '.join(found.never_seen) or 'none'}")
    if survey is None:
        yield _wrapped(f"The verdicts rest on these episodes alone: {found.why_no_survey}.")
    else:
        yield f"The verdicts are exact: all {survey.states:,} states were tried."
        verdict = "is CHANGED" if survey.changed_states else "is unchanged"
        yield (
            f"By value iteration, the optimal policy {verdict} by shaping; "
            f"its discounted return is {survey.optimal_value:.4g}."
        )
    yield ""
    for finding in found.findings() or ["Nothing looks wrong."]:
        yield _wrapped(f"- {finding}")


def _wrapped(text: str) -> str:
    """Lines break between atoms, and not within them."""
    glued = re.sub(r"(\d+ )?\([^()]*\)", lambda atom: atom[0].replace(" ", "\0"), text)
    lines = textwrap.fill(glued, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return lines.replace("\0", " ")


def _table(subgoals: list[dict[str, Any]]) -> Iterator[str]:
    width = max([len("subgoal"), *(len(row["action"]) for row in subgoals)])
    yield f"  id  {'subgoal':{width}}  reached  skipped  verdict"
    for row in subgoals:
        counts = f"{row['reached']:7,}  {row['skipped']:7,}"
        yield f"{row['id']:4}  {row['action']:{width}}  {counts}  {row['verdict']}"
