"""Actions as recipes, which need and change quantities, and the inequalities that plans obey."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice, product
from typing import NamedTuple

from planshape import limits
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.pddl.numeric import Number, Values, is_comparison
from planshape.planning.grounding.ground_task import (
    ALWAYS,
    Action,
    Condition,
    Update,
    all_of,
    any_of,
)
from planshape.planning.quantities import Needs, Quantities, Quantity, level
from planshape.planning.search.space import State, StateSpace

MOST_CASES = 16
"""Recipes for one action. Past this, its conditional effects are assumed to do what helps."""

Counts = Counter[int]
"""How often each recipe is used."""


class Recipe(NamedTuple):
    """An action, with one option taken for each disjunction and each conditional effect."""

    action: int
    literals: tuple[Literal, ...]
    needs: Needs
    changes: list[Update]
    """An atom is a fluent here, and is assigned 1 or 0. A change that may fail has a condition."""


class Inequality(NamedTuple):
    """The quantity's level, plus each recipe's gain times its count, is at least `least`."""

    quantity: Quantity
    least: Number
    gains: Mapping[int, Number]

    def shortfall(self, levels: Values, counts: Mapping[int, int]) -> Number:
        gained = sum(gain * counts[each] for each, gain in self.gains.items() if each in counts)
        return self.least - level(self.quantity, levels) - gained


class PlanStage(NamedTuple):
    """The part of a plan before the first use of a recipe, or before the last."""

    recipe: int
    is_last: bool


class Shortage(NamedTuple):
    """Proof that there is no plan: the goal calls for `counts`, and nothing makes up for them."""

    inequality: Inequality
    counts: Counts


def _conjunctions(condition: Condition) -> Iterator[tuple[Literal, ...]]:
    """The condition's disjunctive normal form, or the first terms of a long one."""
    options = (
        islice((term for option in choice for term in _conjunctions(option)), MOST_CASES + 1)
        for choice in condition.choices
    )
    return (sum(picks, condition.literals) for picks in product(*options))


def _changes(action: Action) -> list[Update]:
    atoms = [
        Update(condition, "assign", atom, int(atom in adds))
        for condition, adds, deletes in action.effects
        for atom in adds + deletes
    ]
    return [*atoms, *action.updates]


def _cases(action: Action) -> Iterator[tuple[tuple[Literal, ...], list[Update]]]:
    """The ways in which the action can go, each with what holds before and what it changes."""
    changes = _changes(action)
    conditions = dict.fromkeys(each.condition for each in changes if each.condition is not ALWAYS)
    either_way = [any_of([condition, condition.negated()]) for condition in conditions]
    cases = list(islice(_conjunctions(all_of([action.precondition, *either_way])), MOST_CASES + 1))
    if len(cases) > MOST_CASES:
        yield action.precondition.literals, changes
        return
    for literals in cases:
        given = set(literals)
        if given.isdisjoint(map(negate, literals)):
            fired = (each for each in changes if each.condition.holds(given.__contains__))
            yield literals, [each._replace(condition=ALWAYS) for each in fired]


