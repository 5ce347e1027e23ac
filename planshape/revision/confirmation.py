"""Whether experience confirms an action of the plan, and if not, which facts are to blame."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.pddl.literals import Literal, atom_of, is_negative, negate, predicate_of
from planshape.planning.grounding.ground_task import NEVER
from planshape.revision.constants import NUMBER_MARGIN
from planshape.revision.evidence import LONG_AGO, Evidence, Transition
from planshape.revision.mechanics import Mechanics
from planshape.revision.trends import RISE, rise
from planshape.shaping.plan import CompiledPlan


class PlannedAction(NamedTuple):
    name: str
    state: Label
    """The changeable facts that hold when the plan takes it."""
    purpose: Label
    """The condition of its subgoal."""


def planned_actions(plan: CompiledPlan, mechanics: Mechanics) -> Iterator[PlannedAction]:
    """Each action that is a subgoal, where the plan first takes it."""
    purposes = {each.action: frozenset(each.condition) for each in reversed(plan.subgoals)}
    model = mechanics.model
    facts = frozenset(atom for atom in model.init if predicate_of(atom) in model.changeable)
    for name in plan.plan:
        if name in purposes:
            yield PlannedAction(name, facts, purposes.pop(name))
        facts = mechanics.effects(mechanics.action(name), mechanics.derived(facts)).applied(facts)


class ActionEvidence:
    """What experience says of one planned action, under one version of the model."""

    def __init__(self, planned: PlannedAction, evidence: Evidence) -> None:
        self.planned, self.mechanics, self._evidence = planned, evidence.mechanics, evidence
        self.action = self.mechanics.action(planned.name)
        state = self.mechanics.derived(planned.state)
        self._conditional = {
            atom: support
            for atom in sorted(planned.purpose)
            if (support := self.mechanics.effect_support(self.action, state, atom))
        }
        """The atoms that it is to add by conditional effects, each with the facts that it needs."""
        self._effect_support = {each for facts in self._conditional.values() for each in facts}
        lacking = self.mechanics.unbelieved(self._effect_support)
        self.is_believed = self.action.precondition is not NEVER and not lacking
        effects = self.action.ground.effects
        made = (literal for each in effects for literal in (*each.adds, *map(negate, each.deletes)))
        rises = (rise(update.fluent) for update in self.action.ground.updates)
        self._examined = dict.fromkeys(made if effects else rises, 0)
        """For each of its effects, how many of the transitions with that effect have been read."""
        self._confirmations: list[Transition] = []
        self._lookalike_needs: tuple[int, list[Label]] = 0, []

    def is_testable_in(self, label: Label) -> bool:
        """Whether the action applies in this label, and would show if it were done."""
        state = self.mechanics.state(label)
        if not self.action.applies(state) or not self._is_unambiguous(label):
            return False
        scales = 1, NUMBER_MARGIN, Fraction(1, NUMBER_MARGIN)
        scaled = (self.mechanics.values(state, scale) for scale in scales)
        if not all(self.action.numbers_allow(state, values) for values in scaled):
            return False
        if not self.action.ground.effects:
            return any(each.startswith(RISE) for each in self.mechanics.trends(self.action, state))
        added, deleted = self.mechanics.effects(self.action, state)
        return not added <= state if added else not deleted.isdisjoint(state)

    def are_needs_seen(self) -> bool:
        """Whether each atom that the action needs has been seen, though perhaps not all at once."""
        seen = self.mechanics.state(frozenset(self._evidence.seen.atoms))
        unseen = {predicate_of(atom) for atom in self.action.needs - seen}
        return unseen <= self.mechanics.model.derived

    def last_confirmed(self) -> float:
        """When the atoms last changed as the action says, from a label where it applies."""
        for literal, examined in self._examined.items():
            making = self._evidence.making[literal]
            self._confirmations += filter(self._confirms, making[examined:])
            self._examined[literal] = len(making)
        return max((each.time for each in self._confirmations), default=LONG_AGO)

    def _confirms(self, transition: Transition) -> bool:
        before, after = self._evidence.labels(transition)
        if self._conditional and self._conditional.keys() == after - before:
            return True  # In the world, a conditional effect may take a step of its own.
        return self._matches(transition) and self._is_unambiguous(before)

    def _matches(self, transition: Transition) -> bool:
        mechanics, action, evidence = self.mechanics, self.action, self._evidence
        (before, after), earlier = evidence.labels(transition), evidence.began_in(transition)
        if not action.ground.effects:  # The transition raised one of the numbers that it changes.
            return any(action.applies(mechanics.state(each)) for each in (before, after, *earlier))
        if transition.is_one_action and not earlier:
            return mechanics.explains([action], before, after)
        # It may have been the last of several actions in one step, or have taken several steps.
        own = frozenset().union(*mechanics.effects(action, mechanics.state(before)))
        states = map(mechanics.state, [before, after - own | before & own, *earlier])
        return any(action.applies(s) and mechanics.resembles(action, s, after) for s in states)

    def _is_unambiguous(self, label: Label) -> bool:
        """Whether the action's change, seen from this label, could only be this action's.

        A door that the plan passes without a key is not confirmed by passing it with one.
        """
        seen, abducer = self._evidence.seen.atoms, self._evidence.abducer
        if self._lookalike_needs[0] != len(seen):
            needs = abducer.lookalike_needs(self.action, self.planned.state, seen)
            self._lookalike_needs = len(seen), needs
        allows_another = any(needs <= label for needs in self._lookalike_needs[1])
        return not allows_another and label.isdisjoint(self._conditional)

    def lookalikes(self, since: float) -> list[Transition]:
        """The recent transitions that match the action, whether or not they confirm it."""
        return list(filter(self._matches, self._recent(since)))

    def _recent(self, since: float) -> Iterator[Transition]:
        making = (each for literal in self._examined for each in self._evidence.making[literal])
        return (each for each in making if each.time > since)

    def suspects(self, label: Label, since: float) -> list[Literal]:
        """The facts that the action needs and no recent transition used, most suspect first."""
        evidence, mechanics = self._evidence, self.mechanics
        facts = set(self._effect_support)
        if not (facts and any(map(self._shows_other_effects, self._recent(since)))):
            facts.update(mechanics.support(self.action, mechanics.state(label)) or ())
        facts -= evidence.facts_used(since, ignoring=set(self.lookalikes(since)))
        return sorted(facts, key=self._blame_order)

    def _shows_other_effects(self, transition: Transition) -> bool:
        """Whether the action happened here, though without its conditional effects."""
        before, after = self._evidence.labels(transition)
        state = self.mechanics.state(before)
        added = self.mechanics.change(self.action, state).added.difference(self._conditional)
        return self.action.applies(state) and not added.isdisjoint(after)

    def _blame_order(self, literal: Literal) -> tuple[bool, bool, int, Atom]:
        """First come facts that no action adds, then stated ones, then those about most objects."""
        atom = atom_of(literal)
        can_be_added = not self.mechanics.is_initial_only(atom)
        return can_be_added, is_negative(literal), -len(words(atom)), atom
