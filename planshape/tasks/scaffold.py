"""Write a new task folder for a user to edit."""

import os
from pathlib import Path

from planshape.errors import InputError
from planshape.files import StrPath, read_text, write_atomically
from planshape.options import check_choice
from planshape.tasks.task_file import bundled_tasks

TEMPLATE = Path(__file__).with_name("template")


def write_task(folder: StrPath, like: str | None = None) -> list[Path]:
    """Copy the template, or the bundled task `like`, into `folder`. No file is replaced."""
    bundled = bundled_tasks()
    if like is not None:
        check_choice("bundled task", like.lower(), bundled)
    if not str(folder).strip():
        raise InputError("the task needs a name")
    original = TEMPLATE if like is None else bundled[like.lower()]
    copies = {Path(folder, file.name): file for file in sorted(original.glob("*.*"))}
    for target in copies:
        if os.path.lexists(target):
            raise InputError(f"{target} already exists; choose another name", str(target))
    for target, file in copies.items():
        write_atomically(target, read_text(file))
    return list(copies)
