"""`planshape.train`: one learner on one task, over some seeds."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from planshape.experiments.execution.dispatch import perform_all
from planshape.experiments.execution.jobs import Job, JobResult, Request
from planshape.experiments.execution.results import Results
from planshape.experiments.specification import variants
from planshape.experiments.specification.variants import SETTINGS, TASK_OPTIONS, Variant
from planshape.experiments.storage.store import Store
from planshape.files import StrPath
from planshape.learning.settings import Settings
from planshape.options import check_choice, checked
from planshape.shaping.potential import broken_conditions
from planshape.tasks.loading import task_of
from planshape.toml_file import KEY_VALUE_TABLE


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
    `episodes`, `regret`, `restore`, `memory_limit`, `set` for the learner's parameters, and the
    keywords of `load_task`. `agent` may also be a class. `seeds` is a count, from `seed` on, or a
    list. `out` is a folder to add runs to.

    >>> results = train("mario", seeds=2, steps=5_000, jobs=1)
    >>> [run.success for run in results]
    [1.0, 1.0]
    """
    variant = variant_of(*source, seeds=seeds, seed=seed, **options)
    results = train_variant(variant, jobs, out, quiet, keep_policy)
    return Results(variant, (result.run for result in results if result.run))


def variant_of(*source: Any, seeds: Any, seed: Any, **options: Any) -> Variant:
    """Check the arguments of `train`, and load their task."""
    given = {name: value for name, value in options.items() if value is not None}
    known = (*SETTINGS, *TASK_OPTIONS, "set", "directory", "seeds", "jobs")
    for name in given:
        check_choice("option", name, known)
    parameters = checked("set", given.pop("set", {}), KEY_VALUE_TABLE)
    chosen = {name: given.pop(name) for name in SETTINGS if name in given}
    settings = Settings.of(given.get("directory", "."), **chosen, parameters=parameters)
    wanted, task = variants.seed_list(seeds, seed), task_of(source, given, settings.revise)
    settings = variants.settled(task, settings)
    for flaw in broken_conditions(settings.shaping, task.plan.size, task.gamma, settings.base):
        warnings.warn(flaw, stacklevel=3)
    return Variant(task, settings, wanted)


def train_variant(
    variant: Variant,
    processes: int | None,
    out: StrPath | None,
    quiet: bool = False,
    keep_policy: bool = True,
    keep_run: bool = True,
) -> list[JobResult]:
    """Do a run for each seed. The first that fails ends them all, and its error is raised."""
    variants.check_jobs(processes)
    store = None if out is None else Store(out)
    description = variant.description if store else None
    request = Request(variant.settings, 0, description, keep_policy, keep_run)
    jobs = [Job(variant.task, request._replace(seed=seed)) for seed in variant.seeds]
    results = [JobResult()] * len(jobs)

    def keep(index: int, result: JobResult) -> None:
        if store:
            store.record(variant, variant.seeds[index], result.files, result.error)
        if result.error:
            raise result.error
        results[index] = result._replace(files=None)

    with store.adding_runs(variant.index_name, [variant]) if store else nullcontext():
        perform_all(jobs, keep, processes, quiet=quiet)
    return results
