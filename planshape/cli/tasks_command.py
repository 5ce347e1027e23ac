"""`planshape tasks`: list the bundled tasks."""

import json

import click

from planshape.cli.answers import json_option


@click.command()
@json_option
def command(as_json: bool) -> str:
    """List the bundled tasks."""
    from planshape.tasks.task_file import FILE_NAME, bundled_tasks, read_settings

    tasks = [
        {
            "name": name,
            "description": read_settings(folder / FILE_NAME)["description"],
            "folder": str(folder),
        }
        for name, folder in bundled_tasks().items()
    ]
    width = max(len(task["name"]) for task in tasks)
    lines = [f"{task['name']:{width}}  {task['description']}" for task in tasks]
    return json.dumps({"tasks": tasks}) if as_json else "\n".join(lines)
