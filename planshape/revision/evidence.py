"""The changes of label that the agent has lived through, and what they say of the model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from planshape.atoms import Label
from planshape.planning.literals import Literal, atom_of, is_negative, negate, predicate_of
from planshape.planning.model import Model
from planshape.revision.abduction import Abducer, Explanation
from planshape.revision.mechanics import Change, Mechanics, Move, satisfies
from planshape.revision.perception import Perception

NEVER = -1.0
MOST_ATTEMPTS = 16
"""To explain one change, from different labels, before it is taken for a fault of the domain."""

_TICK = attrgetter("tick")


class Puzzle(NamedTuple):
    """A change that the model explains only with more facts or objects."""

    change: Change
    step: int
    tick: float
    explanations: list[Explanation]


@dataclass(slots=True)
class _Transition:
    before: int
    after: int
    tick: float = NEVER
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


@dataclass
class _Proofs:
    """The transitions that confirm one step, and how many have been read for each of its effects."""

    found: list[_Transition] = field(default_factory=list)
    read: dict[Literal, int] = field(default_factory=dict)


class Evidence:
    """Labels go by their numbers, and time by `Moment.tick`."""

    def __init__(self, perception: Perception, model: Model) -> None:
        self.perception = perception
        self.puzzles: list[Puzzle] = []
        self.limbo: defaultdict[int, list[int]] = defaultdict(list)
        """For each label, those that follow it by an unexplained loss, as on leaving a room for a
        corridor that has no atom. An action may be completed from them."""
        self._origins: defaultdict[int, list[int]] = defaultdict(list)
        self._transitions: dict[tuple[int, int], _Transition] = {}
        self._making: defaultdict[Literal, list[_Transition]] = defaultdict(list)
        self._groups: defaultdict[Change, _Group] = defaultdict(_Group)
        self._version = 0
        self._proofs: dict[str, _Proofs] = {}
        self.believe(model)

    def believe(self, model: Model) -> None:
        self._model, self._perceived = model, self.perception.version
        self.mechanics = Mechanics(self.perception.widened(model), self.perception.observed)
        self._abducer = Abducer(self.mechanics)
        self._version += 1
        self._groups.clear()
        self._proofs.clear()

    def see(self, changes: Iterable[tuple[int, int, int]], tick: float) -> None:
        """Each is the label before, the label after, and the step."""
        unjudged = []
        for before, after, step in changes:
            transition = self._transitions.get((before, after)) or self._add(before, after)
            if transition.judged_by != self._version:
                unjudged.append((transition, step))
            transition.tick = tick
        if self._perceived != self.perception.version:
            self.believe(self._model)
        for transition, step in unjudged:
            if transition.judged_by != self._version:
                self._judge(transition, step)

    def _labels(self, transition: _Transition) -> tuple[Label, Label]:
        return self.perception.label(transition.before), self.perception.label(transition.after)

    def _add(self, before: int, after: int) -> _Transition:
        transition = self._transitions[before, after] = _Transition(before, after)
        added, deleted = Change.between(*self._labels(transition))
        for literal in (*added, *map(negate, deleted)):
            self._making[literal].append(transition)
        return transition

    def _judge(self, transition: _Transition, step: int) -> None:
        before, after = self._labels(transition)
        change = Change.between(before, after)
        found = self._explain(self._groups[change], before, after) if any(change) else []
        is_new, transition.judged_by = not transition.judged_by, self._version
        transition.simple = bool(found) and len(found[0].moves) == 1
        transition.grounds = found[0].grounds if found and not found[0].assumed else ()
        if found and (found[0].assumed or any(self._undeclared(found[0]))):
            self.puzzles.append(Puzzle(change, step, transition.tick, found))
        elif is_new and not found and not change.added:
            self.limbo[transition.before].append(transition.after)
            self._origins[transition.after].append(transition.before)

    def _explain(self, group: _Group, before: Label, after: Label) -> list[Explanation]:
        for explanation in group.known:
            if self._abducer.fits(explanation, before, after):
                return [explanation]
        if group.failures >= MOST_ATTEMPTS:
            return []
        found = [
            explanation
            for explanation in self._abducer.explain(before, after)
            if all(self.perception.allows(atom_of(each)) for each in explanation.assumed)
        ]
        if found and not found[0].assumed:
            group.known.append(found[0])
        else:
            group.failures += 1
        return found

    def _undeclared(self, explanation: Explanation) -> Iterator[bool]:
        for schema, binding, _ in explanation.moves if self.perception.strangers else ():
            for name, types in schema.parameters:
                yield binding[name] not in self._model.objects_of(types)

    def applies(self, step: str, label: int) -> bool:
        """Whether the step's precondition holds in the label, and it has something left to do."""
        mechanics, move = self.mechanics, self.mechanics.step(step)
        state = mechanics.state(self.perception.label(label))
        if not satisfies(state, move.action.precondition):
            return False
        added, deleted = mechanics.effects(move, state)
        return not added <= state if added else not deleted.isdisjoint(state)

    def is_within_sight(self, step: str) -> bool:
        """Whether each atom that the step needs has been seen, though perhaps not all at once."""
        move, seen = (
            self.mechanics.step(step),
            self.mechanics.state(frozenset(self.perception.atoms)),
        )
        needs = (each for each in move.action.precondition.literals if not is_negative(each))
        derived = self.mechanics.model.derived
        return move.is_believed and all(
            each in seen or predicate_of(each) in derived for each in needs
        )

    def last_taken(self, step: str, afresh: bool = False) -> float:
        """When the atoms last changed as the step says, from a label where it applies."""
        if afresh or step not in self._proofs:
            self._proofs[step] = _Proofs()
        proofs, move = self._proofs[step], self.mechanics.step(step)
        for effect in move.action.effects:
            for literal in (*effect.adds, *map(negate, effect.deletes)):
                making = self._making[literal]
                unread = making[proofs.read.get(literal, 0) :]
                proofs.found += [each for each in unread if self._shows(each, move)]
                proofs.read[literal] = len(making)
        return max(map(_TICK, proofs.found), default=NEVER)

    def _shows(self, transition: _Transition, move: Move) -> bool:
        mechanics, (before, after) = self.mechanics, self._labels(transition)
        origins = [*map(self.perception.label, self._origins.get(transition.before, ()))]
        state = mechanics.state(before)
        if transition.simple and not origins:
            applies = satisfies(state, move.action.precondition)
            return applies and mechanics.change(move, state).applied(before) == after
        # It may have been the last of several moves in one step, or have taken several steps.
        own = frozenset().union(*mechanics.effects(move, state))
        states = map(mechanics.state, [before, after - own | before & own, *origins])
        return any(
            satisfies(each, move.action.precondition) and mechanics.resembles(move, each, after)
            for each in states
        )

    def vouched_since(self, tick: float) -> set[Literal]:
        """The initial facts on which something has happened after `tick`."""
        recent = (each for each in self._transitions.values() if each.tick > tick)
        return {literal for transition in recent for literal in transition.grounds}
