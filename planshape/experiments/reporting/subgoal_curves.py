"""A curve for each subgoal: how often the policy of each checkpoint achieves it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from planshape.experiments.reporting import style
from planshape.experiments.reporting.curves import held_at, shared_points
from planshape.experiments.reporting.legends import Line
from planshape.experiments.reporting.statistics import mean_and_error
from planshape.experiments.specification import figure as specification
from planshape.files import JsonObject
from planshape.learning.engine.arrays import Array

MOST_CURVES = 24


class SubgoalCurves(NamedTuple):
    """Of one learner. `rates` has each subgoal's mean over the runs, and its standard error."""

    line: Line
    steps: Array
    rates: dict[str, tuple[Array, Array]]

    def rows(self) -> Iterator[JsonObject]:
        for name, columns in self.rates.items():
            for steps, mean, error in np.column_stack([self.steps, *columns]).tolist():
                head = {"learner": self.line.label, "subgoal": name, "steps": int(steps)}
                yield head | {"mean": mean, "standard_error": error}


def subgoal_curves(lines: Sequence[Line]) -> Iterator[SubgoalCurves]:
    """Runs that were stored without rates have no curves."""
    for line in lines:
        runs, steps = defaultdict(list), shared_points(line.variant, specification.Figure())
        for run in line.variant.runs():
            rates, checkpoints = run.subgoal_rates(), run.curve()["step"]
            for name in style.spread(list(rates), MOST_CURVES):
                runs[name].append(held_at(steps, checkpoints, rates[name]))
        if runs:
            yield SubgoalCurves(line, steps, {k: mean_and_error(np.array(runs[k])) for k in runs})


def draw(found: Sequence[SubgoalCurves], logarithmic: bool) -> Figure:
    """A panel for each learner. Colours run in the plan's order."""
    names = list(dict.fromkeys(name for each in found for name in each.rates))[:MOST_CURVES]
    colours = colormaps["turbo"](np.linspace(0.05, 0.95, len(names)))
    pens = {name: style.pen(n) | {"color": colours[n]} for n, name in enumerate(names)}
    columns = 2 if len(found) == 4 else min(3, len(found))
    rises = (each.steps[mean > 0] for each in found for mean, _ in each.rates.values())
    last = max(each.steps[-1] for each in found)
    first = min(steps.min(initial=last) for steps in rises)
    limits = (min(first / 4, last / 10) if logarithmic else 0, last)
    with style.house_style():
        figure, all_axes = style.panels(len(found), columns, (style.PAGE_WIDTH / columns, 2.3))
        for axes, each in zip(all_axes, found, strict=True):
            for name in filter(each.rates.__contains__, names):
                marker = "o" if len(each.steps) == 1 else ""
                axes.plot(each.steps, each.rates[name][0], **pens[name], marker=marker)
            style.count_axis(axes, "Training steps", limits, logarithmic)
            axes.set(ylim=style.RATE, title=style.fitted(each.line.label, 84 // columns))
        for axes in all_axes[::columns]:
            axes.set_ylabel("Share of episodes")
        keys: dict[str, Artist] = {name: Line2D([], [], **pen) for name, pen in pens.items()}
        style.legend_below(figure, keys)
        return figure
