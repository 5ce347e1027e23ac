"""Give landmarks amounts: every plan needs not just some wood, but five in all.

The relaxation finds that a table needs `(>= (wood) 2)`. Adding up what the landmarks must consume
gives each resource's total, and what making that much must consume gives the totals before it.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from planshape import limits
from planshape.bitsets import members
from planshape.errors import LimitError
from planshape.pddl import numeric
from planshape.pddl.numeric import Comparison, Fluent, Number
from planshape.planning.grounding.ground_task import ALWAYS
from planshape.planning.landmarks.finder import FoundLandmark
from planshape.planning.quantities import Quantity
from planshape.planning.relaxation import Relaxation

MOST_RUNGS = 5
"""The most landmarks that one action may pass, where actions add very different amounts."""


class _Growth(NamedTuple):
    """How a quantity rises: from `start`, by the `gains` of the actions that raise it."""

    start: Number
    gains: dict[int, Number]

    def fewest_actions(self, target: Number) -> int:
        return max(0, -((self.start - target) // max(self.gains.values())))

    def rungs(self, target: Number) -> list[Number]:
        """The values on the way to `target`, which is the last."""
        least, most = min(self.gains.values()), max(self.gains.values())
        stride = least * -(-most // (least * MOST_RUNGS))
        if (count := -((self.start - target) // stride)) > limits.PLAN_STEPS:
            raise LimitError(f"the task has over {limits.PLAN_STEPS:,} landmarks")
        return [min(target, self.start + stride * (rung + 1)) for rung in range(count)]


class _Climb(NamedTuple):
    """A landmark that needs a quantity raised to `target`."""

    quantity: Quantity
    growth: _Growth
    target: Number
    resource: Fluent | None
    """The quantity, if it is one number of which there must simply be enough."""


def with_amounts(graph: Relaxation, found: Sequence[FoundLandmark]) -> list[FoundLandmark]:
    """The landmarks, with each comparison that rises by fixed amounts turned into rungs."""
    return _Amounts(graph, found).landmarks()


class _Amounts:
    def __init__(self, graph: Relaxation, found: Sequence[FoundLandmark]) -> None:
        self.graph, self.found = graph, found
        self.changers: defaultdict[Fluent, set[int]] = defaultdict(set)
        self.additive = set(graph.task.values)
        for number, action in enumerate(graph.task.actions):
            for _, operator, fluent, amount in action.updates:
                self.changers[fluent].add(number)
                if operator != "increase" or not isinstance(amount, Number):
                    self.additive.discard(fluent)
        self.growths: dict[Quantity, _Growth | None] = {}
        self.climbs = [self._climb(landmark) for landmark in found]
        self.claimed: set[int] = set()
        """Actions whose consumption is counted. One action may achieve several landmarks."""
        self.costs = [
            {} if climb and climb.resource else self._least_use(self._achievers(landmark))
            for landmark, climb in zip(found, self.climbs, strict=True)
        ]
        self.recipes: dict[Fluent, dict[Fluent, Number]] = {}
        """For each resource to be gathered, what every action that gives it consumes."""
        self.totals = self._totals()
        self.result: list[FoundLandmark] = []
        self.placed: defaultdict[Quantity, list[int]] = defaultdict(list)
        """The bit of each rung that is in the `result`."""

    def _gain(self, action: int, quantity: Quantity) -> Number:
        """The most that an action adds to a quantity. It is negative if it always takes away."""
        weights = dict(quantity)
        updates = self.graph.task.actions[action].updates
        gains = (
            (weights[fluent] * amount, condition)
            for condition, _, fluent, amount in updates
            if fluent in weights and isinstance(amount, Number)
        )
        return sum(gain for gain, condition in gains if gain > 0 or condition is ALWAYS)

    def _growth(self, quantity: Quantity) -> _Growth | None:
        if quantity not in self.growths and self.additive.issuperset(dict(quantity)):
            actions = {action for fluent, _ in quantity for action in self.changers[fluent]}
            gains = {each: gain for each in actions if (gain := self._gain(each, quantity)) > 0}
            start = sum(weight * self.graph.task.values[fluent] for fluent, weight in quantity)
            self.growths[quantity] = _Growth(start, gains) if gains else None
        return self.growths.get(quantity)

    def _climb(self, landmark: FoundLandmark) -> _Climb | None:
        needs = self.graph.quantities.needs(landmark.options[0])
        for quantity, least in needs.items():
            if (growth := self._growth(quantity)) and growth.start < least:
                (fluent, weight), *others = quantity
                is_resource = weight == 1 and not others and len(needs) == 1
                return _Climb(quantity, growth, least, fluent if is_resource else None)
        return None

    def _achievers(self, landmark: FoundLandmark) -> set[int]:
        graph = self.graph
        operators = (
            each for name in landmark.options for each in graph.achievers[graph.nodes[name]]
        )
        return {graph.operators[each].action for each in operators}

    def _least_use(self, actions: Collection[int]) -> dict[Fluent, Number]:
        """What each of the actions consumes at least; nothing if one is counted already."""
        if not self.claimed.isdisjoint(actions):
            return {}
        fluents = {update.fluent for update in self.graph.task.actions[min(actions)].updates}
        uses = {
            fluent: use
            for fluent in sorted(fluents & self.additive)
            if (use := -max(self._gain(action, ((fluent, 1),)) for action in actions)) > 0
        }
        self.claimed.update(actions if uses else ())
        return uses

    def _totals(self) -> dict[Fluent, Number]:
        """How much of each resource every plan has in all. Each round goes one recipe deeper."""
        quantities = self.graph.quantities
        goal = quantities.needs_of(self.graph.task.goal.literals)
        totals: dict[Fluent, Number] = {}
        for _, _, least, fluent in filter(None, self.climbs):
            if fluent:
                totals[fluent] = max(least, totals.get(fluent, least))
        for _ in range(len(self.additive) + 1):
            used: Counter[Fluent] = Counter()
            for cost in self.costs:
                used.update(cost)
            for fluent, total in totals.items():
                growth = self._growth(((fluent, 1),))
                assert growth, "only a resource that can rise has a total"
                if fluent not in self.recipes:
                    self.recipes[fluent] = self._least_use(growth.gains)
                count = growth.fewest_actions(total)
                used.update({each: count * use for each, use in self.recipes[fluent].items()})
            before = totals.copy()
            for fluent, use in used.items():
                quantity = ((fluent, 1),)
                left = {goal.get(quantity), quantities.floor(quantity)}
                growth = self._growth(quantity)
                for total in (use + each for each in left if each is not None):
                    if growth and total > totals.get(fluent, growth.start):
                        totals[fluent] = total
            if totals == before:
                break
        return {fluent: total for fluent, total in totals.items() if fluent in self.recipes}

    def landmarks(self) -> list[FoundLandmark]:
        replaced: list[int] = []
        for landmark, climb, cost in zip(self.found, self.climbs, self.costs, strict=True):
            before = reduce(or_, (replaced[each] for each in members(landmark.before)), 0)
            if climb:
                before |= self._add_rungs(climb, before)
            if not climb or not climb.resource:
                before = self._add(FoundLandmark(landmark.options, before), cost)
            replaced.append(before)
        for fluent, total in self.totals.items():
            if growth := self._growth(quantity := ((fluent, 1),)):
                self._add_rungs(_Climb(quantity, growth, total, fluent), 0)
        return self.result

    def _add(self, landmark: FoundLandmark, cost: dict[Fluent, Number]) -> int:
        consumes = tuple(each for each in cost.items() if each[0] in self.totals)
        self.result.append(landmark._replace(consumes=consumes))
        return 1 << len(self.result) - 1

    def _add_rungs(self, climb: _Climb, before: int) -> int:
        """Add the rungs that every plan passes on the way to the target. Returns the last's bit."""
        quantity, growth, target, resource = climb
        if resource:
            rungs = growth.rungs(self.totals[resource])
            is_even = len(set(growth.gains.values())) == 1
            count = growth.fewest_actions(target) if is_even else bisect_right(rungs, target)
        else:  # The landmarks on this quantity are rungs already.
            own = {each.target for each in self.climbs if each and each.quantity == quantity}
            rungs = [rung for rung in growth.rungs(target) if rung not in own]
            count = len(rungs)
        placed = self.placed[quantity]
        for place in range(len(placed), count):
            rung, earlier = rungs[place], before | sum(placed[-1:])
            if resource:
                is_one_more = not place or growth.fewest_actions(
                    rungs[place - 1]
                ) < growth.fewest_actions(rung)
                cost = self.recipes[resource] if is_one_more else {}
                placed.append(self._add(FoundLandmark((), earlier, ((resource, rung),)), cost))
            else:
                weighted = numeric.total(numeric.times(weight, name) for name, weight in quantity)
                literal = str(Comparison(">=", weighted, rung).canonical())
                placed.append(self._add(FoundLandmark((literal,), earlier), {}))
        return placed[count - 1] if count else 0