class Cookbook:
    """A task's recipes, and the most that each adds to each quantity that something needs."""

    def __init__(self, space: StateSpace, quantities: Quantities) -> None:
        self.space = space
        self._quantities = quantities
        self._fluents = set(space.task.fluents)
        goal = space.task.goal
        cases = list(islice(_conjunctions(goal), MOST_CASES + 1))
        self.goals = [*map(self._needs, cases if len(cases) <= MOST_CASES else [goal.literals])]
        """What each way of meeting the goal needs."""
        self._common_goal = self._needs(goal.literals)
        self.recipes = [
            Recipe(number, literals, self._needs(literals), changes)
            for number, action in enumerate(space.task.actions)
            for literals, changes in _cases(action)
        ]
        self.gains = self._gains()
        """Quantities that change by unknown amounts are left out, as if always plentiful."""
        self.balances = {
            quantity: Inequality(quantity, floor, gains)
            for quantity, gains in self.gains.items()
            if (floor := self._floor(quantity)) is not None
        }
        """Plans use no more of a quantity than they have or make."""
        self._lowered = defaultdict(list)
        for balance in self.balances.values():
            for number in (number for number, gain in balance.gains.items() if gain < 0):
                self._lowered[number].append(balance)
        self._margin = cache(self._least_margin)
        self.before_use = cache(self._before_use)
        self._rivals = cache(self._rivals_of)

    def _needs(self, literals: Sequence[Literal]) -> Needs:
        needs = self._quantities.needs_of(literals)
        for literal in literals:
            atom = atom_of(literal)
            if not is_comparison(atom) and not self.space.task.is_derived(atom):
                needs |= {((atom, -1),): 0} if is_negative(literal) else {((atom, 1),): 1}
        return needs

    def _is_atom(self, quantity: Quantity) -> bool:
        return quantity[0][0] not in self._fluents

    def _floor(self, quantity: Quantity) -> Number | None:
        if self._is_atom(quantity):
            return min(0, quantity[0][1])
        return self._quantities.floor(quantity)

    def _gains(self) -> dict[Quantity, dict[int, Number]]:
        needed = dict.fromkeys(chain(*self.goals, *(each.needs for each in self.recipes)))
        gains: dict[Quantity, dict[int, Number]] = {
            each: {} for each in needed if self._is_atom(each) or self._quantities.unit(each)
        }
        mentioning = defaultdict(list)
        for quantity in gains:
            for name, _ in quantity:
                mentioning[name].append(quantity)
        for number, recipe in enumerate(self.recipes):
            for quantity in {q: None for each in recipe.changes for q in mentioning[each.fluent]}:
                if quantity in gains and (gain := self._gain(recipe, quantity)) != 0:
                    if gain is None:
                        del gains[quantity]
                    else:
                        gains[quantity][number] = gain
        return gains

    def _gain(self, recipe: Recipe, quantity: Quantity) -> Number | None:
        """The most that the recipe can add. Setting a battery to 10 adds at most 10."""
        weights = dict(quantity)
        added: Number = 0
        outcomes, surely_set = [], False
        for condition, operator, fluent, amount in recipe.changes:
            if fluent not in weights or not isinstance(amount, Number):
                continue
            change = weights[fluent] * amount
            if operator == "increase":
                added += change if condition is ALWAYS else max(0, change)
                continue
            before = recipe.needs.get(quantity, self._floor(quantity))
            if before is None or len(weights) > 1:
                return None
            outcomes.append(change - before)
            surely_set |= condition is ALWAYS
        return max(outcomes if surely_set else [*outcomes, added])

    def levels(self, state: State) -> dict[str, Number]:
        return {**dict.fromkeys(self.space.atoms(state), 1), **self.space.values(state)}

    def at_end(self, needs: Needs) -> list[Inequality]:
        """What the counts of a sequence of actions obey if `needs` are met after it."""
        return [
            Inequality(q, least, self.gains[q]) for q, least in needs.items() if q in self.gains
        ]

    def _before_use(self, number: int) -> list[Inequality]:
        """What the counts obey if the recipe is used.

        Others make enough for its last use. And if all that use up a quantity need more than they
        take, the least such margin is left at the end.
        """
        found = []
        for quantity, least, gains in self.at_end(self.recipes[number].needs):
            own = min(0, gains.get(number, 0))
            makers = {other: gain for other, gain in gains.items() if gain > 0}
            found.append(Inequality(quantity, least + own, makers | {number: own}))
            if (
                own
                and quantity in self.balances
                and (margin := self._margin(quantity)) > self.balances[quantity].least
            ):
                found.append(Inequality(quantity, margin, gains))
        return found

    def _least_margin(self, quantity: Quantity) -> Number:
        floor, gains = self.balances[quantity][1:]
        users = ((self.recipes[number].needs, gain) for number, gain in gains.items() if gain < 0)
        return min(needs.get(quantity, floor) + gain for needs, gain in users)

    def _rivals_of(self, number: int) -> list[tuple[int, Inequality]]:
        """Other recipes that need more than they take of an item that this one uses up."""
        balances = {each.quantity: each for each in self._lowered[number]}
        return [
            (other, inequality)
            for other, recipe in enumerate(self.recipes)
            if other != number and not balances.keys().isdisjoint(recipe.needs)
            for inequality in self.before_use(other)
            if (balance := balances.get(inequality.quantity))
            and inequality.least > balance.least
            and not self._is_atom(inequality.quantity)
        ]

    def strands(self, number: int, state: State, left: Mapping[int, int]) -> bool:
        """Whether using the recipe leaves too little for one of those `left`.

        For example, it burns the last stick, and a recipe that is still to come stirs with one.
        """
        return any(
            inequality.shortfall(self.space.values(state), left)
            > self.gains[inequality.quantity][number]
            for other, inequality in self._rivals(number)
            if left.get(other)
        )

    def demand(self, state: State) -> Counts | Shortage:
        """Counts that every plan from this state reaches, found by working back from the goal.

        Where one recipe alone makes up a shortfall, its count is raised. Where each item has just
        one recipe, as in a tech tree, this gives the counts of the best plan.
        """
        levels, counts = self.levels(state), Counts()
        waiting = deque(self.at_end(self._common_goal))
        queued = set(map(id, waiting))
        while waiting:
            queued.remove(id(inequality := waiting.popleft()))
            gains = inequality.gains
            missing = inequality.shortfall(levels, counts)
            makers = [number for number, gain in gains.items() if gain > 0] if missing > 0 else ()
            if missing > 0 and not makers:
                return Shortage(inequality, counts)
            if len(makers) == 1:
                (maker,) = makers
                counts[maker] -= -missing // gains[maker]
                if counts[maker] > limits.PLAN_STEPS:  # A cycle that loses would never end.
                    break
                for affected in self.before_use(maker) + self._lowered[maker]:
                    if id(affected) not in queued:
                        queued.add(id(affected))
                        waiting.append(affected)
        return counts
