"""Follow a batch of episodes with pure functions over arrays of NumPy, JAX or PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple, TypeVar

import numpy as np

from planshape.errors import InputError
from planshape.pddl.literals import atom_of
from planshape.pddl.model import Model
from planshape.pddl.numeric import is_comparison
from planshape.shaping.arrays.batch import Batch, BatchReader, fit
from planshape.shaping.arrays.bit_maps import AnyArray
from planshape.shaping.arrays.distance_table import ArrayDistance
from planshape.shaping.arrays.goal_test import ArrayGoal
from planshape.shaping.arrays.graph_rules import ArrayRules
from planshape.shaping.goal import Goal
from planshape.shaping.labels import Signature
from planshape.shaping.measures.by_distance import DistanceProgress
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.measures.progress import Progress
from planshape.shaping.subgoals import Subgoal

T = TypeVar("T")
ArrayLabels = Mapping[Any, AnyArray] | Batch
"""Atoms and fluents, each with an array of the batch's shape, or with one value for all."""


class TrackerState(NamedTuple):
    """Arrays that all start with the batch's shape. Read them through the tracker."""

    progress: AnyArray
    step: AnyArray
    goal_held: AnyArray
    assumed: AnyArray


class ArrayTracker:
    """The tracker for many envs at once. It keeps no state, so JAX can trace it.

    >>> import numpy as np
    >>> tracker = planshape.load_task("household").plan.array_tracker()
    >>> state = tracker.reset({"(holding-key)": np.array([False, False])})
    >>> state = tracker.update(state, {"(holding-key)": np.array([True, False])})
    >>> tracker.step(state).tolist()
    [1, 0]

    Results are arrays of the labels' library, on their device. `size` is the highest plan step,
    and `names` has the name of each subgoal.
    """

    def __init__(
        self,
        measure: Progress[Any],
        signature: Signature,
        model: Model,
        subgoals: Sequence[Subgoal],
    ) -> None:
        self._arguments = measure, signature, model, subgoals
        self.size, self.names = measure.size, measure.names
        goal = Goal(model, subgoals)
        literals = [*measure.rules.literals()] if isinstance(measure, PlanProgress) else []
        atoms = dict.fromkeys([*map(atom_of, literals), *sorted(goal.atoms)])
        places = {atom: n for n, atom in enumerate(filterfalse(is_comparison, atoms))}
        self._measure: ArrayRules | ArrayDistance
        if isinstance(measure, PlanProgress):
            self._measure = ArrayRules(measure.rules, places)
        elif isinstance(measure, DistanceProgress):
            self._measure = ArrayDistance(measure)
        self._goal, self._reader = ArrayGoal(goal, places), BatchReader(signature, places)
        credit = self._measure.whole if isinstance(self._measure, ArrayRules) else None
        self._maps = credit and self._goal.whole and (credit, self._goal.whole)
        """In many plans the rules are one map and the goal another, which makes an update quick."""

    def __reduce__(self) -> tuple[object, ...]:
        return ArrayTracker, self._arguments

    def read(self, labels: ArrayLabels) -> Batch:
        """A checked copy of the labels, which the other functions take in their place."""
        return labels if isinstance(labels, Batch) else self._reader.read(labels)

    def reset(self, labels: ArrayLabels) -> TrackerState:
        """The state at the start of each env's episode."""
        batch = self.read(labels)
        zeros, shape = batch.library.zeros, batch.shape
        progress, assumed = (zeros((*shape, x.words), "int32") for x in (self._measure, self._goal))
        blank = TrackerState(progress, zeros(shape, "int32"), zeros(shape, "bool"), assumed)
        return self.update(blank, batch, reset=True)

    def update(
        self, state: TrackerState, labels: ArrayLabels, reset: AnyArray | None = None
    ) -> TrackerState:
        """The state after seeing `labels`. Where `reset` is true, they start a new episode."""
        return self._call(self._advance, state, self.read(labels), reset)

    def where(self, mask: AnyArray, chosen: TrackerState, other: TrackerState) -> TrackerState:
        """The `chosen` state in the envs of the `mask`, and the `other` in the rest."""
        library = self._reader.library_of(other.step)
        pick, mask = library.xp.where, fit(library, mask, other.step.shape) != 0
        progress = pick(mask[..., None], chosen.progress, other.progress)
        # Under jit, counting again is quicker than choosing, which reads the labels again.
        is_counted = isinstance(self._measure, ArrayRules)
        return TrackerState(
            progress,
            library.count(progress) if is_counted else pick(mask, chosen.step, other.step),
            pick(mask, chosen.goal_held, other.goal_held),
            pick(mask[..., None], chosen.assumed, other.assumed),
        )

    def step(self, state: TrackerState) -> AnyArray:
        """Each env's plan step."""
        return state.step

    def achieved(self, state: TrackerState) -> AnyArray:
        """Booleans, with a last axis for the subgoals."""
        return self._measure.achieved(
            self._reader.library_of(state.step), state.progress, state.step
        )

    def undone(self, state: TrackerState, labels: ArrayLabels) -> AnyArray:
        """The achieved subgoals that must be done again, as booleans. It costs a few updates."""
        return self._call(self._undone, state, self.read(labels), None)

    def goal_held(self, state: TrackerState) -> AnyArray:
        """Whether the problem's goal has held in the episode."""
        return state.goal_held

    def potential(self, state: TrackerState, levels: Sequence[float] | AnyArray) -> AnyArray:
        """Φ, given its `levels` for each plan step from 0 to `size`."""
        if len(levels) != self.size + 1:
            raise InputError(f"the plan needs {self.size + 1} levels of Φ, not {len(levels)}")
        if type(levels) is type(state.step) is np.ndarray:
            return levels.take(state.step)
        library = self._reader.library_of(state.step)
        return library.take(library.array(levels), state.step)

    def _call(self, function: Callable[..., T], state: TrackerState, batch: Batch, reset: Any) -> T:
        """Check the shapes, and run `function` in the one library of all the arrays."""
        if not isinstance(state, TrackerState):
            raise InputError(f"expected the state that reset() or update() gave, not {state!r:.80}")
        shape = state.step.shape
        if type(state.step) is type(batch.truths) is np.ndarray and batch.shape == shape:
            reset = reset if reset is None else np.asarray(reset, bool)
            if reset is None or reset.shape == shape:
                return function(batch, state, reset)  # The usual case, where microseconds count.
        for name, own in ("the labels", batch.shape), ("reset", np.shape(reset)):
            if own not in (shape, ()):
                raise InputError(f"the state has the shape {tuple(shape)}, and {name} {tuple(own)}")
        library = self._reader.library_of(batch.truths[0], state.step, reset)
        if library is not batch.library or batch.shape != shape:
            batch = batch.fitted(library, shape)
        state = TrackerState(*map(library.array, state))
        reset = reset if reset is None else fit(library, reset, shape) != 0
        fixed = function, library, batch.layout
        result: T = library.call(_on_parts, fixed, batch.truths, batch.numbers, state, reset)
        return result

    def _advance(self, batch: Batch, state: TrackerState, reset: AnyArray | None) -> TrackerState:
        progress, step, goal_held, assumed = state
        if self._maps:
            library = batch.library
            progress, held = library.accumulate(
                self._maps, batch.truths, progress, goal_held, reset
            )
            return TrackerState(progress, library.count(progress), held, assumed)
        if reset is not None:
            keep = ~reset
            progress, goal_held = progress * keep[..., None], goal_held & keep
            if self._goal.words:
                fresh = self._goal.assumptions(batch)
                assumed = batch.library.xp.where(reset[..., None], fresh, assumed)
        progress, step = self._measure.advance(batch, progress, step, reset)
        return TrackerState(progress, step, goal_held | self._goal.holds(batch, assumed), assumed)

    def _undone(self, batch: Batch, state: TrackerState, reset: None) -> AnyArray:
        return self._measure.undone(batch, state.progress, state.step)


def _on_parts(fixed: Any, truths: Any, numbers: Any, state: TrackerState, reset: Any) -> Any:
    """A call on a batch, whose arrays are passed apart from its `fixed` parts, as jit needs."""
    function, library, layout = fixed
    return function(Batch(library, layout, state.step.shape, truths, numbers), state, reset)
