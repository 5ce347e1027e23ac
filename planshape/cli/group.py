"""The command group, and the one place where answers, warnings and errors are printed."""

import atexit
import gc
import io
import json
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib import import_module

import click

from planshape.cli.answers import Printout
from planshape.errors import InputError, PlanshapeError

# Each is `command` in the module of its name, imported only when called or listed.
COMMANDS = (
    "compile",
    "train",
    "tasks",
    "new",
    "check",
    "revise",
    "play",
    "run",
    "report",
    "reproduce",
)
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
    """Run the command in `arguments`, or else the one that this process was started with."""
    given = sys.argv[1:] if arguments is None else arguments
    as_json, out = "--json" in given, sys.stdout
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows code page has no γ, for example.
            stream.reconfigure(errors="backslashreplace")
    if arguments is None and {"compile", "check"} & set(given[:1]):
        # Looking for cycles takes a tenth of their time. Training needs it, to keep memory flat.
        gc.set_threshold(50_000)
        if given[0] == "compile":  # It runs none of the user's code, which may leave files open.
            atexit.register(gc.freeze)
    if as_json and arguments is None:
        # Until the process ends, so that C code and child processes cannot spoil the JSON either.
        out = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
    with redirect_stdout(sys.stderr if as_json else out), _warnings_as_lines():
        text, exit_status = _answer(given, as_json)
    try:
        click.echo(text, out, nl=bool(text))
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        pass
    except OSError as error:
        click.echo(f"error: cannot write the output: {error.strerror}", err=True)
        exit_status = InputError.exit_status
    sys.exit(exit_status)


def _answer(arguments: Sequence[str], as_json: bool) -> Printout:
    try:
        result = planshape.main(arguments, "planshape", standalone_mode=False)
        if isinstance(result, str):
            return Printout(result)
        return result if isinstance(result, Printout) else Printout("", result or 0)
    except click.Abort:
        click.echo("interrupted", err=True)
        return Printout("", INTERRUPTED)
    except click.ClickException as misuse:
        misuse.show()
        failure: PlanshapeError = InputError(misuse.format_message())
    except PlanshapeError as error:
        click.echo(f"error: {error}", err=True)
        failure = error
    fields = {"kind": failure.kind, "message": str(failure), "file": failure.file}
    text = json.dumps({"error": fields | {"line": failure.line}})
    return Printout(text if as_json else "", failure.exit_status)


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Context in which each different warning is shown once, on one line."""

    @cache
    def show(message: str) -> None:
        print("warning:", *message.split(), file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: show(str(message))
        yield
