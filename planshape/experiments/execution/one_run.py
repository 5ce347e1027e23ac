"""The way into `learning`: a task, settings and a seed go in, and a run comes out."""

from dataclasses import replace

from planshape.learning.engine.table import TableCache
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.learning.trainer import OnProgress, Trainer
from planshape.revision.training.revising_trainer import RevisingTrainer
from planshape.tasks.task import Task


def train_one(
    task: Task,
    settings: Settings,
    seed: int,
    *,
    tables: TableCache | None = None,
    on_progress: OnProgress | None = None,
    keep_policy: bool = True,
) -> Run:
    """The run depends on the task, the settings and the seed, and on nothing else."""
    tables = tables or TableCache()
    table = tables.open(task, seed, settings.regret)
    try:
        session = (RevisingTrainer if settings.revise else Trainer)(task, settings, seed, table)
        session.train(on_progress)
        if session.stopped:
            tables.clear()
        return session.result(keep_policy)
    except BaseException:
        tables.clear()  # An entry may be half filled.
        raise
    finally:
        table.close()


def warm_up(task: Task, settings: Settings) -> None:
    """Compile the learner's kernels, so that workers started afterwards find them on disk."""
    train_one(task, replace(settings, steps=2, episodes=None, regret=False), 0, keep_policy=False)
