"""Where a task comes from: a bundled name, a folder, a compiled plan, or two PDDL files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.options import check_choice
from planshape.pddl.source import is_text
from planshape.shaping.plan import CompiledPlan, load
from planshape.tasks.task_file import FILE_NAME, bundled_tasks, read_settings


@dataclass(frozen=True)
class Origin:
    """A task's model and settings, as found."""

    name: str
    model: CompiledPlan | tuple[StrPath, StrPath]
    """A plan, or the domain and problem to make one from."""
    settings: dict[str, Any] = field(default_factory=dict)
    folder: Path = field(default_factory=Path)
    """What the names of files and modules in `settings` are relative to."""


def within(directory: Path, given: Any) -> Any:
    """A path taken from `directory`. PDDL text and other objects are left as they are."""
    is_path = isinstance(given, str | os.PathLike) and str(given) and not is_text(given)
    return directory / given if is_path else given


def find_origin(source: Sequence[Any], directory: Path) -> Origin:
    if len(source) == 1 and isinstance(source[0], tuple | list):
        source = source[0]
    if len(source) == 2:
        domain, problem = (within(directory, part) for part in source)
        return Origin(problem.stem if isinstance(problem, Path) else "task", (domain, problem))
    if len(source) == 1 and isinstance(source[0], CompiledPlan):
        return Origin("task", source[0])
    if len(source) == 1 and isinstance(within(directory, source[0]), Path):
        return _named(os.fspath(source[0]), directory)
    raise InputError(
        "name one task, task folder or compiled plan, or a domain and a problem; "
        f"got {', '.join(f'{part!r:.60}' for part in source) or 'nothing'}"
    )


def _named(name: str, directory: Path) -> Origin:
    """The user's own task comes before a bundled one of the same name."""
    path, bundled = directory / name, bundled_tasks()
    # Unlike Path's methods, os.path's answer False for a name that is too long or unreadable.
    is_file, is_folder = os.path.isfile, os.path.isdir
    if is_file(path / FILE_NAME):
        return _from_settings(path / FILE_NAME)
    if name.lower() in bundled and not is_file(path):
        return _from_settings(bundled[name.lower()] / FILE_NAME)
    if is_file(path / "domain.pddl") and is_file(path / "problem.pddl"):
        return Origin(path.resolve().name, (path / "domain.pddl", path / "problem.pddl"))
    if is_folder(path):
        raise InputError(f"{path} has no {FILE_NAME}, nor domain.pddl and problem.pddl", str(path))
    if path.suffix.lower() == ".toml":
        return _from_settings(path)
    if path.suffix.lower() == ".pddl":
        raise InputError(f"{path} is one PDDL file; give a domain and a problem", str(path))
    if not (is_file(path) or path.suffix or path.name != name):
        check_choice("task", name.lower(), bundled)
    return Origin(path.stem, load(path))


def _from_settings(file: Path) -> Origin:
    settings, folder = read_settings(file), file.parent
    domain = folder / settings.get("domain", "domain.pddl")
    problem = folder / settings.get("problem", "problem.pddl")
    name = folder.resolve().name if file.name.lower() == FILE_NAME else file.stem
    return Origin(name, (domain, problem), settings, folder)
