"""Find the cheapest counts by integer programming, where the task leaves a choice of recipes.

Counts alone let an axe cut the wood that it is made of. So a recipe may get a *stage*: a second set
of counts, for the part of the plan before its first use, at the end of which its needs are met.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, permutations

from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from planshape import limits
from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.pddl.numeric import Number
from planshape.planning.counting.recipes import Cookbook, Counts, Inequality
from planshape.planning.quantities import level

LARGEST_COEFFICIENT = 10**6
"""The solver works in floats, with a tolerance of 1e-6, so larger whole numbers prove nothing."""
MOST_VARIABLES = 10_000
_OPTIMAL, _INFEASIBLE = 0, 2

Variable = tuple[str, int | None, int]
"""`count` or `used`; the recipe whose stage it belongs to, or None for the whole plan; a recipe."""


def cheapest_counts(
    book: Cookbook,
    costs: Sequence[int],
    least: Counts,
    staged: Sequence[int],
    below: float,
    deadline: Deadline,
) -> list[Counts] | None:
    """The counts up to each staged recipe's first use, in order, then those of the whole plan.

    None proves that no plan costs less than `below`. It raises `LimitError` if it cannot tell.
    """
    prices = [costs[recipe.action] for recipe in book.recipes]
    if 2 * len(prices) * (len(staged) + 1) > MOST_VARIABLES:
        raise LimitError("the integer program is too large")
    spare = below - 1 - sum(prices[number] * uses for number, uses in least.items())
    most = [
        min(
            limits.PLAN_STEPS,
            least[number] + spare // price if price and spare < math.inf else math.inf,
        )
        for number, price in enumerate(prices)
    ]
    program = _Program(book, most)
    for stage in (None, *staged):
        program.add_stage(stage)
    program.order_stages(staged)
    for number, uses in least.items():
        program.require({("count", None, number): 1}, uses)
    if below < math.inf:
        program.require(
            {("count", None, n): -price for n, price in enumerate(prices)}, 1 - int(below)
        )
    values = program.solve(prices, deadline)
    if values is None:
        return None

    def counts(stage: int | None) -> Counts:
        return +Counts({number: values["count", stage, number] for number in range(len(prices))})

    stages = [(counts(stage), stage) for stage in staged if values["used", None, stage]]
    stages.sort(key=lambda pair: pair[0].total())
    return [
        *(part for before, n in stages for part in (before, before + Counts([n]))),
        counts(None),
    ]


class _Program:
    def __init__(self, book: Cookbook, most: Sequence[float]) -> None:
        self._book = book
        self._most = [int(each) for each in most]
        self._levels = book.levels(book.space.initial)
        self._columns: dict[Variable, int] = {}
        self._entries: list[tuple[int, int, int]] = []
        self._lower: list[int] = []

    def require(self, weights: Mapping[Variable, Number], least: Number) -> None:
        """Add the constraint that a weighted sum of variables is at least `least`."""
        scale = math.lcm(*(weight.denominator for weight in weights.values()))
        whole = {variable: int(weight * scale) for variable, weight in weights.items()}
        # Whole numbers with no common factor: rounding the bound up then cuts off more fractions.
        factor = math.gcd(*whole.values()) or 1
        for variable, weight in whole.items():
            column = self._columns.setdefault(variable, len(self._columns))
            self._entries.append((weight // factor, len(self._lower), column))
        self._lower.append(-(-least * scale // factor))

    def _obey(self, inequality: Inequality, stage: int | None, when: Variable | None) -> None:
        weights: dict[Variable, Number] = {
            ("count", stage, number): gain for number, gain in inequality.gains.items()
        }
        needed = inequality.least - level(inequality.quantity, self._levels)
        if when is None:
            self.require(weights, needed)
        else:
            self.require(weights | {when: -needed}, 0)

    def add_stage(self, stage: int | None) -> None:
        book = self._book
        needs = book.goal if stage is None else book.recipes[stage].needs
        happens: Variable | None = None if stage is None else ("used", None, stage)
        for inequality in book.at_end(needs):
            self._obey(inequality, stage, happens)
        for inequality in book.balances.values():
            self._obey(inequality, stage, None)
        for number, most in enumerate(self._most):
            count, used = ("count", stage, number), ("used", stage, number)
            self.require({count: 1, used: -1}, 0)
            self.require({count: -1, used: 0 if number == stage else most}, 0)
            for inequality in book.before_use(number):
                self._obey(inequality, stage, used)
            if stage is not None:
                self.require({("count", None, number): 1, count: -1}, 0)

    def order_stages(self, staged: Sequence[int]) -> None:
        """Of two staged recipes that are both used, one comes first, with all of its stage."""
        for one, other in combinations(staged, 2):
            both: dict[Variable, Number] = {("used", None, one): -1, ("used", None, other): -1}
            self.require({("used", one, other): 1, ("used", other, one): 1, **both}, -1)
        for first, second in permutations(staged, 2):
            for number, most in enumerate(self._most):
                counts = ("count", second, number), ("count", first, number)
                self.require({counts[0]: 1, counts[1]: -1, ("used", second, first): -most}, -most)

    def solve(self, prices: Sequence[int], deadline: Deadline) -> dict[Variable, int] | None:
        weights, rows, columns = zip(*self._entries, strict=True)
        if max(map(abs, [*weights, *prices, *self._lower])) > LARGEST_COEFFICIENT:
            raise LimitError("the integer program's numbers are too large")
        # A free action gets a price too small to outweigh a real one, so that it is used sparingly.
        token = 0.5 / limits.PLAN_STEPS
        objective = [
            prices[number] or token if (kind, stage) == ("count", None) else 0
            for kind, stage, number in self._columns
        ]
        upper = [1 if kind == "used" else self._most[number] for kind, _, number in self._columns]
        matrix = coo_array((weights, (rows, columns)), (len(self._lower), len(upper)), dtype=float)
        result = milp(
            objective,
            integrality=[1] * len(upper),
            bounds=Bounds(0, upper),
            constraints=LinearConstraint(matrix, self._lower),
            options={"mip_rel_gap": 0, "time_limit": deadline.remaining},
        )
        if result.status == _INFEASIBLE:
            return None
        if result.status != _OPTIMAL or result.x is None:
            raise LimitError("the integer program was not solved")
        return dict(zip(self._columns, map(round, result.x), strict=True))
