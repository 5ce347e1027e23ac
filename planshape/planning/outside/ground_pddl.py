"""Write a ground task as PDDL with no variables, for outside planners that are given numbers."""

from collections.abc import Iterable, Sequence
from functools import reduce

from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.numeric import Arithmetic, Expression, spell
from planshape.planning.grounding.ground_task import ALWAYS, Action, Condition, GroundTask
from planshape.planning.outside.plain_pddl import CostScale, form

LARGEST_EXACT = 10**6
"""Products of numbers up to this, in quarters, are exact in floating point."""


class GroundPddl:
    """Atoms are `p0`, `p1`, ..., fluents `f0`, `f1`, ... and actions `a0`, `a1`, ..."""

    def __init__(self, task: GroundTask, largest_cost: int) -> None:
        self._task = task
        self._atoms: dict[str, str] = {"never": "(never)"}
        self._fluents = {fluent: f"(f{number})" for number, fluent in enumerate(task.fluents)}
        self.costs = CostScale([action.cost for action in task.actions], largest_cost)
        self.is_exact = not task.has_extra_costs
        """Whether a planner that works in floats makes no rounding errors, so far as is known."""
        rules = [
            form(":derived", self._literal(head), self._condition(body))
            for stratum in task.strata
            for head, body in stratum
        ]
        actions = [self._action(number, action) for number, action in enumerate(task.actions)]
        facts = map(self._literal, sorted(task.init))
        values = (form("=", *map(self._expression, pair)) for pair in task.values.items())
        init = form(":init (= (total-cost) 0)", *facts, *values)
        goal = form(":goal", self._condition(task.goal))
        self.problem = form(
            "define (problem plain) (:domain plain)", init, goal, "(:metric minimize (total-cost))"
        )
        self.domain = form(
            "define (domain plain)",
            form(":requirements :adl", ":numeric-fluents" if task.is_numeric else ":action-costs"),
            form(":predicates", *self._atoms.values()),
            form(":functions (total-cost)", *self._fluents.values()),
            *rules,
            *actions,
        )

    def original(self, action: Sequence[str]) -> str:
        """An action of the planner's plan, in the user's names."""
        return self._task.actions[int(action[0][1:])].name

    def _expression(self, expression: Expression) -> str:
        if isinstance(expression, Arithmetic):
            self.is_exact &= expression.operator != "/"
            operands = map(self._expression, expression.operands)
            return reduce(lambda left, right: form(expression.operator, left, right), operands)
        if isinstance(expression, str):
            return self._fluents[expression]
        self.is_exact &= (
            expression.denominator in (1, 2, 4) and abs(expression.numerator) <= LARGEST_EXACT
        )
        return spell(expression)

    def _literal(self, literal: Literal) -> str:
        if is_negative(literal):
            return form("not", self._literal(atom_of(literal)))
        if comparison := self._task.comparisons.get(literal):
            return form(comparison.operator, *map(self._expression, comparison[1:]))
        return self._atoms.setdefault(literal, f"(p{len(self._atoms)})")

    def _condition(self, condition: Condition) -> str:
        choices = (
            form("or", *map(self._condition, choice)) if choice else "(never)"
            for choice in condition.choices
        )
        return form("and", *map(self._literal, condition.literals), *choices)

    def _when(self, condition: Condition, effects: Iterable[str]) -> str:
        if condition is ALWAYS:
            return " ".join(effects)
        return form("when", self._condition(condition), form("and", *effects))

    def _action(self, number: int, action: Action) -> str:
        cost = max(0, action.cost) if self._task.has_extra_costs else self.costs.whole(action.cost)
        effects = [f"(increase (total-cost) {spell(cost)})"]
        for condition, adds, deletes in action.effects:
            literals = [*adds, *(f"(not {atom})" for atom in deletes)]
            effects.append(self._when(condition, map(self._literal, literals)))
        for update in action.updates:
            condition, operator, fluent, amount = update
            self.is_exact &= operator != "scale"
            keyword = "scale-up" if operator == "scale" else operator
            if update.increment and update.increment < 0:
                keyword, amount = "decrease", -update.increment
            change = form(keyword, self._fluents[fluent], self._expression(amount))
            effects.append(self._when(condition, [change]))
        for condition, amount in action.extra_costs:
            change = form("increase (total-cost)", self._expression(amount))
            effects.append(self._when(condition, [change]))
        return form(
            f":action a{number} :parameters ()",
            f":precondition {self._condition(action.precondition)}",
            f":effect {form('and', *effects)}",
        )
