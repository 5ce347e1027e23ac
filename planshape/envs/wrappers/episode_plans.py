"""Plans for an env whose PDDL problem changes at each reset."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from planshape.errors import InputError
from planshape.pddl.model import Model, conjuncts
from planshape.pddl.reader import read_model
from planshape.pddl.source import is_text
from planshape.shaping.compiler import compile_model
from planshape.shaping.plan import CompiledPlan

ProblemWriter = Callable[[Any, Any, dict[str, Any]], str]
"""`problem(env, observation, info)` gives an episode's PDDL problem, from its first observation."""

CACHED_PLANS = 4096
"""How many plans a process keeps, for all its envs together."""


def plan_for(problem: object, like: CompiledPlan) -> CompiledPlan:
    """The plan for a problem's text, with the domain and the measure of progress of `like`."""
    if not isinstance(problem, str) or not is_text(problem):
        raise InputError(f"`problem` must return the text of a PDDL problem, not {problem!r:.80}")
    return _plan_for_text(like.domain, problem, like.progress)


@dataclass(frozen=True)
class _ModelKey:
    """A cache key under which problems are equal whatever their names, layout and order."""

    meaning: Hashable
    model: Model = field(compare=False)


@lru_cache(CACHED_PLANS)
def _plan_for_text(domain: str, problem: str, progress: str) -> CompiledPlan:
    model = read_model(domain, problem)
    facts = model.objects.items(), model.init, model.values.items(), conjuncts(model.goal)
    metric = None if model.metric is None else frozenset(model.metric.items())
    meaning = domain, metric, *map(frozenset, facts)
    return _plan_for_model(_ModelKey(meaning, model), progress)


@lru_cache(CACHED_PLANS)
def _plan_for_model(key: _ModelKey, progress: str) -> CompiledPlan:
    return compile_model(key.model, progress=progress)
