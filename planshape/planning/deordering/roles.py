"""Find what each action of a plan supplies: a literal, a resource, or a gauge's value."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import count

from planshape.atoms import Label
from planshape.pddl.literals import Literal, holds, negate
from planshape.planning.deordering.gauges import gauge_suppliers
from planshape.planning.deordering.resources import Resources, gauges_in
from planshape.planning.deordering.trace import Trace, TracedAction

MOST_ROUNDS = 30
"""After this many rounds of leaving actions out, all that change a number stay. A long chain of
conversions that leads nowhere loses one action a round, which would take quadratic time."""

GOAL = None
Supply = tuple[Literal, int | None]
"""A literal, and the action that it is supplied to, or `GOAL`."""


class Roles:
    """Which of the plan's actions are `kept`, and what they supply.

    An action that supplies nothing is left out, and then so is one that only repaired what it
    broke, until no such action is left. A plan that fails keeps all that change anything.
    """

    def __init__(self, trace: Trace, init: Label) -> None:
        self.trace, self.init = trace, init
        self.kept = list(range(len(trace.actions) - 1))
        for rounds in count():
            self.supplies = _supplies(trace, init, set(self.kept))
            self.offers = {time: [each for each, _ in own] for time, own in self.supplies.items()}
            """The literals by which each action could be recognised."""
            if trace.failure:
                self.offers = _changes(trace.actions, init) | self.offers
                moves = (time for time in self.kept if any(trace.actions[time].changes.values()))
                self.kept = sorted({*self.offers, *moves})
            self.actions = [trace.actions[time] for time in [*self.kept, -1]]
            """The kept actions, then the goal. Resources and gauges number them by this list."""
            numeric = self._sort_numbers(keep_all=bool(trace.failure) or rounds > MOST_ROUNDS)
            self._numeric_suppliers = [self.kept[number] for number in numeric]
            needed = sorted({*self.offers, *self._numeric_suppliers})
            if trace.failure or needed == self.kept:
                return
            self.kept = needed

    def useful(self) -> list[int]:
        """The actions that supply a number, or from which a chain of links leads to the goal."""
        useful: set[int | None] = {GOAL, *self._numeric_suppliers}
        for time, links in sorted(self.supplies.items(), reverse=True):
            if any(consumer in useful for _, consumer in links):
                useful.add(time)
        return sorted(time for time in useful if time is not GOAL)

    def _sort_numbers(self, keep_all: bool) -> set[int]:
        """Tell resources from gauges, and return the actions that supply either.

        Dropping wood to make room raises no total by which to know it, so wood is then a gauge.
        """
        actions, values = self.actions, self.trace.values
        changing = {n for n, each in enumerate(actions) if keep_all and any(each.changes.values())}
        with_literals = {number for number, time in enumerate(self.kept) if time in self.offers}
        self.gauges = gauges_in(actions)
        while True:
            self.resources = Resources(actions, values, self.gauges, keep_all)
            self.movers = gauge_suppliers(actions, values, self.gauges, keep_all)
            needed = self.resources.suppliers.union(changing.difference(self.movers))
            unknown = needed.difference(with_literals, self.resources.targets)
            if not unknown:
                return needed.union(self.movers)
            changes = (pair for number in unknown for pair in actions[number].changes.items())
            self.gauges = gauges_in(actions, self.gauges | {name for name, by in changes if by})


def _supplies(trace: Trace, init: Label, acting: Container[int]) -> dict[int, list[Supply]]:
    """What each action supplies. A need is supplied by the action since which it has held."""
    supplies: defaultdict[int, list[Supply]] = defaultdict(list)
    since: dict[Literal, int] = {}
    for time, action in enumerate(trace.actions):
        for literal in action.needs:
            if literal in since:
                consumer = time if time + 1 < len(trace.actions) else GOAL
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
