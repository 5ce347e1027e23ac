"""`planshape.report`: pictures, tables and one page, from a results folder."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from planshape import markup
from planshape.errors import InputError
from planshape.experiments.reporting import plots
from planshape.experiments.reporting.charts import charts
from planshape.experiments.reporting.claims import claims_of
from planshape.experiments.reporting.claims.claim import Claim
from planshape.experiments.reporting.legends import grouped
from planshape.experiments.reporting.report_builder import MOST_LEARNERS, ReportBuilder, caveats
from planshape.experiments.reporting.style import rendered
from planshape.experiments.reporting.subgoal_curves import draw, subgoal_curves
from planshape.experiments.reporting.summaries import overview
from planshape.experiments.storage.records import REPORT, read_record, to_json
from planshape.experiments.storage.study import Study, load_results
from planshape.files import StrPath, inside, reporting, write_inside

PAGE, CONTENTS = "index.html", "report.json"
_WIDTH, _INDENT = 100, " " * 17


@dataclass(frozen=True, repr=False)
class Report:
    """What `report` wrote. It prints as the claims, if any, and where to look."""

    page: Path
    files: Sequence[Path]
    claims: Sequence[Claim]
    summary: Sequence[dict[str, Any]]
    """The rows of `summary.csv`."""
    study: Study
    figures: Mapping[str, Figure]
    """The Matplotlib figures, by their files' names without the suffix."""
    _body: str

    def _repr_html_(self) -> str:
        return self._body

    def to_dict(self) -> dict[str, Any]:
        return {
            "page": str(self.page),
            "files": [str(file) for file in self.files],
            "claims": [claim._asdict() for claim in self.claims],
            "summary": [{k: v if v == v else None for k, v in row.items()} for row in self.summary],
        }

    def __repr__(self) -> str:
        lines = [*map(_described, self.claims)]
        if self.claims:
            holding = sum(bool(claim.holds) for claim in self.claims)
            lines += ["", f"{holding} of {len(self.claims)} claims hold.", *caveats(self.study), ""]
        curves = [f for f in self.files if f.suffix == ".png" and "." not in f.stem]
        lines += [f"Learning curves: {file}" for file in curves]
        return "\n".join([*lines, f"The whole report: {self.page}"])


def _described(claim: Claim) -> str:
    detail = textwrap.fill(f"{claim.measured} (test: {claim.test})", _WIDTH - len(_INDENT))
    return (
        f"{claim.verdict:>10}  {claim.section:4} {claim.claim}\n{textwrap.indent(detail, _INDENT)}"
    )


def report(results: StrPath, out: StrPath | None = None, *, pdf: bool = False) -> Report:
    """Report on a folder that `run` or `train(out=...)` wrote, into its `report` or into `out`.

    Each picture is a PNG and an SVG, and with `pdf` a PDF too.

    >>> _ = planshape.train("mario", steps=100, out="results")
    >>> report("results").page.as_posix()
    'results/report/index.html'
    """
    study = load_results(results)
    folder = inside(study.folder, f"{REPORT}/{PAGE}").parent if out is None else Path(out)
    earlier = _earlier_files(folder)
    builder, claims = ReportBuilder(study, ["svg", "png", *["pdf"] * pdf]), claims_of(study)
    builder.introduce(claims)
    for chart in charts(study):
        builder.compare(chart)
    builder.explore()
    files = builder.finish()
    files[PAGE] = builder.page.html()
    _replace(folder, earlier, files)
    paths, body = [folder / name for name in files], builder.page.body()
    return Report(folder / PAGE, paths, claims, builder.summary, study, builder.figures, body)


def glance(study: Study, text: str = "") -> str:
    """What a notebook shows of some results: their `text`, their curves, and the subgoals'."""
    drawn = list(charts(study))
    figures = [plots.curves(chart, iqm=False) for chart in drawn]
    panels = grouped((each.line for each in drawn[0].plotted), lambda line: line.panel)
    if len(panels) == 1 and (found := list(subgoal_curves(*panels.values()))):
        figures.append(draw(found[:MOST_LEARNERS], drawn[0].logarithmic))
    pictures = (
        markup.picture(rendered(each, ["svg"])["svg"], "Learning curves") for each in figures
    )
    return "<br>".join([f"<pre>{escape(text or overview(study.variants))}</pre>", *pictures])


def _earlier_files(folder: Path) -> set[str]:
    if not (folder / CONTENTS).exists():
        return set()
    try:
        listed = read_record(folder / CONTENTS, "report")["files"]
    except InputError as error:
        message = f"{folder / CONTENTS} is damaged, or is not planshape's"
        raise InputError(f"{message}; remove the folder, or choose another", error.file) from error
    with reporting("read", folder):  # Only names found in the folder, so none can lead out of it.
        return {path.name for path in folder.iterdir()}.intersection(listed)


def _replace(folder: Path, earlier: set[str], files: dict[str, str | bytes]) -> None:
    """Write `files`. Only files of an earlier report are replaced, or removed as out of date."""
    for name in files.keys() - earlier:
        if (folder / name).exists():
            message = f"{folder / name} is not from an earlier report; choose another folder"
            raise InputError(message, str(folder / name))
    write_inside(folder, CONTENTS, to_json({"files": sorted(earlier | files.keys())}))
    for name, content in files.items():
        write_inside(folder, name, content)
    for name in earlier - files.keys():
        with reporting("remove", folder / name):
            (folder / name).unlink(missing_ok=True)
