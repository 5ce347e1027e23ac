"""`planshape revise`: correct a model, with no learner."""

import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.answers import json_option
from planshape.cli.task_options import task_options
from planshape.errors import InputError
from planshape.files import write_inside
from planshape.revision.constants import CONFIDENCE
from planshape.text import count

if TYPE_CHECKING:
    from planshape.tasks.task import Task

_HELP = {
    "recorded": "Use these episodes of atoms, a list of labels on each line, and take no step.",
    "steps": "Explore for at most so long.  [default: the task's]",
    "confidence": "How sure to be that what was not seen cannot happen.",
    "every": "Also make the edits that do not change a rough model's plans.",
    "out": "Write the domain, the problem, their diffs and the evidence into this folder.",
}


@click.command()
@partial(task_options, planless=True)
@click.option("--recorded", metavar="FILE", help=_HELP["recorded"])
@click.option("--steps", type=int, metavar="N", help=_HELP["steps"])
@click.option("--seed", default=0, metavar="N", help="The seed.")
@click.option(
    "--confidence", default=CONFIDENCE, show_default=True, metavar="P", help=_HELP["confidence"]
)
@click.option("--every-edit", is_flag=True, help=_HELP["every"])
@click.option("--out", metavar="DIR", help=_HELP["out"])
@json_option
def command(task: "Task", out: str | None, as_json: bool, **options: Any) -> str:
    """Correct a model from its world or from recorded episodes, or write its actions."""
    from planshape.revision.standalone import revise

    if out is not None:
        _check_folder(Path(out), task)
    revised = revise(task, **options)
    for name, text in revised.files().items() if out is not None else ():
        write_inside(Path(out or "."), name, text)
    if as_json:
        return json.dumps(revised.summary())
    plan = revised.plan
    ending = "It has no plan." if plan is None else f"Its plan has {count(len(plan), 'action')}."
    lines = [*(revised.lines() or ["Nothing was revised."]), "", revised.diff + ending]
    return "\n".join(lines + [f"Stored in {out}"] * (out is not None))


def _check_folder(folder: Path, task: "Task") -> None:
    """Only the files of an earlier revision may be replaced, and not if they are being read."""
    model = task.plan.model
    inputs = {os.path.realpath(each.name) for each in (model.domain, model.problem)}
    for path in folder / "domain.pddl", folder / "problem.pddl":
        is_output = (folder / "evidence.txt").exists() and os.path.realpath(path) not in inputs
        if os.path.lexists(path) and not is_output:
            raise InputError(f"{path} would be lost; write to another folder", str(path))
