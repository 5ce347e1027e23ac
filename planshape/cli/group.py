"""The command group, and the one place where errors become messages and exit statuses."""

import json
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from planshape.cli.answers import Answer
from planshape.errors import InputError, PlanshapeError

# Each is `command` in the module of its name, imported only when called or listed.
COMMANDS = ("compile", "train", "tasks", "new", "check", "play", "run", "report", "reproduce")
INTERRUPTED = 130


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"planshape.cli.{cmd_name}_command").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="planshape")
def planshape() -> None:
    """Turn a rough PDDL description of a task into a shaped reward, and learn from it."""


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        answer = planshape.main(arguments, "planshape", standalone_mode=False)
        if isinstance(answer, str | Answer):
            text, answer = Answer(answer) if isinstance(answer, str) else answer
            click.echo(text)
        sys.exit(answer)
    except click.Abort:
        click.echo("interrupted", err=True)
        sys.exit(INTERRUPTED)
    except click.ClickException as misuse:
        misuse.show()
        failure: PlanshapeError = InputError(misuse.format_message())
    except PlanshapeError as error:
        click.echo(f"error: {error}", err=True)
        failure = error
    if "--json" in arguments:
        where = {"file": failure.file, "line": failure.line}
        click.echo(json.dumps({"error": {"kind": failure.kind, "message": str(failure), **where}}))
    sys.exit(failure.exit_status)
