"""The initial facts on which a condition rests in one label, such as the road for a drive."""

from collections.abc import Iterable, Iterator
from itertools import islice

from planshape.atoms import Atom, words
from planshape.pddl.literals import Literal, atom_of, holds, is_negative
from planshape.pddl.model import (
    And,
    Binding,
    Exists,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    Model,
    Or,
    Schema,
)
from planshape.planning.grounding.joins import unify
from planshape.revision.constants import DEEPEST_DERIVATION, MOST_BINDINGS
from planshape.revision.repair.matching import effects_by_kind
from planshape.revision.repair.truth import Truth

Facts = list[Literal] | None
"""None if no initial facts could make the condition hold."""


class Support:
    def __init__(self, model: Model, truth: Truth, label: int) -> None:
        self._model, self._truth, self._bit = model, truth, 1 << label
        self._made = {kind for each in model.schemas.values() for kind in effects_by_kind(each)}

    def lacking(self, facts: Iterable[Literal]) -> list[Literal]:
        return [fact for fact in facts if not holds(fact, self._model.init)]

    def of(self, formula: Formula, binding: Binding, depth: int = DEEPEST_DERIVATION) -> Facts:
        """The facts that the condition needs, whether or not the model has them."""
        if isinstance(formula, LiftedLiteral):
            return self._of_literal(formula, binding, depth)
        if isinstance(formula, LiftedComparison):
            return []
        if isinstance(formula, And | Or):
            parts = (self.of(part, binding, depth) for part in formula.parts)
        else:
            cases = islice(self._truth.bindings(formula.parameters, And(), binding), MOST_BINDINGS)
            parts = (self.of(formula.body, case, depth) for case, _ in cases)
        if isinstance(formula, Or | Exists):
            return self._likeliest(parts)
        found = []
        for part in parts:
            if part is None:
                return None
            found += part
        return found

    def of_effect(self, schema: Schema, binding: Binding, made: Literal) -> Facts:
        """The facts that a conditional effect needs, to make the literal true."""
        (predicate, *row), options = words(atom_of(made)), []
        for parameters, condition, literals in schema.effects:
            for literal in literals:
                if (literal.predicate, literal.positive) != (predicate, not is_negative(made)):
                    continue
                found = unify(self._model, (*schema.parameters, *parameters), literal, row)
                whole = {**(found or {}), **binding}
                if found is not None and whole.items() >= found.items():
                    options.append(self.of(Exists(parameters, condition), whole))
        return self._likeliest(options)

    def _likeliest(self, options: Iterable[Facts]) -> Facts:
        """The option with the fewest facts that the model lacks, then the fewest in all."""
        possible = (each for each in options if each is not None)
        return min(possible, key=lambda each: (len(self.lacking(each)), len(each)), default=None)

    def _of_literal(self, literal: LiftedLiteral, binding: Binding, depth: int) -> Facts:
        truth, text = self._truth, literal.ground(binding)
        is_true = truth.holds(literal, binding) & self._bit
        is_derived = literal.predicate in self._model.derived
        if is_derived and literal.positive and depth:
            found = self._likeliest(self._derivations(text, depth - 1))
            if found is not None and not (is_true and self.lacking(found)):
                return found
        is_shown = literal.predicate in truth.shown and atom_of(text) not in truth.omitted
        if is_derived or literal.predicate == "=" or is_shown:
            return [] if is_true else None
        can_be_made = (literal.predicate, literal.positive) in self._made
        can_be_stated = not can_be_made and truth.evidence.seen.can_state(atom_of(text))
        return [text] if is_true or can_be_stated else None

    def _derivations(self, atom: Atom, depth: int) -> Iterator[Facts]:
        predicate, *row = words(atom)
        for rule in (rule for stratum in self._model.strata for rule in stratum):
            if rule.head.predicate != predicate:
                continue
            if (binding := unify(self._model, rule.parameters, rule.head, row)) is not None:
                yield self.of(Exists(rule.parameters, rule.body), binding, depth)
