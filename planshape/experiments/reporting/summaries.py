"""Runs summed up in words and in a table, alike for `train`, `run` and `report`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from planshape.experiments.reporting.legends import Line, grouped, lines_of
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
_DISAGREEMENT = ("episodes", "goal_only", "reward_only")


def with_error(mean: float, error: float) -> str:
    """Such as "0.91 ± 0.012". An error that is zero or unknown is left out."""
    return f"{cell(mean)} ± {error:.2g}" if round(error, 9) > 0 else cell(mean)


def mean_of(values: Array) -> str:
    mean, error = mean_and_error(values)
    return with_error(float(mean), float(error))


def remarks(group: Sequence[Totals]) -> Iterator[str]:
    """How these variants' runs were judged, who took over, and whether a policy is a route."""
    for rule in dict.fromkeys(rule for totals in group for rule in totals.rules):
        meaning = format_1.MEANING if rule == format_1.RULE else RULES.get(rule, "unknown")
        yield f'Success rule "{rule}": {meaning}.'
        judged = [totals for totals in group if rule in totals.rules]
        counts = (sum(np.nansum(each[name]) for each in judged) for name in _DISAGREEMENT)
        if told := disagreement(rule, *map(int, counts)):
            yield f"In training, {told}."
    for (agent, reason), runs in sum((each.takeovers for each in group), Counter()).items():
        yield printable(f"The learner {agent} took over in {count(runs, 'run')}, because {reason}.")
    if routes := sum(totals.routes for totals in group):
        yield f"In {count(routes, 'run')} the policy replays a route, whatever it observes."


def remarks_by_task(lines: Sequence[Line]) -> Iterator[str]:
    """Each remark once, after the tasks that it is about unless that is all of them."""
    panels, subjects = grouped(lines[:MOST_ROWS], lambda line: line.panel), defaultdict(list)
    for panel, group in panels.items():
        for remark in remarks([line.variant.totals for line in group]):
            subjects[remark].append(panel)
    for remark, some in subjects.items():
        yield remark if len(some) == len(panels) else f"{'; '.join(some)}: {remark}"


def overview(variants: Sequence[StoredVariant]) -> str:
    """The text that `run` and `report` print, with a row for each variant."""
    unlabelled = [copy(each) for each in variants]  # A copy keeps the totals already read.
    for each in unlabelled:
        each.label = each.panel = None
    lines = lines_of(unlabelled)
    shown = lines[:MOST_ROWS]
    has_regret = any(np.isfinite(line.variant.values("regret")).any() for line in shown)
    means = MEANS if has_regret else MEANS[:-1]
    header = ["task", "learner", "runs", "failed", "solved", "median solved_at", *means]
    text = table(header, [_row(line, means) for line in shown], left=2)
    more = [f"... and {len(lines) - MOST_ROWS:,} more"] if len(lines) > MOST_ROWS else []
    errors = ["± is the standard error of the mean of the runs."] if "±" in text else []
    return "\n".join([text, *more, "", *errors, *remarks_by_task(shown)]).rstrip()


def _row(line: Line, means: Sequence[str]) -> list[object]:
    totals = line.variant.totals
    solved, median = np.isfinite(totals["solved_at"]), censored_median(totals["solved_at"])
    counts = len(line.variant.seeds), totals.statuses["failed"], int(solved.sum())
    averages = (mean_of(totals[name]) for name in means)
    return [line.panel, line.label, *counts, median and round(median), *averages]
