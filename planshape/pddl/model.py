"""The checked, lifted model: what a domain and a problem say, and where they say it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.pddl.source import Source
from planshape.pddl.syntax import Group, Word

Binding = Mapping[str, str]
"""Variables, with their question marks, and the objects that they stand for."""

Number = int | Fraction


class Parameter(NamedTuple):
    name: str
    types: tuple[str, ...]
    """Several for `either`."""


@dataclass(frozen=True, slots=True)
class LiftedLiteral:
    predicate: str
    """`=` for equality."""
    arguments: tuple[str, ...]
    positive: bool = True
    node: Group | None = field(default=None, compare=False, repr=False)
    """Where the atom is written."""

    def atom(self, binding: Binding) -> Atom:
        return f"({' '.join([self.predicate, *map(binding.get, self.arguments, self.arguments)])})"

    def ground(self, binding: Binding) -> str:
        return self.atom(binding) if self.positive else f"(not {self.atom(binding)})"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Formula", ...] = ()


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Formula", ...] = ()


@dataclass(frozen=True, slots=True)
class Exists:
    parameters: tuple[Parameter, ...]
    body: "Formula"


@dataclass(frozen=True, slots=True)
class Forall:
    parameters: tuple[Parameter, ...]
    body: "Formula"


Formula = LiftedLiteral | And | Or | Exists | Forall
"""In negation normal form: only atoms are negated. No variable hides another."""


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, And) else (formula,)


def literals_in(formula: Formula) -> Iterator[LiftedLiteral]:
    if isinstance(formula, LiftedLiteral):
        yield formula
    else:
        for part in formula.parts if isinstance(formula, And | Or) else (formula.body,):
            yield from literals_in(part)


class Effect(NamedTuple):
    """For all `parameters`, when `condition` holds, the `literals` become true."""

    parameters: tuple[Parameter, ...]
    condition: Formula
    literals: tuple[LiftedLiteral, ...]


class Arithmetic(NamedTuple):
    operator: str
    operands: tuple["Cost", ...]


Cost = Number | LiftedLiteral | Arithmetic
"""A `LiftedLiteral` here is a function's term, whose value is in `Model.values`."""


def terms_in(cost: Cost) -> Iterator[LiftedLiteral]:
    if isinstance(cost, LiftedLiteral):
        yield cost
    for operand in cost.operands if isinstance(cost, Arithmetic) else ():
        yield from terms_in(operand)


class Schema(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    precondition: Formula
    effects: tuple[Effect, ...]
    cost: Cost


class Definition(NamedTuple):
    """One way in which a derived predicate comes to hold."""

    head: LiftedLiteral
    parameters: tuple[Parameter, ...]
    body: Formula


@dataclass(frozen=True, eq=False)
class Model:
    domain: Source
    problem: Source
    types: Mapping[str, tuple[str, ...]]
    """Each type's direct supertypes."""
    implied_types: Mapping[str, Word]
    """Types that the domain names only as a supertype."""
    objects: Mapping[str, frozenset[str]]
    """Objects and constants, each with every type that it belongs to."""
    predicates: Mapping[str, tuple[Parameter, ...]]
    schemas: Mapping[str, Schema]
    strata: tuple[tuple[Definition, ...], ...]
    """Derived predicates, in an order in which each is settled before it is negated."""
    init: Mapping[Atom, Group]
    values: Mapping[str, Number]
    goal: Formula
    has_costs: bool
    """Whether the problem minimises `total-cost`. If not, every action costs 1."""
    sections: Mapping[str, Group]
    """The problem's sections by keyword, and the whole of it under `define`."""

    def without_costs(self) -> "Model":
        """The same model, with every action costing 1."""
        return replace(self, has_costs=False)

    def cost_terms(self, schema: Schema) -> list[LiftedLiteral]:
        """The function terms whose values in `:init` give the action its cost."""
        return list(terms_in(schema.cost)) if self.has_costs else []

    @cached_property
    def changeable(self) -> frozenset[str]:
        """The predicates that some action's effect names."""
        effects = (effect for schema in self.schemas.values() for effect in schema.effects)
        return frozenset(literal.predicate for effect in effects for literal in effect.literals)

    @cached_property
    def derived(self) -> frozenset[str]:
        return frozenset(rule.head.predicate for stratum in self.strata for rule in stratum)

    @cached_property
    def _extensions(self) -> dict[tuple[str, ...], dict[str, None]]:
        return {}

    def objects_of(self, types: tuple[str, ...]) -> Mapping[str, None]:
        """The objects of any of these types, as an ordered set."""
        if types not in self._extensions:
            fitting = (name for name, own in self.objects.items() if not own.isdisjoint(types))
            self._extensions[types] = dict.fromkeys(fitting)
        return self._extensions[types]
