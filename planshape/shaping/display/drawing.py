"""Draw a graph of subgoals or landmarks as SVG, PNG, PDF or DOT."""

import math
import re
import warnings
from collections.abc import Sequence
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from textwrap import wrap
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.shaping.display.outline import Item, outline
from planshape.shaping.subgoals import Landmark, Subgoal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from planshape.shaping.display.layout import Box, Point

FORMATS = ("svg", "png", "pdf", "dot")

INK, FAINT, LINE = "#1b2733", "#52657a", "#8494a7"
FILLS = {False: ("#eef4fb", "#5b8cc4"), True: ("#e9f6ee", "#46a06b")}
"""The face and edge of a box, by whether it supplies the goal."""
FONT_SIZE, LINE_HEIGHT, PADDING, MARGIN = 9.0, 13.0, 8.0, 34.0
"""In points."""
CHARACTER_WIDTH = 0.602 * FONT_SIZE
COLUMNS, MOST_LINES = 44, 5
"""A box wraps its text at this width, and lists at most this many literals."""
MOST_PIXELS, LONGEST_SIDE = 40e6, 30_000
"""A PNG is scaled down to fit these, which bound its memory."""

_STYLE = {
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "planshape",
    "text.hinting": "none",
    "text.parse_math": False,
    "font.family": "monospace",
    "font.size": FONT_SIZE,
}
_SPARE_SPACE = re.compile("^ |(?<= ) ")  # Browsers would collapse it.
_SETTINGS = Lock()  # Matplotlib's settings are global.


class _Card(NamedTuple):
    title: list[str]
    details: list[str]
    after: tuple[int, ...]
    for_goal: bool


def format_of(path: StrPath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(
            f"cannot draw to {path}: end its name in .svg, .png, .pdf or .dot", str(path)
        )
    return suffix


def draw(nodes: Sequence[Subgoal | Landmark], kind: str) -> bytes:
    cards = list(map(_card, outline(nodes)))
    return _dot(cards).encode() if kind == "dot" else _picture(cards, kind)


def _card(item: Item) -> _Card:
    title, *details = filter(None, [item.action, *item.conditions])
    indent = " " * (len(item.ids) + 2)

    def lines(text: str) -> list[str]:
        return wrap(text, COLUMNS, subsequent_indent=indent + " ", break_on_hyphens=False)

    if len(details) > MOST_LINES:
        details[MOST_LINES - 1 :] = [f"and {len(details) - MOST_LINES + 1} more"]
    rest = [line for detail in details for line in lines(indent + detail)]
    return _Card(lines(f"{item.ids}  {title}"), rest, item.parents, item.for_goal)


def _dot(cards: Sequence[_Card]) -> str:
    lines = [
        "digraph subgoals {",
        '  node [shape=box, style="rounded,filled", fontname="monospace", fontsize=10];',
        f'  edge [color="{LINE}"];',
    ]
    for number, card in enumerate(cards):
        escaped = (
            line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
            for line in card.title + card.details
        )
        label = "".join(line + "\\l" for line in escaped)
        face, edge = FILLS[card.for_goal]
        lines.append(f'  {number} [label="{label}", fillcolor="{face}", color="{edge}"];')
        lines += [f"  {parent} -> {number};" for parent in card.after]
    return "\n".join([*lines, "}", ""])


def _picture(cards: Sequence[_Card], kind: str) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure
    from rich.cells import cell_len

    from planshape.shaping.display.layout import Box, lay_out

    cards = cards or [_Card(["nothing to achieve"], [], (), for_goal=True)]
    boxes = [
        Box(
            max(map(cell_len, lines)) * CHARACTER_WIDTH + 2.5 * PADDING,
            len(lines) * LINE_HEIGHT + 1.5 * PADDING,
        )
        for lines in (card.title + card.details for card in cards)
    ]
    edges = lay_out(boxes, [card.after for card in cards])
    corners = [(box.x + box.width / 2, box.top + box.height) for box in boxes]
    corners += [point for edge in edges for point in edge]
    width, height = (max(values) + 2 * MARGIN for values in zip(*corners, strict=True))
    scale = min(2.0, math.sqrt(MOST_PIXELS / width / height), LONGEST_SIDE / max(width, height))
    with _SETTINGS, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width / 72, height / 72), dpi=72 * scale)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set(xlim=(-MARGIN, width - MARGIN), ylim=(height - MARGIN, -MARGIN))
        axes.set_axis_off()
        _draw_edges(axes, edges)
        for card, box in zip(cards, boxes, strict=True):
            _draw_card(axes, card, box, legible=kind != "png" or scale > 0.3)
        axes.text(0, height - 1.2 * MARGIN, "green: part of the goal", color=FAINT, size=7)
        undated = {"CreationDate" if kind == "pdf" else "Date": None}
        figure.savefig(file := BytesIO(), format=kind, metadata=undated)
    return file.getvalue()


def _draw_card(axes: "Axes", card: _Card, box: "Box", legible: bool) -> None:
    from matplotlib.patches import FancyBboxPatch

    left, (face, edge) = box.x - box.width / 2, FILLS[card.for_goal]
    corners = "round,pad=0,rounding_size=6"
    axes.add_artist(
        FancyBboxPatch((left, box.top), box.width, box.height, corners, fc=face, ec=edge)
    )
    for row, line in enumerate(card.title + card.details if legible else ()):
        bold = row < len(card.title)
        axes.text(
            left + 1.25 * PADDING,
            box.top + PADDING / 4 + (row + 1) * LINE_HEIGHT,
            _SPARE_SPACE.sub("\xa0", line),
            weight="bold" if bold else "normal",
            color=INK if bold else FAINT,
        )


def _draw_edges(axes: "Axes", edges: Sequence[Sequence["Point"]]) -> None:
    """Draw each edge as a curve through its corners, vertical at both ends."""
    from matplotlib.collections import PathCollection, PolyCollection
    from matplotlib.path import Path as Curve

    curves, heads = [], []
    for *corners, (tip_x, tip_y) in edges:
        points = [corners[0]]
        for (x0, y0), (x1, y1) in pairwise([*corners, (tip_x, tip_y - 6)]):
            points += [(x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)]
        curves.append(Curve(points, [Curve.MOVETO] + [Curve.CURVE4] * (len(points) - 1)))
        heads.append([(tip_x, tip_y), (tip_x - 3.5, tip_y - 7), (tip_x + 3.5, tip_y - 7)])
    axes.add_collection(
        PathCollection(curves, facecolor="none", edgecolor=LINE, linewidth=1.1), False
    )
    axes.add_collection(PolyCollection(heads, facecolor=LINE, linewidth=0), False)
