"""The numbers behind one figure: each line's curves, their statistics and its summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from planshape.experiments.reporting import statistics
from planshape.experiments.reporting.curves import curves_of
from planshape.experiments.reporting.legends import Line, lines_of
from planshape.experiments.reporting.statistics import Band, censored_median
from planshape.experiments.specification.figure import Figure
from planshape.experiments.storage.records import INDEX, parsing
from planshape.experiments.storage.study import StoredVariant, Study
from planshape.files import JsonObject
from planshape.learning.engine.arrays import Array
from planshape.text import slug

EARLY = 0.03
"""If some learner is done within this share of its budget, the x axis is logarithmic."""


class Plotted(NamedTuple):
    """One line of a figure. `runs` counts the runs that have a value at each x."""

    line: Line
    x: Array
    runs: Array
    mean: Band
    iqm: Band
    revisions: list[float]
    summary: JsonObject


@dataclass(frozen=True)
class Chart:
    name: str
    figure: Figure
    logarithmic: bool
    plotted: Sequence[Plotted]

    def curve_rows(self) -> Iterator[JsonObject]:
        for each in self.plotted:
            error = each.mean.high - each.mean.centre
            columns = (each.x, each.runs, each.mean.centre, error, *each.iqm)
            names = (self.figure.x, "runs", "mean", "standard_error", "iqm", "iqm_low", "iqm_high")
            head = {"task": each.line.panel, "learner": each.line.label, "measure": self.figure.y}
            for values in zip(*(column.tolist() for column in columns), strict=True):
                yield head | dict(zip(names, values, strict=True))


def charts(study: Study) -> Iterator[Chart]:
    """The figures that the experiments describe, then default figures for the other variants."""
    names = {"summary", "claims"}  # The report's own tables have these names.

    def unique(name: str) -> str:
        free = next(n for n in chain([name], (f"{name}-{k}" for k in count(2))) if n not in names)
        names.add(free)
        return free

    for experiment in study.experiments:
        for name, settings in experiment.get("figures", {}).items():
            with parsing(study.folder / INDEX / f"{experiment['file']}.json"):
                figure = Figure(**settings)
            if entries := [each for each in experiment["variants"] if name in each.figures]:
                yield _chart(unique(slug(name)), figure, entries)
    if rest := [entry for entry in study.entries if not entry.figures]:
        in_episodes = all(entry.settings["budget_episodes"] for entry in rest)
        figure = Figure("Learning curves", x="episodes" if in_episodes else "steps")
        yield _chart(unique("success"), figure, rest)
        if any(np.any(each.values("return") != each.values("success")) for each in rest):
            yield _chart(unique("return"), replace(figure, title="Returns", y="return"), rest)


def _chart(name: str, figure: Figure, entries: Sequence[StoredVariant]) -> Chart:
    lines = lines_of(entries)
    early = figure.x_scale == "auto" and any(_is_early(line.variant) for line in lines)
    logarithmic = early or figure.x_scale == "log"
    plotted = [_plot(line, figure, logarithmic) for line in lines]
    return Chart(name, figure, logarithmic, plotted)


def _is_early(variant: StoredVariant) -> bool:
    median = censored_median(variant.values("solved_at"))
    return median is not None and median < EARLY * variant.values("steps").max()


def _plot(line: Line, figure: Figure, logarithmic: bool) -> Plotted:
    x, y, final, revisions = curves_of(line.variant, figure, logarithmic)
    with_final = np.column_stack([y, final])  # One pass gives the curves and their final values.
    (mean, error), iqm = statistics.mean_and_error(with_final), statistics.iqm_band(with_final)
    variant, solved_at = line.variant, line.variant.values("solved_at")
    regret = statistics.mean_and_error(variant.values("regret"))
    summary = {
        "task": line.panel,
        "learner": line.label,
        "runs": len(variant.seeds),
        **{status: variant.totals.statuses[status] for status in ("failed", "stopped", "missing")},
        "solved": int(np.isfinite(solved_at).sum()),
        "unsolved": int(np.isnan(solved_at).sum()),
        **{
            f"median_{name}": censored_median(variant.values(name))
            for name in ("first_goal", "solved_at", "optimal_at")
        },
        "measure": figure.y,
        "mean": mean.item(-1),
        "standard_error": error.item(-1),
        **{"iqm": iqm.centre.item(-1), "iqm_low": iqm.low.item(-1), "iqm_high": iqm.high.item(-1)},
        **dict(zip(("regret", "regret_error"), map(float, regret), strict=True)),
        "success_rule": ", ".join(variant.totals.rules),
        "took_over": variant.totals.takeovers.total(),
        "key": variant.settings["key"],
    }
    mean_curve = Band(mean[:-1], (mean - error)[:-1], (mean + error)[:-1])
    iqm_curve, runs = Band(*(part[:-1] for part in iqm)), np.isfinite(y).sum(axis=0)
    return Plotted(line, x, runs, mean_curve, iqm_curve, revisions, summary)
