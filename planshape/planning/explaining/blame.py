"""Follow a literal that is out of reach back to a precondition that nothing provides."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

from planshape.atoms import Label, words
from planshape.pddl.literals import Literal, atom_of, is_negative, predicate_of
from planshape.pddl.model import And, Binding, Formula, LiftedLiteral, Model, Parameter, conjuncts
from planshape.pddl.numeric import Comparison, Fluent, Number, comparison_of, is_comparison, spell
from planshape.planning.explaining.unmet import Verbatim, listed, no_objects
from planshape.planning.grounding.joins import Facts, Join, unify
from planshape.planning.quantities import Range

SAMPLE = 50
"""Bindings tried for each explanation. More would only pick a better example."""


class ReachableAtoms(NamedTuple):
    """The atoms that hold in some reachable state and those that hold in all, and the numbers."""

    sometimes: Label
    always: Label
    may_hold: Callable[[Comparison], bool]
    range_of: Callable[[Fluent], Range | None]
    exact: bool
    """False if they are only estimated, by the delete relaxation."""

    def allows(self, literal: str) -> bool:
        if is_negative(literal):
            return atom_of(literal) not in self.always
        comparison = comparison_of(literal)
        return self.may_hold(comparison) if comparison else literal in self.sometimes


class _Provider(NamedTuple):
    """An effect of an action, or a derived predicate's definition."""

    name: LiftedLiteral
    parameters: tuple[Parameter, ...]
    conditions: tuple[Formula, ...]
    gives: LiftedLiteral
    """An update gives its fluent's term, positive if it may raise it and negative if lower."""


class _Way(NamedTuple):
    """A ground provider of some literal, with what it lacks and all that it needs."""

    name: str
    missing: list[str]
    needs: list[str]
    undefined: str | None = None


def _providers(model: Model) -> Iterator[_Provider]:
    for schema in model.schemas.values():
        name = LiftedLiteral(schema.name, tuple(each.name for each in schema.parameters))
        for parameters, condition, literals in schema.effects:
            conditions = conjuncts(schema.precondition) + conjuncts(condition)
            for literal in literals:
                yield _Provider(name, schema.parameters + parameters, conditions, literal)
        for parameters, condition, operator, fluent, amount, _ in schema.updates:
            conditions = conjuncts(schema.precondition) + conjuncts(condition)
            ways = [True, False]
            if operator == "increase" and isinstance(amount, Number):
                ways = [amount > 0]
            for raises in ways:
                gives = replace(fluent, positive=raises)
                yield _Provider(name, schema.parameters + parameters, conditions, gives)
    for head, parameters, body in chain.from_iterable(model.strata):
        yield _Provider(head, parameters, conjuncts(body), head)


