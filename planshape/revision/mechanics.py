"""What the model says of a label: which actions apply, what they change, and on which facts."""

import sys
from collections import ChainMap
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, islice, product, starmap
from typing import NamedTuple

from planshape.atoms import Atom, Label, words
from planshape.limits import Allowance
from planshape.pddl import model as lifted
from planshape.pddl import numeric
from planshape.pddl.literals import Literal, atom_of, holds, is_negative, predicate_of
from planshape.pddl.model import And, Binding, Exists, Formula, LiftedLiteral, Model, Or, Schema
from planshape.pddl.numeric import Arithmetic, Expression, Fluent, Number, Values
from planshape.planning.grounding.ground_task import ALWAYS, Condition
from planshape.planning.grounding.grounder import ground
from planshape.planning.grounding.instances import Instances, bind
from planshape.planning.grounding.joins import unify
from planshape.planning.search.space import StateSpace
from planshape.revision.constants import DEEPEST_DERIVATION, MOST_BINDINGS
from planshape.revision.trends import RISE, fluent_of, trends, without_numbers

Support = list[Literal] | None
"""The initial facts that a condition needs besides a label's atoms. None if it cannot hold."""


class AtomChange(NamedTuple):
    added: Label
    deleted: Label

    @classmethod
    def between(cls, before: Label, after: Label) -> "AtomChange":
        return cls(after - before, before - after)

    def __str__(self) -> str:
        if rises := sorted(fluent_of(atom) for atom in self.added if atom.startswith(RISE)):
            return f"{' '.join(rises)} rose"
        parts = (sorted(self.added), "true"), (sorted(self.deleted), "false")
        return " and ".join(f"{' '.join(atoms)} became {now}" for atoms, now in parts if atoms)

    def within(self, other: "AtomChange") -> bool:
        return self.added <= other.added and self.deleted <= other.deleted

    def applied(self, label: Label) -> Label:
        return label - self.deleted | self.added


class _Instances(Instances):
    """Leaves static functions as they are written, as their values may be wrong."""

    def expression(self, expression: Expression, binding: Binding) -> Expression | None:
        return numeric.substitute(expression, lambda fluent: lifted.term_of(fluent).atom(binding))


def satisfies(state: Label, condition: Condition, values: Values | None = None) -> bool:
    """Whether the condition holds. With no `values`, its comparisons count as true."""

    def is_true(literal: Literal) -> bool:
        if (comparison := numeric.comparison_of(atom_of(literal))) is None:
            return holds(literal, state)
        return values is None or comparison.holds(values) != is_negative(literal)

    return condition is ALWAYS or condition.holds(is_true)


class ModelAction:
    """An action of the model with its objects, whether or not the static facts allow it."""

    def __init__(self, schema: Schema, binding: Binding, instances: Instances) -> None:
        self.schema, self.binding = schema, binding
        # Kept apart from `ground`, which never applies if its cost is undefined.
        self.precondition = condition = instances.condition(schema.precondition, binding)
        self.ground = instances.complete(schema, binding, condition)
        self.name = self.ground.name
        self.needs = without_numbers(frozenset(filterfalse(is_negative, condition.literals)))
        """The atoms that its precondition asks for outright, which are quick to test."""
        is_unconditional = all(effect.condition is ALWAYS for effect in self.ground.effects)
        self.constant_effects = self.effects(frozenset(), {}) if is_unconditional else None

    def applies(self, state: Label) -> bool:
        """Whether the atoms allow it. Numbers are ignored, as the model's may be wrong."""
        return self.needs <= state and satisfies(state, self.precondition)

    def numbers_allow(self, state: Label, values: Values) -> bool:
        return satisfies(state, self.precondition, values)

    def effects(self, state: Label, values: Values) -> AtomChange:
        """The atoms that it adds and deletes in this state, even if that changes nothing."""
        fired = [each for each in self.ground.effects if satisfies(state, each.condition, values)]
        added = frozenset(atom for each in fired for atom in each.adds)
        return AtomChange(added, frozenset(atom for each in fired for atom in each.deletes) - added)

    def new_values(self, state: Label, values: Values) -> dict[Fluent, Expression]:
        """Each number that it changes in this state, in terms of the numbers before."""
        new: dict[Fluent, Expression] = {}
        for condition, operator, fluent, amount in self.ground.updates:
            if satisfies(state, condition, values):
                sign, old = "*" if operator == "scale" else "+", new.get(fluent, fluent)
                new[fluent] = amount if operator == "assign" else Arithmetic(sign, (old, amount))
        return new


class Mechanics:
    """One version of the model, applied to labels.

    Labels show only the `observed` predicates. The others are taken to stay as they start.
    """

    def __init__(self, model: Model, observed: frozenset[str]) -> None:
        self.model, self.observed = model, observed
        self.instances = _Instances(model, Allowance(size=sys.maxsize))
        self._unseen = unseen = model.changeable - observed
        self._assumed = frozenset(atom for atom in model.init if predicate_of(atom) in unseen)
        shown = ((f, n) for f, n in model.values.items() if n and predicate_of(f) in observed)
        self.start = self._shown(model.init).union(starmap(numeric.value_atom, shown))
        """The label that episodes should begin with."""
        self._effect_kinds = set().union(*map(effect_kinds, model.schemas.values()))
        self._actions: dict[str, ModelAction] = {}
        self._base = {f: 0 if words(f)[0] in model.fluents else n for f, n in model.values.items()}

    @cached_property
    def has_static_amounts(self) -> bool:
        """Whether a static number says how much some action changes another."""
        model = self.model
        updates = (each for schema in model.schemas.values() for each in schema.updates)
        amounts = (each.amount for each in updates if each.fluent.predicate in model.fluents)
        terms = (lifted.term_of(fluent) for each in amounts for fluent in numeric.fluents_in(each))
        return any(term.predicate not in model.fluents for term in terms)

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

    def values(self, state: Label, scale: Number = 1) -> Values:
        """The label's numbers, with 0 for those left out, and the static ones times `scale`."""
        shown = numeric.values_in(state) if self.model.fluents else {}
        rest = self._base if scale == 1 else {f: n * scale for f, n in self._base.items()}
        return ChainMap(shown, rest)

    def effects(self, action: ModelAction, state: Label) -> AtomChange:
        return action.constant_effects or action.effects(state, self.values(state))

    def derived(self, state: Label) -> Label:
        if self.model.strata:
            return state.union(self._space.derived(self._space.state(state)))
        return state

    @cached_property
    def _space(self) -> StateSpace:
        return StateSpace(ground(self.model))

    def change(self, action: ModelAction, state: Label) -> AtomChange:
        """The difference that the action would make to the label."""
        added, deleted = self.effects(action, state)
        change = AtomChange(added - state, deleted & state)
        if self._unseen:
            change = AtomChange(*map(self._shown, change))
        if any(change) or not action.ground.updates:
            return change
        shown = (each for each in self.trends(action, state) if words(each)[0][1:] in self.observed)
        return change._replace(added=frozenset(shown))

    def trends(self, action: ModelAction, state: Label) -> Label:
        """The numbers that the action would raise, or else those that it would lower."""
        values = self.values(state)
        new = action.new_values(state, values)
        after = {fluent: numeric.evaluate(each, values) or 0 for fluent, each in new.items()}
        return trends({fluent: values.get(fluent, 0) for fluent in new}, after)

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
        if isinstance(formula, lifted.LiftedComparison):
            return []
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
