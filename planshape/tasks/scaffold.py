"""A first draft of a user's task."""

import os
from pathlib import Path

from planshape.errors import InputError, did_you_mean
from planshape.files import StrPath, read_text, write_atomically
from planshape.tasks.origin import bundled_tasks

TEMPLATE = Path(__file__).with_name("template")


def write_task(folder: StrPath, like: str | None = None) -> list[Path]:
    """Copy the template, or the bundled task `like`, into `folder`. No file is replaced."""
    bundled = bundled_tasks()
    if like is not None and like.lower() not in bundled:
        hint = did_you_mean(like.lower(), bundled) or "; 'planshape tasks' lists them"
        raise InputError(f"no bundled task is called '{like}'{hint}")
    if not str(folder).strip():
        raise InputError("the task needs a name")
    model = TEMPLATE if like is None else bundled[like.lower()]
    copies = {Path(folder, file.name): file for file in sorted(model.glob("*.*"))}
    for target in copies:
        if os.path.lexists(target):
            raise InputError(f"{target} already exists; choose another name", str(target))
    for target, file in copies.items():
        write_atomically(target, read_text(file))
    return list(copies)
