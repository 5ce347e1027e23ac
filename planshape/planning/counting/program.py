"""Find the cheapest counts by integer programming, where the task leaves a choice of recipes.

Counts alone let an axe cut the wood that it is made of. So a recipe may get a *stage*: a second set
of counts, for the part of the plan before its first or last use, after which its needs are met.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, combinations

from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from planshape import limits
from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.recipes import Cookbook, Counts, Inequality, PlanStage
from planshape.planning.quantities import Needs, level
from planshape.planning.search.space import State

LARGEST_COEFFICIENT = 10**6
"""The solver works in floats, with a tolerance of 1e-6, so larger whole numbers prove nothing."""
MOST_COUNTS = 1500
"""Recipes, counted again for each stage. Larger programs are seldom solved in seconds."""
MOST_NODES = 200
"""Branches for one program. Those that counting can solve mostly need none."""
ROOT_WORK, NODE_WORK = 10, 3
"""The solver's work for each weight in a program: at first, and then at each branch."""
_OPTIMAL, _INFEASIBLE = 0, 2


Variable = tuple[str, PlanStage | None, int | PlanStage]
"""A recipe's `count` in a stage (None is the whole plan), if it is `used`, or a stage's `order`."""


def is_impossible(book: Cookbook, used: Counts, deadline: Deadline) -> bool:
    """Whether no counts, however large, leave enough for the goal and for the `used` recipes."""
    always = [*book.balances.values(), *chain.from_iterable(map(book.before_use, used))]
    for goal in book.goals:
        program = _Program(book, book.space.initial, [math.inf] * len(book.recipes))
        for inequality in (*book.at_end(goal), *always):
            program.obey(inequality, None)
        if program.solve([0] * len(book.recipes), deadline) is not None:
            return False
    return True


def cheapest_counts(
    book: Cookbook,
    start: State,
    prices: Sequence[int],
    deadline: Deadline,
    least: Counts,
    stages: Sequence[PlanStage] = (),
    below: float = math.inf,
) -> list[Counts] | None:
    """The counts before and after each stage's end, in order, then those of the whole plan.

    None proves that no plan costs less than `below`. It raises `LimitError` if it cannot tell.
    """
    if len(prices) * (len(stages) + 1) > MOST_COUNTS:
        raise LimitError("the integer program is too large")
    best = None
    for goal in book.goals:
        spare = below - 1 - sum(prices[number] * uses for number, uses in least.items())
        most = [
            min(limits.PLAN_STEPS, least[number] + spare / price if price else math.inf) // 1
            for number, price in enumerate(prices)
        ]
        program = _Program(book, start, most)
        for stage in (None, *stages):
            program.add_stage(stage, goal if stage is None else book.recipes[stage.recipe].needs)
        for pair in combinations(stages, 2):
            program.order(*pair)
        for number, uses in least.items():
            program.require({("count", None, number): 1}, uses)
        if below < math.inf:
            whole: dict[Variable, Number] = {("count", None, n): -p for n, p in enumerate(prices)}
            program.require(whole, 1 - math.ceil(below))
        if spare >= 0 and (values := program.solve(prices, deadline)) is not None:
            best = _milestones(values, stages, len(prices))
            below = sum(prices[number] * uses for number, uses in best[-1].items())
    return best


def _milestones(
    values: Mapping[Variable, int], stages: Sequence[PlanStage], size: int
) -> list[Counts]:
    def counts(stage: PlanStage | None) -> Counts:
        return +Counts({number: values["count", stage, number] for number in range(size)})

    used = [stage for stage in stages if values["used", None, stage.recipe]]
    ends = [counts(stage) + Counts([stage.recipe]) for stage in used]
    return sorted([*map(counts, used), *ends, counts(None)], key=Counts.total)


def _precedes(first: PlanStage, second: PlanStage) -> Variable:
    """A recipe's first use comes before a stage's end just if that stage uses the recipe."""
    return ("order", first, second) if first.is_last else ("used", second, first.recipe)


