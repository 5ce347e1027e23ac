"""Follow one episode at a time, from the atoms that a labeller reports."""

from collections.abc import Hashable, Iterable
from typing import Any

from planshape.atoms import Label, RawAtom
from planshape.shaping.labels import LabelReader
from planshape.shaping.measures.progress import Progress


class Tracker:
    """Counts the subgoals achieved in an episode. `step` is the count, and `size` its highest.

    >>> tracker = planshape.load_task("household").plan.tracker()
    >>> tracker.reset([]), tracker.update(["(holding-key)"]), tracker.update([])
    (0, 1, 1)
    """

    def __init__(self, measure: Progress[Any]) -> None:
        self.measure = measure
        self.size = measure.size
        self.step = 0
        self.state: Hashable | None = None
        """The measure's state; None until the first atoms are seen."""
        self.label: Label = frozenset()
        self._read = LabelReader(None)

    def reset(self, atoms: Iterable[RawAtom]) -> int:
        """Start an episode from the atoms that hold. Returns the plan step."""
        self.state = None
        return self.update(atoms)

    def update(self, atoms: Iterable[RawAtom]) -> int:
        """See the atoms that hold now. Returns the plan step."""
        label = self._read(atoms)
        if self.state is None:
            self.state = self.measure.start(label)
        elif label is self.label:
            return self.step
        else:
            self.state = self.measure.advance(self.state, label)
        self.label, self.step = label, self.measure.step(self.state)
        return self.step

    @property
    def achieved(self) -> frozenset[int]:
        """The ids of the subgoals achieved."""
        return frozenset() if self.state is None else self.measure.achieved(self.state)

    def explain(self) -> str:
        """What each subgoal still waits for, one to a line."""
        state = self.measure.start(self.label) if self.state is None else self.state
        lines = self.measure.explain(state, self.label)
        return "\n".join([f"step {self.measure.step(state)} of {self.size}", *lines])
