"""Building a report section by section: the page, and the files that go beside it."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from matplotlib.figure import Figure

from planshape.experiments.reporting import exploration, latex, plots, style, subgoal_curves
from planshape.experiments.reporting.charts import Chart
from planshape.experiments.reporting.claims.claim import Claim
from planshape.experiments.reporting.legends import Line, grouped
from planshape.experiments.reporting.page import Page
from planshape.experiments.reporting.summaries import remarks_by_task, with_error
from planshape.experiments.specification.digests import digest
from planshape.experiments.storage.records import MAP, PLAN, TASKS, parsing, read_record
from planshape.experiments.storage.study import StoredVariant, Study
from planshape.files import JsonObject
from planshape.shaping.plan import load
from planshape.text import cell, count, csv_text, slug

MOST_TASKS, MOST_LEARNERS, MOST_ERRORS = 18, 12, 20
_for_paper = itemgetter(0, 1, 3, 5, 6, 7)
"""The columns of a summary that go in its LaTeX table, which must fit a page."""


def caveats(study: Study) -> Iterator[str]:
    for experiment in study.experiments:
        if changed := experiment.get("overrides"):
            given = ", ".join(f"{name} = {cell(value)}" for name, value in changed.items())
            yield f"This is not the experiment as written: it was run with {given}."
    counts = study.counts()
    if short := [f"{n:,} {status}" for status, n in counts.items() if n and status != "finished"]:
        yield f"Not every run finished: {', '.join(short)}."


class ReportBuilder:
    def __init__(self, study: Study, kinds: Sequence[str]) -> None:
        """`kinds` are the formats of each picture, of which the page needs `svg`."""
        self._study, self._kinds = study, kinds
        titles = [each.get("title") or each.get("name") for each in study.experiments]
        self.page = Page(", ".join(filter(None, titles)) or study.folder.resolve().name)
        self.summary: list[JsonObject] = []
        self.figures: dict[str, Figure] = {}
        self._files: dict[str, str | bytes] = {}
        self._tasks: dict[str, tuple[list[Line], dict[str, int], Chart]] = {}
        """For each task: its lines in the first chart that has it, each label's pen, that chart."""
        self._solved: list[set[str]] = []
        """The sets of variants whose steps to solve have been drawn."""

    def introduce(self, claims: Sequence[Claim]) -> None:
        page, counts = self.page, self._study.counts()
        for experiment in self._study.experiments:
            if experiment.get("description"):
                page.paragraph(experiment["description"])
        page.paragraph(f"{count(sum(counts.values()), 'run')}.")
        for caveat in caveats(self._study):
            page.paragraph(caveat, warning=True)
        if errors := self._study.errors().most_common(MOST_ERRORS):
            page.table(["why runs failed", "runs"], errors, left=1)
        if claims:
            page.heading("The paper's claims")
            rows = [(c.section, c.claim, c.test, c.measured, c.verdict) for c in claims]
            page.table(["section", "claim", "our test", "our figure", "verdict"], rows, left=4)
            self._table("claims", (claim._asdict() for claim in claims))

    def compare(self, chart: Chart) -> None:
        name, plotted = chart.name, chart.plotted
        self.page.heading(chart.figure.title or name)
        caption = "The mean, and its standard error."
        self._picture(name, plots.curves(chart, iqm=False), caption)
        if (drawn := sum(map(len, plots.shown(chart)))) < len(plotted):
            note = f"Pictures show the first {drawn} of {len(plotted):,} lines; tables have all."
            self.page.paragraph(note, warning=True)
        self._summarise(chart)
        caption = "The interquartile mean, and its 95% bootstrap interval."
        self._picture(f"{name}.iqm", plots.curves(chart, iqm=True), caption)
        self._table(name, chart.curve_rows())
        if (variants := {each.line.variant.folder for each in plotted}) not in self._solved:
            self._solved.append(variants)
            caption = "Steps to solve: the share of runs whose solved_at has been reached."
            self._picture(f"{name}.solved", plots.solved_shares(chart), caption)
        labels = dict.fromkeys(each.line.label for each in plotted)
        pens = {label: number for number, label in enumerate(labels)}
        lines = (each.line for each in plotted)
        for task, group in grouped(lines, lambda line: line.variant.task_folder).items():
            self._tasks.setdefault(task, (group, pens, chart))

    def _summarise(self, chart: Chart) -> None:
        rows = [{"figure": chart.name, **each.summary} for each in chart.plotted]
        self.summary += rows
        header = ["task", "learner", "runs", "solved", "median first goal", "median solved at"]
        header += ["final mean ± error", "final IQM [95%]"]
        header += ["regret ± error"] if any(map(math.isfinite, (r["regret"] for r in rows))) else []
        cells = [_summary_cells(row)[: len(header)] for row in rows]
        self.page.table(header, cells, left=2)
        self._files[f"{chart.name}.tex"] = latex.tabular(
            _for_paper(header), map(_for_paper, cells), 2
        )
        for remark in remarks_by_task([each.line for each in chart.plotted]):
            self.page.paragraph(remark)

    def explore(self) -> None:
        names: set[str] = set()
        for folder, (lines, pens, chart) in list(self._tasks.items())[:MOST_TASKS]:
            panels = grouped(lines, lambda line: line.panel)
            task, title = lines[0].variant.settings["task"], next(iter(panels))
            name = f"task.{slug(task)}"
            name = f"task.{folder}" if name in names else name
            names.add(name)
            self.page.heading(f"Task: {title}" if task in title else f"Task: {task} ({title})")
            self._graph(name, lines[0].variant)
            self._rates(name, learners := panels[title][:MOST_LEARNERS], chart.logarithmic)
            found = [exploration.explore(line) for line in learners]
            self._subgoals(name, found, pens)
            self._visits(name, found, self._study.folder / TASKS / folder / MAP)

    def _graph(self, name: str, variant: StoredVariant) -> None:
        with parsing(plan_file := self._study.folder / TASKS / variant.task_folder / PLAN):
            if digest(json.loads(plan_file.read_bytes())) != variant.settings["plan"]:
                raise ValueError("it is not the plan that the runs had")
        plan = load(plan_file)
        files = {kind: plan.picture(kind) for kind in self._kinds}
        self._picture_files(f"{name}.graph", files, "The subgoal graph.")

    def _rates(self, name: str, lines: Sequence[Line], logarithmic: bool) -> None:
        if found := list(subgoal_curves.subgoal_curves(lines)):
            caption = "How often the policy achieves or skips each subgoal: the mean over the runs."
            self._picture(f"{name}.rates", subgoal_curves.draw(found, logarithmic), caption)
            self._table(f"{name}.rates", (row for each in found for row in each.rows()))

    def _subgoals(
        self, name: str, found: list[exploration.Exploration], pens: dict[str, int]
    ) -> None:
        if picture := exploration.subgoal_times(found, pens):
            caption = "When each subgoal was first reached or skipped: the median and quartiles."
            self._picture(f"{name}.subgoals", picture, caption)
            rows = [row for each in found for row in each.subgoals]
            self._table(f"{name}.subgoals", rows)
            header = ["learner", "subgoal", "runs", "reached", "earliest", "median"]
            self.page.table(header, [[row[key] for key in header] for row in rows], left=2)
            self.page.fold_last("As a table")

    def _visits(self, name: str, found: list[exploration.Exploration], map_file: Path) -> None:
        drawing = read_record(map_file, "map") if map_file.exists() else None
        if picture := exploration.visit_maps(found, drawing):
            caption = "Where the agent went in training, over all runs. White was never visited."
            self._picture(f"{name}.visits", picture, caption)
            self._table(f"{name}.visits", (row for each in found for row in each.visit_rows()))

    def finish(self) -> dict[str, str | bytes]:
        self._table("summary", self.summary)
        if written := [each for each in self._study.experiments if each.get("text")]:
            self.page.heading("The experiment")
            for experiment in written:
                self.page.listing(experiment.get("name", ""), experiment["text"])
        return self._files

    def _picture(self, name: str, figure: Figure, caption: str) -> None:
        self.figures[name] = figure
        self._picture_files(name, style.rendered(figure, self._kinds), caption)

    def _picture_files(self, name: str, files: dict[str, bytes], caption: str) -> None:
        self._files |= {f"{name}.{kind}": content for kind, content in files.items()}
        self.page.picture(files["svg"], caption, f"{name}.svg")

    def _table(self, name: str, rows: Iterable[JsonObject]) -> None:
        if listed := list(rows):
            self._files[f"{name}.csv"] = csv_text(list(listed[0]), listed)


def _summary_cells(row: JsonObject) -> list[object]:
    trouble = ", ".join(f"{row[s]:,} {s}" for s in ("failed", "stopped", "missing") if row[s])
    have = row["solved"] + row["unsolved"]
    medians = (row["median_first_goal"], row["median_solved_at"])
    return [
        row["task"],
        row["learner"],
        f"{row['runs']:,} ({trouble})" if trouble else row["runs"],
        f"{row['solved']:,} of {have:,}",
        *("never" if have and median is None else median for median in medians),
        with_error(row["mean"], row["standard_error"]),
        f"{cell(row['iqm'])} [{cell(row['iqm_low'])}, {cell(row['iqm_high'])}]",
        with_error(row["regret"], row["regret_error"]),
    ]
