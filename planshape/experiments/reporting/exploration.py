"""How training went on one task: when each subgoal was first reached, and where the agent was."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from planshape.experiments.reporting import style
from planshape.experiments.reporting.legends import Line
from planshape.experiments.reporting.maps import draw_map
from planshape.experiments.reporting.statistics import censored_quantile
from planshape.files import JsonObject

MOST_SUBGOALS = 40
MOST_CELLS = 4_000_000
_QUARTILES = {"lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75}


class Exploration(NamedTuple):
    line: Line
    subgoals: list[JsonObject]
    visits: Counter[tuple[int, int]]

    def visit_rows(self) -> Iterator[JsonObject]:
        for (row, column), visits in sorted(self.visits.items()):
            yield {"learner": self.line.label, "row": row, "column": column, "visits": visits}


def explore(line: Line) -> Exploration:
    times: dict[str, list[float | None]] = defaultdict(list)
    visits: Counter[tuple[int, int]] = Counter()
    for run in line.variant.runs():
        for name, step in run.record["first_reached"].items():
            times[name].append(step)
        visits.update({(row, column): n for row, column, n in run.record["cell_visits"]})
    subgoals = [
        {
            "learner": line.label,
            "subgoal": name,
            "runs": len(steps),
            "reached": sum(step is not None for step in steps),
            "earliest": min((step for step in steps if step is not None), default=None),
            **{part: censored_quantile(steps, share) for part, share in _QUARTILES.items()},
        }
        for name, steps in times.items()
    ]
    return Exploration(line, subgoals, visits)


def subgoal_times(found: Sequence[Exploration], pens: Mapping[str, int]) -> Figure | None:
    every_row = [row for each in found for row in each.subgoals]
    names = list(dict.fromkeys(row["subgoal"] for row in every_row))
    if not names:
        return None
    rows = {name: row for row, name in enumerate(style.spread(names, MOST_SUBGOALS))}
    budget = max(each.line.variant.values("steps").max(initial=2) for each in found)
    first = min(row["earliest"] or 1 if row["reached"] else budget for row in every_row)
    height = 0.7 + len(rows) * (0.1 + 0.035 * len(found))
    with style.house_style():
        figure, (axes,) = style.panels(1, 1, (style.PAGE_WIDTH, height))
        keys = {}
        for number, each in enumerate(found):
            pen = pens[each.line.label]
            look = {"color": style.pen(pen)["color"], "marker": style.MARKERS[pen % 5], "ls": ""}
            offset = 0.7 * ((number + 0.5) / len(found) - 0.5)
            listed = [
                (rows[r["subgoal"]] + offset, r) for r in each.subgoals if r["subgoal"] in rows
            ]
            _draw_times(axes, listed, budget, look)
            keys[each.line.label] = Line2D([], [], markersize=4, **look)
        style.count_axis(
            axes, "Step at which it was first reached", (first / 2, budget * 2.6), True
        )
        _label_rows(axes, list(rows), budget)
        style.legend_below(figure, keys)
        return figure


def _draw_times(
    axes: Axes, rows: Sequence[tuple[float, JsonObject]], budget: float, look: dict[str, Any]
) -> None:
    """Draw medians and quartiles. One that too few runs reached is drawn at "never"."""
    never = budget * 1.7
    y = [place for place, _ in rows]
    low, median, high = (
        [never if row[part] is None else max(1, row[part]) for _, row in rows]
        for part in _QUARTILES
    )
    axes.hlines(y, low, high, color=look["color"], linewidth=1, alpha=0.55)
    axes.plot(median, y, markersize=3.2, **look)


def _label_rows(axes: Axes, names: Sequence[str], budget: float) -> None:
    axes.set_yticks(range(len(names)), [style.fitted(name, 48, lines=1) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    start = axes.get_xlim()[0]
    axes.set_xticks([tick for tick in axes.get_xticks() if start <= tick <= budget])
    axes.axvline(budget * 1.1, color="#777777", linewidth=0.6, linestyle=":")
    axes.text(budget * 1.7, -0.55, "never", ha="center", va="bottom", size=7)


def visit_maps(found: Sequence[Exploration], drawing: JsonObject | None) -> Figure | None:
    """A heat map of visits for each learner, under the world's `drawing`. None without a grid."""
    found = [each for each in found if each.visits]
    cells = np.array([cell for each in found for cell in each.visits]).reshape(-1, 2)
    if not found or np.prod(np.ptp(cells, axis=0) + 1.0) > MOST_CELLS:
        return None
    corner, (height, width) = cells.min(axis=0), np.ptp(cells, axis=0) + 1
    shares = np.zeros((len(found), height, width))
    for share, each in zip(shares, found, strict=True):
        share[*(np.array(list(each.visits)) - corner).T] = list(each.visits.values())
        share /= share.sum()
    top = shares.max()
    bottom = np.clip(np.quantile(shares[shares > 0], 0.03), top / 1e5, top / 100)
    norm = LogNorm(bottom, top, clip=True)
    columns = min(len(found), 3 if len(found) in (5, 6, 9) else 4)
    side = min(2.6, (style.PAGE_WIDTH - 0.7) / columns)
    size = side + 0.7 / columns, side * np.clip((height + 2) / (width + 2), 0.5, 1.6) + 0.35
    extent = corner[1] - 0.5, corner[1] + width - 0.5, corner[0] + height - 0.5, corner[0] - 0.5
    with style.house_style():
        figure, all_axes = style.panels(len(found), columns, size)
        for axes, share, each in zip(all_axes, shares, found, strict=True):
            visited = np.ma.masked_equal(share, 0)
            image = axes.imshow(visited, "YlOrRd", norm, extent=extent, interpolation="none")
            if drawing:
                draw_map(axes, drawing["rows"], drawing["start"], side)
            axes.set_title(style.fitted(each.line.label, int(side * 15), lines=4), size=7.5)
            axes.set_axis_off()
        percent = FuncFormatter(lambda share, _: f"{100 * share:g}%")
        label = "Share of training steps"
        figure.colorbar(
            image, ax=all_axes, shrink=0.8, label=label, format=percent
        ).minorticks_off()
        return figure
