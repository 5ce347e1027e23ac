"""`planshape tasks`: list the bundled tasks."""

import json

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with their folders.")
def command(as_json: bool) -> None:
    """List the bundled tasks."""
    from planshape.tasks.origin import bundled_tasks
    from planshape.tasks.task_file import FILE_NAME, read_settings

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
    click.echo(json.dumps({"tasks": tasks}) if as_json else "\n".join(lines))
