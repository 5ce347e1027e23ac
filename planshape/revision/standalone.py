"""Revise a model with no learner: by exploring its world, or from recorded episodes."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from planshape.options import checked, whole
from planshape.revision.constants import CONFIDENCE
from planshape.revision.record import Revised, TrainingTime
from planshape.revision.recorded import Episodes, recorded_evidence
from planshape.revision.reviser import Reviser
from planshape.tasks.loading import load_task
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
    is_loaded = len(source) == 1 and isinstance(source[0], Task) and not options
    task: Task = source[0] if is_loaded else load_task(*source, **options, planless=True)
    if recorded is not None:
        evidence = recorded_evidence(task.plan.model, recorded, confidence)
        reviser = Reviser(task.plan, evidence, every_edit)
        reviser.review(TrainingTime(0, 0), is_last=True)
        return reviser.result(0)
    budget = task.steps if steps is None else checked("steps", steps)
    reviser = explored(task, budget, seed, confidence, every_edit)
    return reviser.result(reviser.now.step)


def explored(
    task: Task,
    steps: int,
    seed: int,
    confidence: float = CONFIDENCE,
    every_edit: bool = False,
    is_over: Callable[[], bool] = lambda: False,
) -> Reviser:
    """Search the task's world until nothing is in doubt, for at most so many steps."""
    # Imported late, as recorded episodes need no kernel.
    from planshape.learning.engine.simulation import Simulation
    from planshape.learning.engine.table import TableCache
    from planshape.learning.engine.tracking import TrackerTable
    from planshape.revision.training.search import Search

    task = task.with_exact_numbers() if task.plan.model.fluents else task
    with closing(TableCache().open(task, seed, regret=False)) as table:
        tracking = TrackerTable(task.plan.measure, table.labels, None)
        simulation = Simulation(task, table, tracking, seed)
        search = Search(task, simulation, confidence, every_edit)
        search.run(steps, is_over)
        table.finish_run()
    search.reviser.review(TrainingTime(simulation.steps, simulation.episodes), is_last=True)
    return search.reviser
