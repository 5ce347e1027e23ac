"""What `planshape.train` gives back."""

import math
from collections.abc import Iterable, Sequence
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from planshape.experiments.execution.jobs import summary_of
from planshape.experiments.reporting.statistics import censored_median
from planshape.experiments.reporting.summaries import MEANS, mean_of, remarks, with_error
from planshape.experiments.specification.variants import Variant
from planshape.experiments.storage.packing import pack
from planshape.experiments.storage.store import Store
from planshape.experiments.storage.study import Study
from planshape.experiments.storage.totals import Totals, row_of
from planshape.files import JsonObject, StrPath
from planshape.learning.run import Run
from planshape.text import cell, count, printable, table

if TYPE_CHECKING:
    from planshape.experiments.reporting.report import Report

_COLUMNS = (
    *("seed", "steps", "episodes", "first_goal", "solved_at", "optimal_at"),
    *("success", "return", "length", "regret", "seconds"),
)


class Results(list[Run]):
    """The runs, in the order of their seeds. It prints as a table."""

    def __init__(self, variant: Variant, runs: Iterable[Run]) -> None:
        super().__init__(runs)
        self._variant = variant
        self.task, self.settings = variant.task, variant.settings

    @property
    def runs(self) -> list[Run]:
        return list(self)

    def to_dict(self) -> dict[str, Any]:
        """What `train --json` prints."""
        return {"runs": [run.to_dict() for run in self]}

    def save(self, folder: StrPath) -> None:
        """Add the runs to a results folder, as `out` would have."""
        store, variant = Store(folder), self._variant
        with store.adding_runs(variant.index_name, [variant]):
            for run in self:
                store.record(variant, run.seed, pack(variant.description, run))

    def report(self, folder: StrPath) -> "Report":
        """Save the runs, and report on all that the folder holds."""
        from planshape.experiments.reporting.report import report  # Matplotlib loads slowly.

        self.save(folder)
        return report(folder)

    def _repr_html_(self) -> str:
        from planshape.experiments.reporting.report import glance

        with TemporaryDirectory() as folder:
            self.save(folder)
            return glance(Study(folder), str(self))

    def __repr__(self) -> str:
        return describe_runs(self._variant, [summary_of(run) for run in self])


def describe_runs(variant: Variant, summaries: Sequence[JsonObject]) -> str:
    """The text that `train` prints: a row for each run, a verdict, and any revisions."""
    settings, runs = variant.settings, [summary["fields"] for summary in summaries]
    shaping = "no" if settings.shaping == "none" else settings.shaping
    title = f"{printable(variant.task.name)}: {settings.agent}"
    title += "" if settings.agent == "asgrl" else f", {shaping} shaping"
    has_optimum = any(run["optimal_value"] is not None for run in runs)
    names = [name for name in _COLUMNS if has_optimum or name not in ("optimal_at", "regret")]
    rows = (summary["fields"] | {"success": _success(summary)} for summary in summaries)
    totals = Totals(row_of(run) | {"seed": run["seed"]} for run in runs)
    solved = sum(run["solved_at"] is not None for run in runs)
    median = censored_median(totals["solved_at"])
    when = "" if median is None or len(runs) == 1 else f"; median solved_at {median:,.0f}"
    grid = table(names, ([row[name] for name in names] for row in rows))
    lines = [title, "", grid, "", f"Solved {solved:,} of {count(len(runs), 'run')}{when}."]
    if "±" in grid:
        lines.append("In the table, ± is the standard error over a run's evaluation episodes.")
    if len(runs) > 1:
        means = ", ".join(f"{name} {mean_of(totals[name])}" for name in MEANS if name in names)
        error = ", ± its standard error" if "±" in means else ""
        lines.append(f"Mean of the runs{error}: {means}.")
    lines += remarks([totals])
    for run, summary in zip(runs, summaries, strict=True):
        if summary["revisions"]:
            lines += ["", f"Seed {run['seed']}:", *(f"  {cell(r)}" for r in summary["revisions"])]
    if settings.revise and not any(summary["revisions"] for summary in summaries):
        lines.append("Nothing was revised.")
    return "\n".join(lines)


def _success(summary: JsonObject) -> str:
    """A run's success rate, with its standard error over the evaluation episodes."""
    rate = summary["fields"]["success"]
    return with_error(rate, math.sqrt(rate * (1 - rate) / max(1, summary["evaluations"] - 1)))
