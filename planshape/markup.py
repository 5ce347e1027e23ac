"""Pieces of HTML, for the report's page and for what Jupyter shows. All text is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape

from planshape.text import cell

_BAR = "background:linear-gradient(to right,#0072b233 {0:.0%},transparent {0:.0%})"


def text(value: object) -> str:
    return escape(cell(value))


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{text(line)}</p>" for line in lines)


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{text(line)}</li>' for line in lines)}</ul>"


def picture(svg: bytes, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<img src="{source}" alt="{text(description)}">'


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], left: int, bars: Sequence[float] = ()
) -> str:
    """The first `left` columns are aligned to the left. `bars` shade a share of each row."""

    def row(tag: str, values: Iterable[object], style: str = "") -> str:
        cells = (
            f"<{tag}{' style=text-align:left' * (place < left)}>{text(value)}</{tag}>"
            for place, value in enumerate(values)
        )
        return f"<tr{style}>{''.join(cells)}</tr>"

    styles = [f' style="{_BAR.format(share)}"' for share in bars] or [""] * len(rows)
    body = map(row, ["td"] * len(rows), rows, styles)
    return "\n".join([f"<table>{row('th', header)}", *body, "</table>"])
