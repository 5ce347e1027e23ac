"""Write a model in a subset of PDDL on whose meaning all outside planners agree."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from planshape.atoms import words
from planshape.pddl.literals import atom_of, is_negative
from planshape.pddl.model import (
    And,
    Exists,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    Or,
    Parameter,
    Schema,
    conjuncts,
    term_of,
)
from planshape.pddl.numeric import Number
from planshape.planning.grounding.instances import Instances
from planshape.planning.grounding.joins import Facts, Join

_PLAIN = re.compile("[a-z][a-z0-9_-]*")
_RESERVED = (
    "and or not imply exists forall when either object number define domain problem total-cost "
    "increase decrease assign always sometime"
)

CostTable = tuple[list[Parameter], dict[tuple[str, ...], Number]]


def form(*parts: str) -> str:
    return f"({' '.join(filter(None, parts))})"


class CostScale:
    """Turns costs into whole numbers from 0 to `largest`, by rounding if it must."""

    def __init__(self, costs: Sequence[Number], largest: int) -> None:
        self.factor: Number = math.lcm(*{cost.denominator for cost in costs})
        dearest = max(costs, default=0)
        self.is_exact = dearest * self.factor <= largest and min(costs, default=0) >= 0
        if dearest * self.factor > largest:
            self.factor = Fraction(largest, dearest)

    def whole(self, cost: Number) -> int:
        return max(0, round(cost * self.factor))


def _plain_goal(instances: Instances) -> Formula:
    """A quantified goal as literals if it can be. Fast Downward would otherwise search blindly."""
    goal = instances.model.goal
    if all(isinstance(part, LiftedLiteral) for part in conjuncts(goal)):
        return goal
    literals, choices = instances.condition(goal, {})
    if choices or not literals:
        return goal
    return And(
        tuple(replace(term_of(atom_of(each)), positive=not is_negative(each)) for each in literals)
    )


class PlainPddl:
    """In these texts, types form a tree, costs are whole numbers, and no two things share a name.

    A type that the tree cannot express, such as `either`, becomes a static predicate.
    """

    is_exact = True
    """It has no arithmetic for a planner to round."""

    def __init__(self, instances: Instances, largest_cost: int) -> None:
        self._model = model = instances.model
        self._names: dict[tuple[str, object], str] = {}
        self._owners: dict[str, object] = dict.fromkeys(_RESERVED.split())
        self._never = self._name("never", ())
        """A predicate that is false, in place of an empty `or`."""
        self._guards: dict[tuple[str, ...], str] = {}
        self._leaves = {kinds: self._leaf(kinds) for kinds in set(model.objects.values())}
        schemas = model.schemas.values() if model.has_costs else ()
        self._costs = {schema.name: self._tabulate(schema, instances) for schema in schemas}
        values = [value for _, table in self._costs.values() for value in table.values()]
        self.costs = CostScale(values, largest_cost)
        self.domain, self.problem = self._write(_plain_goal(instances))

    def original(self, action: Sequence[str]) -> str:
        """An action of the planner's plan, in the user's names."""
        return form(*(str(self._owners.get(word.lower())) for word in action))

    def _name(self, kind: str, name: object) -> str:
        if (kind, name) not in self._names:
            plain = name if isinstance(name, str) and _PLAIN.fullmatch(name) else kind
            while plain in self._owners:
                plain = f"{plain}-{len(self._owners)}"
            self._names[kind, name], self._owners[plain] = plain, name
        return self._names[kind, name]

    def _term(self, term: str) -> str:
        if term[0] == "?":
            return "?" + self._name("variable", term[1:])
        return self._name("object", term)

    def _type(self, name: str) -> str:
        return name if name == "object" else self._name("type", name)

    def _line(self, name: str) -> list[str]:
        """The type, then its supertypes in the tree, which keeps each type's first parent."""
        line = [name]
        while line[-1] != "object":
            line.append((*self._model.types[line[-1]], "object")[0])
        return line

    def _leaf(self, kinds: frozenset[str]) -> list[str]:
        return max(map(self._line, sorted(kinds)), key=len)

    def _declare(self, parameters: Iterable[Parameter]) -> tuple[str, list[str]]:
        """The parameters as a typed list, and atoms for the types that the tree cannot express."""
        typed, guards = [], []
        for variable, types in parameters:
            leaves = self._leaves.items()
            in_tree = all(kinds.isdisjoint(types) != (types[0] in line) for kinds, line in leaves)
            typed.append(
                f"{self._term(variable)} - {self._type(types[0] if in_tree else 'object')}"
            )
            if not in_tree:
                guard = self._guards.setdefault(types, self._name("is-a", types))
                guards.append(form(guard, self._term(variable)))
        return " ".join(typed), guards

    def _formula(self, formula: Formula) -> str:
        if isinstance(formula, LiftedLiteral):
            name = "=" if formula.predicate == "=" else self._name("predicate", formula.predicate)
            atom = form(name, *map(self._term, formula.arguments))
            return atom if formula.positive else form("not", atom)
        if isinstance(formula, And | Or):
            parts = map(self._formula, formula.parts)
            if isinstance(formula, And):
                return form("and", *parts)
            return form("or", *parts) if formula.parts else form(self._never)
        assert not isinstance(formula, LiftedComparison), "such models are written by GroundPddl"
        some = isinstance(formula, Exists)
        if not all(self._model.objects_of(each.types) for each in formula.parameters):
            return self._formula(Or() if some else And())
        typed, guards = self._declare(formula.parameters)
        body = self._formula(formula.body)
        if guards:
            narrowing = form("and", *guards)
            body = form("and" if some else "imply", narrowing, body)
        return form("exists" if some else "forall", form(typed), body) if typed else body

    def _action(self, schema: Schema) -> str:
        typed, guards = self._declare(schema.parameters)
        effects = []
        for parameters, condition, literals in schema.effects:
            over, narrowing = self._declare(parameters)
            parts = list(map(self._formula, literals))
            if narrowing or condition != And():
                premise = form("and", *narrowing, self._formula(condition))
                parts = [form("when", premise, form("and", *parts))]
            effects += [form("forall", form(over), form("and", *parts))] if over else parts
        if schema.name in self._costs:
            effects.append(form("increase (total-cost)", self._cost(schema.name)))
        precondition = self._formula(schema.precondition)
        return form(
            f":action {self._name('action', schema.name)} :parameters ({typed})",
            f":precondition {form('and', *guards, precondition) if guards else precondition}",
            f":effect {form('and', *effects)}",
        )

    def _tabulate(self, schema: Schema, instances: Instances) -> CostTable:
        """The parameters that the cost depends on, and its value wherever that is defined."""
        terms = self._model.cost_terms(schema)
        named = [*terms, *(update.fluent for update in self._model.cost_updates(schema))]
        used = [each for each in schema.parameters if any(each.name in t.arguments for t in named)]
        table = {}
        join = Join(self._model, Facts(self._model.values), used, terms)
        for binding in join.bindings({}, instances.allowance):
            value, _, guards = instances.cost(schema, binding)
            if not guards:
                table[tuple(binding[each.name] for each in used)] = value
        return used, table

    def _cost(self, action: str) -> str:
        used, table = self._costs[action]
        if () in table:
            return str(self.costs.whole(table[()]))
        return form(self._name("cost", (action,)), *(self._term(each.name) for each in used))

    def _operators(self) -> Iterator[str]:
        for head, parameters, body in (each for stratum in self._model.strata for each in stratum):
            typed, guards = self._declare(parameters)
            declared = form(self._name("predicate", head.predicate), typed)
            yield form(":derived", declared, form("and", *guards, self._formula(body)))
        yield from map(self._action, self._model.schemas.values())

    def _init(self) -> Iterator[str]:
        for predicate, *objects in map(words, self._model.init):
            yield form(self._name("predicate", predicate), *map(self._term, objects))
        for types, guard in self._guards.items():
            yield from (form(guard, self._term(name)) for name in self._model.objects_of(types))
        for action, (_, table) in self._costs.items():
            for row, value in table.items() if () not in table else ():
                term = form(self._name("cost", (action,)), *map(self._term, row))
                yield form("=", term, str(self.costs.whole(value)))
        yield "(= (total-cost) 0)" if self._costs else ""

    def _declarations(self) -> Iterator[str]:
        def signature(name: str, arity: int) -> str:
            return form(name, *(f"?x{place} - object" for place in range(arity)))

        model = self._model
        parents = {name: self._line(name)[1] for name in model.types if name != "object"}
        types = [f"{self._type(name)} - {self._type(parent)}" for name, parent in parents.items()]
        objects = [
            f"{self._term(name)} - {self._type(self._leaves[kinds][0])}"
            for name, kinds in model.objects.items()
        ]
        arities = {self._name("predicate", name): len(p) for name, p in model.predicates.items()}
        arities |= dict.fromkeys(self._guards.values(), 1) | {self._never: 0}
        costs = {
            self._name("cost", (action,)): len(used)
            for action, (used, table) in self._costs.items()
            if () not in table
        }
        yield form(":requirements :adl :typing", ":action-costs" if self._costs else "")
        yield form(":types", *types) if types else ""
        yield form(":constants", *objects) if objects else ""
        yield form(":predicates", *map(signature, arities, arities.values()))
        if self._costs:
            yield form(":functions (total-cost)", *map(signature, costs, costs.values()))

    def _write(self, goal: Formula) -> tuple[str, str]:
        # The user's objects and actions get first pick of the names.
        for kind, names in ("object", self._model.objects), ("action", self._model.schemas):
            for name in names:
                self._name(kind, name)
        operators = list(self._operators())
        wanted = form(":goal", self._formula(goal))
        metric = "(:metric minimize (total-cost))" if self._costs else ""
        domain = form("define (domain plain)", *self._declarations(), *operators)
        init = form(":init", *self._init())
        return domain, form("define (problem plain) (:domain plain)", init, wanted, metric)
