"""Watch the default learner explore a world, as random episodes seldom reach a late subgoal."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from planshape.inspection.sample import NOTHING, Sample
from planshape.learning.engine.simulation import FOREVER, Simulation
from planshape.learning.engine.stepping import CHANGE, ORIGIN
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer
from planshape.tasks.task import Task


def explore_world(
    task: Task, sample: Sample, seed: int, episodes: int | None, is_enough: Callable[[], bool]
) -> None:
    """Go on until `sample` has so many `episodes`, or else until it `is_enough`."""
    table, earlier = TableCache().open(task, seed, regret=False), replace(sample)
    trainer, last = Trainer(task, Settings(), seed, table), (episodes or FOREVER) - sample.episodes
    simulation, clock = trainer.simulation, trainer.simulation.clock
    simulation.journal = np.zeros(1, CHANGE)
    while simulation.episodes < last:
        trainer.advance(FOREVER, last)
        _read_journal(simulation, sample)
        log = simulation.log[: simulation.episodes]
        sample.steps = earlier.steps + simulation.steps
        sample.successes = earlier.successes + int(
            max(log["success"].sum(), clock["first_goal"] > 0)
        )
        sample.cut_off = earlier.cut_off + int((log["length"] == task.episode_steps).sum())
        sample.goal_only = earlier.goal_only + int(clock["goal_only"])
        sample.reward_only = earlier.reward_only + int(clock["reward_only"])
        if not episodes and is_enough():
            break
    table.finish_run()


def _read_journal(simulation: Simulation, sample: Sample) -> None:
    """Count the episodes begun and the subgoals achieved since the last reading."""
    entries = simulation.journal[: simulation.clock["noted"]][["tracker", "after"]]
    simulation.clock["noted"] = 0
    states: Any = simulation.tracking.states
    for (tracker, label), times in Counter(entries.tolist()).items():
        before = NOTHING if tracker == ORIGIN else states[tracker]
        after = states[simulation.tracking.follow(tracker, label)[0]]
        sample.note(before, after, simulation.table.labels[label], times)
        sample.episodes += times * (tracker == ORIGIN)
