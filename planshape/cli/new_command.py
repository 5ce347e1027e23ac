"""`planshape new`: write a task to edit."""

import json
import shlex

import click

from planshape.cli.answers import json_option


@click.command()
@click.argument("name")
@click.option("--like", metavar="TASK", help="Copy this bundled task instead.")
@json_option
def command(name: str, like: str | None, as_json: bool) -> str:
    """Write a small working task into the folder NAME: its PDDL, world and settings."""
    from planshape.tasks.scaffold import write_task

    files = [str(file) for file in write_task(name, like)]
    written = [f"wrote {file}" for file in files]
    advice = [f"  planshape {verb} {shlex.quote(name)}" for verb in ("play", "check", "train")]
    text = "\n".join([*written, "Edit them, then:", *advice])
    return json.dumps({"files": files}) if as_json else text
