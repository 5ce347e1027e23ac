"""`planshape.train`: one learner on one task, over some seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

from planshape.experiments.bar import progress_bar
from planshape.experiments.jobs import Job, Order, Outcome
from planshape.experiments.pool import Pool
from planshape.experiments.text import table
from planshape.learning.settings import Settings
from planshape.tasks.loading import load_task
from planshape.tasks.task import Task


class Results(list):
    @property
    def runs(self):
        return self

    def to_dict(self):
        return {"runs": [run.to_dict() for run in self]}

    def __repr__(self):
        names = ["seed", "steps", "first_goal", "solved_at", "success", "return", "seconds"]
        return table(names, [[run[n] for n in names] for run in self])


def train(
    *source,
    agent="explorer",
    shaping="exponential",
    base=None,
    steps=None,
    episodes=None,
    revise=False,
    set=None,
    regret=True,
    memory_limit=6.0,
    seeds=1,
    seed=0,
    jobs=None,
    out=None,
    quiet=False,
    keep_policy=True,
    **task_options,
):
    task = (
        source[0] if source and isinstance(source[0], Task) else load_task(*source, **task_options)
    )
    settings = Settings(
        agent, shaping, base, steps, episodes, revise, set or {}, regret, memory_limit
    )
    todo = [Job(task, Order(settings, s, keep_policy)) for s in range(seed, seed + seeds)]
    runs = {}

    def on_outcome(index, outcome):
        if outcome.error:
            raise outcome.error
        runs[index] = outcome.run

    with progress_bar(len(todo), quiet=quiet) as show:
        Pool(todo, on_outcome, lambda share: show(len(runs), share)).run(jobs)
    return Results(runs[i] for i in range(len(todo)))
