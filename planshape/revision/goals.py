"""Which discoveries belong in the goal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import predicate_of
from planshape.pddl.model import LiftedLiteral, Model, conjuncts
from planshape.revision.perception import Perception
from planshape.revision.replanning import GoalReach

CONVINCING_ENDINGS = 10


class Verdict(NamedTuple):
    atom: Atom
    wanted: bool
    evidence: str


class Goals:
    """A candidate is like one of the user's goals, and is something that their model cannot reach.

    If nothing can undo it, it is wanted until it proves to earn nothing. Otherwise it must be about
    a new object, and hold at the end of every best-paid episode.
    """

    def __init__(self, model: Model, perception: Perception) -> None:
        self._model, self._perception = model, perception
        parts = conjuncts(model.goal)
        self.own = {a.atom({}): a for a in parts if isinstance(a, LiftedLiteral) and a.positive}
        self._predicates = {part.predicate for part in self.own.values()}
        effects = (effect for schema in model.schemas.values() for effect in schema.effects)
        self._undoable = {a.predicate for each in effects for a in each.literals if not a.positive}
        self._best_pay: dict[Label, float] = {}
        """For the goal-like atoms at the end of a successful episode, the most that they earned."""
        self._top_pay, self._top_endings = 0.0, 0
        self._candidates: dict[Atom, Atom] = {}
        self._read = 0

    @cached_property
    def _reach(self) -> GoalReach:
        return GoalReach(self._model)

    def see(self, endings: Iterable[tuple[int, float, int]]) -> None:
        """Each is the last label of some successful episodes, their return, and their number."""
        for number, pay, count in endings:
            label = self._perception.label(number)
            ending = frozenset(atom for atom in label if predicate_of(atom) in self._predicates)
            self._best_pay[ending] = max(pay, self._best_pay.get(ending, pay))
            if pay > self._top_pay or not self._top_endings:
                self._top_pay, self._top_endings = pay, 0
            self._top_endings += count * (pay == self._top_pay)

    @property
    def proven(self) -> Label:
        """The goal-like atoms that every success has shown."""
        return frozenset.intersection(*self._best_pay) if self._best_pay else frozenset()

    def verdicts(self) -> Iterator[Verdict]:
        for atom in self._perception.atoms[self._read :]:
            if (
                (example := self._example(atom))
                and atom not in self._reach
                and atom not in self.own
            ):
                self._candidates[atom] = example
        self._read = len(self._perception.atoms)
        for atom, example in self._candidates.items():
            if predicate_of(atom) in self._undoable:
                yield self._by_endings(atom, example)
            elif self._earns_nothing(atom):
                yield Verdict(atom, False, "episodes earned as much without it")
            else:
                yield Verdict(atom, True, f"the agent achieved it, and it is like {example}")

    def _example(self, atom: Atom) -> Atom | None:
        predicate, *row = words(atom)
        if predicate in self._undoable and all(name in self._model.objects for name in row):
            return None
        for goal in self.own.values():
            kinds = (self._model.objects[name] for name in goal.arguments)
            if goal.predicate == predicate and all(
                kind <= self._perception.types(name) for kind, name in zip(kinds, row, strict=True)
            ):
                return goal.atom({})
        return None

    def _by_endings(self, atom: Atom, example: Atom) -> Verdict:
        best = (ending for ending, pay in self._best_pay.items() if pay == self._top_pay)
        if self._top_endings >= CONVINCING_ENDINGS and all(atom in ending for ending in best):
            return Verdict(atom, True, f"every best-paid episode ended with it, as with {example}")
        return Verdict(atom, False, "an episode earned as much without it")

    def _earns_nothing(self, atom: Atom) -> bool:
        without = defaultdict(list)
        for ending, pay in self._best_pay.items():
            if atom not in ending:
                without[pay].append(ending)
        return any(
            lesser <= ending
            for ending, pay in self._best_pay.items()
            if atom in ending
            for lesser in without[pay]
        )
