"""What every measure of progress offers to trackers and learners."""

from collections.abc import Hashable, Sequence
from typing import Protocol, TypeVar

from planshape.atoms import Label

S = TypeVar("S", bound=Hashable)


class Progress(Protocol[S]):
    """A deterministic automaton over labels. Its states are values, so they can be tabulated."""

    @property
    def size(self) -> int:
        """The highest step, |P|."""

    @property
    def names(self) -> Sequence[str]:
        """What each id in `achieved` stands for."""

    def start(self, label: Label) -> S:
        """The state at the start of an episode."""

    def advance(self, state: S, label: Label) -> S:
        """The state after seeing `label`. Seeing the same label again changes nothing."""

    def step(self, state: S) -> int:
        """From 0 to `size`."""

    def achieved(self, state: S) -> frozenset[int]:
        """The ids of the subgoals achieved."""

    def undone(self, state: S, label: Label) -> int:
        """How many achieved steps must be done again, as what they gave is needed and gone."""

    def explain(self, state: S, label: Label) -> list[str]:
        """Lines that say what is achieved, and what the rest waits for."""
