"""Turn a plan into a partial order: keep its causal links, and the order that protects them."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence

from planshape.atoms import Label
from planshape.bitsets import close_and_reduce, members
from planshape.pddl.literals import Literal, holds, negate
from planshape.pddl.numeric import Fluent
from planshape.planning.bounds import Amounts, Signed
from planshape.planning.gauges import courses, gauge_suppliers
from planshape.planning.resources import Resources, gauges_in
from planshape.planning.trace import Trace, TracedAction

GOAL = None
Link = tuple[Literal, int | None]
"""A literal, and the action that it is supplied to, or `GOAL`."""


class PartialOrder:
    """The actions that supply something, numbered from 0 in the plan's order.

    A plan that fails in the model keeps its order, as it proves no independence.

    An action is recognised by the best evidence that it leaves: literals that are new in the plan,
    or else a resource's total, or else other literals, or else comparisons on gauges.
    """

    def __init__(self, roles: "Roles") -> None:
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
        if trace.failure:
            self._awaited = [(1 << number) - 1 for number in numbers.values()]
        else:
            self._awaited = _Order(actions, offers, self.links).telling_apart(self.conditions)
        self._gatherers: defaultdict[Fluent, int] = defaultdict(int)
        for number, (fluent, _) in self.gathers.items():
            self._gatherers[fluent] |= 1 << number
        self._stocks = {each: roles.resources.stocks[Signed(each)] for each in self._gatherers}
        orders = self._awaited.copy(), self._add_gauges(roles), roles.resources.order(self._stocks)
        self._before = [a | b | c if b or c else a for a, b, c in zip(*orders, strict=False)]
        self.ancestors, self.parents = close_and_reduce(self._before)

    def _add_gauges(self, roles: "Roles") -> list[int]:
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
        spent: list[int] = []
        for number, awaited in enumerate(self._awaited):
            gone = 0
            if gather := self.gathers.get(number):
                awaited = gone = self._gatherers[gather[0]] & (1 << number) - 1
            awaited |= implied[number]
            stocks = [each for each in self._stocks.items() if number in each[1].needs]
            earlier = 0
            while True:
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
        return close_and_reduce(ancestors)[1], list(map(int.__or__, implied, spent))


class Roles:
    """Which of the plan's actions are `kept`, and what they supply.

    An action that supplies nothing is left out, and then so is one that only repaired what it
    broke, until no such action is left. A plan that fails keeps all that change anything.
    """

    def __init__(self, trace: Trace, init: Label) -> None:
        self.trace, self.init = trace, init
        self._keep_all = trace.failure is not None
        self.kept = list(range(len(trace.actions)))
        while True:
            self.supplies = _supplies(trace, init, set(self.kept))
            self.offers = {time: [each for each, _ in own] for time, own in self.supplies.items()}
            """The literals by which each action could be recognised."""
            if self._keep_all:
                self.offers = _changes(trace.actions, init) | self.offers
                moves = (time for time in self.kept if any(trace.actions[time].changes.values()))
                self.kept = sorted({*self.offers, *moves})
            self.actions = [*(trace.actions[time] for time in self.kept), trace.goal]
            self._sort_numbers({n for n, time in enumerate(self.kept) if time in self.offers})
            needed = sorted({*self.offers, *self.numeric_suppliers})
            if self._keep_all or needed == self.kept:
                return
            self.kept = needed

    def useful(self) -> list[int]:
        """The actions that supply a number, or from which a chain of links leads to the goal."""
        useful: set[int | None] = {GOAL, *self.numeric_suppliers}
        for time, links in sorted(self.supplies.items(), reverse=True):
            if any(consumer in useful for _, consumer in links):
                useful.add(time)
        return sorted(time for time in useful if time is not GOAL)

    def _sort_numbers(self, recognised: set[int]) -> None:
        """Tell resources from gauges. Throwing wood away to make room leaves no total to know the
        action by, so wood is then a gauge."""
        unrecognised: Collection[Fluent] = ()
        self.gauges: set[Fluent] = set()
        while True:
            self.gauges = gauges_in(self.actions, [*self.gauges, *unrecognised])
            self.resources = Resources(self.actions, self.trace.values, self.gauges, self._keep_all)
            self.movers = gauge_suppliers(
                self.actions, self.trace.values, self.gauges, self._keep_all
            )
            suppliers = {
                *self.movers,
                *self.resources.suppliers,
                *range(len(self.kept) * self._keep_all),
            }
            unrecognised = [
                fluent
                for number in suppliers.difference(self.movers, self.resources.targets, recognised)
                for fluent, change in self.actions[number].changes.items()
                if change
            ]
            if not unrecognised:
                self.numeric_suppliers = [self.kept[number] for number in suppliers]
                return


def _supplies(trace: Trace, init: Label, acting: Container[int]) -> dict[int, list[Link]]:
    """What each action supplies. A need is supplied by the action since which it has held."""
    supplies: defaultdict[int, list[Link]] = defaultdict(list)
    since: dict[Literal, int] = {}
    for time, action in enumerate([*trace.actions, trace.goal]):
        for literal in action.needs:
            if literal in since:
                consumer = time if time < len(trace.actions) else GOAL
                supplies[since[literal]].append((literal, consumer))
        for literal in action.makes if time in acting else ():
            if _turns_true(literal, since, init):
                since[literal] = time
    return supplies


def _turns_true(literal: Literal, since: dict[Literal, int], init: Label) -> bool:
    """Whether the literal was false. Also drops its negation from `since`, the literals set."""
    if since.pop(negate(literal), None) is not None:
        return True
    return literal not in since and not holds(literal, init)


def _changes(actions: Sequence[TracedAction], init: Label) -> dict[int, list[Literal]]:
    """What each action turns true: its atoms, or its negative literals if it adds none."""
    since: dict[Literal, int] = {}
    changes = {}
    for time, action in enumerate(actions):
        if turned := [literal for literal in action.makes if _turns_true(literal, since, init)]:
            since |= dict.fromkeys(turned, time)
            changes[time] = [each for each in turned if not holds(each, ())] or turned
    return changes


class _Order:
    """`before[i]` has a bit for each action that must come before action i."""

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
