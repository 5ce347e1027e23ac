"""Runs summed up in words and in a table, alike for `train`, `run` and `report`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planshape.experiments.reporting.legends import Line, lines_of
from planshape.experiments.reporting.statistics import censored_median, mean_and_error
from planshape.experiments.storage import format_1
from planshape.experiments.storage.study import StoredVariant
from planshape.experiments.storage.totals import Totals
from planshape.learning.engine.arrays import Array
from planshape.shaping.success import RULES, disagreement
from planshape.text import cell, count, printable, table

MOST_ROWS = 60
MEANS = ("success", "return", "regret")
"""The results whose mean and standard error a summary shows."""


def with_error(mean: float, error: float) -> str:
    """Such as "0.91 ± 0.012". An error that is zero or unknown is left out."""
    return f"{cell(mean)} ± {error:.2g}" if round(error, 9) > 0 else cell(mean)


def mean_of(values: Array) -> str:
    mean, error = mean_and_error(values)
    return with_error(float(mean), float(error))


def remarks(totals: Totals) -> Iterator[str]:
    """What a reader must know to take these runs' numbers rightly."""
    goal_only, reward_only = (int(np.nansum(totals[n])) for n in ("goal_only", "reward_only"))
    for rule in totals.rules:
        if rule == format_1.RULE:
            yield f'Success rule "{rule}", of an earlier planshape: {format_1.MEANING}.'
        else:
            yield f'Success rule "{rule}": {RULES.get(rule, "unknown")}.'
        if told := disagreement(rule, int(totals["episodes"].sum()), goal_only, reward_only):
            yield f"In training, {told}."
    for (agent, reason), runs in totals.takeovers.items():
        share = f"{runs:,} of {count(len(totals.seeds), 'run')}"
        yield printable(f"The learner {agent} took over in {share}, because {reason}.")


def remarks_on(lines: Sequence[Line]) -> Iterator[str]:
    """Each remark once, naming the tasks or lines that it is about unless that is all of them."""
    lines = [line for line in lines[:MOST_ROWS] if line.variant.totals.seeds]
    subjects = defaultdict(list)
    for line in lines:
        for remark in remarks(line.variant.totals):
            subjects[remark].append(line)
    for remark, some in subjects.items():
        partly = {line.panel for line in lines if line not in some}
        names = (f"{e.panel} ({e.label})" if e.panel in partly else e.panel for e in some)
        yield f"{'; '.join(dict.fromkeys(names))}: {remark}" if partly else remark


def overview(variants: Sequence[StoredVariant]) -> str:
    """The text that `run` and `report` print, with a row for each variant."""
    lines = lines_of([replace(each, label=None, panel=None) for each in variants])
    shown = lines[:MOST_ROWS]
    has_regret = any(np.isfinite(line.variant.values("regret")).any() for line in shown)
    means = MEANS if has_regret else MEANS[:-1]
    header = ["task", "learner", "runs", "failed", "solved", "median solved_at", *means]
    text = table(header, [_row(line, means) for line in shown], left=2)
    more = [f"... and {len(lines) - MOST_ROWS:,} more"] if len(lines) > MOST_ROWS else []
    errors = ["Errors are standard errors over runs."] if "±" in text else []
    return "\n".join([text, *more, "", *errors, *remarks_on(shown)]).rstrip()


def _row(line: Line, means: Sequence[str]) -> list[object]:
    totals = line.variant.totals
    solved, median = np.isfinite(totals["solved_at"]), censored_median(totals["solved_at"])
    counts = len(line.variant.seeds), totals.statuses["failed"], int(solved.sum())
    averages = (mean_of(totals[name]) for name in means)
    return [line.panel, line.label, *counts, median and round(median), *averages]
