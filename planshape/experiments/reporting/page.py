"""One HTML page that needs no other file. It has no script, and all text is escaped."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from planshape import markup
from planshape.files import read_text

MOST_ROWS = 500
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []
        self._contents: list[str] = []

    def heading(self, text: str) -> None:
        anchor = f"part-{len(self._contents) + 1}"
        self._contents.append(f'<li><a href="#{anchor}">{markup.text(text)}</a></li>')
        self._parts.append(f'<h2 id="{anchor}">{markup.text(text)}</h2>')

    def paragraph(self, text: str, warning: bool = False) -> None:
        self._parts.append(f"<p{' class=warning' if warning else ''}>{markup.text(text)}</p>")

    def picture(self, svg: bytes, caption: str, file: str) -> None:
        self._parts.append(
            f"<figure><div>{markup.picture(svg, caption)}</div>"
            f"<figcaption>{markup.text(caption)} <code>{markup.text(file)}</code></figcaption>"
            "</figure>"
        )

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]], left: int) -> None:
        """The first `left` columns are aligned to the left, the rest to the right."""
        self._parts.append(f"<div class=wide>{markup.table(header, rows[:MOST_ROWS], left)}</div>")
        if len(rows) > MOST_ROWS:
            self.paragraph(f"The CSV files have the other {len(rows) - MOST_ROWS:,} rows.")

    def fold_last(self, summary: str) -> None:
        """Hide the latest part until it is clicked."""
        self._parts[-1] = (
            f"<details><summary>{markup.text(summary)}</summary>{self._parts[-1]}</details>"
        )

    def listing(self, summary: str, text: str) -> None:
        self._parts.append(f"<pre>{escape(text)}</pre>")
        self.fold_last(summary)

    def body(self) -> str:
        """The parts alone, to go in another page."""
        return "\n".join(self._parts)

    def html(self) -> str:
        head = [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<link rel="icon" href="data:,">',
            f"<title>{markup.text(self._title)}</title>",
            f"<style>\n{read_text(Path(__file__).with_name('page.css'))}</style>",
            f"<nav><ul>{''.join(self._contents)}</ul></nav>",
            f"<main>\n<h1>{markup.text(self._title)}</h1>",
        ]
        return "\n".join([*head, self.body(), "</main>\n</html>\n"])
