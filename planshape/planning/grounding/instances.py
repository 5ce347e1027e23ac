"""Ground one formula or action: put objects in place of variables, and evaluate static facts."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from sys import intern

from planshape.atoms import Atom
from planshape.limits import Allowance
from planshape.pddl.model import (
    TOTAL_TIME,
    And,
    Binding,
    Exists,
    Formula,
    LiftedComparison,
    LiftedLiteral,
    LiftedUpdate,
    Model,
    Or,
    Parameter,
    Schema,
    conjuncts,
    term_of,
)
from planshape.pddl.numeric import (
    Arithmetic,
    Comparison,
    Expression,
    Fluent,
    Number,
    substitute,
    times,
)
from planshape.planning.grounding.ground_task import (
    ALWAYS,
    NEVER,
    Action,
    Condition,
    GroundEffect,
    Update,
    all_of,
    any_of,
)
from planshape.planning.grounding.joins import Facts, Join

_UNCONDITIONAL = (), And()


def bind(parameters: Sequence[Parameter], objects: Sequence[str]) -> Binding:
    return {each.name: name for each, name in zip(parameters, objects, strict=True)}


class Instances:
    def __init__(self, model: Model, allowance: Allowance | None = None) -> None:
        self.model = model
        self.allowance = allowance or Allowance()
        self.facts = Facts(model.init)
        """The initial facts, and any that a grounder has since reached."""
        self.varying = model.changeable | model.derived
        """The predicates whose literals are kept. Others are evaluated against `:init`."""
        self._comparisons: dict[Comparison, Condition] = {}
        self._joins: dict[tuple[int, int], Join] = {}

    def action(self, schema: Schema, objects: Sequence[str]) -> Action:
        """The ground action. Its precondition is `NEVER` if static facts or its cost forbid it."""
        binding = bind(schema.parameters, objects)
        return self.complete(schema, binding, self.condition(schema.precondition, binding))

    def complete(self, schema: Schema, binding: Binding, precondition: Condition) -> Action:
        """As `action`, given the ground precondition."""
        name = f"({' '.join([schema.name, *[binding[each.name] for each in schema.parameters]])})"
        effects = self._changes(schema, binding)
        if self.model.metric is None and not self.model.fluents:
            return Action(name, precondition, effects, 1)
        cost, extra_costs, cost_guards = self.cost(schema, binding)
        updates, guards = self._updates(schema, binding) if self.model.fluents else ((), [])
        if guards := cost_guards + guards:
            precondition = all_of([precondition, *dict.fromkeys(guards)])
        return Action(name, precondition, effects, cost, updates, tuple(extra_costs))

    def condition(self, formula: Formula, binding: Binding) -> Condition:
        if isinstance(formula, LiftedLiteral):
            return self._conjunction((formula,), binding)
        if isinstance(formula, And):
            return self._conjunction(formula.parts, binding)
        if isinstance(formula, Or):
            return any_of(self.condition(part, binding) for part in formula.parts)
        if isinstance(formula, LiftedComparison):
            return self._comparison(formula, binding)
        some = isinstance(formula, Exists)
        cases = self._cases(formula.parameters, formula.body, some, binding)
        parts = (self.condition(formula.body, case) for case in cases)
        return any_of(parts) if some else all_of(parts)

    def _conjunction(self, parts: Sequence[Formula], binding: Binding) -> Condition:
        literals: list[str] = []
        choices: list[tuple[Condition, ...]] = []
        for part in parts:
            if not isinstance(part, LiftedLiteral):
                inner = self.condition(part, binding)
                if inner is NEVER:
                    return NEVER
                literals += inner.literals
                choices += inner.choices
            elif part.predicate in self.varying:
                literals.append(intern(part.ground(binding)))
            elif self._is_true(part, binding) != part.positive:
                return NEVER
        self.allowance.keep(len(literals))
        return Condition(tuple(literals), tuple(choices)) if literals or choices else ALWAYS

    def _is_true(self, static: LiftedLiteral, binding: Binding) -> bool:
        if static.predicate == "=":
            left, right = static.arguments
            return binding.get(left, left) == binding.get(right, right)
        return static.atom(binding) in self.model.init

    def _cases(
        self, parameters: tuple[Parameter, ...], body: Formula, to_hold: bool, binding: Binding
    ) -> Iterator[Binding]:
        """A quantifier's bindings for which static facts let `body` have the truth `to_hold`."""
        if not parameters:
            return iter([binding])
        key = id(parameters), id(body)
        if key not in self._joins:
            parts = conjuncts(body) if to_hold else body.parts if isinstance(body, Or) else [body]
            guards = [
                part
                for part in parts
                if isinstance(part, LiftedLiteral)
                and part.positive == to_hold
                and part.predicate not in {*self.varying, "="}
            ]
            self._joins[key] = Join(self.model, self.facts, parameters, guards)
        return self._joins[key].bindings(binding, self.allowance)

    def _changes(self, schema: Schema, binding: Binding) -> tuple[GroundEffect, ...]:
        if len(schema.effects) == 1 and schema.effects[0][:2] == _UNCONDITIONAL:  # As in STRIPS.
            literals = schema.effects[0].literals
            self.allowance.keep(len(literals) + 4)
            made = tuple([intern(each.atom(binding)) for each in literals if each.positive])
            lost = tuple([intern(each.atom(binding)) for each in literals if not each.positive])
            return (GroundEffect(ALWAYS, made, lost),)
        found: dict[Condition, tuple[list[Atom], list[Atom]]] = {}
        for parameters, when, literals in schema.effects:
            for case in self._cases(parameters, when, True, binding):
                if (condition := self.condition(when, case)) is not NEVER:
                    adds, deletes = found.setdefault(condition, ([], []))
                    for literal in literals:
                        (adds if literal.positive else deletes).append(intern(literal.atom(case)))
                    self.allowance.keep(len(literals) + 4)
        return tuple(
            [GroundEffect(when, (*adds,), (*gone,)) for when, (adds, gone) in found.items()]
        )

    def expression(self, lifted: Expression, binding: Binding) -> Expression | None:
        """The ground expression, with static functions' values. None if it is never defined."""

        def ground(fluent: Fluent) -> Expression | None:
            term = term_of(fluent)
            atom = term.atom(binding)
            return atom if term.predicate in self.model.fluents else self.model.values.get(atom)

        return substitute(lifted, ground)

    def _comparison(self, lifted: LiftedComparison, binding: Binding) -> Condition:
        left, right = self.expression(lifted.left, binding), self.expression(lifted.right, binding)
        if left is None or right is None:
            return NEVER
        key = Comparison(lifted.operator, left, right)
        if key not in self._comparisons:
            simple = key.canonical()
            test = Condition((str(simple),)) if simple.fluents else ALWAYS
            cancelled = (fluent for fluent in key.fluents if fluent not in simple.fluents)
            is_possible = simple.fluents or simple.holds({})
            tests = [test if is_possible else NEVER, *map(self._defined, cancelled)]
            self._comparisons[key] = all_of(tests)
        return self._comparisons[key]

    def _defined(self, expression: Expression | None) -> Condition:
        """The condition under which it has a value. Only what is defined equals itself."""
        if isinstance(expression, Arithmetic):
            divisors = expression.operands[1:] if expression.operator == "/" else ()
            if all(isinstance(divisor, Number) for divisor in divisors):
                return all_of(map(self._defined, expression.operands))
        elif not isinstance(expression, str) or expression in self.model.values:
            return NEVER if expression is None else ALWAYS
        return Condition((str(Comparison("=", expression, expression)),))

    def _instances(
        self, update: LiftedUpdate, binding: Binding
    ) -> Iterator[tuple[Condition, Fluent, Expression | None]]:
        """The condition, the fluent and the amount of each instance that may happen."""
        for case in self._cases(update.parameters, update.condition, True, binding):
            if (condition := self.condition(update.condition, case)) is not NEVER:
                yield condition, update.fluent.atom(case), self.expression(update.amount, case)

    def cost(
        self, schema: Schema, binding: Binding
    ) -> tuple[Number, list[tuple[Condition, Expression]], list[Condition]]:
        """What the action adds to the metric: the fixed part, the rest, and when it is defined."""
        if (metric := self.model.metric) is None:
            return 1, [], []
        fixed, extra, guards = metric.get(TOTAL_TIME, 0), [], []
        for update in self.model.cost_updates(schema):
            for condition, fluent, amount in self._instances(update, binding):
                if fluent not in metric:
                    continue
                if condition is ALWAYS and isinstance(amount, Number):
                    fixed += metric[fluent] * amount
                    continue
                guards.append(any_of([condition.negated(), self._defined(amount)]))
                if amount is not None:
                    extra.append((condition, times(metric[fluent], amount)))
        return fixed, extra, guards

    def _updates(
        self, schema: Schema, binding: Binding
    ) -> tuple[tuple[Update, ...], list[Condition]]:
        """The updates of the state's fluents, and the conditions under which they are valid."""
        updates: dict[Fluent, list[Update]] = {}
        guards = []
        for lifted in schema.updates:
            if lifted.fluent.predicate not in self.model.fluents:
                continue
            for condition, fluent, amount in self._instances(lifted, binding):
                self.allowance.keep(4)
                reads = [amount] if lifted.operator == "assign" else [amount, fluent]
                guards.append(any_of([condition.negated(), all_of(map(self._defined, reads))]))
                if amount is not None:
                    update = Update(condition, lifted.operator, fluent, amount)
                    updates.setdefault(fluent, []).append(update)
        for own in updates.values():
            if {update.operator for update in own} not in ({"increase"}, {"scale"}):
                guards += [_apart(*pair) for pair in combinations(own, 2)]
        return tuple(update for own in updates.values() for update in own), guards


def _apart(first: Update, second: Update) -> Condition:
    """The condition under which two updates of one fluent do not clash, as in PDDL 2.1."""
    commute = first.operator != "assign" or first.amount == second.amount
    if first.operator == second.operator and commute:
        return ALWAYS
    return any_of([first.condition.negated(), second.condition.negated()])
