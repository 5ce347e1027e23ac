"""A user's text, and errors that point into it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from planshape import limits
from planshape.errors import InputError, LimitError
from planshape.files import StrPath, read_text, reporting

SHOWN_FAULTS = 10
"""Later mistakes are mostly caused by earlier ones."""
SHOWN_COLUMNS = 120
"""Generated PDDL may be one long line, of which only the part near a mistake is quoted."""


class Span(Protocol):
    """Offsets into a source's text."""

    start: int
    end: int


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    def line_of(self, span: Span) -> int:
        return self.text.count("\n", 0, span.start) + 1

    def point(self, span: Span, message: str) -> str:
        """The message with its file, line and column, then that line with `span` underlined."""
        column = span.start - self.text.rfind("\n", 0, span.start) - 1
        lead = min(column, SHOWN_COLUMNS // 2) if column > SHOWN_COLUMNS - 20 else column
        line = self.text[span.start - lead :][:SHOWN_COLUMNS].partition("\n")[0]
        line = "".join(char if char.isprintable() else " " for char in line)
        indent = min(lead, len(line) - len(line.lstrip()))
        marks = "^" * max(1, min(span.end - span.start, len(line) - lead))
        return (
            f"{self.name}:{self.line_of(span)}:{column + 1}: {message}\n"
            f"    {line[indent:].rstrip()}\n"
            f"    {' ' * (lead - indent)}{marks}"
        )


def is_text(given: object) -> bool:
    """Whether this is PDDL itself, and not the path of a file."""
    if not isinstance(given, str):
        return False
    looks_like_text = "\n" in given or given.lstrip("\ufeff \t").startswith(("(", "[", ";", "```"))
    return looks_like_text and not os.path.isfile(given)  # noqa: PTH113 (long text is no error)


def open_source(given: StrPath | Source, role: str) -> Source:
    """Take a path or the text itself. `role` names the text in messages."""
    if isinstance(given, Source):
        return given
    if not isinstance(given, str | os.PathLike) or "\0" in str(given) or not str(given):
        raise InputError(f"the {role} must be a path or PDDL text, not {given!r:.80}")
    name = f"<{role}>" if (inline := is_text(given)) else str(given)
    with reporting("read", name):
        size = len(str(given)) if inline else Path(given).stat().st_size
    if size > limits.FILE_BYTES:
        raise LimitError(f"{name} is larger than the limit of {limits.FILE_BYTES >> 20} MB", name)
    if not inline:
        return Source(name, read_text(given))
    return Source(name, str(given).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


class Faults:
    """Collects the mistakes in some texts, to report several in one error."""

    def __init__(self, *sources: Source) -> None:
        self._files = [source.name for source in sources]
        self._found: dict[tuple[str, str], tuple[Source, Span]] = {}

    def add(self, source: Source, span: Span, message: str) -> None:
        self._found.setdefault((source.name, message), (source, span))
        if len(self._found) > SHOWN_FAULTS:
            self.raise_any()

    def raise_any(self) -> None:
        if self._found:
            raise self.error()

    def error(self) -> InputError:
        found = sorted(
            ((source, span, message) for (_, message), (source, span) in self._found.items()),
            key=lambda fault: (self._files.index(fault[0].name), fault[1].start),
        )
        lines = [source.point(span, message) for source, span, message in found[:SHOWN_FAULTS]]
        if len(found) > SHOWN_FAULTS:
            lines.append(f"stopped after {SHOWN_FAULTS} errors")
        source, span, _ = found[0]
        return InputError("\n".join(lines), source.name, source.line_of(span))
