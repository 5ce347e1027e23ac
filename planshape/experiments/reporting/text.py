"""Numbers and tables as plain text and as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def cell(value: object) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        rounded = round(value, 9) + 0.0
        return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e15 else f"{rounded:.3g}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 0) -> str:
    """Columns are aligned to the right, but for the first `left`."""
    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust] * left + [str.rjust] * (len(header) - left)
    return "\n".join(
        "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True))
        for line in lines
    )


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_field, columns))
    writer.writerows([_field(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


def _field(value: object) -> object:
    if isinstance(value, str):  # A spreadsheet would run text that starts like a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return None if value != value else value


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey or that XML forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
