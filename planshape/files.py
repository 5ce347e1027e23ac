"""Reading and writing users' files: failures name the file, and writes are all or nothing."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from planshape.errors import InputError

StrPath = str | os.PathLike[str]
JsonObject = dict[str, Any]

_STREAM_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")
"""A name in one of these, such as /dev/stdout, means an open stream and not the file behind it."""


@contextmanager
def reporting(verb: str, path: StrPath) -> Iterator[None]:
    """Context in which an OSError becomes an InputError: "cannot VERB PATH: the reason"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {verb} {path}: {error.strerror or error}", str(path)) from error


def read_text(path: StrPath) -> str:
    """A UTF-8 file's text, less any byte-order mark. Other bytes, as in comments, become U+FFFD."""
    with reporting("read", path):
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is UTF-16, or is not text; save it as UTF-8", str(path))
    return text


def write_atomically(path: StrPath, content: str | bytes) -> None:
    """Save to a path that the user named. Links are followed; pipes and devices are written to."""
    given = Path(path)
    with reporting("write", path):
        if str(given.parent) in _STREAM_FOLDERS or (given.exists() and not given.is_file()):
            with given.open("ab") as stream:
                stream.write(_encoded(content))
        else:
            _replace(Path(os.path.realpath(given)), content)


def write_inside(folder: Path, name: StrPath, content: str | bytes) -> None:
    """Save a file of `folder`. A link in its place is replaced, so nothing outside changes."""
    with reporting("write", folder / name):
        _replace(inside(folder, name), content)


def inside(folder: Path, name: StrPath) -> Path:
    """`folder / name`, unless a link or a ".." on the way there leads somewhere else."""
    path = folder / name
    if Path(os.path.realpath(path.parent)) != Path(os.path.realpath(folder), name).parent:
        message = f"{path.parent} is a link, and planshape writes only inside {folder}"
        raise InputError(message, str(path.parent))
    return path


def _replace(target: Path, content: str | bytes) -> None:
    """A reader finds the old file or the new one, never a part. Its permissions are kept."""
    old = target.stat() if not target.is_symlink() and target.is_file() else None
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.parent / f".planshape-{os.urandom(6).hex()}.tmp"
    try:
        draft.touch(0o600 if old else 0o666, exist_ok=False)
        draft.write_bytes(_encoded(content))
        if old:
            with suppress(OSError, AttributeError):  # Not everyone may, and Windows cannot.
                os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content
