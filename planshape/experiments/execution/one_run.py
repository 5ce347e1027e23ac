"""The way into `learning`: a task, settings and a seed go in, and a run comes out."""

from collections.abc import Iterable
from dataclasses import replace

from planshape.learning.engine.table import TableCache
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import OnProgress, Trainer
from planshape.revision.training.revising_trainer import RevisingTrainer
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task

# Kernels are the same for every task, so compiling them need not run any of the user's code.
_SMALLEST_TASK = (
    "(define (domain d) (:predicates (done)) (:action finish :parameters () :effect (done)))",
    "(define (problem p) (:domain d) (:init) (:goal (done)))",
)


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
    tables = tables or TableCache()
    table = tables.open(task, seed, settings.regret)
    try:
        trainer = (RevisingTrainer if settings.revise else Trainer)(task, settings, seed, table)
        trainer.train(on_progress)
        if trainer.stopped:
            tables.clear()
        return trainer.result(keep_policy)
    except BaseException:
        tables.clear()  # An entry may be half filled.
        raise
    finally:
        table.close()


def compile_kernels(learners: Iterable[Settings]) -> None:
    """Compile the kernels that runs with these settings need, or load them from disk."""
    task = load_task(*_SMALLEST_TASK)
    for settings in learners:
        brief = replace(settings, base=None, steps=2, episodes=None, regret=False)
        train_one(task, brief, 0, keep_policy=False)
