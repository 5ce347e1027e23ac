"""Whether experience bears out a step of the plan, and if not, which facts are to blame."""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, atom_of, is_negative, negate, predicate_of
from planshape.revision.evidence import NEVER, Evidence, Transition
from planshape.revision.mechanics import Mechanics
from planshape.shaping.plan import CompiledPlan


class ExpectedAction(NamedTuple):
    name: str
    state: Label
    """The changeable facts when the plan takes it."""
    purpose: Label
    """What its subgoal waits for."""


def steps_of(plan: CompiledPlan, mechanics: Mechanics) -> Iterator[ExpectedAction]:
    """Each action that is a subgoal, where the plan first takes it."""
    purposes = {each.action: frozenset(each.condition) for each in reversed(plan.subgoals)}
    model = mechanics.model
    facts = frozenset(atom for atom in model.init if predicate_of(atom) in model.changeable)
    for name in plan.plan:
        if name in purposes:
            yield ExpectedAction(name, facts, purposes.pop(name))
        facts = mechanics.effects(mechanics.step(name), mechanics.derived(facts)).applied(facts)


class Trial:
    """The case for one step, under one version of the model."""

    def __init__(self, step: ExpectedAction, evidence: Evidence) -> None:
        self.step, self.mechanics, self._evidence = step, evidence.mechanics, evidence
        self.move = self.mechanics.step(step.name)
        planned = self.mechanics.derived(step.state)
        self._triggers = {
            atom: grounds
            for atom in sorted(step.purpose)
            if (grounds := self.mechanics.triggers(self.move, planned, atom))
        }
        """What it is for that rests on a condition's facts. It proves nothing where that holds."""
        assumed = [literal for grounds in self._triggers.values() for literal in grounds]
        self.is_believed = self.move.is_believed and not self.mechanics.unbelieved(assumed)
        self._proofs: list[Transition] = []
        self._read: dict[Literal, int] = {}
        self._shadows: tuple[int, list[Label]] = 0, []

    def applies(self, label: Label) -> bool:
        """Whether this label can put the step to the test."""
        state = self.mechanics.state(label)
        if not self.move.applies(state) or not self._is_fair(label):
            return False
        added, deleted = self.mechanics.effects(self.move, state)
        return not added <= state if added else not deleted.isdisjoint(state)

    def is_within_sight(self) -> bool:
        """Whether each atom that the step needs has been seen, though perhaps not all at once."""
        seen = self.mechanics.state(frozenset(self._evidence.perception.atoms))
        unseen = {predicate_of(atom) for atom in self.move.needs - seen}
        return unseen <= self.mechanics.model.derived

    def last_taken(self) -> float:
        """When the atoms last changed as the step says, from a label where it applies."""
        for literal in self._effects():
            making = self._evidence.making[literal]
            self._proofs += filter(self._confirms, making[self._read.get(literal, 0) :])
            self._read[literal] = len(making)
        return max(map(attrgetter("tick"), self._proofs), default=NEVER)

    def _effects(self) -> Iterator[Literal]:
        for effect in self.move.action.effects:
            yield from (*effect.adds, *map(negate, effect.deletes))

    def _confirms(self, transition: Transition) -> bool:
        before, after = self._evidence.labels(transition)
        if not transition.simple and self._is_late_effect(before, after):
            return True
        return self._matches(transition) and self._is_fair(before)

    def _is_late_effect(self, before: Label, after: Label) -> bool:
        """A conditional effect may come steps after its action, and so look like no action's."""
        return bool(self._triggers) and all(atom in after - before for atom in self._triggers)

    def _matches(self, transition: Transition) -> bool:
        mechanics, move, evidence = self.mechanics, self.move, self._evidence
        (before, after), origins = evidence.labels(transition), evidence.origins(transition)
        state = mechanics.state(before)
        if transition.simple and not origins:
            return move.applies(state) and mechanics.change(move, state).applied(before) == after
        # It may have been the last of several moves in one step, or have taken several steps.
        own = frozenset().union(*mechanics.effects(move, state))
        states = map(mechanics.state, [before, after - own | before & own, *origins])
        return any(move.applies(each) and mechanics.resembles(move, each, after) for each in states)

    def _is_fair(self, label: Label) -> bool:
        """A door that the plan passes without a key is not tested by passing it with one."""
        seen = self._evidence.perception.atoms
        if self._shadows[0] != len(seen):
            self._shadows = (
                len(seen),
                self._evidence.abducer.rivals(self.move, self.step.state, seen),
            )
        is_shadowed = any(extra <= label for extra in self._shadows[1])
        return not is_shadowed and label.isdisjoint(self._triggers)

    def lookalikes(self, since: float) -> list[Transition]:
        """Transitions that were taken for the step's, though they did not confirm it."""
        return [each for each in self._since(since) if self._matches(each)]

    def _since(self, tick: float) -> Iterator[Transition]:
        making = (each for literal in self._effects() for each in self._evidence.making[literal])
        return (each for each in making if each.tick > tick)

    def suspects(self, label: Label, since: float) -> list[Literal]:
        """The facts that the step rests on and nothing else has lately, the likeliest first."""
        evidence, mechanics = self._evidence, self.mechanics
        grounds = {literal for each in self._triggers.values() for literal in each}
        recent = map(evidence.labels, self._since(since))
        if not (grounds and any(self._does_the_rest(*labels) for labels in recent)):
            grounds.update(mechanics.grounds(self.move, mechanics.state(label)) or ())
        vouched = evidence.vouched(since, ignoring=set(self.lookalikes(since)))
        return sorted(grounds - vouched, key=self._innocence)

    def _does_the_rest(self, before: Label, after: Label) -> bool:
        """Whether the action happened, if without its conditional effects."""
        state = self.mechanics.state(before)
        added = self.mechanics.change(self.move, state).added.difference(self._triggers)
        return self.move.applies(state) and not added.isdisjoint(after)

    def _innocence(self, literal: Literal) -> tuple[bool, bool, int, Atom]:
        """First in line is a stated fact that nothing else could supply, about the most objects."""
        atom = atom_of(literal)
        return not self.mechanics.is_fixed(atom), is_negative(literal), -len(words(atom)), atom
