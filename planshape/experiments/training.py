"""`planshape.train`: one learner on one task, over some seeds."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from planshape.errors import InputError
from planshape.experiments.bar import progress_bar
from planshape.experiments.jobs import Job, Order, Outcome
from planshape.experiments.packing import pack
from planshape.experiments.pool import Pool, check_jobs
from planshape.experiments.statistics import censored_median
from planshape.experiments.store import Store
from planshape.experiments.text import cell, table
from planshape.experiments.variants import (
    SETTINGS,
    TASK_OPTIONS,
    Variant,
    digest,
    seed_list,
    settled,
)
from planshape.files import StrPath
from planshape.learning.run import Run
from planshape.learning.settings import Settings, check_choice
from planshape.shaping.potential import broken_conditions
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task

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
        store = _announced(folder, replace(self._variant, seeds=[run.seed for run in self]))
        for run in self:
            store.add(self._variant, run.seed, pack(self._variant.description, run))
        store.tabulate()

    def report(self, folder: StrPath) -> "Report":
        """Save the runs, report on all that the folder holds, as `planshape report` does."""
        from planshape.experiments.reporting.report import report

        self.save(folder)
        return report(folder)

    def __repr__(self) -> str:
        settings = self.settings
        shaping = "no" if settings.shaping == "none" else settings.shaping
        title = f"{cell(self.task.name)}: {settings.agent}"
        title += "" if settings.agent == "asgrl" else f", {shaping} shaping"
        names = [n for n in _COLUMNS if n != "optimal_at" or any(r.optimal_value for r in self)]
        rows = [[summary[name] for name in names] for summary in self.to_dict()["runs"]]
        solved = f"Solved {sum(run.solved_at is not None for run in self)} of {len(self)}"
        if (median := censored_median([run.solved_at for run in self])) is not None:
            solved += f"; median step {median:,.0f}"
        return "\n".join([title, "", table(names, rows), "", f"{solved}.", *self._revisions()])

    def _revisions(self) -> Iterable[str]:
        for run in self:
            if run.revised:
                yield f"\nSeed {run.seed}:"
                yield from (f"  {cell(line)}" for line in run.revised.lines())


def train(
    *source: Any,
    seeds: int | Sequence[int] = 1,
    seed: int = 0,
    jobs: int | None = None,
    out: StrPath | None = None,
    set: Mapping[str, float] | None = None,
    quiet: bool = False,
    keep_policy: bool = True,
    **options: Any,
) -> Results:
    """Train on a task, a compiled plan, or a domain and a problem, once for each seed.

    `options` are those of `planshape train`: `agent`, `shaping`, `base`, `revise`, `steps`,
    `episodes`, `regret`, `memory_limit`, and the keywords of `load_task`. `set` holds the learner's
    parameters. `seeds` is a count, from `seed` on, or a list. `out` is a folder to add each run to.

    >>> results = train("mario", seeds=2, steps=5_000)
    >>> [run.success for run in results]
    [1.0, 1.0]
    """
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        check_choice("option", name, (*SETTINGS, *TASK_OPTIONS, "directory", "seeds", "jobs"))
    chosen = {name: given.pop(name) for name in SETTINGS if name in given}
    if not isinstance(set or {}, Mapping):
        raise InputError(f"set must map the learner's parameters to numbers, not {set!r}")
    settings, wanted = Settings(**chosen, parameters=dict(set or {})), seed_list(seeds, seed)
    check_jobs(jobs)
    task = _task(source, given)
    variant = Variant(task, settled(task, settings), wanted)
    for flaw in broken_conditions(
        variant.settings.shaping, task.plan.size, task.gamma, settings.base
    ):
        warnings.warn(flaw, stacklevel=2)
    store = None if out is None else _announced(out, variant)
    try:
        return Results(variant, _runs(variant, store, keep_policy, jobs, quiet))
    finally:
        if store:
            store.tabulate()


def _task(source: Sequence[Any], options: Mapping[str, Any]) -> Task:
    if len(source) != 1 or not isinstance(source[0], Task):
        return load_task(*source, **options)
    if options:
        raise InputError(f"this task is already loaded; give {', '.join(options)} to load_task")
    return source[0]


def _announced(folder: StrPath, variant: Variant) -> Store:
    store = Store(folder)
    store.announce(f"train-{variant.folder}-{digest(list(variant.seeds))}", [variant])
    return store


def _runs(
    variant: Variant, store: Store | None, keep_policy: bool, processes: int | None, quiet: bool
) -> list[Run]:
    order = Order(variant.settings, 0, keep_policy, description=store and variant.description)
    jobs = [Job(variant.task, order._replace(seed=seed)) for seed in variant.seeds]
    runs: dict[int, Run] = {}

    def keep(index: int, outcome: Outcome) -> None:
        seed, run = variant.seeds[index], outcome.run
        if store:
            store.record(variant, seed, outcome)
        if outcome.error:
            raise outcome.error
        assert run
        runs[index] = run

    with progress_bar(len(jobs), quiet=quiet) as show:
        Pool(jobs, keep, lambda share: show(len(runs), share)).run(processes)
    return [runs[index] for index in range(len(jobs))]
