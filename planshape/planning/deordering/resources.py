"""Count a plan's resources: which actions gather them, and what order keeps enough in stock.

A resource is a number that the plan changes only by fixed amounts, and of which it only ever needs
enough, or room for more. Every other number is a gauge, which gauges.py deals with. Actions are
numbered in the plan's order, with the goal as the last, and sets of them are bit masks.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from operator import or_

from planshape.pddl.numeric import Fluent, Number, Values
from planshape.planning.deordering.bounds import Bound, Signed
from planshape.planning.deordering.trace import TracedAction


def gauges_in(actions: Sequence[TracedAction], known: Iterable[Fluent] = ()) -> set[Fluent]:
    """The numbers that are no resource, given that the `known` ones are not."""
    gauges = set(known)
    limited = set()
    for action in actions:
        gauges.update(action.reads, action.assigns)
        for quantity, _, _ in action.bounds:
            if _is_limit(quantity, action, is_goal=action is actions[-1]):
                limited.add(frozenset(quantity.fluents))
            elif quantity.sign < 0 or not isinstance(quantity.expression, str):
                gauges |= quantity.fluents
    while shared := [each for each in limited if each & gauges and each - gauges]:
        gauges.update(*shared)
    return gauges


def _is_limit(quantity: Signed, action: TracedAction, is_goal: bool) -> bool:
    """Whether it is an upper bound on a sum: the goal's, or that of a bag that the action fills."""
    weights = quantity.weights
    return max(weights.values(), default=0) < 0 and (is_goal or _change(weights, action) < 0)


def _change(weights: Mapping[Fluent, Number], action: TracedAction) -> Number:
    return sum(weight * action.changes.get(fluent, 0) for fluent, weight in weights.items())


class Stock:
    """A resource along the plan, or the room left under an upper bound.

    The plan's producers serve its consumers first come, first served.
    """

    def __init__(
        self, start: Number, changes: Mapping[int, Number], needs: Mapping[int, Bound]
    ) -> None:
        self.needs = needs
        self.uses = {number: -change for number, change in changes.items() if change < 0}
        self.producers = sorted(number for number, change in changes.items() if change > 0)
        self.totals = [*accumulate(map(changes.__getitem__, self.producers), initial=start)]
        """`totals[k]` is the amount in all after the first k producers, which are `first[k]`."""
        self.first = [*accumulate((1 << number for number in self.producers), or_, initial=0)]
        self._users: defaultdict[Number, int] = defaultdict(int)
        for number, amount in self.uses.items():
            self._users[amount] |= 1 << number

    def _enough(self, need: Bound, used: Number) -> int:
        """How many producers it takes to meet a need, after `used` has been consumed."""
        return (bisect_right if need.strict else bisect_left)(self.totals, used + need.limit)

    def _shares(self) -> Iterator[tuple[int, Number, int]]:
        """Each action that needs or uses some, what is used before it, and its `_enough`."""
        used: Number = 0
        for number in sorted({*self.needs, *self.uses}):
            need = self.needs.get(number)
            yield number, used, self._enough(need, used) if need else 0
            used += self.uses.get(number, 0)

    def targets(self) -> dict[int, Number]:
        """The producers that the plan needs, each with the total to reach: at most the need."""
        needed = [
            (count, self.totals[count] if need.strict else used + need.limit)
            for number, used, count in self._shares()
            if (need := self.needs.get(number))
        ]
        count, most = max(needed, default=(0, 0))
        return {self.producers[k]: min(self.totals[k + 1], most) for k in range(count)}

    def order(self, before: list[int]) -> None:
        """Add to each action's predecessors, so that its need is met in any order.

        It follows the producers of all that is used up to it in the plan. That leaves rival
        consumers unordered, unless one needs more than it uses and a later one could take that.
        """
        readers: defaultdict[Bound, int] = defaultdict(int)
        for number, used, count in self._shares():
            before[number] |= self.first[count]
            if use := self.uses.get(number, 0):
                for reserve, earlier in readers.items():
                    if not reserve.is_met(self.totals[count] - used - use):
                        before[number] |= earlier
            if need := self.needs.get(number):
                readers[need._replace(limit=need.limit - use)] |= 1 << number

    def serving(self, number: int, earlier: int) -> int:
        """The producers that an action needs if only the `earlier` actions come before it."""
        used = sum(use * (users & earlier).bit_count() for use, users in self._users.items())
        return self.first[self._enough(self.needs[number], used)]


class Resources:
    """The stocks of a plan's resources. With `keep_all`, every producer counts as needed."""

    def __init__(
        self, actions: Sequence[TracedAction], values: Values, gauges: set[Fluent], keep_all: bool
    ) -> None:
        changers = defaultdict(list)
        needs: defaultdict[Signed, dict[int, Bound]] = defaultdict(dict)
        for number, action in enumerate(actions):
            for fluent in action.changes:
                changers[fluent].append(number)
                needs.setdefault(Signed(fluent), {})
            for bound in action.bounds:
                own = needs[bound.quantity]
                own[number] = max(bound, own.get(number, bound))
        self.stocks: dict[Signed, Stock] = {}
        for quantity, own in needs.items():
            if gauges.isdisjoint(weights := quantity.weights) and weights:
                numbers = {number for fluent in weights for number in changers[fluent]}
                changes = {number: _change(weights, actions[number]) for number in numbers}
                start = sum(weight * values.get(fluent, 0) for fluent, weight in weights.items())
                self.stocks[quantity] = Stock(start, changes, own)
        self.suppliers: set[int] = set()
        """The actions that give a resource, or make room, that a later one needs."""
        self.targets: defaultdict[int, dict[Fluent, Number]] = defaultdict(dict)
        """For those that give a resource, the total that each must reach."""
        for (resource, sign), stock in self.stocks.items():
            every = dict(zip(stock.producers, stock.totals[1:], strict=True))
            for number, total in (every if keep_all else stock.targets()).items():
                self.suppliers.add(number)
                if isinstance(resource, str) and sign > 0:
                    self.targets[number][resource] = total
