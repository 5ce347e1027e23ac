"""The look of every picture, and how one becomes PNG, SVG and PDF."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

from planshape.text import printable

# Okabe and Ito's colours, which readers with colour blindness can tell apart, then three more.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
    *("#333333", "#8c6d31", "#7b3294", "#999999"),
)
DASHES = ("-", (0, (7, 1.2)), (0, (2.2, 1.2)), (0, (7, 1, 1, 1)))
"""Dashes tell lines apart in greyscale, and where they lie on one another."""
MARKERS = "os^Dv"
PAGE_WIDTH = 7.0
"""In inches: the text width of a two-column paper."""
DOTS_PER_INCH = 220
RATE = (-0.03, 1.03)
"""The limits of an axis of rates."""

T = TypeVar("T")

_SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "planshape",
    "text.parse_math": False,
}
_SAVING: Any = {
    "svg": {"metadata": {"Date": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
}


class HouseFigure(Figure):
    """Keeps the house style when a user saves it, and shows in Jupyter with no `pyplot`."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style.context(_SETTINGS):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return rendered(self, ["png"])["png"], {"width": round(110 * self.get_figwidth())}


@contextmanager
def house_style() -> Iterator[None]:
    with style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def pen(number: int) -> dict[str, Any]:
    dash = DASHES[number % len(DASHES)]
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": dash}


def fitted(text: str, width: int, lines: int = 2) -> str:
    return textwrap.fill(printable(text), width, max_lines=lines, placeholder=" …")


def spread(items: Sequence[T], most: int) -> list[T]:
    """So many items at most, evenly spaced from the first to the last."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `size` inches."""
    rows = math.ceil(count / columns)
    figure = HouseFigure((size[0] * columns, size[1] * rows), DOTS_PER_INCH, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def legend_below(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """Add a legend under the panels. The figure grows to make room for it."""
    width, height = figure.get_size_inches()
    labels = [fitted(label, int(width * 14)) for label in entries]
    widest = max(len(line) for label in labels for line in label.split("\n") or [""])
    columns = max(1, int(width / (0.65 + 0.062 * widest)))
    rows = math.ceil(len(labels) / columns)
    columns = math.ceil(len(labels) / rows)
    figure.set_size_inches(width, height + 0.1 + 0.18 * (rows + "".join(labels).count("\n")))
    legend = figure.legend(
        list(entries.values()), ["-"] * len(labels), loc="outside lower center", ncols=columns
    )
    # Set afterwards, because Matplotlib leaves out a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def count_axis(axes: Axes, label: str, limits: Sequence[float], logarithmic: bool) -> None:
    """Set the x axis up for a count of steps or episodes."""
    if logarithmic:
        axes.set_xscale("log")
        few_decades = limits[1] < 100 * limits[0]
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlim=limits, xlabel=label)


def rendered(figure: Figure, kinds: Sequence[str]) -> dict[str, bytes]:
    files = {}
    with house_style():
        for kind in kinds:
            figure.savefig(file := io.BytesIO(), format=kind, **_SAVING[kind])
            files[kind] = file.getvalue()
            figure.set_layout_engine(None)  # Laying out is half the work, and is done.
    figure.set_layout_engine("constrained")
    return files
