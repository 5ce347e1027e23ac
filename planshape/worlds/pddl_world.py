"""A PDDL task as a world."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from planshape.atoms import Atom
from planshape.files import StrPath
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source
from planshape.planning.grounding.grounder import ground
from planshape.planning.search.space import State, StateSpace
from planshape.worlds.world import World


class PddlWorld(World[State]):
    """Ground actions are the actions, and the goal pays 1. Action costs are ignored.

    Where the goal holds from the start, the one action is to stop and be paid.
    """

    def __init__(self, domain: StrPath | Source, problem: StrPath | Source) -> None:
        self.space = StateSpace(ground(read_model(domain, problem)))
        self._is_goal: Callable[[State], bool] = self.space.is_goal
        if self.space.task.strata:  # Deriving is slow, and many actions lead to each state.
            self._is_goal = lru_cache(maxsize=1 << 16)(self._is_goal)
        self._trivial = self._is_goal(self.space.initial)
        self.action_count = 1 if self._trivial else len(self.space.task.actions)

    def starts(self) -> list[State]:
        return [self.space.initial]

    def actions(self, state: State) -> Sequence[int]:
        return [0] if self._trivial else self.space.applicable(state)

    def outcomes(self, state: State, action: int) -> tuple[tuple[float, State, float, bool]]:
        after = state if self._trivial else self.space.apply(state, action)
        done = self._is_goal(after)
        return ((1.0, after, float(done), done),)

    def atoms(self, state: State) -> list[Atom]:
        return self.space.label(state)

    def is_success(self, state: State) -> bool:
        return self._is_goal(state)

    def observe(self, state: State) -> tuple[Atom, ...]:
        """The changeable facts that hold and the fluents' values, in alphabetical order."""
        return tuple(sorted(self.space.atoms(state) + self.space.value_atoms(state)))

    def render(self, state: State) -> str:
        return "\n".join(self.observe(state))

    def action_name(self, action: int) -> str:
        return "(stop)" if self._trivial else self.space.task.actions[action].name
