"""Plans for an env whose problem changes at each reset."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from planshape.errors import InputError
from planshape.pddl.model import Model
from planshape.pddl.reader import read_model
from planshape.pddl.source import is_text
from planshape.pddl.syntax import Node, Word
from planshape.shaping.compiler import compile
from planshape.shaping.plan import CompiledPlan

ProblemWriter = Callable[[Any, Any, dict[str, Any]], str]
"""`problem(env, observation, info)` gives an episode's PDDL problem, from its first observation."""

REMEMBERED = 4096
"""How many problems a process remembers, for all its envs together."""


def plan_for(domain: str, problem: object, progress: str) -> CompiledPlan:
    if not isinstance(problem, str) or not is_text(problem):
        raise InputError(f"`problem` must return the text of a PDDL problem, not {problem!r:.80}")
    return _plan_for_text(domain, problem, progress)


@dataclass(frozen=True)
class _Problem:
    """Problems are equal whatever their names, layout, and order of objects and facts."""

    meaning: Hashable
    text: str = field(compare=False)


@lru_cache(REMEMBERED)
def _plan_for_text(domain: str, text: str, progress: str) -> CompiledPlan:
    return _plan(domain, _Problem(_meaning(read_model(domain, text)), text), progress)


@lru_cache(REMEMBERED)
def _plan(domain: str, problem: _Problem, progress: str) -> CompiledPlan:
    return compile(domain, problem.text, progress=progress)


def _meaning(model: Model) -> Hashable:
    return (
        frozenset((name, frozenset(types)) for name, types in model.objects.items()),
        frozenset(model.init),
        frozenset(model.values.items()),
        _shape(model.sections[":goal"]),
        model.has_costs,
    )


def _shape(node: Node) -> Hashable:
    if isinstance(node, Word):
        return node.text
    parts = map(_shape, node.rest)
    return node.head, frozenset(parts) if node.head in ("and", "or") else tuple(
        map(_shape, node.items)
    )
