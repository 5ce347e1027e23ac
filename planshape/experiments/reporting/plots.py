"""Pictures that compare learners: one panel for each task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from planshape.experiments.reporting import style
from planshape.experiments.reporting.charts import Chart, Plotted
from planshape.experiments.reporting.legends import grouped

MOST_PANELS, MOST_LINES = 18, 20
_MOST_MARKS = 400

Pen = dict[str, Any]
_MARK: Pen = {"marker": "^", "markersize": 4, "markeredgewidth": 0, "linestyle": ""}


def shown(chart: Chart) -> list[list[Plotted]]:
    """The lines of each panel, up to as many as a picture can hold."""
    labels = list(dict.fromkeys(each.line.label for each in chart.plotted))[:MOST_LINES]
    kept = (each for each in chart.plotted if each.line.label in labels)
    return list(grouped(kept, lambda each: each.line.panel).values())[:MOST_PANELS]


def curves(chart: Chart, iqm: bool) -> Figure:
    """Each line's mean and standard error, or its interquartile mean and interval."""
    figure = chart.figure

    def draw(axes: Axes, lines: Sequence[tuple[Plotted, Pen]]) -> None:
        for each, pen in lines:
            centre, low, high = each.iqm if iqm else each.mean
            axes.fill_between(each.x, low, high, color=pen["color"], alpha=0.18, linewidth=0)
            axes.plot(each.x, centre, **pen, marker="o" if len(each.x) == 1 else "")
        _mark_revisions(axes, lines)
        x = np.concatenate([each.x[each.runs > 0] for each, _ in lines])
        first, last = (x[x > 0].min(), x.max()) if np.any(x > 0) else (1, 1)
        if figure.x_scale == "auto":  # Leave out the decades in which nothing happens.
            first = max(first, min(_first_change(each) for each, _ in lines) / 4)
        if marks := [place for each, _ in lines for place in each.revisions]:
            first = min(first, max(1, min(marks)))
        limits = (min(first, last / 10), last) if chart.logarithmic else (0, last)
        style.count_axis(axes, f"Training {figure.x}", limits, chart.logarithmic)
        if figure.metric.column == "success" and figure.scale == 1:
            axes.set_ylim(style.RATE)

    extras: dict[str, Artist] = {}
    if any(each.revisions for each in chart.plotted):
        extras["a revision of the model"] = Line2D([], [], color="#555555", **_MARK)
    label = figure.y_label or figure.metric.label
    return _picture(chart, draw, f"{label} (IQM)" if iqm else label, extras)


def _first_change(plotted: Plotted) -> float:
    x, mean = (values[plotted.runs > 0] for values in (plotted.x, plotted.mean.centre))
    return float(x[mean != mean[:1]].min(initial=np.inf))


def _mark_revisions(axes: Axes, lines: Sequence[tuple[Plotted, Pen]]) -> None:
    """A row of marks for each line, along the x axis."""
    place: Any = {"clip_on": False, "in_layout": False, "transform": axes.get_xaxis_transform()}
    for row, (each, pen) in enumerate(line for line in lines if line[0].revisions):
        x = np.unique(np.maximum(1, each.revisions))
        x = x[:: len(x) // _MOST_MARKS + 1]
        y = np.full(len(x), 0.015 + 0.035 * row)
        axes.plot(x, y, **_MARK, **place, color=pen["color"], scaley=False)


def solved_shares(chart: Chart) -> Figure:
    """The share of runs solved by each step. An unsolved run keeps its line below 1."""

    def draw(axes: Axes, lines: Sequence[tuple[Plotted, Pen]]) -> None:
        first, last = np.inf, 2.0
        for each, pen in lines:
            variant = each.line.variant
            if len(times := variant.values("solved_at")):
                solved, counts = np.unique(times[np.isfinite(times)], return_counts=True)
                end = variant.values("steps").max()
                shares = np.append(0, counts).cumsum() / len(times)
                axes.step([0, *solved, end], [*shares, shares[-1]], where="post", **pen)
                first, last = solved.min(initial=first), max(last, end)
        start = min(first, last) / 3 if chart.logarithmic else 0
        style.count_axis(axes, "Training steps", (start, last), chart.logarithmic)
        axes.set_ylim(style.RATE)

    return _picture(chart, draw, "Share of runs solved", {})


def _picture(
    chart: Chart,
    draw: Callable[[Axes, Sequence[tuple[Plotted, Pen]]], None],
    y_label: str,
    extras: dict[str, Artist],
) -> Figure:
    groups = shown(chart)
    labels = dict.fromkeys(each.line.label for group in groups for each in group)
    pens = {label: style.pen(number) for number, label in enumerate(labels)}
    columns = 2 if len(groups) == 4 else min(3, len(groups))
    size = (4.6, 2.8) if columns == 1 else (style.PAGE_WIDTH / columns, 2.3 if columns == 2 else 2)
    with style.house_style():
        figure, all_axes = style.panels(len(groups), columns, size)
        for place, (axes, group) in enumerate(zip(all_axes, groups, strict=True)):
            draw(axes, [(each, pens[each.line.label]) for each in group])
            axes.set_title(style.fitted(group[0].line.panel, int(size[0] * 12)))
            if place % columns == 0:
                axes.set_ylabel(style.fitted(y_label, int(size[1] * 15)))
            if place < len(groups) - columns:
                axes.set_xlabel("")
        keys: dict[str, Artist] = {label: Line2D([], [], **pen) for label, pen in pens.items()}
        style.legend_below(figure, keys | extras)
        return figure
