"""A graph of subgoals, compiled into the tables that trackers evaluate.

Sets of subgoals are bit masks. docs/potentials.md explains the rules by example.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from planshape.bitsets import close_and_reduce, mask_of, members
from planshape.pddl.literals import Literal
from planshape.shaping.subgoals import Subgoal, implied_sets

Options = tuple[tuple[Literal, ...], ...]
"""A test that passes when all the literals of any one option hold."""


class Link(NamedTuple):
    """A literal that one subgoal supplies to another, or to the goal if `consumer` is None."""

    supplier: int
    literal: Literal
    consumer: int | None


class Rules:
    """A subgoal is achieved when one of its `options` holds, and either its predecessors are
    achieved, or it is `skippable` and has no unpaid `debts`. Its `ancestors` are achieved with it.
    """

    def __init__(self, subgoals: Sequence[Subgoal], options: Sequence[Options] = ()) -> None:
        self.subgoals = subgoals
        self.options = options or [(each.condition,) for each in subgoals]
        self.parents = [each.after for each in subgoals]
        self.ancestors, _ = close_and_reduce([mask_of(each) for each in self.parents])
        self.skippable = mask_of(each.id for each in subgoals if each.skippable)
        self.children: list[list[int]] = [[] for _ in subgoals]
        self.needs: list[list[Link]] = [[] for _ in subgoals]
        """For each subgoal, the links that end at it."""
        for subgoal in subgoals:
            for parent in self.parents[subgoal.id]:
                self.children[parent].append(subgoal.id)
            for literal, consumer in subgoal.supplies:
                if consumer is not None:
                    self.needs[consumer].append(Link(subgoal.id, literal, consumer))

    @cached_property
    def implied(self) -> list[int]:
        """For each subgoal, the predecessors that the model cannot reach it without."""
        return implied_sets(self.subgoals)

    def links(self, suppliers: int, beyond: int = 0) -> Iterator[Link]:
        """What the `suppliers` supply to the goal, or to subgoals outside the set `beyond`."""
        for supplier in members(suppliers):
            for literal, consumer in self.subgoals[supplier].supplies:
                if consumer is None or not beyond >> consumer & 1:
                    yield Link(supplier, literal, consumer)

    def debts(self, subgoal: int, done: int = 0) -> Iterator[Link]:
        """What must hold to skip to `subgoal`: all that the predecessors which it passes over,
        and does not imply, would have left for later."""
        earlier = self.ancestors[subgoal]
        doubtful = earlier & ~self.implied[subgoal] & ~done
        return self.links(doubtful, beyond=earlier | 1 << subgoal)
