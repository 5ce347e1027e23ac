"""The checked, lifted model: what a domain and a problem say, and where they say it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from planshape.atoms import Atom, words
from planshape.pddl.numeric import Expression, Fluent, Number, Values, fluents_in
from planshape.pddl.source import Source
from planshape.pddl.syntax import Group, Node, Word
from planshape.traversal import breadth_first

Binding = Mapping[str, str]
"""Variables, with their question marks, and the objects that they stand for."""

TOTAL_TIME = "(total-time)"
"""In a metric: the number of actions, as a plan has no durations."""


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


@lru_cache(maxsize=1 << 12)
def term_of(fluent: Fluent) -> LiftedLiteral:
    """A fluent of an expression, such as `(fuel ?truck)`, split into function and arguments."""
    function, *arguments = words(fluent)
    return LiftedLiteral(function, tuple(arguments))


@dataclass(frozen=True, slots=True)
class LiftedComparison:
    """A comparison whose fluents may have variables."""

    operator: str
    left: Expression
    right: Expression
    node: Group | None = field(default=None, compare=False, repr=False)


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


Formula = LiftedLiteral | LiftedComparison | And | Or | Exists | Forall
"""In negation normal form: only atoms are negated. No variable hides another."""


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, And) else (formula,)


def leaves_in(formula: Formula) -> Iterator[LiftedLiteral | LiftedComparison]:
    if isinstance(formula, LiftedLiteral | LiftedComparison):
        yield formula
    else:
        for part in formula.parts if isinstance(formula, And | Or) else (formula.body,):
            yield from leaves_in(part)


def literals_in(formula: Formula) -> Iterator[LiftedLiteral]:
    return (leaf for leaf in leaves_in(formula) if isinstance(leaf, LiftedLiteral))


class Effect(NamedTuple):
    """For all `parameters`, when `condition` holds, the `literals` become true."""

    parameters: tuple[Parameter, ...]
    condition: Formula
    literals: tuple[LiftedLiteral, ...]


class LiftedUpdate(NamedTuple):
    """For all `parameters`, when `condition` holds, the `fluent` changes."""

    parameters: tuple[Parameter, ...]
    condition: Formula
    operator: str
    """`increase`, `assign` or `scale`. The other kinds of update are written as these."""
    fluent: LiftedLiteral
    amount: Expression
    node: Group


class Schema(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    precondition: Formula
    effects: tuple[Effect, ...]
    updates: tuple[LiftedUpdate, ...]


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
    functions: Mapping[str, tuple[Parameter, ...]]
    schemas: Mapping[str, Schema]
    strata: tuple[tuple[Definition, ...], ...]
    """Derived predicates, in an order in which each is settled before it is negated."""
    init: Mapping[Atom, Group]
    values: Values
    value_places: Mapping[Fluent, Node]
    """Where each initial value is written."""
    goal: Formula
    metric: Mapping[Fluent, Number] | None
    """The weights of the sum that plans should minimise. With None, every action costs 1."""
    ignores_metric: bool
    """Whether the problem's metric is no such sum, so that no plan is known to be the best."""
    sections: Mapping[str, Group]
    """The problem's sections by keyword, and the whole of it under `define`."""

    @property
    def has_costs(self) -> bool:
        return self.metric is not None

    def without_costs(self) -> "Model":
        """The same model, with every action costing 1."""
        return replace(self, metric=None, ignores_metric=False)

    def cost_updates(self, schema: Schema) -> list[LiftedUpdate]:
        """The action's updates of the metric's functions."""
        return [each for each in schema.updates if each.fluent.predicate in self._metric_functions]

    def cost_terms(self, schema: Schema) -> list[LiftedLiteral]:
        """The terms of static functions whose values in `:init` give the action its cost."""
        amounts = (each.amount for each in self.cost_updates(schema) if not each.parameters)
        terms = (term_of(fluent) for amount in amounts for fluent in fluents_in(amount))
        return [term for term in terms if term.predicate not in self.fluents]

    @cached_property
    def _metric_functions(self) -> frozenset[str]:
        return frozenset(term_of(fluent).predicate for fluent in self.metric or ())

    @cached_property
    def conditions(self) -> list[Formula]:
        """The goal, and every condition of an action, an effect or a derived predicate."""
        formulas = [self.goal, *(rule.body for stratum in self.strata for rule in stratum)]
        for schema in self.schemas.values():
            formulas += [schema.precondition, *(each.condition for each in schema.effects)]
            formulas += [each.condition for each in schema.updates]
        return formulas

    @cached_property
    def comparisons(self) -> tuple[LiftedComparison, ...]:
        leaves = (leaf for formula in self.conditions for leaf in leaves_in(formula))
        return tuple(leaf for leaf in leaves if isinstance(leaf, LiftedComparison))

    @cached_property
    def has_arithmetic(self) -> bool:
        """Whether it uses numbers for more than a fixed cost for each action."""
        costs = (each for schema in self.schemas.values() for each in self.cost_updates(schema))
        is_fixed = all(not each.parameters and each.condition == And() for each in costs)
        return bool(self.comparisons or self.fluents) or not is_fixed

    @cached_property
    def fluents(self) -> frozenset[str]:
        """The functions that are part of the state: they change, and something depends on them.

        A counter that is only a cost, or that nothing reads, is not among them.
        """
        amounts: dict[str, list[Expression]] = {}
        for schema in self.schemas.values():
            for update in schema.updates:
                amounts.setdefault(update.fluent.predicate, []).append(update.amount)

        def changing(expressions: list[Expression]) -> list[str]:
            terms = (term_of(fluent) for each in expressions for fluent in fluents_in(each))
            return [term.predicate for term in terms if term.predicate in amounts]

        read = [side for each in self.comparisons for side in (each.left, each.right)]
        read += [amount for name in self._metric_functions for amount in amounts.get(name, ())]
        found = breadth_first(changing(read), lambda name: changing(amounts[name]))
        return frozenset(name for name, _ in found)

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