class _Program:
    def __init__(self, book: Cookbook, start: State, most: Sequence[float]) -> None:
        """`most` bounds each recipe's count."""
        self._book = book
        self._most = most
        self._levels = book.levels(start)
        self._columns: dict[Variable, int] = {("count", None, 0): 0}
        self._entries = [(0, 0, 0)]
        """Each weight, with its row and column. The first row and column keep the matrix whole."""
        self._lower = [0]

    def require(self, weights: Mapping[Variable, Number], least: Number) -> None:
        """Add the constraint that a weighted sum of variables is at least `least`."""
        scale = math.lcm(*(weight.denominator for weight in weights.values()))
        whole = {variable: int(weight * scale) for variable, weight in weights.items()}
        # With whole weights that have no common factor, the bound can be rounded up.
        factor = math.gcd(*whole.values()) or 1
        for variable, weight in whole.items():
            column = self._columns.setdefault(variable, len(self._columns))
            self._entries.append((weight // factor, len(self._lower), column))
        self._lower.append(-(-least * scale // factor))

    def obey(
        self, inequality: Inequality, stage: PlanStage | None, when: Variable | None = None
    ) -> None:
        """Require it of the stage's counts, always or only `when` a variable is 1."""
        weights: dict[Variable, Number] = {
            ("count", stage, number): gain for number, gain in inequality.gains.items()
        }
        needed = inequality.least - level(inequality.quantity, self._levels)
        if when is None:
            self.require(weights, needed)
        else:
            # Otherwise the sum need only be what it is anyway: 0, or more than its balance's floor.
            balance = self._book.balances.get(inequality.quantity)
            is_balance = balance and inequality.gains is balance.gains
            slack = balance.least - inequality.least + needed if balance and is_balance else 0
            self.require(weights | {when: slack - needed}, slack)

    def add_stage(self, stage: PlanStage | None, needs: Needs) -> None:
        book = self._book
        happens: Variable | None = stage and ("used", None, stage.recipe)
        for inequality in book.at_end(needs):
            self.obey(inequality, stage, happens)
        for inequality in book.balances.values():
            self.obey(inequality, stage)
        for number, most in enumerate(self._most):
            count, used = ("count", stage, number), ("used", stage, number)
            whole = ("count", None, number)
            is_excluded = stage == (number, False)
            self.require({count: 1, used: -1}, 0)
            self.require({count: -1, used: 0 if is_excluded else int(most)}, 0)
            for inequality in book.before_use(number):
                self.obey(inequality, stage, used)
            if happens and stage == (number, True):
                self.require({whole: 1, count: -1, happens: -1}, 0)
                self.require({whole: -1, count: 1, happens: 1}, 0)
            elif stage:
                self.require({whole: 1, count: -1}, 0)

    def order(self, one: PlanStage, other: PlanStage) -> None:
        """If both stages happen, then one of them, with the use that ends it, is in the other."""
        if one.recipe == other.recipe:
            one, other = sorted([one, other])
            for number in range(len(self._most)):
                self.require({("count", other, number): 1, ("count", one, number): -1}, 0)
            return
        both: dict[Variable, Number] = {("used", None, each.recipe): -1 for each in (one, other)}
        self.require({_precedes(one, other): 1, _precedes(other, one): 1, **both}, -1)
        for first, second in (one, other), (other, one):
            for number, most in enumerate(map(int, self._most)):
                weights: dict[Variable, Number] = {
                    ("count", second, number): 1,
                    ("count", first, number): -1,
                    _precedes(first, second): -most - (number == first.recipe),
                }
                self.require(weights, -most)

    def solve(self, prices: Sequence[int], deadline: Deadline) -> dict[Variable, int] | None:
        weights, rows, columns = zip(*self._entries, strict=True)
        if max(map(abs, [*weights, *prices, *self._lower])) > LARGEST_COEFFICIENT:
            raise LimitError("the integer program's numbers are too large")
        objective, upper = [0.0] * len(self._columns), [1.0] * len(self._columns)
        for (kind, stage, recipe), column in self._columns.items():
            if kind == "count" and isinstance(recipe, int):
                upper[column] = self._most[recipe]
                # A free action gets a price too small to outweigh a real one, so it is not wasted.
                objective[column] = 0 if stage else prices[recipe] or 0.5 / limits.PLAN_STEPS
        matrix = coo_array((weights, (rows, columns)), (len(self._lower), len(upper)), dtype=float)
        deadline.check("counting")
        result = milp(
            objective,
            integrality=[1] * len(upper),
            bounds=Bounds(0, upper),
            constraints=LinearConstraint(matrix, self._lower),
            options={"mip_rel_gap": 0, "node_limit": MOST_NODES, "time_limit": deadline.remaining},
        )
        deadline.spend(len(weights) * (ROOT_WORK + NODE_WORK * (result.mip_node_count or 0)))
        if result.status == _INFEASIBLE:
            return None
        if result.status != _OPTIMAL or result.x is None:
            raise LimitError("the integer program was not solved")
        return dict(zip(self._columns, map(round, result.x), strict=True))
