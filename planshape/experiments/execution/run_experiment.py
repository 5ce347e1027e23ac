"""`planshape.run`: do whatever runs of an experiment its folder does not have yet."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planshape.errors import InputError, LimitError
from planshape.experiments.reporting.summaries import overview
from planshape.experiments.specification.digests import digest
from planshape.experiments.specification.experiment import read_experiment
from planshape.experiments.specification.variants import Variant, check_jobs
from planshape.experiments.storage.records import TABLE
from planshape.experiments.storage.store import Store
from planshape.experiments.storage.study import Study
from planshape.files import StrPath
from planshape.text import count, slug


@dataclass(frozen=True, repr=False)
class Tally:
    """What `run` returns: how many runs finished, stopped or failed. It prints as a table."""

    study: Study
    reused: int
    """How many of its runs were stored already."""

    def _repr_html_(self) -> str:
        from planshape.experiments.reporting.report import glance  # Matplotlib loads slowly.

        return glance(self.study, str(self))

    def to_dict(self) -> dict[str, Any]:
        counts = self.study.counts()
        return {
            "out": str(self.study.folder),
            "table": str(self.study.folder / TABLE),
            "total": sum(counts.values()),
            "reused": self.reused,
            **counts,
            "errors": dict(self.study.errors()),
        }

    @property
    def exit_status(self) -> int:
        counts = self.study.counts()
        if counts["failed"]:
            return InputError.exit_status
        return LimitError.exit_status if counts["stopped"] else 0

    def __repr__(self) -> str:
        counts = {**self.study.counts(), "stored earlier": self.reused}
        parts = ", ".join(f"{n:,} {name}" for name, n in counts.items() if n or name == "failed")
        total = count(sum(self.study.counts().values()), "run")
        return f"{overview(self.study.variants)}\n\n{total} in {self.study.folder}: {parts}."


def run(
    experiment: StrPath | Mapping[str, Any],
    out: StrPath | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    seeds: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    quiet: bool = False,
) -> Tally:
    """Run an experiment file or dict, or what is left of it. A failed run is recorded, not raised.

    `out` is by default `NAME-results`, beside the file. `cluster` is a Dask scheduler's address.
    `seeds`, `steps` and `episodes` replace the file's, for a quick look.

    >>> run({"task": "mario", "seeds": 2, "steps": 100}, "results", jobs=1).to_dict()["finished"]
    2
    """
    check_jobs(jobs)
    if jobs and cluster:
        raise InputError("give either jobs or a cluster, not both: its workers decide")
    wanted = read_experiment(experiment, seeds=seeds, steps=steps, episodes=episodes)
    title = wanted.about["name"]
    file = Path(slug(title) if isinstance(experiment, Mapping) else experiment)
    store = Store(file.with_name(f"{file.stem}-results") if out is None else out)
    runs = _in_order(wanted.variants)
    left = [(variant, seed) for variant, seed in runs if not store.has(variant, seed)]
    reused = len(runs) - len(left)
    if reused and left:
        logging.getLogger(__name__).info(f"Resuming: {reused:,} of {len(runs):,} runs are stored.")
    if isinstance(experiment, Mapping):  # With no name, it is known by its runs, and replaces none.
        listed = [(variant.folder, seed) for variant, seed in runs]
        file, title = store.folder, title if "name" in experiment else digest(listed)
    name, source = store.identify(file, title)
    with store.adding_runs(name, wanted.variants, **wanted.about, source=source):
        if left:
            _perform(left, store, processes=jobs, cluster=cluster, quiet=quiet, done_earlier=reused)
    return Tally(Study(store.folder, name), reused)


def _perform(runs: Sequence[tuple[Variant, int]], store: Store, **options: Any) -> None:
    # Imported only now, since they load Numba, which a finished experiment does not need.
    from planshape.experiments.execution.dispatch import perform_all
    from planshape.experiments.execution.jobs import Job, JobResult, Request

    def keep(index: int, result: JobResult) -> None:
        store.record(*runs[index], result.files, result.error)

    jobs = [Job(each.task, Request(each.settings, seed, each.description)) for each, seed in runs]
    isolated = any(task.has_user_code or request.settings.learner for task, request in jobs)
    perform_all(jobs, keep, isolated=isolated, **options)


def _in_order(variants: Sequence[Variant]) -> list[tuple[Variant, int]]:
    """Each run once, ordered so that runs which can share a table are neighbours."""
    runs = {(each.folder, seed): (each, seed) for each in variants for seed in each.seeds}
    worlds: dict[str, int] = {}
    for variant in variants:
        worlds.setdefault(variant.task.fingerprint, len(worlds))

    def table_of(run: tuple[Variant, int]) -> tuple[int, int, bool]:
        task, settings = run[0].task, run[0].settings
        return worlds[task.fingerprint], run[1] * task.varies_with_seed, settings.regret

    return sorted(runs.values(), key=table_of)
