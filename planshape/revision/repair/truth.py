"""Where a model's conditions hold and what its actions would change, in all labels at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from functools import reduce
from itertools import product
from operator import and_, or_
from typing import TypeGuard

from planshape.atoms import Atom, words
from planshape.pddl import numeric
from planshape.pddl.domain_editing import constants_of
from planshape.pddl.literals import Literal, atom_of, is_negative, predicate_of
from planshape.pddl.model import (
    And,
    Binding,
    Exists,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    Model,
    Or,
    Parameter,
    Schema,
    conjuncts,
    term_of,
)
from planshape.pddl.numeric import Comparison, Expression, Fluent, Number
from planshape.planning.grounding.joins import Facts, Lookup, fan_out
from planshape.revision.changes import Change, rise
from planshape.revision.evidence import Evidence, Labels

TYPE = ":"
"""With a type's name, this makes a predicate, so that types can be learned as conditions are."""

Scales = Sequence[Number]
"""A comparison counts as true if it holds with the model's own numbers times each of these."""
IGNORING_NUMBERS: Scales = ()
AS_STATED: Scales = (1,)

_Join = tuple[list[tuple[LiftedLiteral, Lookup]], list[str], list[Formula]]
"""The atoms to match in turn, the variables that those leave free, and the other conditions."""


