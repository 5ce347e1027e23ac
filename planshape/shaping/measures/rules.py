"""A graph of subgoals, compiled into the tables that trackers evaluate.

Sets of subgoals are bit masks. docs/potentials.md explains the rules by example.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from planshape.bitsets import close_and_reduce, mask_of, members
from planshape.pddl.literals import Literal, Numbers
from planshape.pddl.numeric import Comparison, Fluent, Number
from planshape.shaping.measures.ledger import Ledger
from planshape.shaping.subgoals import Subgoal, implied_sets

Options = tuple[tuple[Literal, ...], ...]
"""A test that passes when all the literals of any one option hold."""


class Link(NamedTuple):
    """A literal that one subgoal supplies to another, or to the goal if `consumer` is None."""

    supplier: int
    literal: Literal
    consumer: int | None


class Ladder:
    """Subgoals in the order of the least value that each needs, to look up those that fail."""

    def __init__(self, needs: Iterable[tuple[Number, int]]) -> None:
        rungs = sorted(needs)
        self.values = [value for value, _ in rungs]
        bits = (1 << subgoal for _, subgoal in reversed(rungs))
        self.failing = [*accumulate(bits, or_, initial=0)][::-1]
        """By how many of the `values` are reached: the subgoals that need more."""

    def above(self, value: Number) -> int:
        return self.failing[bisect_right(self.values, value)]


class Rules:
    """When each subgoal is achieved.

    One of its `options` must hold, and it must not be `short` of a resource. Then it is achieved
    if its `parents` are, or if it is `skippable` and its `debts` are paid. Its `ancestors` are
    achieved with it.
    """

    def __init__(self, subgoals: Sequence[Subgoal], options: Sequence[Options] = ()) -> None:
        self.subgoals = subgoals
        self.options = options or [(each.condition,) for each in subgoals]
        self.parents = [each.waits_for for each in subgoals]
        self.skippable = mask_of(each.id for each in subgoals if each.skippable)
        self.children: list[list[int]] = [[] for _ in subgoals]
        self.needs: list[list[Link]] = [[] for _ in subgoals]
        """For each subgoal, the links that end at it."""
        self.consumers: dict[Fluent, dict[Number, int]] = {}
        """For each resource and amount, the subgoals that consume so much of it."""
        totals: defaultdict[Fluent, list[tuple[Number, int]]] = defaultdict(list)
        for subgoal in subgoals:
            for resource, total in subgoal.gathers:
                totals[resource].append((total, subgoal.id))
            for resource, amount in subgoal.consumes:
                by_amount = self.consumers.setdefault(resource, {})
                by_amount[amount] = by_amount.get(amount, 0) | 1 << subgoal.id
            for parent in self.parents[subgoal.id]:
                self.children[parent].append(subgoal.id)
            for literal, consumer in subgoal.supplies:
                if consumer is not None:
                    self.needs[consumer].append(Link(subgoal.id, literal, consumer))
        self.totals = {resource: Ladder(each) for resource, each in totals.items()}
        self.ledger = Ledger(subgoals) if any(each.raises for each in subgoals) else None
        """If a resource has several sources, it credits the gathering in place of the `totals`."""
        self._gatherers = mask_of(each.id for each in subgoals if each.gathers)

    # These two grow with the square of a plan's length, and only skipping needs them.
    @cached_property
    def ancestors(self) -> list[int]:
        return close_and_reduce([mask_of(each) for each in self.parents])[0]

    @cached_property
    def implied(self) -> list[int]:
        """For each subgoal, the predecessors that the model cannot reach it without."""
        return implied_sets(self.subgoals)

    def literals(self) -> Iterator[Literal]:
        """All that the rules ask of a label, apart from totals."""
        yield from (literal for options in self.options for each in options for literal in each)
        yield from (literal for each in self.subgoals for literal, _ in each.supplies)

    def consumed(self, resource: Fluent, subgoals: int) -> Number:
        by_amount = self.consumers.get(resource, {})
        return sum(amount * (each & subgoals).bit_count() for amount, each in by_amount.items())

    def gathered(self, resource: Fluent, held: Numbers, done: int) -> Number:
        """How much there has been in all: what is held, plus what the subgoals `done` consumed."""
        return held.of(resource) + self.consumed(resource, done)

    def lacking(self, subgoal: int, held: Numbers, done: int) -> Number:
        """How much more of its resource a subgoal waits for."""
        if self.ledger:
            return self.ledger.lacking(subgoal, held, done)
        resource, total = self.subgoals[subgoal].gathers[0]
        return total - self.gathered(resource, held, done)

    def short(self, held: Numbers, done: int) -> int:
        """The subgoals whose totals have not been gathered."""
        if self.ledger:
            return self._gatherers & ~done | self.ledger.lost(held, done)
        short = 0
        for resource, ladder in self.totals.items():
            short |= ladder.above(self.gathered(resource, held, done))
        return short

    def links(self, suppliers: int, beyond: int = 0) -> Iterator[Link]:
        """What the `suppliers` supply to the goal, or to subgoals outside the set `beyond`."""
        for supplier in members(suppliers):
            for literal, consumer in self.subgoals[supplier].supplies:
                if consumer is None or not beyond >> consumer & 1:
                    yield Link(supplier, literal, consumer)

    def debts(self, subgoal: int) -> Iterator[Link]:
        """What must hold to skip to `subgoal`: all that the predecessors which it passes over,
        and does not imply, would have left for later."""
        earlier = self.ancestors[subgoal]
        doubtful = earlier & ~self.implied[subgoal]
        passed = earlier | 1 << subgoal
        yield from self.links(doubtful, beyond=passed)
        for resource, ladder in self.totals.items():
            used = self.consumed(resource, passed)
            for gatherer in members(doubtful & ladder.above(used)):
                rest = dict(self.subgoals[gatherer].gathers)[resource] - used
                yield Link(gatherer, str(Comparison(">=", resource, rest)), None)
