"""The changes of label that the agent has lived through, and what they say of the model."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from planshape.atoms import Label
from planshape.pddl.literals import Literal, atom_of, negate
from planshape.pddl.model import Model
from planshape.revision.abduction import Abducer, Explanation
from planshape.revision.mechanics import AtomChange, Mechanics
from planshape.revision.perception import Perception

NEVER = -1.0
MOST_ATTEMPTS = 16
"""To explain one change, from different labels, before it is taken for a fault of the domain."""


class Puzzle(NamedTuple):
    """A change that the model explains only with more facts or objects."""

    change: AtomChange
    step: int
    tick: float
    explanations: list[Explanation]


@dataclass(slots=True, eq=False)
class Transition:
    before: int
    after: int
    tick: float = NEVER
    step: int = 0
    """When it was last seen."""
    judged_by: int = 0
    """The version of the model by which `simple` and `grounds` were found."""
    simple: bool = False
    """Whether a single action explains it."""
    grounds: tuple[Literal, ...] = ()


@dataclass
class _Group:
    """What is known of all the transitions that make one change."""

    known: list[Explanation] = field(default_factory=list)
    failures: int = 0


class Evidence:
    """Labels go by their numbers, and time by `Moment.tick`."""

    def __init__(self, perception: Perception, model: Model) -> None:
        self.perception = perception
        self.puzzles: list[Puzzle] = []
        self.limbo: defaultdict[int, list[int]] = defaultdict(list)
        """For each label, those that follow it by an unexplained loss, as on leaving a room for a
        corridor that has no atom. An action may be completed from them."""
        self._origins: defaultdict[int, list[int]] = defaultdict(list)
        self._transitions: dict[tuple[int, int], Transition] = {}
        self.making: defaultdict[Literal, list[Transition]] = defaultdict(list)
        self._groups: defaultdict[AtomChange, _Group] = defaultdict(_Group)
        self._version = 0
        self.believe(model)

    def believe(self, model: Model) -> None:
        self._model, self._perceived = model, self.perception.version
        self.mechanics = Mechanics(self.perception.widened(model), self.perception.observed)
        self.abducer = Abducer(self.mechanics)
        self._version += 1
        self._groups.clear()

    def see(self, changes: Iterable[tuple[int, int, int]], tick: float) -> None:
        """Each is the label before, the label after, and the step."""
        unjudged = []
        for before, after, step in changes:
            transition = self._transitions.get((before, after)) or self._add(before, after)
            if transition.judged_by != self._version:
                unjudged.append(transition)
            if transition.tick != tick:
                transition.tick, transition.step = tick, step
        if self._perceived != self.perception.version:
            self.believe(self._model)
        self.judge(unjudged)

    def judge(self, transitions: Iterable[Transition]) -> None:
        """Explain those that the present model has not."""
        for transition in transitions:
            if transition.judged_by != self._version:
                self._judge(transition)

    def labels(self, transition: Transition) -> tuple[Label, Label]:
        return self.perception.label(transition.before), self.perception.label(transition.after)

    def origins(self, transition: Transition) -> list[Label]:
        """The labels from which an action may have been under way."""
        return [*map(self.perception.label, self._origins.get(transition.before, ()))]

    def _add(self, before: int, after: int) -> Transition:
        transition = self._transitions[before, after] = Transition(before, after)
        added, deleted = AtomChange.between(*self.labels(transition))
        for literal in (*added, *map(negate, deleted)):
            self.making[literal].append(transition)
        return transition

    def _judge(self, transition: Transition) -> None:
        before, after = self.labels(transition)
        change = AtomChange.between(before, after)
        found = self._explain(self._groups[change], before, after) if any(change) else []
        is_new, transition.judged_by = not transition.judged_by, self._version
        transition.simple = bool(found) and len(found[0].moves) == 1
        transition.grounds = found[0].grounds if found and not found[0].assumed else ()
        if found and (found[0].assumed or any(self._undeclared(found[0]))):
            self.puzzles.append(Puzzle(change, transition.step, transition.tick, found))
        elif is_new and not found and not change.added:
            self.limbo[transition.before].append(transition.after)
            self._origins[transition.after].append(transition.before)

    def _explain(self, group: _Group, before: Label, after: Label) -> list[Explanation]:
        for explanation in group.known:
            if self.abducer.fits(explanation, before, after):
                return [explanation]
        if group.failures >= MOST_ATTEMPTS:
            return []
        found = [
            explanation
            for explanation in self.abducer.explain(before, after)
            if all(self.perception.allows(atom_of(each)) for each in explanation.assumed)
        ]
        if found and not found[0].assumed:
            group.known.append(found[0])
        else:
            group.failures += 1
        return found

    def _undeclared(self, explanation: Explanation) -> Iterator[bool]:
        for schema, binding, *_ in explanation.moves if self.perception.strangers else ():
            for name, types in schema.parameters:
                yield binding[name] not in self._model.objects_of(types)

    def vouched(self, since: float, ignoring: Container[Transition]) -> set[Literal]:
        """The initial facts on which something has happened after a tick."""
        recent = (each for each in self._transitions.values() if each.tick > since)
        return {literal for each in recent if each not in ignoring for literal in each.grounds}
