"""Follow a literal that is out of reach back to a precondition that nothing provides."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, combinations, islice, product
from typing import NamedTuple

from planshape.atoms import Label, words
from planshape.limits import Allowance, Deadline
from planshape.pddl.literals import atom_of, holds, is_negative, predicate_of
from planshape.pddl.model import (
    And,
    Binding,
    Exists,
    Formula,
    LiftedLiteral,
    Model,
    Or,
    Parameter,
    conjuncts,
)
from planshape.planning.grounding.instances import bind
from planshape.planning.grounding.joins import Facts, Join, unify

SAMPLE = 50
"""Bindings tried for each explanation. More would only pick a better example."""
MOST_CASES = 50_000
SHOWN = 5


def spell(items: Sequence[str]) -> str:
    more = f" and {len(items) - SHOWN} more" if len(items) > SHOWN else ""
    return " ".join(items[:SHOWN]) + more


def unmet(
    model: Model, formula: Formula, binding: Binding, is_true: Callable[[str], bool]
) -> list[str]:
    """The fewest ground literals that keep the formula from holding. It judges static ones."""
    if isinstance(formula, LiftedLiteral):
        literal = formula.ground(binding)
        if formula.predicate == "=":
            met = (len(set(words(atom_of(literal))[1:])) == 1) == formula.positive
        elif formula.predicate in model.changeable or formula.predicate in model.derived:
            met = is_true(literal)
        else:
            met = holds(literal, model.init)
        return [] if met else [literal]
    if isinstance(formula, And | Or):
        cases = [unmet(model, part, binding, is_true) for part in formula.parts]
    else:
        rows = product(*(model.objects_of(each.types) for each in formula.parameters))
        inner = ({**binding, **bind(formula.parameters, row)} for row in islice(rows, MOST_CASES))
        cases = [unmet(model, formula.body, each, is_true) for each in inner]
    if isinstance(formula, Or):
        return min(cases, key=len, default=["(or)"])
    if isinstance(formula, Exists):
        return min(cases, key=len) if cases else _lacking_objects(model, formula.parameters)
    return list(dict.fromkeys(chain.from_iterable(cases)))


def _lacking_objects(model: Model, parameters: Sequence[Parameter]) -> list[str]:
    empty = [each.types for each in parameters if not model.objects_of(each.types)]
    return [f"an object of type '{' or '.join(types)}'" for types in empty]


class ReachableAtoms(NamedTuple):
    """What is known of the atoms, over all the states that can be reached."""

    sometimes: Label
    always: Label
    exact: bool
    """False if it comes from the task without deletions."""

    def allows(self, literal: str) -> bool:
        if is_negative(literal):
            return atom_of(literal) not in self.always
        return literal in self.sometimes


class _Provider(NamedTuple):
    """An effect of an action, or a derived predicate's definition."""

    name: LiftedLiteral
    parameters: tuple[Parameter, ...]
    conditions: tuple[Formula, ...]
    gives: LiftedLiteral


class _Way(NamedTuple):
    name: str
    missing: list[str]
    needs: list[str]


def _providers(model: Model) -> Iterator[_Provider]:
    for schema in model.schemas.values():
        name = LiftedLiteral(schema.name, tuple(each.name for each in schema.parameters))
        for parameters, condition, literals in schema.effects:
            conditions = conjuncts(schema.precondition) + conjuncts(condition)
            for literal in literals:
                yield _Provider(name, schema.parameters + parameters, conditions, literal)
    for head, parameters, body in chain.from_iterable(model.strata):
        yield _Provider(head, parameters, conjuncts(body), head)


class Blame:
    def __init__(self, model: Model, reach: ReachableAtoms, deadline: Deadline) -> None:
        self._model = model
        self._reach = reach
        self._allowance = Allowance(deadline)
        self._facts = Facts(dict.fromkeys([*model.init, *sorted(reach.sometimes)]))
        self._providers = list(_providers(model))

    def trail(self, literal: str) -> Iterator[str]:
        """One line for each link in the chain of needs."""
        seen = {literal}
        while way := min(self._ways(literal), key=lambda way: self._rank(way, seen), default=None):
            if not way.missing:
                together = f"{spell(way.needs)}, which never hold together"
                yield f"{way.name} needs {together if self._reach.exact else 'its cost in :init'}"
                return
            literal = min(way.missing, key=lambda each: (self._has_source(each), each in seen))
            if literal in seen:
                yield f"{way.name} needs {literal}, and so the needs go round in a circle"
                return
            yield f"{way.name} needs {literal}"
            seen.add(literal)
        yield _why_never(literal)

    def _rank(self, way: _Way, seen: Collection[str]) -> tuple[int, ...]:
        """Prefer the way that the author most likely meant."""
        absurd = any(each in seen or predicate_of(each) == "=" for each in way.missing)
        return absurd, sum(not self._has_source(each) for each in way.missing), len(way.missing)

    def _has_source(self, literal: str) -> bool:
        return any(self._sources(literal))

    def _sources(self, literal: str) -> Iterator[tuple[_Provider, Binding]]:
        predicate, *row = words(atom_of(literal))
        for provider in self._providers:
            gives = provider.gives
            if gives.predicate == predicate and gives.positive != is_negative(literal):
                binding = unify(self._model, provider.parameters, gives, row)
                if binding is not None:
                    yield provider, binding

    def _ways(self, literal: str) -> Iterator[_Way]:
        """Instances with all but one of their atoms in reach come first, then any at all."""
        model = self._model
        for (name, parameters, conditions, _), given in self._sources(literal):
            free = [each for each in parameters if each.name not in given]
            if lacking := _lacking_objects(model, free):
                yield _Way(name.atom(given), lacking, [])
            literals = [each for each in conditions if isinstance(each, LiftedLiteral)]
            changing = [each for each in literals if each.predicate in model.changeable]
            names = {each.name for each in free}
            open_ended = [each for each in literals if not names.isdisjoint(each.arguments)]
            atoms = [each for each in open_ended if each.positive and each.predicate != "="]
            fixed = [each for each in atoms if each.predicate not in model.changeable]
            for known in [*combinations(atoms, max(0, len(atoms) - 1)), fixed, []]:
                join = Join(model, self._facts, free, known)
                for binding in join.bindings(given, self._allowance, SAMPLE):
                    self._allowance.deadline.check("explaining")
                    missing = unmet(model, And(conditions), binding, self._reach.allows)
                    needs = [each.ground(binding) for each in changing]
                    yield _Way(name.atom(binding), missing, needs)


def _why_never(literal: str) -> str:
    if not literal.startswith("("):
        return "the problem has no such object"
    if predicate_of(literal) in ("=", "or"):
        return f"{literal} is false"
    if is_negative(literal):
        return f"nothing provides {literal}: no action deletes {atom_of(literal)}"
    return f"nothing provides {literal}: it is not in :init, and no action adds it"
