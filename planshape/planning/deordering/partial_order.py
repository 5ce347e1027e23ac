"""Turn a plan into a partial order: keep its causal links, and the order that protects them."""

from collections import defaultdict
from collections.abc import Sequence

from planshape.bitsets import close_and_reduce, members
from planshape.pddl.literals import Literal, holds, negate
from planshape.planning.deordering.gathering import Gathering
from planshape.planning.deordering.gauges import courses
from planshape.planning.deordering.roles import GOAL, Roles, Supply


class PartialOrder:
    """The actions that supply something, numbered from 0 in the plan's order.

    A plan that fails in the model keeps its order, as it proves no independence.

    An action is recognised by the best evidence that it leaves: literals that are new in the plan,
    or else a resource's total, or else other literals, or else comparisons on gauges.
    """

    def __init__(self, roles: Roles) -> None:
        numbers = {time: number for number, time in enumerate(roles.kept)}
        self.supplies: list[list[Supply]] = [
            [
                (literal, GOAL if to is GOAL else numbers[to])
                for literal, to in roles.supplies.get(time, ())
                if to is GOAL or to in numbers
            ]
            for time in numbers
        ]
        offers = [{*roles.offers.get(time, ())} for time in numbers]
        new = _new_literals(roles)
        self.gathering = Gathering(roles.actions, roles.resources, new)
        totals = self.gathering.totals
        self.conditions = [
            () if number in totals else tuple(sorted(new.get(number, own)))
            for number, own in enumerate(offers)
        ]
        self.is_new = [number in new or number in totals for number in numbers.values()]
        """Whether the condition, or the total, is met in no earlier state of the plan."""
        self._awaited = [0] * len(numbers)
        """The predecessors that a tracker waits for, before resources are considered."""
        if roles.trace.failure:
            self._awaited = [(1 << number) - 1 for number in numbers.values()]
        else:
            self._tell_apart(self._order_by_literals(roles, offers))
        before = [*self._awaited, 0]  # The numbers also order the goal, which comes last.
        self._order_by_gauges(roles, before)
        for stock in roles.resources.stocks.values():
            stock.order(before)
        for number, earlier in self.gathering.alike.items():
            before[number] |= earlier
        self._awaits_all = not totals and before[:-1] == self._awaited
        self.ancestors, self.parents = close_and_reduce(before[:-1])

    def for_tracker(self, implied: list[int]) -> tuple[list[tuple[int, ...]], list[int]]:
        """The predecessors that a tracker waits for, and those implied, counting resources."""
        if self._awaits_all:
            return self.parents, implied
        return self.gathering.for_tracker(self._awaited, implied)

    def _order_by_literals(
        self, roles: Roles, offers: Sequence[set[Literal]]
    ) -> defaultdict[Literal, int]:
        """Order each link, and all that could break it. Returns the makers of each literal."""
        before = self._awaited
        makers: defaultdict[Literal, int] = defaultdict(int)
        readers: defaultdict[Literal, int] = defaultdict(int)
        for number, action in enumerate(roles.actions[:-1]):
            for literal in offers[number]:
                before[number] |= makers[negate(literal)]
            for _, consumer in self.supplies[number]:
                if consumer is not GOAL:
                    before[consumer] |= 1 << number
            for literal in action.makes:
                before[number] |= readers[negate(literal)]
                makers[literal] |= 1 << number
            for literal in action.needs:
                readers[literal] |= 1 << number
        return makers

    def _tell_apart(self, makers: defaultdict[Literal, int]) -> None:
        """Add the order that lets a tracker tell actions with the same effect apart.

        If a plan enters the hall twice, the first visit must not be credited for the second. So
        any other action that could meet a condition too early keeps its place in the plan.
        """
        before = self._awaited
        ancestors, parents = close_and_reduce(before)
        later = [1 << number for number in range(len(parents))]
        for number in reversed(range(len(parents))):
            for parent in parents[number]:
                later[parent] |= later[number]
        for number, condition in enumerate(self.conditions):
            options = []
            for literal in condition:
                undoer = (makers[negate(literal)] & (1 << number) - 1).bit_length() - 1
                undone = ancestors[undoer] if undoer >= 0 else 0
                options.append((makers[literal] & ~later[number] & ~undone, undoer))
            rivals, undoer = min(options, key=lambda each: each[0].bit_count(), default=(0, 0))
            for rival in members(rivals):
                if rival > number:
                    before[rival] |= 1 << number
                else:
                    before[undoer] |= 1 << rival

    def _order_by_gauges(self, roles: Roles, before: list[int]) -> None:
        """Add the gauges' order, and give comparisons to the actions with no other evidence."""
        goal, compared = len(self.conditions), 0
        order = [0] * len(before)
        for course in courses(roles.actions, roles.trace.values, roles.gauges):
            course.order(order)
            for number, condition, is_new in course.conditions(roles.movers):
                if not self.conditions[number] and number not in self.gathering.totals:
                    self.conditions[number], self.is_new[number] = condition, is_new
                    compared |= 1 << number
            for supplier, literal, to in course.links():
                if compared >> supplier & 1:
                    self.supplies[supplier].append((literal, GOAL if to == goal else to))
        for number, earlier in enumerate(order[:goal]):
            if earlier:
                before[number] |= earlier
                # An action with evidence of its own need not wait for others that have theirs.
                self._awaited[number] |= earlier if compared >> number & 1 else earlier & compared


def _new_literals(roles: Roles) -> dict[int, list[Literal]]:
    """The kept actions that offer literals which have never held before, with those literals."""
    first_made: dict[Literal, int] = {}
    for time, action in enumerate(roles.trace.actions):
        for literal in action.makes:
            if literal not in first_made and not holds(literal, roles.init):
                first_made[literal] = time
    return {
        number: own
        for number, time in enumerate(roles.kept)
        if (own := [each for each in {*roles.offers.get(time, ())} if first_made.get(each) == time])
    }
