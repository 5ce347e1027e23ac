"""Every error that a user can cause, each with the exit status it stands for."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class PlanshapeError(Exception):
    """The base of all errors that a user can cause. `str(error)` is the whole message."""

    kind = "input"
    exit_status = 2

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class InputError(PlanshapeError):
    """A file, option or callback is wrong."""


class NoPlanError(PlanshapeError):
    """The model is well formed, and no plan reaches its goal."""

    kind = "no-plan"
    exit_status = 1


class LimitError(PlanshapeError):
    """A stated limit on size, memory or time was reached."""

    kind = "limit"
    exit_status = 3


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The tail of a message about an unknown name; empty when nothing is close."""
    matches = get_close_matches(name, sorted(known), n=1)
    return f"; did you mean '{matches[0]}'?" if matches else ""


def require(module: str, needed_for: str, package: str | None = None) -> Any:
    """Import an optional dependency, or say which `package` to install for it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise InputError(
            f"{needed_for} needs the package {package}: pip install {package}"
        ) from error
