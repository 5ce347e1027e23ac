"""Revise a model with no learner: by exploring its world, or from recorded episodes."""

from contextlib import closing
from typing import Any

from planshape.errors import InputError
from planshape.learning.settings import Settings
from planshape.options import checked, whole
from planshape.revision.constants import CONFIDENCE
from planshape.revision.record import Revised, TrainingTime
from planshape.revision.recorded import Episodes, recorded_evidence, revised_by
from planshape.tasks.loading import task_of
from planshape.tasks.task import Task


def revise(
    *source: Any,
    recorded: Episodes | None = None,
    steps: int | None = None,
    seed: int = 0,
    confidence: float = CONFIDENCE,
    every_edit: bool = False,
    **options: Any,
) -> Revised:
    """Correct a model, or write the actions of one that has none.

    `source` and `options` are `load_task`'s, or `source` is a task. Its world is explored for at
    most `steps`, unless episodes are `recorded`: a file, or lists of labels. With `every_edit`, a
    rough model also gets the edits that do not change its plans.

    >>> [str(change).split(": ")[1] for change in revise("flags-incorrect").revisions]
    ['remove (flag-in flag-b room-b)', 'remove (flag-in flag-e room-e)']
    """
    confidence, seed = checked("confidence", confidence), checked("seed", seed, whole(0, 2**63 - 1))
    task = task_of(source, options, planless=True)
    if not task.has_model:
        raise InputError("name a task, or a domain and a problem: there is no model to revise")
    if recorded is not None:
        evidence = recorded_evidence(task.plan.model, recorded, confidence)
        return revised_by(task.plan, evidence, TrainingTime(0, 0), every_edit)
    task = task.with_exact_numbers() if task.plan.model.fluents else task
    explore = _watched if getattr(task.open, "is_continuous", False) else _searched
    return explore(task, Settings(steps=steps, confidence=confidence), seed, every_edit)


# Both import late, as recorded episodes need neither kernels nor Gymnasium.


def _searched(task: Task, settings: Settings, seed: int, every_edit: bool) -> Revised:
    """Search the task's world until nothing is in doubt, or the steps run out."""
    from planshape.learning.engine.simulation import Simulation
    from planshape.learning.engine.table import TableCache
    from planshape.learning.engine.tracking import TrackerTable
    from planshape.revision.training.search import Search

    with closing(TableCache().open(task, seed, regret=False)) as table:
        tracking = TrackerTable(task.plan.measure, table.labels, None)
        simulation = Simulation(task, table, tracking, seed)
        search = Search(task, simulation, settings.confidence, every_edit)
        search.run(settings.steps or task.steps)
        table.finish_run()
    search.reviser.review(TrainingTime(simulation.steps, simulation.episodes), is_last=True)
    return search.reviser.result(simulation.steps).without_undone_changes()


def _watched(task: Task, settings: Settings, seed: int, every_edit: bool) -> Revised:
    """No search can try every action in every continuous state, so watch the explorer instead."""
    from planshape.learning.trainer import SUCCESSOR
    from planshape.revision.training.watching import WatchedTrainer

    with closing(WatchedTrainer(task, settings, seed, SUCCESSOR)) as trainer:
        trainer.train()
        return trainer.revised(every_edit)
