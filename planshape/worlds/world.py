"""The world protocol: plain Python that learners run over, at compiled speed."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from planshape.atoms import RawAtom

S = TypeVar("S", bound=Hashable)


class World(ABC, Generic[S]):
    """A Markov decision process over hashable states. Its methods must be pure functions.

    A world may also have `is_success(state)`, which then decides success in place of the goal.
    """

    action_count: int
    """Actions are the integers from 0 up to this."""

    @abstractmethod
    def starts(self) -> Iterable[S] | Mapping[S, float]:
        """The start states, equally likely unless mapped to their probabilities."""

    @abstractmethod
    def outcomes(self, state: S, action: int) -> Iterable[tuple[float, S, float, bool]]:
        """Each (probability, next state, reward, terminated) that `action` can lead to."""

    @abstractmethod
    def atoms(self, state: S) -> Iterable[RawAtom] | Mapping[Any, object]:
        """The atoms that hold in `state`, or a mapping such as `{"(table)": True, "(wood)": 3}`."""

    def actions(self, state: S) -> Sequence[int]:
        """The actions on offer. A state with none is terminal."""
        return range(self.action_count)

    def observe(self, state: S) -> object:
        """What a policy is shown: one observation for each state."""
        return state

    def cell(self, state: S) -> tuple[int, int] | None:
        """The agent's (row, column), on a grid world."""
        return None

    def render(self, state: S) -> str:
        """The state as text, for people."""
        return repr(state)

    def action_name(self, action: int) -> str:
        """The action's name, for people."""
        return str(action)
