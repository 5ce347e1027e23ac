"""The compiled plan, which holds all that shaping needs: tracking it runs no planner."""

import json
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from planshape.errors import InputError
from planshape.files import StrPath, read_text, write_atomically
from planshape.limits import Deadline
from planshape.options import check_choice
from planshape.pddl.model import Model
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source
from planshape.shaping import MEASURES, plan_file
from planshape.shaping.subgoals import Landmark, Subgoal, grouped

# Compiling loads no tracker, and tracking no planner: each method imports what it needs.
if TYPE_CHECKING:
    from planshape.planning.relaxation import Relaxation
    from planshape.shaping.array_tracker import ArrayTracker
    from planshape.shaping.goal import Goal
    from planshape.shaping.labels import Signature
    from planshape.shaping.measures.progress import Progress
    from planshape.shaping.tracker import Tracker

_MOST_SHOWN = 200
"""A notebook shows a graph of more boxes as text, as it would be slow to draw."""


@dataclass(frozen=True)
class CompiledPlan:
    """A plan, its subgoal graph and the PDDL that they came from.

    >>> plan = planshape.load_task("mario").plan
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
    function_arities: tuple[tuple[str, int], ...] = field(default=(), repr=False)
    _model: Model | None = field(default=None, repr=False, compare=False)

    @cached_property
    def signature(self) -> "Signature":
        """The names that a label may use, and what the plan asks about numbers."""
        from planshape.shaping.labels import Signature

        signature = Signature(dict(self.arities), self.objects, dict(self.function_arities))
        if not signature.functions:
            return signature
        from planshape.shaping.plan_numbers import plan_scale

        scale = plan_scale(self.model, self.subgoals, self.landmarks, self.progress == "distance")
        return replace(signature, scale=scale)

    @cached_property
    def model(self) -> Model:
        """The checked PDDL. A plan that was loaded or unpickled reads its text on first use."""
        return self._model or read_model(
            Source("<domain>", self.domain), Source("<problem>", self.problem)
        )

    @property
    def size(self) -> int:
        """The highest plan step of its measure of progress, |P|."""
        counted = {"plan": self.subgoals, "landmarks": self.landmarks, "distance": self.shortest}
        return len(counted[self.progress])

    @cached_property
    def measure(self) -> "Progress[Any]":
        from planshape.shaping.measures.by_landmarks import LandmarkProgress
        from planshape.shaping.measures.by_subgoals import PlanProgress

        if self.progress == "distance":
            from planshape.shaping.measures.by_distance import DistanceProgress

            return DistanceProgress(self.model, self.shortest)
        if self.progress == "landmarks":
            return LandmarkProgress(self.landmarks)
        return PlanProgress(self.subgoals)

    @cached_property
    def goal(self) -> "Goal":
        """The problem's goal, as a test on labels."""
        from planshape.shaping.goal import Goal

        return Goal(self.model, self.subgoals)

    def tracker(self) -> "Tracker":
        from planshape.shaping.tracker import Tracker

        return Tracker(self.measure, self.signature)

    def array_tracker(self) -> "ArrayTracker":
        """A tracker of pure functions over arrays, for batches of envs in NumPy, JAX or PyTorch."""
        from planshape.shaping.array_tracker import ArrayTracker

        return ArrayTracker(self.measure, self.signature, self.model, self.subgoals)

    def with_progress(self, name: str) -> "CompiledPlan":
        """The same task and plan, under another measure of progress."""
        check_choice("measure of progress", name, MEASURES)
        return self._with_progress(name, None, Deadline())

    def _with_progress(
        self, name: str, relaxed: "Relaxation | None", deadline: Deadline
    ) -> "CompiledPlan":
        """`relaxed` is the model's relaxation, if it is at hand: grounding can take seconds."""
        if name == self.progress:
            return self
        from planshape.planning.search.distances import shortest_plan
        from planshape.shaping.landmark_graph import landmark_graph

        plan = replace(self, progress=name, landmarks=(), shortest=(), _model=self.model)
        if name == "landmarks":
            return replace(plan, landmarks=landmark_graph(self.model, relaxed, deadline))
        if name == "distance":
            is_shortest = self.optimal and not self.model.has_costs
            shortest = self.plan if is_shortest else shortest_plan(self.model, deadline)
            return replace(plan, shortest=shortest)
        return plan

    def to_dict(self) -> dict[str, Any]:
        return plan_file.encode(self.__getstate__())

    @classmethod
    def from_dict(cls, data: object) -> "CompiledPlan":
        return cls(**plan_file.decode(data))

    def save(self, path: StrPath) -> None:
        write_atomically(path, plan_file.dumps(self.to_dict()))

    def draw(self, path: StrPath) -> None:
        """Write the graph as SVG, PNG, PDF or DOT, by the file's suffix."""
        from planshape.shaping.display.drawing import format_of

        write_atomically(path, self.picture(format_of(path)))

    def picture(self, kind: str) -> bytes:
        """The graph, as the content of an `svg`, `png`, `pdf` or `dot` file."""
        from planshape.shaping.display.drawing import draw

        return draw(self.landmarks if self.progress == "landmarks" else self.subgoals, kind)

    def _repr_html_(self) -> str | None:
        from planshape import markup

        is_legible = len(grouped(self.subgoals)) <= _MOST_SHOWN
        return markup.picture(self.picture("svg"), "The subgoal graph") if is_legible else None

    def __getstate__(self) -> dict[str, Any]:
        """Pickles and copies hold the data alone, without the parsed model or any cache."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}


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
