"""Reading and writing users' files: failures name the file, and writes are all or nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from planshape.errors import InputError

StrPath = str | os.PathLike[str]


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
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")


def write_atomically(path: StrPath, content: str | bytes) -> None:
    """Replace `path`, so that a reader finds the old file or the new one, never a part."""
    target = Path(path).resolve()
    draft = target.parent / f".{target.name}.{os.urandom(4).hex()}.tmp"
    with reporting("write", path):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
