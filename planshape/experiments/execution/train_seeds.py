"""`planshape.train`: one learner on one task, over some seeds."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from planshape.errors import InputError
from planshape.experiments.execution.bar import progress_bar
from planshape.experiments.execution.jobs import Job, JobResult, Order
from planshape.experiments.execution.pool import Pool, check_jobs
from planshape.experiments.specification.variants import (
    SETTINGS,
    TASK_OPTIONS,
    Variant,
    seed_list,
    settled,
)
from planshape.experiments.storage.results import Results
from planshape.experiments.storage.store import Store
from planshape.files import StrPath
from planshape.learning.settings import Settings
from planshape.options import check_choice
from planshape.shaping.potential import broken_conditions
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task


def train(
    *source: Any,
    seeds: int | Sequence[int] = 1,
    seed: int = 0,
    jobs: int | None = None,
    out: StrPath | None = None,
    quiet: bool = False,
    keep_policy: bool = True,
    **options: Any,
) -> Results:
    """Train on a task, a compiled plan, or a domain and a problem, once for each seed.

    `options` are those of the command: `agent`, `shaping`, `base`, `revise`, `confidence`, `steps`,
    `episodes`, `regret`, `memory_limit`, `set` for the learner's parameters, and the keywords of
    `load_task`. `seeds` is a count, from `seed` on, or a list. `out` is a folder to add runs to.

    >>> results = train("mario", seeds=2, steps=5_000)
    >>> [run.success for run in results]
    [1.0, 1.0]
    """
    variant = variant_of(*source, seeds=seeds, seed=seed, **options)
    outcomes = train_variant(variant, jobs, out, quiet, keep_policy=keep_policy)
    return Results(variant, (outcome.run for outcome in outcomes if outcome.run))


def variant_of(*source: Any, seeds: Any, seed: Any, **options: Any) -> Variant:
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        check_choice(
            "option", name, (*SETTINGS, *TASK_OPTIONS, "set", "directory", "seeds", "jobs")
        )
    if not isinstance(parameters := given.pop("set", {}), Mapping):
        raise InputError(f"set must map the learner's parameters to numbers, not {parameters!r}")
    chosen = {name: given.pop(name) for name in SETTINGS if name in given}
    settings, wanted = Settings(**chosen, parameters=dict(parameters)), seed_list(seeds, seed)
    task = _task(source, given)
    settings = settled(task, settings)
    for flaw in broken_conditions(settings.shaping, task.plan.size, task.gamma, settings.base):
        warnings.warn(flaw, stacklevel=3)
    return Variant(task, settings, wanted)


def _task(source: Sequence[Any], options: Mapping[str, Any]) -> Task:
    if len(source) != 1 or not isinstance(source[0], Task):
        return load_task(*source, **options)
    if options:
        raise InputError(f"this task is already loaded; give {', '.join(options)} to load_task")
    return source[0]


def train_variant(
    variant: Variant,
    processes: int | None,
    out: StrPath | None,
    quiet: bool = False,
    keep_policy: bool = True,
    keep_run: bool = True,
) -> list[JobResult]:
    """An outcome for each seed, in order. The first run that fails ends them all."""
    check_jobs(processes)
    store = None if out is None else Store(out)
    description = variant.description if store else None
    order = Order(variant.settings, 0, keep_policy, keep_run, description)
    jobs = [Job(variant.task, order._replace(seed=seed)) for seed in variant.seeds]
    outcomes: dict[int, JobResult] = {}

    def keep(index: int, outcome: JobResult) -> None:
        if store:
            store.record(variant, variant.seeds[index], outcome)
        if outcome.error:
            raise outcome.error
        outcomes[index] = replace(outcome, files=None)

    with (
        store.gathering(variant.index_name, [variant]) if store else nullcontext(),
        progress_bar(len(jobs), quiet=quiet) as show,
    ):
        Pool(jobs, keep, lambda share: show(len(outcomes), share)).run(processes)
    return [outcomes[index] for index in range(len(jobs))]
