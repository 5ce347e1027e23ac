"""What the model says of a label: which actions apply, what they change, and on which facts."""

import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, islice, product
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.limits import Allowance
from planshape.pddl.literals import Literal, holds, is_negative, predicate_of
from planshape.pddl.model import And, Binding, Exists, Formula, LiftedLiteral, Model, Or, Schema
from planshape.planning.grounding.ground_task import ALWAYS, Condition
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances, bind
from planshape.planning.grounding.joins import unify
from planshape.planning.search.space import StateSpace
from planshape.revision.constants import DEEPEST_DERIVATION, MOST_BINDINGS

Support = list[Literal] | None
"""The initial facts that a condition needs beyond a label's. None if no facts would do."""


class AtomChange(NamedTuple):
    added: Label
    deleted: Label

    @classmethod
    def between(cls, before: Label, after: Label) -> "AtomChange":
        return cls(after - before, before - after)

    def __str__(self) -> str:
        parts = (sorted(self.added), "true"), (sorted(self.deleted), "false")
        return " and ".join(f"{' '.join(atoms)} became {now}" for atoms, now in parts if atoms)

    def within(self, other: "AtomChange") -> bool:
        return self.added <= other.added and self.deleted <= other.deleted

    def applied(self, label: Label) -> Label:
        return label - self.deleted | self.added


def satisfies(state: Label, condition: Condition) -> bool:
    return condition.holds(lambda literal: holds(literal, state))


class ModelAction:
    """An action of the model with its objects, whether or not the static facts allow it."""

    def __init__(self, schema: Schema, binding: Binding, instances: Instances) -> None:
        self.schema, self.binding = schema, binding
        # Kept apart from `ground`, which never applies if its cost is undefined.
        self.precondition = condition = instances.condition(schema.precondition, binding)
        self.ground = instances.complete(schema, binding, condition)
        self.name = self.ground.name
        self.needs = frozenset(filterfalse(is_negative, condition.literals))
        """The atoms that its precondition asks for outright, which are quick to test."""
        self._rest = Condition(tuple(filter(is_negative, condition.literals)), condition.choices)
        is_unconditional = all(effect.condition is ALWAYS for effect in self.ground.effects)
        self._constant_effects = self._effects(frozenset()) if is_unconditional else None

    def applies(self, state: Label) -> bool:
        return self.needs <= state and (self._rest == ALWAYS or satisfies(state, self._rest))

    def effects(self, state: Label) -> AtomChange:
        """All that it sets in this state, whether or not it is so already."""
        return self._constant_effects or self._effects(state)

    def _effects(self, state: Label) -> AtomChange:
        fired = [each for each in self.ground.effects if satisfies(state, each.condition)]
        added = frozenset(atom for each in fired for atom in each.adds)
        return AtomChange(added, frozenset(atom for each in fired for atom in each.deletes) - added)


