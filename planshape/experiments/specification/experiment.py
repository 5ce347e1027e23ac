"""An experiment file, read and checked in full before anything runs."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from planshape.errors import InputError
from planshape.experiments.specification.dict_file import DictFile
from planshape.experiments.specification.figure import Figure
from planshape.experiments.specification.grid import GRID_KEYS, Grid, TomlTable
from planshape.experiments.specification.papers import PAPERS
from planshape.experiments.specification.variants import MOST_RUNS, Variant
from planshape.files import StrPath
from planshape.options import check_choice, checked
from planshape.tasks.task import Task
from planshape.text import slug
from planshape.toml_file import TEXT, TomlFile

_BUDGETS = ("steps", "episodes")
_ABOUT = ("title", "description", "name", "claims")
_SYNONYMS = {f"{name}s": name for name in ("task", "agent", "grid", "figure", "base", "shaping")}
_SYNONYMS |= {"potential": "shaping", "potentials": "shaping"}


class Experiment(NamedTuple):
    about: TomlTable
    """What is stored of it: name, title, description, claims, figures, text and overrides."""
    variants: list[Variant]


def read_experiment(given: StrPath | Mapping[str, Any], **overrides: Any) -> Experiment:
    """`overrides`, such as `seeds` or `steps`, replace what every grid says."""
    document = (
        DictFile(given, _SYNONYMS)
        if isinstance(given, Mapping)
        else TomlFile(Path(given), _SYNONYMS)
    )
    top = document.keys_of(document.parse(), (*GRID_KEYS, *_ABOUT, "grid"))
    overrides = {name: value for name, value in overrides.items() if value is not None}
    about = {"name": document.path.stem, **_about(top, document)}
    figures = _figures(top.pop("figure", {}), document)
    grids = top.pop("grid", [{}])
    grids = grids if isinstance(grids, list) and grids else [grids]
    starts = document.starts("grid") + [0] * len(grids)
    variants: list[Variant] = []
    tasks: dict[str, Task] = {}
    for table, start in zip(grids, starts, strict=False):
        keys = _overridden(_overridden(top, document.keys_of(table, GRID_KEYS, start)), overrides)
        found = list(Grid(keys, document, start, tasks).combine())
        with document.errors_at("figure", start):
            for name in found[0].figures:
                check_choice("figure", name, figures)
        variants += [replace(each, figures=each.figures or list(figures)) for each in found]
    if (runs := sum(len(variant.seeds) for variant in variants)) > MOST_RUNS:
        with document.errors_at("seeds"):
            raise InputError(f"that is {runs:,} runs; the most is {MOST_RUNS:,}")
    about |= {"figures": figures, "overrides": overrides, "text": document.text}
    return Experiment(about, variants)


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


def _figures(tables: object, document: TomlFile) -> TomlTable:
    if not isinstance(tables, dict):
        with document.errors_at("figure"):
            raise InputError("describe each figure in a table of its own, such as [figure.main]")
    figures: TomlTable = {}
    known = [field.name for field in fields(Figure)]
    starts = document.starts("figure") + [0] * len(tables)
    for (name, table), start in zip(tables.items(), starts, strict=False):
        if slug(name) != name:
            with document.errors_at("", start):
                raise InputError(f"a figure's name is also its file's, so write it {slug(name)}")
        figures[name] = document.keys_of(table, known, start)
        for key, value in figures[name].items():
            with document.errors_at(key, start):
                Figure(**{key: value})
    return figures
