"""One HTML page that needs no other file. It has no script, and all text is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from planshape.files import read_text
from planshape.text import cell

MOST_ROWS = 500
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []
        self._contents: list[str] = []

    def heading(self, text: str) -> None:
        anchor = f"part-{len(self._contents) + 1}"
        self._contents.append(f'<li><a href="#{anchor}">{_text(text)}</a></li>')
        self._parts.append(f'<h2 id="{anchor}">{_text(text)}</h2>')

    def paragraph(self, text: str, warning: bool = False) -> None:
        self._parts.append(f"<p{' class=warning' if warning else ''}>{_text(text)}</p>")

    def picture(self, svg: bytes, caption: str, file: str) -> None:
        source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
        self._parts.append(
            f'<figure><div><img src="{source}" alt="{_text(caption)}"></div>'
            f"<figcaption>{_text(caption)} <code>{_text(file)}</code></figcaption></figure>"
        )

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]], left: int) -> None:
        """The first `left` columns are aligned to the left, the rest to the right."""

        def row(tag: str, values: Iterable[object]) -> str:
            cells = (
                f"<{tag}{' class=text' if place < left else ''}>{_text(value)}</{tag}>"
                for place, value in enumerate(values)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(row("td", values) for values in rows[:MOST_ROWS])
        self._parts.append(f"<div class=wide><table>{row('th', header)}\n{body}</table></div>")
        if len(rows) > MOST_ROWS:
            self.paragraph(f"The CSV files have the other {len(rows) - MOST_ROWS:,} rows.")

    def fold_last(self, summary: str) -> None:
        """Hide the latest part until it is clicked."""
        self._parts[-1] = f"<details><summary>{_text(summary)}</summary>{self._parts[-1]}</details>"

    def listing(self, summary: str, text: str) -> None:
        self._parts.append(f"<pre>{escape(text)}</pre>")
        self.fold_last(summary)

    def html(self) -> str:
        head = [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<link rel="icon" href="data:,">',
            f"<title>{_text(self._title)}</title>",
            f"<style>\n{read_text(Path(__file__).with_name('page.css'))}</style>",
            f"<nav><ul>{''.join(self._contents)}</ul></nav>",
            f"<main>\n<h1>{_text(self._title)}</h1>",
        ]
        return "\n".join([*head, *self._parts, "</main>\n</html>\n"])


def _text(value: object) -> str:
    return escape(cell(value))
