"""The changes of label that the agent has seen, each explained by the model if it can be."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from planshape.atoms import Label
from planshape.pddl.literals import Literal, atom_of, negate
from planshape.pddl.model import Model
from planshape.pddl.numeric import Fluent, values_in
from planshape.revision.abduction import Abducer, Explanation
from planshape.revision.constants import MOST_FAILED_EXPLANATIONS
from planshape.revision.mechanics import AtomChange, Mechanics, ModelAction
from planshape.revision.seen_labels import SeenLabels
from planshape.revision.trends import FALL, RISE, fluent_of, trends, without_numbers

LONG_AGO = -1.0
"""The time of something that has not happened."""


class Discovery(NamedTuple):
    """A change that the model explains only with more facts or objects."""

    change: AtomChange
    step: int
    time: float
    explanations: list[Explanation]


@dataclass(slots=True, eq=False)
class Transition:
    """One label followed by another, each given by its number."""

    before: int
    after: int
    time: float = LONG_AGO
    step: int = 0
    """When it was last seen."""
    model_version: int = 0
    """The version of the model under which the next two fields were found."""
    is_one_action: bool = False
    support: tuple[Literal, ...] = ()


@dataclass
class _Attempts:
    """The attempts to explain one change, which many transitions may share."""

    successes: list[Explanation] = field(default_factory=list)
    failures: int = 0


class Evidence:
    def __init__(self, seen: SeenLabels, model: Model) -> None:
        self.seen = seen
        self.discoveries: list[Discovery] = []
        self.making: defaultdict[Literal, list[Transition]] = defaultdict(list)
        """For each literal, the transitions that made it true."""
        self.midway: defaultdict[int, list[int]] = defaultdict(list)
        """For each label, those in which an action begun there may be under way. They follow it
        by an unexplained loss of atoms, as on leaving a room for a corridor that has no atom, or
        by a change of numbers alone that is no action's gain, as when a battery drains."""
        self.drifting: set[Fluent] = set()
        """The numbers that have changed when no action of the model did anything."""
        self._began_in: defaultdict[int, list[int]] = defaultdict(list)
        self._transitions: dict[tuple[int, int], Transition] = {}
        self._attempts: defaultdict[AtomChange, _Attempts] = defaultdict(_Attempts)
        self._version = 0
        self.use_model(model)

    def use_model(self, model: Model) -> None:
        self._model, self._seen_version = model, self.seen.version
        self.mechanics = Mechanics(self.seen.with_unknown_objects(model), self.seen.predicates)
        self.abducer = Abducer(self.mechanics)
        self._version += 1
        self._attempts.clear()
        self._single_actions: dict[tuple[Label, AtomChange], list[ModelAction]] = {}

    def see(self, changes: Iterable[tuple[int, int, int]], time: float) -> list[Transition]:
        """Record changes, each as the label before, the label after, and the step."""
        unexplained, recent = [], []
        for before, after, step in changes:
            transition = self._transitions.get((before, after)) or self._add(before, after)
            if transition.model_version != self._version:
                unexplained.append(transition)
            if transition.time != time:
                transition.time, transition.step = time, step
                recent.append(transition)
        if self._seen_version != self.seen.version:
            self.use_model(self._model)
        for transition in unexplained:
            self.explain(transition)
        return recent

    def labels(self, transition: Transition) -> tuple[Label, Label]:
        """The labels before and after. The second has the first's numbers, and perhaps trends."""
        before, after = self.seen.label(transition.before), self.seen.label(transition.after)
        if not self._model.fluents:
            return before, after
        atoms = without_numbers(after) | before - without_numbers(before)
        return before, (before | self._trends(transition) if atoms == before else atoms)

    def _trends(self, transition: Transition) -> Label:
        labels = map(self.seen.label, (transition.before, transition.after))
        return trends(*map(values_in, labels)) if self._model.fluents else frozenset()

    def single_actions(self, transition: Transition) -> list[ModelAction]:
        """Every action that explains the transition by itself, with no new fact."""
        before, after = self.labels(transition)
        key = without_numbers(before), AtomChange.between(before, after)
        if key not in self._single_actions:
            found = self.abducer.explain(before, after) if any(key[1]) else []
            self._single_actions[key] = [e.actions[0] for e in found if e.complexity == (0, 1)]
        return self._single_actions[key]

    def began_in(self, transition: Transition) -> list[Label]:
        """The earlier labels in which an action that ends with this transition may have begun."""
        return [*map(self.seen.label, self._began_in.get(transition.before, ()))]

    def _add(self, before: int, after: int) -> Transition:
        transition = self._transitions[before, after] = Transition(before, after)
        added, deleted = AtomChange.between(*self.labels(transition))
        for literal in (*added | self._trends(transition), *map(negate, deleted)):
            self.making[literal].append(transition)
        return transition

    def explain(self, transition: Transition) -> None:
        """Explain a transition by the present model, unless that has been done."""
        if transition.model_version == self._version:
            return
        before, after = self.labels(transition)
        change = AtomChange.between(before, after)
        found = self._explanations(self._attempts[change], before, after) if any(change) else []
        is_new, transition.model_version = not transition.model_version, self._version
        transition.is_one_action = bool(found) and len(found[0].actions) == 1
        transition.support = found[0].support if found and not found[0].assumed else ()
        if found and (found[0].assumed or self._needs_new_objects(found[0])):
            self.discoveries.append(Discovery(change, transition.step, transition.time, found))
        elif is_new and not found and not change.added:
            self.midway[transition.before].append(transition.after)
            self._began_in[transition.after].append(transition.before)
        elif is_new and (moved := change.added & self._trends(transition)):
            self.drifting.update(() if found else map(fluent_of, moved))
            if not found or min(moved).startswith(FALL):
                self.midway[transition.before].append(transition.after)

    def _explanations(self, attempts: _Attempts, before: Label, after: Label) -> list[Explanation]:
        for explanation in attempts.successes:
            if self.mechanics.explains(explanation.actions, before, after):
                return [explanation]
        if attempts.failures >= MOST_FAILED_EXPLANATIONS:
            return []
        found = [
            explanation
            for explanation in self.abducer.explain(before, after)
            if not explanation.assumed or self._may_assume(explanation, after - before)
        ]
        if found and not found[0].assumed:
            attempts.successes.append(found[0])
        else:
            attempts.failures += 1
        return found

    def _may_assume(self, explanation: Explanation, added: Label) -> bool:
        """Numbers may change by themselves, so only a purely numeric gain shows a new fact."""
        is_numeric = not any(action.ground.effects for action in explanation.actions)
        if any(atom.startswith(FALL if is_numeric else (RISE, FALL)) for atom in added):
            return False
        return all(self.seen.can_state(atom_of(each)) for each in explanation.assumed)

    def _needs_new_objects(self, explanation: Explanation) -> bool:
        return any(
            action.binding[name] not in self._model.objects_of(types)
            for action in explanation.actions
            for name, types in action.schema.parameters
        )

    def facts_used(self, since: float, ignoring: Container[Transition]) -> set[Literal]:
        """The initial facts that the explanations of recent transitions need."""
        recent = (each for each in self._transitions.values() if each.time > since)
        return {literal for each in recent if each not in ignoring for literal in each.support}
