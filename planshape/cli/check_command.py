"""`planshape check`: compare a plan with its world."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.task_options import inspection_options
from planshape.text import table

if TYPE_CHECKING:
    from planshape.inspection.check import Diagnosis
    from planshape.tasks import Task

_WIDTH = 100
_COLUMNS = "id", "action", "reached", "skipped", "verdict"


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
def command(task: "Task", episodes: int | None, max_states: int | None, **options: Any) -> str:
    """Run episodes, and report which subgoals are reached, skipped or out of reach."""
    from planshape.inspection.check import diagnose
    from planshape.shaping.potential import potentials
    from planshape.worlds.enumeration import STATE_LIMIT

    size = task.plan.measure.size
    levels = potentials(options["shaping"], size, task.goal_reward, options["base"])
    limit = STATE_LIMIT if max_states is None else max_states
    found = diagnose(task, levels, episodes, options["seed"], limit)
    return json.dumps(found.to_dict()) if options["as_json"] else "\n".join(_report(found))


def _report(found: "Diagnosis") -> Iterator[str]:
    sample, exact = found.sample, found.exact
    yield (
        f"{found.task.name}: {sample.episodes:,} exploring episodes, {sample.steps:,} steps, "
        f"{sample.successes:,} succeeded\n"
    )
    rows = ([row[name] for name in _COLUMNS] for row in found.to_dict()["subgoals"])
    yield table(["id", "subgoal", *_COLUMNS[2:]], rows, left=2)
    yield ""
    yield _wrapped(f"Atoms that never appeared: {' '.join(found.never_seen) or 'none'}")
    if exact is None:
        yield _wrapped(f"The verdicts rest on these episodes alone: {found.why_not_exact}.")
    else:
        yield f"The verdicts are exact: all {exact.states:,} states were tried."
        verdict = "is CHANGED" if exact.changed_states else "is unchanged"
        yield (
            f"By value iteration, the optimal policy {verdict} by shaping; "
            f"its discounted return is {exact.optimal_value:.4g}."
        )
    yield ""
    for finding in found.findings() or ["Nothing looks wrong."]:
        yield _wrapped(f"- {finding}")


def _wrapped(text: str) -> str:
    """Lines break between atoms, and not within them."""
    glued = re.sub(r"(\d+ )?\([^()]*\)", lambda atom: atom[0].replace(" ", "\0"), text)
    lines = textwrap.fill(glued, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return lines.replace("\0", " ")
