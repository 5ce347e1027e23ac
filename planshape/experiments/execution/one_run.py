"""The way into `learning`: a task, settings and a seed go in, and a run comes out."""

import random
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from planshape.learning.engine.table import TableCache
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import SUCCESSOR, OnProgress, Trainer
from planshape.revision.training.revising_trainer import RevisingTrainer
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task

# Kernels are the same for every task, so compiling them need not run any of the user's code.
_SMALLEST_TASK = (
    "(define (domain d) (:predicates (done)) (:action finish :parameters () :effect (done)))",
    "(define (problem p) (:domain d) (:init) (:goal (done)))",
)


@contextmanager
def _global_generators_kept() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _seed_global_generators(seed: int) -> None:
    """So that an env which draws from `random` or `numpy.random` repeats, in any process."""
    random.seed(seed)
    np.random.seed(divmod(seed, 2**32))


@_global_generators_kept()
def train_one(
    task: Task,
    settings: Settings,
    seed: int,
    *,
    tables: TableCache | None = None,
    on_progress: OnProgress | None = None,
    keep_policy: bool = True,
) -> Run:
    """Train once. The run depends on the task, the settings and the seed, and on nothing else."""
    if settings.revise and task.plan.model.fluents:  # Revision measures the numbers themselves.
        task = task.with_exact_numbers()
    if not settings.is_tabular:
        return _train_on_envs(task, settings, seed, settings.agent, on_progress, keep_policy)
    needs_archive = settings.restore or getattr(task.open, "is_continuous", False)
    if needs_archive and settings.agent == "explorer":
        return _train_on_envs(task, settings, seed, SUCCESSOR, on_progress, keep_policy)
    tables = tables or TableCache()
    _seed_global_generators(seed if task.varies_with_seed else 0)  # Other seeds reuse the world.
    table = tables.open(task, seed, settings.regret)
    _seed_global_generators(seed)
    try:
        trainer = (RevisingTrainer if settings.revise else Trainer)(task, settings, seed, table)
        trainer.train(on_progress)
        if trainer.stopped:
            tables.clear()
        run = trainer.result(keep_policy and not trainer.has_resigned)
    except BaseException:
        tables.clear()  # An entry may be half filled.
        raise
    finally:
        table.close()
    if trainer.has_resigned:
        return _train_on_envs(task, settings, seed, SUCCESSOR, on_progress, keep_policy, run)
    return run


def _train_on_envs(
    task: Task,
    settings: Settings,
    seed: int,
    agent: str,
    on_progress: OnProgress | None,
    keep_policy: bool,
    earlier: Run | None = None,
) -> Run:
    # Imported late, as Gymnasium loads slowly.
    from planshape.learning.env_trainer import EnvTrainer
    from planshape.revision.training.watching import WatchedTrainer

    kind = WatchedTrainer if settings.revise else EnvTrainer
    _seed_global_generators(seed if task.varies_with_seed else 0)
    with closing(kind(task, settings, seed, agent, earlier)) as trainer:
        _seed_global_generators(seed)
        trainer.train(on_progress)
        return trainer.result(keep_policy)


def compile_kernels(learners: Iterable[Settings]) -> None:
    """Compile the kernels that runs with these settings need, or load them from disk."""
    task = load_task(*_SMALLEST_TASK)
    for settings in (each for each in learners if each.is_tabular):
        brief = replace(settings, base=None, steps=2, episodes=None, regret=False, restore=False)
        train_one(task, brief, 0, keep_policy=False)
