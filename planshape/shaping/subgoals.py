"""The nodes of the two graphs of progress: a plan's subgoals, and a task's landmarks."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, holds


@dataclass(frozen=True, slots=True)
class Subgoal:
    """An action of the plan that supplies something to a later action or to the goal."""

    id: int
    """Its index among the subgoals, which are in the plan's order."""
    action: str
    condition: tuple[Literal, ...]
    """The literals that show that it is achieved."""
    after: tuple[int, ...]
    """Its immediate predecessors."""
    supplies: tuple[tuple[Literal, int | None], ...] = field(default=(), repr=False)
    """Each literal with the subgoal that needs it, or with None if the goal does."""
    skippable: bool = field(default=False, repr=False)
    """Whether it can be achieved ahead of its predecessors: its condition is new in the plan."""
    implies: int = field(default=0, repr=False)
    """A bit for each predecessor without which the model cannot reach the condition."""

    def holds(self, label: Container[Atom]) -> bool:
        """Whether its own condition holds, whatever came before."""
        return all(holds(literal, label) for literal in self.condition)


@dataclass(frozen=True, slots=True)
class Landmark:
    """Something that every plan makes true at some time."""

    id: int
    options: tuple[tuple[Literal, ...], ...]
    """It holds when all the literals of any one option do."""
    after: tuple[int, ...]
    in_goal: bool = False

    @property
    def name(self) -> str:
        return " or ".join(" ".join(option) for option in self.options)

    def holds(self, label: Container[Atom]) -> bool:
        return any(all(holds(literal, label) for literal in option) for option in self.options)


def implied_sets(subgoals: Iterable[Subgoal]) -> list[int]:
    """For each subgoal, a bit for every predecessor that it implies."""
    return [subgoal.implies for subgoal in subgoals]
