"""Watch the default learner explore a world, as random episodes seldom reach a late subgoal."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf
from time import monotonic
from typing import Any

from planshape.inspection.sample import NOTHING, Sample
from planshape.learning.engine.jit import seconds_compiling
from planshape.learning.engine.simulation import FOREVER, Simulation
from planshape.learning.engine.stepping import ORIGIN
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer
from planshape.revision.constants import CONFIDENCE
from planshape.revision.evidence import Evidence
from planshape.revision.training.search import Search
from planshape.tasks.task import Task

SEARCH_STEPS, SEARCH_SECONDS = 100_000, 2.0
"""For trying the model's actions where they are in doubt. `--episodes` lifts the limit on time."""


def explore_world(
    task: Task, sample: Sample, seed: int, episodes: int | None, is_enough: Callable[[], bool]
) -> Callable[[], Evidence]:
    """Go on until `sample` has so many `episodes`, or else until it `is_enough`.

    Returns a function that gathers the evidence on the model's actions, which takes more steps.
    """
    table, earlier = TableCache().open(task, seed, regret=False), replace(sample)
    trainer, last = Trainer(task, Settings(), seed, table), (episodes or FOREVER) - sample.episodes
    simulation, clock = trainer.simulation, trainer.simulation.clock
    search = Search(task, simulation, CONFIDENCE)
    search.share(trainer.agent)
    while simulation.episodes < last:
        trainer.advance(FOREVER, last)
        _count_journal(simulation, sample)
        search.read()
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
    return partial(settle, search, episodes)


def settle(search: Search, episodes: int | None) -> Evidence:
    end = monotonic() - seconds_compiling() + (inf if episodes else SEARCH_SECONDS)
    search.read()
    search.run(SEARCH_STEPS, lambda: monotonic() - seconds_compiling() > end)
    return search.evidence


def _count_journal(simulation: Simulation, sample: Sample) -> None:
    """Count the episodes begun and the subgoals achieved since the search last read the journal."""
    entries = simulation.journal[: simulation.clock["noted"]][["tracker", "after"]]
    states: Any = simulation.tracking.states
    for (tracker, label), times in Counter(entries.tolist()).items():
        before = NOTHING if tracker == ORIGIN else states[tracker]
        after = states[simulation.tracking.follow(tracker, label)[0]]
        sample.note(before, after, simulation.table.labels[label], times)
        sample.episodes += times * (tracker == ORIGIN)
