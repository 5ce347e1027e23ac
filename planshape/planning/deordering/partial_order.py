"""Turn a plan into a partial order: keep its causal links, and the order that protects them."""

from collections import defaultdict
from collections.abc import Sequence
from operator import or_

from planshape.bitsets import close_and_reduce, members
from planshape.pddl.literals import Literal, holds, negate
from planshape.pddl.numeric import Fluent
from planshape.planning.deordering.bounds import Amounts, Signed
from planshape.planning.deordering.gauges import courses
from planshape.planning.deordering.roles import GOAL, Link, Roles
from planshape.planning.deordering.trace import TracedAction


class PartialOrder:
    """The actions that supply something, numbered from 0 in the plan's order.

    A plan that fails in the model keeps its order, as it proves no independence.

    An action is recognised by the best evidence that it leaves: literals that are new in the plan,
    or else a resource's total, or else other literals, or else comparisons on gauges.
    """

    def __init__(self, roles: Roles) -> None:
        trace, init = roles.trace, roles.init
        self.positions = roles.kept
        """Each one's index in the plan."""
        actions = [trace.actions[time] for time in self.positions]
        numbers = {time: number for number, time in enumerate(self.positions)}
        self.links: list[list[Link]] = [
            [
                (literal, GOAL if to is GOAL else numbers[to])
                for literal, to in roles.supplies.get(time, ())
                if to is GOAL or to in numbers
            ]
            for time in numbers
        ]
        first_made: dict[Literal, int] = {}
        for time, action in reversed(list(enumerate(trace.actions))):
            first_made |= {literal: time for literal in action.makes if not holds(literal, init)}
        offers = [roles.offers.get(time, []) for time in numbers]
        new = [
            {each for each in offers[n] if first_made.get(each) == t} for t, n in numbers.items()
        ]
        self.gathers = roles.resources.gathers({n for n in numbers.values() if new[n]})
        """For those that are recognised by a resource: it, and its total."""
        self.conditions = [
            () if number in self.gathers else tuple(sorted(new[number] or {*offers[number]}))
            for number in numbers.values()
        ]
        self.is_new = [bool(each) or number in self.gathers for number, each in enumerate(new)]
        """Whether the condition, or the total, is met in no earlier state of the plan."""
        # What a tracker waits for, before resources are considered.
        if trace.failure:
            self._awaited = [(1 << number) - 1 for number in numbers.values()]
        else:
            self._awaited = _LiteralOrder(actions, offers, self.links).telling_apart(
                self.conditions
            )
        self._gatherers: defaultdict[Fluent, int] = defaultdict(int)
        for number, (fluent, _) in self.gathers.items():
            self._gatherers[fluent] |= 1 << number
        self._stocks = {each: roles.resources.stocks[Signed(each)] for each in self._gatherers}
        orders = self._awaited.copy(), self._add_gauges(roles), roles.resources.order(self._stocks)
        self._before = [a | b | c if b or c else a for a, b, c in zip(*orders, strict=False)]
        self.ancestors, self.parents = close_and_reduce(self._before)

    def _add_gauges(self, roles: Roles) -> list[int]:
        """Give comparisons to the actions with no other evidence. Returns the gauges' order."""
        goal = len(self.positions)
        before = [0] * (goal + 1)
        compared = 0
        for course in courses(roles.actions, roles.trace.values, roles.gauges):
            course.order(before)
            for number, condition, is_new in course.conditions(roles.movers):
                if not self.conditions[number] and number not in self.gathers:
                    self.conditions[number], self.is_new[number] = condition, is_new
                    compared |= 1 << number
            for supplier, literal, consumer in course.links():
                if compared >> supplier & 1:
                    self.links[supplier].append((literal, GOAL if consumer == goal else consumer))
        # An action with evidence of its own need not wait for others that have theirs.
        for number in range(goal) if compared else ():
            self._awaited[number] |= before[number] & (-1 if compared >> number & 1 else compared)
        return before

    def consumes(self, number: int) -> Amounts:
        """What an action uses up of the resources that are counted."""
        stocks = sorted(self._stocks.items())
        return tuple((fluent, each.uses[number]) for fluent, each in stocks if number in each.uses)

    def for_tracker(self, implied: Sequence[int]) -> tuple[list[tuple[int, ...]], list[int]]:
        """The predecessors that a tracker waits for, and those implied, counting resources.

        An action waits only for the amount that it and its own predecessors need, not for what
        its rivals do. A total waits only for what it implies: it counts however it was reached.
        """
        if self._before == self._awaited and not self.gathers:
            return self.parents, list(implied)
        ancestors: list[int] = []
        spent: list[int] = []  # For each action, the gathering that it has certainly used up.
        for number, awaited in enumerate(self._awaited):
            gone = 0
            if gather := self.gathers.get(number):
                awaited = gone = self._gatherers[gather[0]] & (1 << number) - 1
            awaited |= implied[number]
            stocks = [each for each in self._stocks.items() if number in each[1].needs]
            earlier = 0
            while True:  # More predecessors consume more, which may take more gathering.
                while rest := awaited & ~earlier:
                    latest = rest.bit_length() - 1
                    earlier |= ancestors[latest] | 1 << latest
                    gone |= spent[latest]
                for fluent, stock in stocks:
                    serving = stock.serving(number, earlier) & self._gatherers[fluent]
                    awaited |= serving
                    gone |= serving if number in stock.uses else 0
                if not awaited & ~earlier:
                    break
            ancestors.append(earlier)
            spent.append(gone)
        return close_and_reduce(ancestors)[1], list(map(or_, implied, spent))


class _LiteralOrder:
    """The order that literals need. `before[i]` has a bit for each predecessor of action i."""

    def __init__(
        self,
        actions: Sequence[TracedAction],
        offers: Sequence[Sequence[Literal]],
        links: Sequence[Sequence[Link]],
    ) -> None:
        self._makers: defaultdict[Literal, int] = defaultdict(int)
        self.before = [0] * len(actions)
        readers: defaultdict[Literal, int] = defaultdict(int)
        for number, action in enumerate(actions):
            for literal in offers[number]:
                self.before[number] |= self._makers[negate(literal)]
            for _, consumer in links[number]:
                if consumer is not GOAL:
                    self.before[consumer] |= 1 << number
            for literal in action.makes:
                self.before[number] |= readers[negate(literal)]
                self._makers[literal] |= 1 << number
            for literal in action.needs:
                readers[literal] |= 1 << number

    def telling_apart(self, conditions: Sequence[Sequence[Literal]]) -> list[int]:
        """Add the order that lets a tracker tell actions with the same effect apart.

        If a plan enters the hall twice, the first visit must not be credited for the second. So
        any other action that could meet a condition too early keeps its place in the plan.
        """
        ancestors, parents = close_and_reduce(self.before)
        later = [1 << number for number in range(len(parents))]
        for number in reversed(range(len(parents))):
            for parent in parents[number]:
                later[parent] |= later[number]
        for number, condition in enumerate(conditions):
            options = []
            for literal in condition:
                undoer = (self._makers[negate(literal)] & (1 << number) - 1).bit_length() - 1
                undone = ancestors[undoer] if undoer >= 0 else 0
                options.append((self._makers[literal] & ~later[number] & ~undone, undoer))
            rivals, undoer = min(options, key=lambda each: each[0].bit_count(), default=(0, 0))
            for rival in members(rivals):
                if rival > number:
                    self.before[rival] |= 1 << number
                else:
                    self.before[undoer] |= 1 << rival
        return self.before
