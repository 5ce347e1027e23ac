"""`planshape check`: compare a plan with its world."""

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.task_options import inspection_options
from planshape.text import count, table

if TYPE_CHECKING:
    from planshape.inspection.check import Diagnosis
    from planshape.tasks.task import Task

_WIDTH = 100


@click.command()
@inspection_options
@click.option(
    "--episodes",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many to run.  [default: 100, or 300 in a large world; for up to 15 s]",
)
@click.option(
    "--max-states",
    type=click.IntRange(min=0),
    metavar="N",
    help="Try every step of a world with at most N states.  [default: 200000, for up to 15 s]",
)
def command(task: "Task", episodes: int | None, max_states: int | None, **options: Any) -> str:
    """Run episodes, and report which subgoals are reached, skipped or out of reach."""
    from planshape.inspection.check import diagnose
    from planshape.inspection.findings import to_dict
    from planshape.shaping.potential import potentials

    size = task.plan.measure.size
    levels = potentials(options["shaping"], size, task.goal_reward, options["base"])
    found = diagnose(task, levels, episodes, options["seed"], max_states)
    return json.dumps(to_dict(found)) if options["as_json"] else "\n".join(_report(found))


def _report(found: "Diagnosis") -> Iterator[str]:
    from planshape.inspection.findings import findings, some
    from planshape.shaping.success import RULES

    sample, exact = found.sample, found.exact
    yield (
        f"{found.task.name}: {count(sample.episodes, 'exploring episode')}, "
        f"{count(sample.steps, 'step')}, {sample.successes:,} succeeded\n"
    )
    yield table(["id", "subgoal", "verdict", "reached", "skipped"], _rows(found), left=3)
    yield ""
    yield _wrapped(f"Atoms that never appeared: {some(found.never_seen, ' ') or 'none'}")
    yield f"An episode succeeds when {RULES[found.success_rule]}."
    if found.disagreement:
        yield _wrapped(f"The {found.disagreement}.")
    if exact is None:
        yield _wrapped(f"The verdicts rest on these episodes alone: {found.why_not_exact}.")
    else:
        yield f"The verdicts are exact: all {count(exact.states, 'state')} were tried."
        verdict = "is CHANGED" if exact.changed_states else "is unchanged"
        yield (
            f"By value iteration, the optimal policy {verdict} by shaping; "
            f"its discounted return is {exact.optimal_value:.4g}."
        )
    yield ""
    for finding in findings(found) or ["Nothing looks wrong."]:
        yield _wrapped(f"- {finding}")


def _rows(found: "Diagnosis") -> Iterator[list[object]]:
    """Subgoals that count one thing share a row while they share a verdict. It shows the last."""
    from planshape.shaping.subgoals import grouped

    for group in grouped(found.task.plan.subgoals):
        for verdict, (*_, last) in groupby(group, found.verdict):
            reached, skipped = found.sample.reached[last.id], found.sample.skipped[last.id]
            shown = "reachable" if verdict == "reached" and not reached else verdict
            yield [last.id, last.name, shown, reached, skipped]


def _wrapped(text: str) -> str:
    """Lines break between atoms, and not within them."""
    glued = re.sub(r"(\d+ )?\([^()]*\)", lambda atom: atom[0].replace(" ", "\0"), text)
    lines = textwrap.fill(glued, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return lines.replace("\0", " ")