class Truth:
    """One model's facts, with the labels' atoms. It does not depend on the model's actions."""

    def __init__(self, model: Model, evidence: Evidence, shown: frozenset[str]) -> None:
        self.model, self.evidence, self.shown = model, evidence, shown
        self.everywhere, self.constants = evidence.everywhere, constants_of(model)
        self.is_complete = evidence.is_complete()
        self.hidden = frozenset(map(predicate_of, model.init)) - shown
        """These predicates are taken to stay as they start."""
        self.omitted, self.mishaps = evidence.omitted(), evidence.mishaps()
        believed = [x for x in model.init if predicate_of(x) in self.hidden or x in self.omitted]
        typed = ((name, sorted(kinds - {"object"})) for name, kinds in model.objects.items())
        believed += [f"({TYPE}{kind} {name})" for name, kinds in typed for kind in kinds]
        seen = {atom: each for atom, each in evidence.where.items() if predicate_of(atom) in shown}
        self.where = dict.fromkeys(believed, self.everywhere) | seen
        self._facts = Facts(self.where)
        self._joins: dict[object, _Join] = {}
        self._comparisons: dict[Comparison, Labels] = {}
        self._atoms_in: dict[int, list[tuple[str, Sequence[str]]]] = {}
        self._derive()
        self.at_goal = self.holds(evidence.model.goal, {}) if conjuncts(evidence.model.goal) else 0
        """Where the task is done, so that the world need not allow any more."""
        self.testable = self.everywhere & ~self.at_goal & ~evidence.endings()

    def _derive(self) -> None:
        for stratum in self.model.strata:
            while found := [
                (rule.head, atom, dict(binding), labels)
                for rule in stratum
                for binding, labels in self.bindings(rule.parameters, rule.body, {})
                if labels & ~self.where.get(atom := rule.head.atom(binding), 0)
            ]:
                for head, atom, binding, labels in found:
                    if atom not in self.where:
                        row = tuple(map(binding.get, head.arguments, head.arguments))
                        self._facts.add(head.predicate, row)
                    self.where[atom] = self.where.get(atom, 0) | labels

    def after(self, change: Change) -> "Truth":
        """The same, as if each label had undergone the change."""
        later = copy(self)
        made = {atom_of(each): 0 if is_negative(each) else self.everywhere for each in change}
        later.where, later._atoms_in = self.where | made, {}
        return later

    def holds(self, formula: Formula, binding: Binding, scales: Scales = AS_STATED) -> Labels:
        if isinstance(formula, LiftedLiteral):
            if formula.predicate == "=":
                left, right = map(binding.get, formula.arguments, formula.arguments)
                return self.everywhere if (left == right) == formula.positive else 0
            labels = self.where.get(formula.atom(binding), 0)
            return labels if formula.positive else self.everywhere ^ labels
        if isinstance(formula, LiftedComparison):
            parts = (self._compares(formula, binding, scale) for scale in scales)
        elif isinstance(formula, And | Or):
            parts = (self.holds(part, binding, scales) for part in formula.parts)
        elif isinstance(formula, Exists):
            found = self.bindings(formula.parameters, formula.body, binding, scales=scales)
            parts = (labels for _, labels in found)
        else:
            cases = self.bindings(formula.parameters, And(), binding)
            parts = (self.holds(formula.body, case, scales) for case, _ in cases)
        if isinstance(formula, Or | Exists):
            return reduce(or_, parts, 0)
        return reduce(and_, parts, self.everywhere)

    def bindings(
        self,
        parameters: tuple[Parameter, ...],
        condition: Formula,
        given: Binding,
        among: Labels = -1,
        scales: Scales = AS_STATED,
    ) -> Iterator[tuple[Binding, Labels]]:
        """Each way to bind the other parameters, with the labels where the condition then holds."""
        matched, free, others = self._join(parameters, condition, given)
        domains = {each.name: self.model.objects_of(each.types) for each in parameters}
        binding, where = dict(given), self.where

        def extend(depth: int, labels: Labels) -> Iterator[tuple[Binding, Labels]]:
            if depth == len(matched):
                for row in product(*map(domains.__getitem__, free)):
                    binding.update(zip(free, row, strict=True))
                    left = labels
                    for part in others:
                        left = left and left & self.holds(part, binding, scales)
                    if left:
                        yield dict(binding), left
                return
            atom, lookup = matched[depth]
            for row in lookup.rows.get(tuple(map(binding.get, lookup.key, lookup.key)), ()):
                for place, name in lookup.binds:
                    if row[place] not in domains[name]:
                        break
                    binding[name] = row[place]
                else:
                    if left := labels & where.get(atom.atom(binding), 0):
                        yield from extend(depth + 1, left)

        return extend(0, among & self.everywhere)

    def _join(self, parameters: tuple[Parameter, ...], condition: Formula, given: Binding) -> _Join:
        free = [each.name for each in parameters if each.name not in given]
        if (key := (*free, condition)) not in self._joins:
            atoms = [part for part in conjuncts(condition) if is_atom(part)]
            others = [part for part in conjuncts(condition) if not is_atom(part)]
            matched = []
            while atoms:
                atoms.remove(atom := min(atoms, key=lambda each: fan_out(self._facts, each, free)))
                matched.append((atom, Lookup(self._facts, atom, free)))
                free = [name for name in free if name not in atom.arguments]
            self._joins[key] = matched, free, others
        return self._joins[key]

    def atoms_in(self, label: int) -> list[tuple[str, Sequence[str]]]:
        """All that holds in one label, static facts and types included: predicates and objects."""
        if label not in self._atoms_in:
            atoms = (words(atom) for atom, labels in self.where.items() if labels >> label & 1)
            self._atoms_in[label] = [(predicate, row) for predicate, *row in atoms]
        return self._atoms_in[label]

    def ground(self, expression: Expression, binding: Binding) -> Expression | None:
        """The expression with objects and static numbers put in. None if it is undefined."""

        def value(fluent: Fluent) -> Expression | None:
            term = term_of(fluent)
            is_static = term.predicate not in self.evidence.model.fluents
            return self.model.values.get(term.atom(binding)) if is_static else term.atom(binding)

        return numeric.substitute(expression, value)

    def levels(self, expression: Expression | None) -> dict[Number, Labels]:
        """Each value that a ground expression takes, with its labels."""
        cases: list[tuple[dict[Fluent, Number], Labels]] = [({}, self.everywhere)]
        for fluent in dict.fromkeys(numeric.fluents_in(expression or 0)):
            seen = self.evidence.values.get(fluent, {})
            own = {**seen, 0: seen.get(0, 0) | self.everywhere & ~reduce(or_, seen.values(), 0)}
            pairs = product(cases, own.items())
            cases = [({**rest, fluent: n}, a & b) for (rest, a), (n, b) in pairs if a & b]
        levels: defaultdict[Number, Labels] = defaultdict(int)
        for values, labels in cases if expression is not None else ():
            if (value := numeric.evaluate(expression or 0, values)) is not None:
                levels[value] |= labels
        return levels

    def _compares(self, lifted: LiftedComparison, binding: Binding, scale: Number) -> Labels:
        sides = [self.ground(side, binding) for side in (lifted.left, lifted.right)]
        left, right = (side * scale if isinstance(side, Number) else side for side in sides)
        if left is None or right is None:
            return 0
        if (key := Comparison(lifted.operator, left, right)) not in self._comparisons:
            test, gaps = numeric.RELATIONS[key.operator], numeric.Arithmetic("-", (left, right))
            passing = (labels for gap, labels in self.levels(gaps).items() if test(gap, 0))
            self._comparisons[key] = reduce(or_, passing, 0)
        return self._comparisons[key]

    def makes(
        self, schema: Schema, binding: Binding, among: Labels, seen: Change | None = None
    ) -> dict[Literal, Labels]:
        """Each literal that the action would make true, and in which of these labels.

        An amount that depends on the state may be 0, so it counts as a rise only if that is `seen`.
        """
        adds: defaultdict[Atom, Labels] = defaultdict(int)
        deletes: defaultdict[Atom, Labels] = defaultdict(int)
        for parameters, condition, literals in schema.effects:
            for case, labels in self._cases(parameters, condition, binding, among):
                for literal in literals:
                    if literal.predicate not in self.hidden:
                        (adds if literal.positive else deletes)[literal.atom(case)] |= labels
        where = self.where
        made = {atom: labels & ~where.get(atom, 0) for atom, labels in adds.items()}
        for atom, labels in deletes.items():
            made[f"(not {atom})"] = labels & where.get(atom, 0) & ~adds.get(atom, 0)
        updates = [u for u in schema.updates if u.fluent.predicate in self.evidence.model.fluents]
        if updates and (quiet := among & ~reduce(or_, made.values(), 0)):
            for parameters, condition, operator, fluent, amount, _ in updates:
                for case, labels in self._cases(parameters, condition, binding, quiet):
                    step = self.ground(amount, case) if operator == "increase" else None
                    is_known, gain = isinstance(step, Number), rise(fluent.atom(case))
                    may_rise = step > 0 if isinstance(step, Number) else True
                    if may_rise and (is_known if seen is None else gain in seen):
                        made[gain] = made.get(gain, 0) | labels
        return {literal: labels for literal, labels in made.items() if labels}

    def _cases(
        self, parameters: tuple[Parameter, ...], condition: Formula, binding: Binding, among: Labels
    ) -> Iterator[tuple[Binding, Labels]]:
        if not parameters and not conjuncts(condition):
            return iter([(binding, among)])
        return self.bindings(parameters, condition, binding, among)


def is_atom(formula: Formula) -> TypeGuard[LiftedLiteral]:
    return isinstance(formula, LiftedLiteral) and formula.positive and formula.predicate != "="
