"""What every measure of progress offers to trackers and learners."""

from collections.abc import Hashable, Sequence
from typing import Protocol, TypeVar

from planshape.atoms import Label

S = TypeVar("S", bound=Hashable)


class Progress(Protocol[S]):
    """A deterministic automaton over labels. Its states are values, so they can be tabulated."""

    @property
    def size(self) -> int:
        """The highest plan step, |P|."""

    @property
    def names(self) -> Sequence[str]:
        """The name of each subgoal, by its id."""

    def start(self, label: Label) -> S:
        """The state at the start of an episode."""

    def advance(self, state: S, label: Label) -> S:
        """The state after seeing `label`. Seeing the same label again changes nothing."""

    def step(self, state: S) -> int:
        """The plan step, from 0 to `size`."""

    def achieved(self, state: S) -> frozenset[int]:
        """The ids of the subgoals achieved."""

    def undone(self, state: S, label: Label) -> frozenset[int]:
        """The achieved subgoals that must be done again, like taking a key that was dropped.

        Those are the ones that supplied something which is gone, and which is still needed: by
        the goal, by a subgoal not yet achieved, or by one that must itself be done again.
        """

    def explain(self, state: S, label: Label) -> list[str]:
        """Lines that say what is achieved, and what the rest waits for."""
