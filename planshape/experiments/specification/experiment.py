"""An experiment file, read and checked in full before anything runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.experiments.specification.figure import Figure
from planshape.experiments.specification.grid import GRID_KEYS, Grid, TomlTable
from planshape.experiments.specification.papers import PAPERS
from planshape.experiments.specification.toml_file import TomlFile
from planshape.experiments.specification.variants import MOST_RUNS, TEXT, Variant, slug
from planshape.files import StrPath
from planshape.options import check_choice, checked
from planshape.tasks.task import Task

_BUDGETS = ("steps", "episodes")
_ABOUT = ("title", "description", "name", "claims")


@dataclass(frozen=True)
class Experiment:
    name: str
    about: Mapping[str, Any]
    """Its title, description and claims, its text, and any settings that replaced the file's."""
    figures: Mapping[str, Figure]
    variants: Sequence[Variant]


def read_experiment(path: StrPath, **overrides: Any) -> Experiment:
    """`overrides`, such as `seeds` or `steps`, replace what every grid says."""
    document = TomlFile(Path(path))
    top = document.keys_of(document.parse(), (*GRID_KEYS, *_ABOUT, "grid"))
    overrides = {name: value for name, value in overrides.items() if value is not None}
    about: TomlTable = {**_about(top, document), "overrides": overrides, "text": document.text}
    figures = _figures(top.pop("figure", {}), document)
    grids = top.pop("grid", [{}])
    grids = grids if isinstance(grids, list) and grids else [grids]
    starts = document.starts("grid") + [0] * len(grids)
    variants: list[Variant] = []
    tasks: dict[str, Task] = {}
    for table, start in zip(grids, starts, strict=False):
        keys = _overridden(_overridden(top, document.keys_of(table, GRID_KEYS, start)), overrides)
        found = list(Grid(keys, document, start, tasks).variants())
        with document.errors_at("figure", start):
            for name in found[0].figures:
                check_choice("figure", name, figures)
        variants += [replace(each, figures=each.figures or list(figures)) for each in found]
    if (runs := sum(len(variant.seeds) for variant in variants)) > MOST_RUNS:
        with document.errors_at("seeds"):
            raise InputError(f"that is {runs:,} runs; the most is {MOST_RUNS:,}")
    return Experiment(about.pop("name", document.path.stem), about, figures, variants)


def _about(top: TomlTable, document: TomlFile) -> TomlTable:
    about = {name: top.pop(name) for name in _ABOUT if name in top}
    for name, value in about.items():
        with document.errors_at(name):
            checked(name, value, TEXT)
            if name == "claims":
                check_choice("paper", value, PAPERS)
    return about


def _overridden(outer: TomlTable, inner: TomlTable) -> TomlTable:
    """`inner` over `outer`. A budget replaces one of either kind; parameters are merged."""
    dropped = _BUDGETS if inner.keys() & _BUDGETS else ()
    keys = {name: value for name, value in outer.items() if name not in dropped} | inner
    for name in ("set", "parameters"):
        if isinstance(outer.get(name), dict) and isinstance(inner.get(name), dict):
            keys[name] = outer[name] | inner[name]
    return keys


def _figures(tables: object, document: TomlFile) -> dict[str, Figure]:
    if not isinstance(tables, dict):
        with document.errors_at("figure"):
            raise InputError("describe each figure in a table of its own, such as [figure.main]")
    figures: dict[str, Figure] = {}
    known = [field.name for field in fields(Figure)]
    starts = document.starts("figure") + [0] * len(tables)
    for (name, table), start in zip(tables.items(), starts, strict=False):
        if slug(name) != name:
            with document.errors_at("", start):
                raise InputError(f"a figure's name is also its file's, so write it {slug(name)}")
        figures[name] = Figure()
        for key, value in document.keys_of(table, known, start).items():
            with document.errors_at(key, start):
                figures[name] = replace(figures[name], **{key: value})
    return figures
