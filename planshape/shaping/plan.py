"""The compiled plan: all that shaping needs, with no planner."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import MappingProxyType
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath, read_text, write_atomically
from planshape.shaping import plan_file as storage
from planshape.shaping.measures.by_landmarks import LandmarkProgress
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.measures.progress import Progress
from planshape.shaping.subgoals import Landmark, Subgoal
from planshape.shaping.tracker import Tracker


@dataclass(frozen=True)
class CompiledPlan:
    """A plan, its subgoal graph and the PDDL that they came from.

    >>> plan = planshape.compile("domain.pddl", "problem.pddl")
    >>> plan.save("task.json")
    >>> planshape.load("task.json") == plan
    True
    """

    plan: tuple[str, ...]
    cost: float
    optimal: bool
    subgoals: tuple[Subgoal, ...] = field(repr=False)
    domain: str = field(repr=False)
    problem: str = field(repr=False)
    arities: tuple[tuple[str, int], ...] = field(repr=False)
    objects: frozenset[str] = field(repr=False)
    planner: str = "builtin"
    """What found the plan; `user` if it was supplied."""
    flaw: str | None = None
    """Why a supplied plan fails in the model, if it does."""
    progress: str = "plan"
    landmarks: tuple[Landmark, ...] = field(default=(), repr=False)
    """Only when `progress` is `landmarks`."""
    shortest: tuple[str, ...] = field(default=(), repr=False)
    """A plan with the fewest actions; only when `progress` is `distance`."""

    @property
    def predicates(self) -> Mapping[str, int]:
        """Each predicate's arity."""
        return MappingProxyType(self._predicates)

    @cached_property
    def _predicates(self) -> dict[str, int]:
        return dict(self.arities)

    @property
    def size(self) -> int:
        """The highest step of its measure of progress, |P|."""
        counted = {"plan": self.subgoals, "landmarks": self.landmarks, "distance": self.shortest}
        return len(counted[self.progress])

    @cached_property
    def measure(self) -> Progress[Any]:
        if self.progress == "distance":
            from planshape.shaping.measures.by_distance import DistanceProgress

            return DistanceProgress(self.domain, self.problem, self.shortest)
        if self.progress == "landmarks":
            return LandmarkProgress(self.landmarks)
        return PlanProgress(self.subgoals)

    def tracker(self) -> Tracker:
        return Tracker(self.measure)

    def with_progress(self, name: str) -> "CompiledPlan":
        """The same task and plan, under another measure of progress."""
        from planshape.shaping.compiler import remeasure

        return self if name == self.progress else remeasure(self, name)

    def to_dict(self) -> dict[str, Any]:
        return storage.encode(self.__getstate__())

    @classmethod
    def from_dict(cls, data: object) -> "CompiledPlan":
        return cls(**storage.decode(data))

    def save(self, path: StrPath) -> None:
        write_atomically(path, storage.dumps(self.to_dict()))

    def draw(self, path: StrPath) -> None:
        """Write the graph as SVG, PNG or DOT, by the file's suffix."""
        from planshape.shaping.drawing import draw

        draw(self.landmarks if self.progress == "landmarks" else self.subgoals, path)

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave the caches behind."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


def load(path: StrPath) -> CompiledPlan:
    """Read a plan that `CompiledPlan.save` or `planshape compile -o` wrote."""
    text = read_text(path)
    advice = "write it again with 'planshape compile'"
    try:
        return CompiledPlan.from_dict(json.loads(text))
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        message = f"{place}: not a compiled plan, as it is not whole JSON ({error.msg}); {advice}"
        raise InputError(message, str(path), error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: not a compiled plan; {advice}", str(path)) from None
    except InputError as error:
        raise InputError(f"{path}: {error}", str(path)) from None
