"""Tell a user's code from a library's, and point an error at the user's own line."""

import os
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

from planshape.errors import InputError, PlanshapeError

BUNDLED_TASKS = f"{import_module('planshape.domains').__path__[0]}{os.sep}"
_LIBRARY_FOLDERS = f"{Path(__file__).parent}{os.sep}", f"{Path(os.__file__).parent}{os.sep}"


@cache
def is_library_file(file: str) -> bool:
    """Whether the file is Python's, ours or an installed package's. A bundled task is a user's."""
    installed = "site-packages" in file or "dist-packages" in file
    is_library = installed or file.startswith((*_LIBRARY_FOLDERS, "<"))
    return is_library and not file.startswith(BUNDLED_TASKS)


def blame(call: str, error: BaseException) -> PlanshapeError:
    """The error to raise when a user's code raised `error`. It names the call and their line."""
    if isinstance(error, PlanshapeError):
        return error
    message = f"{call} raised {type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if not is_library_file(frame.filename)]
    if not own:
        return InputError(message)
    file, line = own[-1].filename, own[-1].lineno
    return InputError(f"{file}:{line}: {message}", file, line)
