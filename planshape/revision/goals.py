"""Decide which of the atoms that the agent achieves belong in the goal."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import predicate_of
from planshape.pddl.model import LiftedLiteral, Model, conjuncts
from planshape.revision.constants import CONVINCING_ENDINGS
from planshape.revision.repair.matching import effects_by_kind
from planshape.revision.replanning import RelaxedReach
from planshape.revision.seen_atoms import SeenAtoms


class GoalCandidates:
    """The atoms that resemble a goal of the user's, and that their facts put out of reach.

    If the goal has `(taken flag-a)`, a newly seen `(taken flag-e)` is a candidate. One that no
    action undoes is wanted until it proves to earn nothing. Any other must be about a new object,
    and hold at the end of every best-paid episode.
    """

    def __init__(self, model: Model, seen: SeenAtoms) -> None:
        self._model, self._seen = model, seen
        parts = conjuncts(model.goal)
        self.own = {a.atom({}): a for a in parts if isinstance(a, LiftedLiteral) and a.positive}
        self._predicates = {part.predicate for part in self.own.values()}
        kinds = set().union(*map(effects_by_kind, model.schemas.values()))
        self._undoable = {predicate for predicate, is_added in kinds if not is_added}
        self._best_pay: dict[Label, float] = {}
        """For the goal-like atoms at the end of a successful episode, the most that they earned."""
        self._paid: Counter[float] = Counter()
        """How many successful episodes earned each return."""
        self._candidates: dict[Atom, Atom] = {}
        """Each candidate, with the goal that it resembles."""

    def see(self, label: Label, pay: float, times: int) -> None:
        """Record successful episodes by their last label and their return."""
        ending = frozenset(atom for atom in label if predicate_of(atom) in self._predicates)
        self._best_pay[ending] = max(pay, self._best_pay.get(ending, pay))
        self._paid[pay] += times

    @property
    def in_every_success(self) -> Label:
        """The goal-like atoms with which every successful episode has ended."""
        return frozenset.intersection(*self._best_pay) if self._best_pay else frozenset()

    def find(self, repaired: Model) -> None:
        """Find the candidates. An atom that only a wrong action kept out of reach is none."""
        has_more = repaired.init.keys() - self._model.init or self._seen.unknown_objects
        atoms = self._seen.atoms if has_more else ()
        alike = {atom: self._similar_goal(atom) for atom in atoms if atom not in self.own}
        self._candidates = {atom: goal for atom, goal in alike.items() if goal}
        if self._candidates:
            reach = RelaxedReach(replace(self._model, schemas=repaired.schemas))
            now = RelaxedReach(repaired)
            found = self._candidates.items()
            self._candidates = {a: goal for a, goal in found if a not in reach and a in now}

    def wanted(self) -> Iterator[tuple[Atom, str]]:
        """The candidates that belong in the goal, each with the evidence."""
        top = max(self._paid, default=0.0)
        best = [ending for ending, pay in self._best_pay.items() if pay == top]
        for atom, similar in self._candidates.items():
            if predicate_of(atom) not in self._undoable:
                if not self._earns_nothing(atom):
                    yield atom, f"the agent achieved it, and it is like {similar}"
            elif self._paid[top] >= CONVINCING_ENDINGS and all(atom in each for each in best):
                yield atom, f"every best-paid episode ended with it, as with {similar}"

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

    def _earns_nothing(self, atom: Atom) -> bool:
        """Whether an episode without the atom, and with nothing more, earned as much as with it."""
        endings = self._best_pay.items()
        having = [(ending - {atom}, pay) for ending, pay in endings if atom in ending]
        return any(
            pay == other_pay and other <= rest
            for rest, pay in having
            for other, other_pay in endings
        )
