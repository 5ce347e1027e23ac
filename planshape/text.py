"""Numbers and tables as plain text and as CSV."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 run" or "1,000 runs"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def cell(value: object) -> str:
    """A value as a table shows it: "-" for None and NaN, and three digits of a small float."""
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        rounded = round(value, 9) + 0.0  # Adding zero turns -0.0 into 0.0.
        return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e15 else f"{rounded:.3g}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 0) -> str:
    """Lay out a table. The first `left` columns are aligned to the left, the rest to the right."""
    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust] * left + [str.rjust] * (len(header) - left)
    return "\n".join(
        "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True))
        for line in lines
    )


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    import csv  # Only here, as every command imports this module.

    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_field, columns))
    writer.writerows([_field(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


def _field(value: object) -> object:
    if isinstance(value, str):  # A spreadsheet would run text that starts like a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return None if value != value else value


def slug(text: str) -> str:
    """A short name that is safe in a path on any system."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-") or "task"


def printable(text: str) -> str:
    """`text` on one line, with spaces for control codes, which terminals obey and XML forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
