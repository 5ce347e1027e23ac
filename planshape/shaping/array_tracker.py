"""Follow a batch of episodes with pure functions over arrays of NumPy, JAX or PyTorch."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from planshape.atoms import to_atom
from planshape.errors import InputError, did_you_mean
from planshape.pddl.model import Model
from planshape.shaping.arrays.batch import Batch
from planshape.shaping.arrays.bits import Array
from planshape.shaping.arrays.distance_table import ArrayDistance
from planshape.shaping.arrays.goal_test import ArrayGoal
from planshape.shaping.arrays.graph_rules import ArrayRules
from planshape.shaping.arrays.libraries import NUMPY, Libraries, Library
from planshape.shaping.goal import Goal
from planshape.shaping.labels import Signature
from planshape.shaping.measures.by_distance import DistanceProgress
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.measures.progress import Progress
from planshape.shaping.subgoals import Subgoal

ArrayLabels = Mapping[Any, Array]
"""Atoms and fluents, each with an array of the batch's shape, or with one value for all."""

_ONLY_NUMPY = {np.ndarray}


class TrackerState(NamedTuple):
    """Arrays that all start with the batch's shape. Read them through the tracker."""

    progress: Array
    step: Array
    goal_held: Array
    assumed: Array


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
        self._signature = signature
        self._measure: ArrayRules | ArrayDistance
        if isinstance(measure, PlanProgress):
            self._measure = ArrayRules(measure.rules)
        elif isinstance(measure, DistanceProgress):
            self._measure = ArrayDistance(measure)
        self._goal = ArrayGoal(Goal(model, subgoals))
        self._libraries = Libraries()
        self._spelt = lru_cache(maxsize=64)(self._checked_names)

    def __reduce__(self) -> tuple[object, ...]:
        return ArrayTracker, self._arguments

    def reset(self, labels: ArrayLabels) -> TrackerState:
        """The state at the start of each env's episode."""
        return self._call(self._advance, labels, None, True)  # type: ignore[no-any-return]

    def update(
        self, state: TrackerState, labels: ArrayLabels, reset: Array | None = None
    ) -> TrackerState:
        """The state after seeing `labels`. Where `reset` is true, they start a new episode."""
        return self._call(self._advance, labels, state, reset)  # type: ignore[no-any-return]

    def step(self, state: TrackerState) -> Array:
        """Each env's plan step."""
        return state.step

    def achieved(self, state: TrackerState) -> Array:
        """Booleans, with a last axis for the subgoals."""
        return self._measure.achieved(self._libraries.of(state.step), state.progress, state.step)

    def undone(self, state: TrackerState, labels: ArrayLabels) -> Array:
        """The achieved subgoals that must be done again, as booleans. It costs a few updates."""
        return self._call(self._undone, labels, state, None)

    def goal_held(self, state: TrackerState) -> Array:
        """Whether the problem's goal has held in the episode."""
        return state.goal_held

    def potential(self, state: TrackerState, levels: Sequence[float] | Array) -> Array:
        """Φ, given its `levels` for each plan step from 0 to `size`."""
        if len(levels) != self.size + 1:
            raise InputError(f"the plan needs {self.size + 1} levels of Φ, not {len(levels)}")
        return self._libraries.of(state.step).array(levels)[state.step]

    def _call(self, function: Any, labels: Any, state: TrackerState | None, reset: Any) -> Any:
        if not isinstance(labels, dict | Mapping):
            raise InputError(
                "an array tracker takes a mapping to arrays, such as {'(table)': has_table}, "
                f"not {labels!r:.80}"
            )
        if state is not None and not isinstance(state, TrackerState):
            raise InputError(f"expected the state that reset() or update() gave, not {state!r:.80}")
        names, values = self._spelt(tuple(labels)), [*labels.values()]
        like = state and state.step
        if {*map(type, values), type(like)} == _ONLY_NUMPY:
            return function(NUMPY, names, values, state, reset)
        library = self._libraries.of(*values, like, reset)
        values = [_as_array(library, *each) for each in zip(names, values, strict=True)]
        if state is not None:
            state = TrackerState(*map(library.array, state))
        return library.compiled(function)(library, names, values, state, reset)

    def _checked_names(self, keys: tuple[Any, ...]) -> tuple[str, ...]:
        names, signature = tuple(map(to_atom, keys)), self._signature
        for name in names:
            atom = signature.atom_for(name, is_number=False)
            if not signature.declares(atom):
                raise InputError(f"the labels have {name}: {signature.misuse(atom)}")
            for unknown in signature.unknown_objects(atom):
                reason = f"has no object '{unknown}'{did_you_mean(unknown, signature.objects)}"
                raise InputError(f"the labels have {name}: the problem {reason}")
        if len(set(names)) < len(names):
            raise InputError(f"the labels have {max(names, key=names.count)} twice")
        return names

    def _advance(
        self,
        library: Library,
        names: tuple[str, ...],
        values: list[Array],
        state: TrackerState | None,
        reset: Any,
    ) -> TrackerState:
        batch = _batch(library, names, values, state)
        progress, step, goal_held, assumed = state or self._blank(batch)
        if reset is not None:
            reset = _mask(batch, reset)
            keep = ~reset
            progress, goal_held = progress * keep[..., None], goal_held & keep
            if self._goal.unasked:
                fresh = self._goal.assumptions(batch)
                assumed = library.xp.where(reset[..., None], fresh, assumed)
        progress, step = self._measure.advance(batch, progress, step, reset)
        return TrackerState(progress, step, goal_held | self._goal.holds(batch, assumed), assumed)

    def _blank(self, batch: Batch) -> TrackerState:
        zeros, shape = batch.library.zeros, batch.shape
        progress = zeros((*shape, self._measure.words), "int32")
        assumed = zeros((*shape, len(self._goal.unasked)), "bool")
        return TrackerState(progress, zeros(shape, "int32"), batch.false, assumed)

    def _undone(
        self,
        library: Library,
        names: tuple[str, ...],
        values: list[Array],
        state: TrackerState,
        reset: None,
    ) -> Array:
        batch = _batch(library, names, values, state)
        return self._measure.undone(batch, state.progress, state.step)


def _as_array(library: Library, name: str, value: object) -> Array:
    try:
        array = library.array(value)
        if library.xp.isdtype(array.dtype, ("bool", "integral", "real floating")):
            return array
    except (TypeError, ValueError, RuntimeError):
        pass
    raise InputError(f"the labels give {value!r:.80} for {name}, not booleans or numbers")


def _batch(
    library: Library, names: tuple[str, ...], values: list[Array], state: TrackerState | None
) -> Batch:
    """The labels in the batch's shape, which is the state's. One value may stand for all."""
    shapes = [value.shape for value in values]
    shape = state.step.shape if state else next(filter(None, shapes), ())
    if shapes.count(shape) < len(shapes):
        for name, own in zip(names, shapes, strict=True):
            if own not in (shape, ()):
                raise InputError(
                    f"the labels' {name} has the shape {tuple(own)}, and the batch's is "
                    f"{tuple(shape)}; give each name one value for each env"
                )
        values = [library.xp.broadcast_to(value, shape) for value in values]
    return Batch(library, dict(zip(names, values, strict=True)), shape)


def _mask(batch: Batch, reset: object) -> Array:
    mask = batch.library.array(reset)
    if mask.shape not in (batch.shape, ()):
        shapes = f"{tuple(mask.shape)}, and the batch's is {tuple(batch.shape)}"
        raise InputError(f"reset has the shape {shapes}")
    return mask if mask.dtype == batch.false.dtype else mask != 0
