"""What `planshape.train` gives back."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from planshape.experiments.execution.jobs import summary_of
from planshape.experiments.reporting.statistics import censored_median
from planshape.experiments.specification.variants import JsonObject, Variant
from planshape.experiments.storage.packing import pack
from planshape.experiments.storage.store import Store
from planshape.files import StrPath
from planshape.learning.run import Run
from planshape.text import cell, printable, table

if TYPE_CHECKING:
    from planshape.experiments.reporting.report import Report

_COLUMNS = (
    *("seed", "steps", "episodes", "first_goal", "solved_at", "optimal_at"),
    *("success", "return", "length", "seconds"),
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

    def __repr__(self) -> str:
        return describe_runs(self._variant, [summary_of(run) for run in self])


def describe_runs(variant: Variant, summaries: Sequence[JsonObject]) -> str:
    """The text that `train` prints: a row for each run, a verdict, and any revisions."""
    settings, runs = variant.settings, [summary["fields"] for summary in summaries]
    shaping = "no" if settings.shaping == "none" else settings.shaping
    title = f"{printable(variant.task.name)}: {settings.agent}"
    title += "" if settings.agent == "asgrl" else f", {shaping} shaping"
    has_optimum = any(run["optimal_value"] is not None for run in runs)
    names = [name for name in _COLUMNS if name != "optimal_at" or has_optimum]
    solved_at = [run["solved_at"] for run in runs]
    solved = f"Solved {len(runs) - solved_at.count(None):,} of {len(runs):,}"
    if (median := censored_median(solved_at)) is not None:
        solved += f"; median step {median:,.0f}"
    lines = [title, "", table(names, ([run[n] for n in names] for run in runs)), "", f"{solved}."]
    for run, summary in zip(runs, summaries, strict=True):
        if summary["revisions"]:
            lines += ["", f"Seed {run['seed']}:", *(f"  {cell(r)}" for r in summary["revisions"])]
    if settings.revise and not any(summary["revisions"] for summary in summaries):
        lines.append("Nothing was revised.")
    return "\n".join(lines)
