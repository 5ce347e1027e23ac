"""A variant is a task with settings: everything that a run depends on, except its seed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from planshape.errors import InputError
from planshape.experiments.specification.digests import code_digest, digest
from planshape.files import JsonObject
from planshape.learning.settings import Settings
from planshape.options import checked, whole
from planshape.shaping.potential import potentials
from planshape.tasks.task import Task
from planshape.text import slug

TASK_OPTIONS = (
    *("env", "labeller", "state", "world", "parameters", "progress", "success"),
    *("slip", "gamma", "goal_reward", "episode_steps"),
)
SETTINGS = tuple(
    field.name for field in fields(Settings) if field.name not in ("parameters", "learner")
)
MOST_RUNS = 1_000_000
MOST_PROCESSES = 4096
LARGEST_SEED = 2**63 - 1


def check_jobs(processes: object) -> None:
    if processes is not None:
        checked("jobs", processes, whole(1, MOST_PROCESSES))


def seed_list(seeds: Any, first: Any = 0) -> Sequence[int]:
    """The seeds that `seeds` lists, or, if it is a count, that many from `first` on."""
    if isinstance(seeds, list | tuple | range) and 0 < len(seeds) <= MOST_RUNS:
        return list(dict.fromkeys(checked("a seed", s, whole(0, LARGEST_SEED)) for s in seeds))
    seeds = checked("seeds", seeds, whole(1, MOST_RUNS))
    first = checked("seed", first, whole(0, LARGEST_SEED - seeds))
    return range(first, first + seeds)


def settled(task: Task, settings: Settings) -> Settings:
    """Fill in the defaults and drop what has no effect, so that equal runs have equal settings."""
    if not task.has_model and (settings.shaping != "none" or settings.revise):
        raise InputError("name a task, or a domain and a problem; only --shaping none needs none")
    potentials(settings.potential, task.plan.size, task.goal_reward, settings.base)
    shaping = "none" if settings.agent == "asgrl" else settings.shaping
    base = settings.base_for(task.plan.size, task.goal_reward, task.gamma)
    return replace(
        settings,
        shaping=shaping,
        # Revision changes the plan's length, and with it the default base.
        base=None if shaping != "exponential" else settings.base if settings.revise else base,
        steps=None if settings.episodes else settings.steps or task.steps,
    )


@dataclass(frozen=True, eq=False)
class Variant:
    task: Task
    settings: Settings
    seeds: Sequence[int]
    label: str | None = None
    panel: str | None = None
    figures: Sequence[str] = ()

    @cached_property
    def description(self) -> JsonObject:
        """The settings as stored with each run. Their `key` changes whenever the results could."""
        task, settings, learner = self.task, self.settings, self.settings.learner
        described = {
            "task": task.name,
            "agent": settings.agent,
            "shaping": settings.shaping,
            "base": settings.base,
            "progress": task.plan.progress,
            "success_rule": task.success_rule,
            "revise": bool(settings.revise),
            "confidence": settings.confidence if settings.revise else None,
            "restore": bool(settings.restore),
            "gamma": task.gamma,
            "goal_reward": task.goal_reward,
            "episode_steps": task.episode_steps,
            "slip": task.slip,
            "budget_steps": settings.steps,
            "budget_episodes": settings.episodes,
            "measures_regret": bool(settings.regret),
            "memory_limit": min(settings.memory_limit, 1e9),  # JSON has no infinity.
            "set": {name: _stored(value) for name, value in settings.all_parameters().items()},
            "parameters": _short_parameters(task),
            "world": task.fingerprint[:16],
            "plan": digest(task.plan.to_dict()),
            "code": digest([code_digest(), learner.fingerprint]) if learner else code_digest(),
        }
        return {"key": digest(described), **described}

    @cached_property
    def folder(self) -> str:
        name = f"{slug(self.task.name)}-{slug(self.settings.agent)}-{self.settings.shaping}"
        return f"{name}-{self.description['key']}"

    @property
    def index_name(self) -> str:
        """The name of the index file that lists these runs, when `train` stores them."""
        return f"train-{self.folder}-{digest(list(self.seeds))}"

    @property
    def task_folder(self) -> str:
        identity = [self.description["world"], self.description["plan"]]
        return f"{slug(self.task.name)}-{digest(identity)}"


def _stored(value: Any) -> float | str:
    """A learner's parameter as a number, or else as text."""
    return float(value) if isinstance(value, int | float) else str(value)


def _short_parameters(task: Task) -> JsonObject:
    """The world's parameters that fit in a table's cell. The fingerprint covers them all."""
    return {
        name: value
        for name, value in task.parameters.items()
        if isinstance(value, int | float | str) and re.fullmatch(".{0,80}", str(value))
    }