class Mechanics:
    """One version of the model, applied to labels.

    Labels show only the `observed` predicates. The others are taken to stay as they start.
    """

    def __init__(self, model: Model, observed: frozenset[str]) -> None:
        self.model, self.observed = model, observed
        self.instances = Instances(model, Allowance(size=sys.maxsize))
        self._unseen = unseen = model.changeable - observed
        self._assumed = frozenset(atom for atom in model.init if predicate_of(atom) in unseen)
        self.start = self._shown(model.init)
        """The label that episodes should begin with."""
        self._effect_kinds = set().union(*map(effect_kinds, model.schemas.values()))
        self._actions: dict[str, ModelAction] = {}

    def action(self, name: str) -> ModelAction:
        """The action that a plan writes as `name`, such as `(walk a b)`."""
        if name not in self._actions:
            head, *objects = words(name)
            schema = self.model.schemas[head]
            binding = bind(schema.parameters, objects)
            self._actions[name] = ModelAction(schema, binding, self.instances)
        return self._actions[name]

    def state(self, label: Label) -> Label:
        """The label, with the unobserved and derived atoms that conditions can also ask about."""
        return self.derived(label | self._assumed if self._assumed else label)

    def derived(self, state: Label) -> Label:
        if self.model.strata:
            return state.union(self._space.derived(self._space.state(state)))
        return state

    @cached_property
    def _space(self) -> StateSpace:
        return StateSpace(ground(self.model))

    def change(self, action: ModelAction, state: Label) -> AtomChange:
        """The difference that the action would make to the label."""
        added, deleted = action.effects(state)
        change = AtomChange(added - state, deleted & state)
        return AtomChange(*map(self._shown, change)) if self._unseen else change

    def explains(self, actions: Iterable[ModelAction], label: Label, after: Label) -> bool:
        """Whether these actions, one after another, lead from `label` exactly to `after`."""
        for action in actions:
            if not action.applies(state := self.state(label)):
                return False
            label = self.change(action, state).applied(label)
        return label == after

    def resembles(self, action: ModelAction, state: Label, after: Label) -> bool:
        """Whether `after` has what the action adds, whatever became of what it deletes."""
        added, deleted = self.change(action, state)
        if not added:
            return bool(deleted) and deleted.isdisjoint(after)
        certain = (each.adds for each in action.ground.effects if each.condition is ALWAYS)
        return not added.isdisjoint(after) and all(added & set(each) <= after for each in certain)

    def _shown(self, atoms: Iterable[Atom]) -> Label:
        return frozenset(atom for atom in atoms if predicate_of(atom) in self.observed)

    def is_initial_only(self, literal: Literal) -> bool:
        """Whether no action can make the literal true."""
        return (predicate_of(literal), not is_negative(literal)) not in self._effect_kinds

    def unbelieved(self, literals: Iterable[Literal]) -> list[Literal]:
        return [literal for literal in literals if not holds(literal, self.model.init)]

    def support(self, action: ModelAction, state: Label) -> Support:
        """The initial facts that the action needs here, such as the road for a drive."""
        found = self._support(action.schema.precondition, action.binding, state)
        return None if found is None else list(dict.fromkeys(found))

    def effect_support(self, action: ModelAction, state: Label, atom: Atom) -> Support:
        """The initial facts that a conditional effect of the action needs, to add the atom."""
        predicate, *row = words(atom)
        schema, options = action.schema, []
        for parameters, condition, literals in schema.effects:
            for literal in literals:
                if not literal.positive or literal.predicate != predicate:
                    continue
                found = unify(self.model, (*schema.parameters, *parameters), literal, row)
                binding = {**(found or {}), **action.binding}
                if found is not None and binding.items() >= found.items():
                    free = tuple(each for each in parameters if each.name not in binding)
                    options.append(self._support(Exists(free, condition), binding, state))
        return self._likeliest(options)

    def _likeliest(self, options: Iterable[Support]) -> Support:
        """The option with the fewest facts that the model lacks, then the fewest in all."""
        possible = (each for each in options if each is not None)
        return min(possible, key=lambda each: (len(self.unbelieved(each)), len(each)), default=None)

    def _support(
        self, formula: Formula, binding: Binding, state: Label, depth: int = DEEPEST_DERIVATION
    ) -> Support:
        if isinstance(formula, LiftedLiteral):
            return self._literal_support(formula, binding, state, depth)
        if isinstance(formula, And | Or):
            parts = (self._support(part, binding, state, depth) for part in formula.parts)
        else:
            rows = product(*(self.model.objects_of(each.types) for each in formula.parameters))
            inner = (bind(formula.parameters, row) for row in islice(rows, MOST_BINDINGS))
            parts = (self._support(formula.body, {**binding, **b}, state, depth) for b in inner)
        if isinstance(formula, Or | Exists):
            return self._likeliest(parts)
        found = []
        for part in parts:
            if part is None:
                return None
            found += part
        return found

    def _literal_support(
        self, literal: LiftedLiteral, binding: Binding, state: Label, depth: int
    ) -> Support:
        if literal.predicate == "=":
            return [] if self.instances.condition(literal, binding) is ALWAYS else None
        text = literal.ground(binding)
        is_derived = literal.predicate in self.model.derived
        if is_derived and literal.positive and depth:
            found = self._likeliest(self._derivations(text, state, depth - 1))
            if found is not None and not (text in state and self.unbelieved(found)):
                return found
        if is_derived or literal.predicate in self.observed:
            return [] if holds(text, state) else None
        return [text] if holds(text, self.model.init) or self.is_initial_only(text) else None

    def _derivations(self, atom: Atom, state: Label, depth: int) -> Iterator[Support]:
        predicate, *row = words(atom)
        for rule in (rule for stratum in self.model.strata for rule in stratum):
            if rule.head.predicate != predicate:
                continue
            if (binding := unify(self.model, rule.parameters, rule.head, row)) is not None:
                free = tuple(each for each in rule.parameters if each.name not in binding)
                yield self._support(Exists(free, rule.body), binding, state, depth)


def effect_kinds(schema: Schema) -> set[tuple[str, bool]]:
    """Each predicate that the schema adds, with True, or deletes, with False."""
    literals = (literal for effect in schema.effects for literal in effect.literals)
    return {(literal.predicate, literal.positive) for literal in literals}
