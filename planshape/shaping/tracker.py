"""Follow one episode at a time, from the atoms that a labeller reports."""

from collections.abc import Hashable
from typing import Any

from planshape.atoms import Label, RawLabel
from planshape.shaping.labels import LabelReader, Signature
from planshape.shaping.measures.progress import Progress


class Tracker:
    """Counts the subgoals achieved in an episode. `step` is the count, and `size` its highest.

    >>> tracker = planshape.load_task("household").plan.tracker()
    >>> tracker.reset([]), tracker.update(["(holding-key)"]), tracker.update([])
    (0, 1, 1)
    >>> tracker.achieved, tracker.undone
    (frozenset({0}), frozenset({0}))

    Atoms come as a list of those that hold, or as a mapping: `{"(table)": True, "(wood)": 3}`.
    """

    def __init__(self, measure: Progress[Any], signature: Signature | None = None) -> None:
        self.measure = measure
        self.size = measure.size
        self.step = 0
        self.state: Hashable | None = None
        """The measure's state; None until the first atoms are seen."""
        self.label: Label = frozenset()
        self._achieved: frozenset[int] | None = frozenset()
        self._undone: frozenset[int] | None = frozenset()
        self._read = LabelReader(signature, strict=None, exact=True).__call__  # Quicker so.

    def reset(self, atoms: RawLabel) -> int:
        """Start an episode from the atoms that hold. Returns the plan step."""
        label = self._read(atoms)
        self.state = None
        return self.see(label)

    def update(self, atoms: RawLabel) -> int:
        """See the atoms that hold now. Returns the plan step."""
        label = self._read(atoms)
        return self.step if label is self.label and self.state is not None else self.see(label)

    def see(self, label: Label) -> int:
        """As `update`, for a label that a `LabelReader` has read already."""
        before = self.state
        measure, self.label = self.measure, label
        self.state = measure.start(label) if before is None else measure.advance(before, label)
        if self.state != before:
            self.step, self._achieved = measure.step(self.state), None
        self._undone = None
        return self.step

    def resume(self, state: Hashable, label: Label) -> None:
        """Go back to an earlier `state` and its label."""
        self.state, self.label, self.step = state, label, self.measure.step(state)
        self._achieved = self._undone = None

    @property
    def achieved(self) -> frozenset[int]:
        """The ids of the subgoals achieved."""
        if self._achieved is None:
            self._achieved = self.measure.achieved(self.state)
        return self._achieved

    @property
    def undone(self) -> frozenset[int]:
        """The ids of the achieved subgoals that must be done again, such as taking a lost key."""
        if self._undone is None:
            self._undone = self.measure.undone(self.state, self.label)
        return self._undone

    def explain(self) -> str:
        """What each subgoal still waits for, one to a line."""
        state = self.measure.start(self.label) if self.state is None else self.state
        lines = self.measure.explain(state, self.label)
        return "\n".join([f"step {self.measure.step(state)} of {self.size}", *lines])
