"""Follow one episode at a time, from the atoms that a labeller reports."""

from collections.abc import Hashable, Iterable
from typing import Any

from planshape.atoms import Label, RawAtom, to_label
from planshape.shaping.measures.progress import Progress

_NOTHING = object()


class Tracker:
    """Counts the subgoals achieved in an episode.

    >>> tracker = plan.tracker()
    >>> tracker.reset(["(at hall)"]), tracker.update(["(at hall)", "(holding key)"])
    (0, 1)
    """

    def __init__(self, measure: Progress[Any]) -> None:
        self.measure = measure
        self.size = measure.size
        self.step = 0
        self.state: Hashable | None = None
        """The measure's state; None until the first atoms are seen."""
        self.label: Label = frozenset()
        self._reported: object = _NOTHING

    def reset(self, atoms: Iterable[RawAtom]) -> int:
        """Start an episode. Returns the step."""
        self.state, self._reported = None, _NOTHING
        return self.update(atoms)

    def update(self, atoms: Iterable[RawAtom]) -> int:
        """See the atoms that hold now. Returns the step."""
        if type(atoms) is type(self._reported) and (
            atoms is self._reported or atoms == self._reported
        ):
            return self.step
        label = to_label(atoms)
        if self.state is None:
            self.state = self.measure.start(label)
        elif label != self.label:
            self.state = self.measure.advance(self.state, label)
        self.label, self._reported = label, snapshot(atoms)
        self.step = self.measure.step(self.state)
        return self.step

    @property
    def achieved(self) -> frozenset[int]:
        return frozenset() if self.state is None else self.measure.achieved(self.state)

    def explain(self) -> str:
        """What each subgoal still waits for, one to a line."""
        state = self.measure.start(self.label) if self.state is None else self.state
        lines = self.measure.explain(state, self.label)
        return "\n".join([f"step {self.measure.step(state)} of {self.size}", *lines])


def snapshot(atoms: Iterable[RawAtom]) -> object:
    """A copy to compare the next report with, if there is one that its owner cannot change."""
    if isinstance(atoms, frozenset):
        return atoms
    if isinstance(atoms, set | list | tuple) and not any(isinstance(each, list) for each in atoms):
        return atoms if isinstance(atoms, tuple) else atoms.copy()
    return _NOTHING
