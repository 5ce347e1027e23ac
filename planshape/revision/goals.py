"""Decide which of the atoms that the agent achieves belong in the goal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import predicate_of
from planshape.pddl.model import LiftedLiteral, Model, conjuncts
from planshape.revision.constants import CONVINCING_ENDINGS
from planshape.revision.mechanics import effect_kinds
from planshape.revision.replanning import RelaxedReach
from planshape.revision.seen_labels import SeenLabels

GoalDecision = tuple[Atom, bool, str]
"""An atom, whether it belongs in the goal, and the evidence."""


class GoalCandidates:
    """The atoms that resemble a goal of the user's, and that their model cannot reach.

    If the goal has `(taken flag-a)`, a newly seen `(taken flag-e)` is a candidate. One that no
    action undoes is wanted until it proves to earn nothing. Any other must be about a new object,
    and hold at the end of every best-paid episode.
    """

    def __init__(self, model: Model, seen: SeenLabels) -> None:
        self._model, self._seen = model, seen
        parts = conjuncts(model.goal)
        self.own = {a.atom({}): a for a in parts if isinstance(a, LiftedLiteral) and a.positive}
        self._predicates = {part.predicate for part in self.own.values()}
        kinds = set().union(*map(effect_kinds, model.schemas.values()))
        self._undoable = {predicate for predicate, is_added in kinds if not is_added}
        self._best_pay: dict[Label, float] = {}
        """For the goal-like atoms at the end of a successful episode, the most that they earned."""
        self._paid: Counter[float] = Counter()
        """How many successful episodes earned each return."""
        self._candidates: dict[Atom, Atom] = {}
        """Each candidate, with the goal that it resembles."""
        self._atoms_examined = 0

    @cached_property
    def _reach(self) -> RelaxedReach:
        return RelaxedReach(self._model)

    def see(self, endings: Iterable[tuple[int, float, int]]) -> None:
        """Record successful episodes, each as its last label, its return, and a count."""
        for number, pay, count in endings:
            label = self._seen.label(number)
            ending = frozenset(atom for atom in label if predicate_of(atom) in self._predicates)
            self._best_pay[ending] = max(pay, self._best_pay.get(ending, pay))
            self._paid[pay] += count

    @property
    def in_every_success(self) -> Label:
        """The goal-like atoms with which every successful episode has ended."""
        return frozenset.intersection(*self._best_pay) if self._best_pay else frozenset()

    def decisions(self) -> Iterator[GoalDecision]:
        for atom in self._seen.atoms[self._atoms_examined :]:
            similar = self._similar_goal(atom)
            if similar and atom not in self._reach and atom not in self.own:
                self._candidates[atom] = similar
        self._atoms_examined = len(self._seen.atoms)
        for atom, similar in self._candidates.items():
            if predicate_of(atom) in self._undoable:
                yield self._by_endings(atom, similar)
            elif self._earns_nothing(atom):
                yield atom, False, "episodes earned as much without it"
            else:
                yield atom, True, f"the agent achieved it, and it is like {similar}"

    def _similar_goal(self, atom: Atom) -> Atom | None:
        predicate, *row = words(atom)
        if predicate in self._undoable and all(name in self._model.objects for name in row):
            return None
        for goal in self.own.values():
            kinds = (self._model.objects[name] for name in goal.arguments)
            if goal.predicate == predicate and all(
                kind <= self._seen.types(name) for kind, name in zip(kinds, row, strict=True)
            ):
                return goal.atom({})
        return None

    def _by_endings(self, atom: Atom, similar: Atom) -> GoalDecision:
        top = max(self._paid, default=0.0)
        best = (ending for ending, pay in self._best_pay.items() if pay == top)
        if self._paid[top] >= CONVINCING_ENDINGS and all(atom in ending for ending in best):
            return atom, True, f"every best-paid episode ended with it, as with {similar}"
        return atom, False, "an episode earned as much without it"

    def _earns_nothing(self, atom: Atom) -> bool:
        """Whether an episode without the atom, and with nothing more, earned as much as with it."""
        endings = self._best_pay.items()
        having = [(ending - {atom}, pay) for ending, pay in endings if atom in ending]
        return any(
            pay == other_pay and other <= rest
            for rest, pay in having
            for other, other_pay in endings
        )
