"""What can be told of weighted sums of fluents without a search: how they change, and how low.

An upper bound is a lower bound on the negated sum, so only lower bounds are ever needed.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.numeric import (
    OPPOSITES,
    Arithmetic,
    Comparison,
    Expression,
    Fluent,
    Number,
    Values,
    comparison_of,
    exact,
)
from planshape.planning.grounding.ground_task import ALWAYS, Action, GroundTask, Update

Quantity = tuple[tuple[Fluent, Number], ...]
"""Fluents with their weights. `(("(wood)", -1),)` is minus the wood."""
Needs = dict[Quantity, Number]
"""The least that each quantity must be."""
Range = tuple[Number | None, Number | None]


def negated(quantity: Quantity) -> Quantity:
    return tuple((fluent, -weight) for fluent, weight in quantity)


def level(quantity: Quantity, values: Values) -> Number:
    """The quantity's value. A fluent that has none counts as 0."""
    return sum(weight * values.get(fluent, 0) for fluent, weight in quantity)


class Quantities:
    def __init__(self, task: GroundTask) -> None:
        self.task = task
        self._updates: defaultdict[Fluent, list[tuple[Action, Update]]] = defaultdict(list)
        for action in task.actions:
            for update in action.updates:
                self._updates[update.fluent].append((action, update))
        self.needs = cache(self._needs)
        self.unit = cache(self._unit)
        self.floor = cache(self._floor)

    def _needs(self, literal: Literal) -> Needs:
        """The lower bounds that a comparison sets. `(< (wood) 9)` needs minus the wood to be -8."""
        comparison = comparison_of(atom_of(literal))
        if not comparison or not (difference := comparison.linear) or not difference.weights:
            return {}
        relation = comparison.operator
        if is_negative(literal):
            is_defined = all(fluent in self.task.values for fluent in difference.weights)
            relation = OPPOSITES.get(relation, "") if is_defined else ""
        quantity, bound = tuple(difference.weights.items()), -difference.constant
        needs = {quantity: bound} if relation in (">", ">=", "=") else {}
        needs |= {negated(quantity): -bound} if relation in ("<", "<=", "=") else {}
        if unit := self.unit(quantity):
            for each, least in needs.items():
                units = least // unit + 1 if relation in ("<", ">") else -(-least // unit)
                needs[each] = exact(units * unit)
        return needs

    def needs_of(self, literals: Sequence[Literal]) -> Needs:
        """The bounds that the literals set together."""
        needs: Needs = {}
        for literal in literals:
            for quantity, least in self.needs(literal).items():
                needs[quantity] = max(least, needs.get(quantity, least))
        return needs

    def _unit(self, quantity: Quantity) -> Number | None:
        """A number of which the quantity is always a multiple, if actions only add or set it."""
        parts = []
        for fluent, weight in quantity:
            if fluent not in self.task.values:
                return None
            parts.append(weight * self.task.values[fluent])
            for _, (_, operator, _, amount) in self._updates[fluent]:
                if operator == "scale" or not isinstance(amount, Number):
                    return None
                parts.append(weight * amount)
        return exact(Fraction(1, math.lcm(*(part.denominator for part in parts))))

    def _floor(self, quantity: Quantity) -> Number | None:
        """A value that the quantity never falls below, as what lowers it first tests it."""
        if not self.unit(quantity):
            return None
        weights = dict(quantity)
        lowest = [level(quantity, self.task.values)]
        actions = {action.name: action for name in weights for action, _ in self._updates[name]}
        for action in actions.values():
            drop: Number = 0
            guards = action.precondition.literals
            own = [update for update in action.updates if update.fluent in weights]
            for condition, operator, fluent, amount in own:
                assert isinstance(amount, Number), "the quantity has a unit"
                change = weights[fluent] * amount
                if operator == "assign" and len(weights) > 1:
                    return None
                if operator == "assign":
                    lowest.append(change)
                elif change < 0 or condition is ALWAYS:
                    drop -= change
                    guards += condition.literals if len(own) == 1 else ()
            if drop > 0:
                if (least := self.needs_of(guards).get(quantity)) is None:
                    return None
                lowest.append(least - drop)
        return min(lowest)

    def ceiling(self, quantity: Quantity) -> Number | None:
        floor = self.floor(negated(quantity))
        return None if floor is None else -floor

    def is_possible(self, needs: Needs) -> bool:
        """False if some quantity would have to pass its ceiling."""
        ceilings = ((self.ceiling(quantity), least) for quantity, least in needs.items())
        return all(ceiling is None or least <= ceiling for ceiling, least in ceilings)

    def may_achieve(self, update: Update, literal: Literal) -> bool:
        """Whether the update can help to make the literal true, which mentions its fluent."""
        needs = self.needs(literal)
        if not self.is_possible(needs):
            return False
        _, operator, fluent, amount = update
        if not needs or operator == "scale" or not isinstance(amount, Number):
            return True
        if operator == "increase":
            return any(dict(quantity)[fluent] * amount > 0 for quantity in needs)
        return all(len(each) > 1 or each[0][1] * amount >= least for each, least in needs.items())

    def may_hold(self, comparison: Comparison) -> bool:
        """Whether it holds at the start, or some update may help to make it hold."""
        updates = (update for name in comparison.fluents for _, update in self._updates[name])
        literal = str(comparison)
        return comparison.holds(self.task.values) or any(
            self.may_achieve(each, literal) for each in updates
        )

    def range_of(self, fluent: Fluent) -> Range | None:
        """The least and the most that a fluent can be, where known. None if never defined."""
        updates = (update for _, update in self._updates[fluent])
        if fluent not in self.task.values and all(each.operator != "assign" for each in updates):
            return None
        return self.floor(((fluent, 1),)), self.ceiling(((fluent, 1),))

    def is_never_negative(self, expression: Expression) -> bool:
        """True for sums, products and quotients of what is itself never negative."""
        if isinstance(expression, Arithmetic):
            parts = map(self.is_never_negative, expression.operands)
            return expression.operator != "-" and all(parts)
        lowest = self.floor(((expression, 1),)) if isinstance(expression, str) else expression
        return lowest is not None and lowest >= 0