class Blame:
    def __init__(self, verbatim: Verbatim, reach: ReachableAtoms) -> None:
        self._verbatim = verbatim
        self._model = model = verbatim.model
        self._reach = reach
        self._facts = Facts(dict.fromkeys([*model.init, *sorted(reach.sometimes)]))
        self._providers = list(_providers(model))

    def trail(self, literal: str) -> Iterator[str]:
        """Why the literal is out of reach: a line for each action on the way to the first cause."""
        seen = {literal}
        while way := min(self._ways(literal), key=lambda way: self._rank(way, seen), default=None):
            if not way.missing and is_comparison(literal):
                break
            if not way.missing:
                together = f"{listed(way.needs)}, which never hold together"
                lack = together if self._reach.exact and way.needs else way.undefined
                yield f"{way.name} needs {lack or 'its cost in :init'}"
                return
            literal = min(way.missing, key=lambda each: (self._has_source(each), each in seen))
            if literal in seen:
                yield f"{way.name} needs {literal}, and so the needs go round in a circle"
                return
            yield f"{way.name} needs {literal}"
            seen.add(literal)
        comparison = comparison_of(literal)
        facts = ", and ".join(map(self._describe, comparison.fluents)) if comparison else ""
        yield f"nothing provides {literal}: {facts}" if facts else _why_never(literal)

    def _describe(self, fluent: Fluent) -> str:
        if predicate_of(fluent) in self._model.fluents:
            extent = self._reach.range_of(fluent)
        else:
            value = self._model.values.get(fluent)
            extent = None if value is None else (value, value)
        if extent is None:
            return f"{fluent} has no value in :init"
        lowest, highest = extent
        if lowest is not None and lowest == highest:
            return f"{fluent} is always {spell(lowest)}"
        bounds = ("below", lowest), ("above", highest)
        known = [f"{side} {spell(bound)}" for side, bound in bounds if bound is not None]
        return f"{fluent} is never {' or '.join(known) or 'right for it'}"

    def _rank(self, way: _Way, seen: Collection[str]) -> tuple[int, ...]:
        """Sort key that puts first the way that the model's author most likely meant."""
        absurd = any(each in seen or predicate_of(each) == "=" for each in way.missing)
        return absurd, sum(not self._has_source(each) for each in way.missing), len(way.missing)

    def _has_source(self, literal: str) -> bool:
        return any(self._sources(literal))

    def _sources(self, literal: str) -> Iterator[tuple[_Provider, Binding]]:
        for atom, positive in _wanted(literal):
            predicate, *row = words(atom)
            for provider in self._providers:
                gives = provider.gives
                if gives.predicate == predicate and gives.positive == positive:
                    binding = unify(self._model, provider.parameters, gives, row)
                    if binding is not None:
                        yield provider, binding

    def _ways(self, literal: str) -> Iterator[_Way]:
        """Ways to provide the literal: first those with all but one of their atoms in reach."""
        model, verbatim = self._model, self._verbatim
        for (name, parameters, conditions, _), given in self._sources(literal):
            free = [each for each in parameters if each.name not in given]
            if lacking := no_objects(model, free):
                yield _Way(name.atom(given), lacking, [])
            literals = [each for each in conditions if isinstance(each, LiftedLiteral)]
            changing = [each for each in literals if each.predicate in model.changeable]
            names = {each.name for each in free}
            open_ended = [each for each in literals if not names.isdisjoint(each.arguments)]
            atoms = [each for each in open_ended if each.positive and each.predicate != "="]
            fixed = [each for each in atoms if each.predicate not in model.changeable]
            for known in [*combinations(atoms, max(0, len(atoms) - 1)), fixed, []]:
                join = Join(model, self._facts, free, known)
                for binding in join.bindings(given, verbatim.allowance, SAMPLE):
                    verbatim.allowance.deadline.check("explaining")
                    condition = verbatim.condition(And(conditions), binding)
                    missing = verbatim.unmet(condition, self._reach.allows)
                    needs = [each.ground(binding) for each in changing]
                    needs += [each for each in condition.literals if is_comparison(each)]
                    schema = model.schemas.get(name.predicate)
                    undefined = (
                        verbatim.undefined(schema, binding) if schema and not missing else None
                    )
                    yield _Way(name.atom(binding), missing, needs, undefined)


def _wanted(literal: Literal) -> list[tuple[str, bool]]:
    """The atom and whether to add it, or else each fluent and whether to raise it."""
    if not (comparison := comparison_of(literal)):
        return [(atom_of(literal), not is_negative(literal))]
    if comparison.operator == "=" or not (difference := comparison.linear):
        return [(fluent, raises) for fluent in comparison.fluents for raises in (True, False)]
    more = comparison.operator in (">", ">=")
    return [(fluent, (weight > 0) == more) for fluent, weight in difference.weights.items()]


def _why_never(literal: str) -> str:
    if not literal.startswith("("):
        return "the problem has no such object"
    if predicate_of(literal) in ("=", "or"):
        return f"{literal} is false"
    if is_negative(literal):
        return f"nothing provides {literal}: no action deletes {atom_of(literal)}"
    return f"nothing provides {literal}: it is not in :init, and no action adds it"
