"""Keep only the order that a plan needs: its causal links, and what threatens them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from planshape.atoms import Label
from planshape.bitsets import close_and_reduce, members
from planshape.pddl.literals import Literal, holds, negate
from planshape.planning.trace import Trace, TracedAction

GOAL = None
Link = tuple[Literal, int | None]
"""A literal, and the step that it is supplied to, or `GOAL`."""


@dataclass(frozen=True)
class Deordered:
    """The steps that supply something, numbered from 0 in the plan's order."""

    positions: list[int]
    """Where each stands in the plan."""
    conditions: list[tuple[Literal, ...]]
    is_new: list[bool]
    """Whether the condition's literals hold in no earlier state of the plan."""
    links: list[tuple[Link, ...]]
    ancestors: list[int]
    parents: list[tuple[int, ...]]


def deorder(trace: Trace, init: Label) -> Deordered:
    """A plan that fails in the model shows no independence, and keeps its order."""
    valid = trace.failure is None
    supplies = _supplies(trace, init, erase_idle=valid)
    offers = {time: [literal for literal, _ in links] for time, links in supplies.items()}
    if not valid:
        offers = _changes(trace.steps, init) | offers
    numbers = {time: number for number, time in enumerate(sorted(offers))}
    steps = [trace.steps[time] for time in numbers]
    links = [
        tuple(
            (literal, GOAL if to is GOAL else numbers[to])
            for literal, to in supplies.get(time, ())
            if to is GOAL or to in numbers
        )
        for time in numbers
    ]
    first_made: dict[Literal, int] = {}
    for time, step in reversed(list(enumerate(trace.steps))):
        first_made |= {literal: time for literal in step.makes if not holds(literal, init)}
    new = [[each for each in offers[time] if first_made.get(each) == time] for time in numbers]
    conditions = [
        tuple(sorted({*new[number]} or {*offers[time]})) for time, number in numbers.items()
    ]
    if valid:
        before = _Order(steps, [offers[time] for time in numbers], links).telling_apart(conditions)
    else:
        before = [1 << number >> 1 for number in range(len(steps))]
    return Deordered([*numbers], conditions, [*map(bool, new)], links, *close_and_reduce(before))


def useful_steps(trace: Trace, init: Label) -> list[int]:
    """The steps of a valid plan from which a chain of causal links leads to the goal."""
    useful: set[int | None] = {GOAL}
    for time, links in sorted(_supplies(trace, init, erase_idle=True).items(), reverse=True):
        if any(consumer in useful for _, consumer in links):
            useful.add(time)
    return sorted(time for time in useful if time is not GOAL)


def _supplies(trace: Trace, init: Label, erase_idle: bool) -> dict[int, list[Link]]:
    """Each need is met by its earliest safe achiever: the step since which it has held.

    A step that supplies nothing will not be in the graph, so nor will a step that only mends
    what it broke. Such steps are erased until none is left.
    """
    acting = set(range(len(trace.steps)))
    while True:
        supplies: defaultdict[int, list[Link]] = defaultdict(list)
        since: dict[Literal, int] = {}
        for time, (needs, makes) in enumerate([*trace.steps, TracedAction(trace.goal_needs, ())]):
            for literal in needs:
                if literal in since:
                    consumer = time if time < len(trace.steps) else GOAL
                    supplies[since[literal]].append((literal, consumer))
            for literal in makes if time in acting else ():
                if _turns_true(literal, since, init):
                    since[literal] = time
        if not erase_idle or len(supplies) == len(acting):
            return supplies
        acting = set(supplies)


def _turns_true(literal: Literal, since: dict[Literal, int], init: Label) -> bool:
    """Whether it was false. Its negation leaves `since`, which holds the literals made true."""
    if since.pop(negate(literal), None) is not None:
        return True
    return literal not in since and not holds(literal, init)


def _changes(steps: Sequence[TracedAction], init: Label) -> dict[int, list[Literal]]:
    """What each step turns true: its atoms, or its negative literals if it adds none."""
    since: dict[Literal, int] = {}
    changes = {}
    for time, step in enumerate(steps):
        if turned := [literal for literal in step.makes if _turns_true(literal, since, init)]:
            since |= dict.fromkeys(turned, time)
            changes[time] = [each for each in turned if not holds(each, ())] or turned
    return changes


class _Order:
    """`before[i]` has a bit for each step that must come before step i."""

    def __init__(
        self,
        steps: Sequence[TracedAction],
        offers: Sequence[Sequence[Literal]],
        links: Sequence[Sequence[Link]],
    ) -> None:
        self._makers: defaultdict[Literal, int] = defaultdict(int)
        self.before = [0] * len(steps)
        readers: defaultdict[Literal, int] = defaultdict(int)
        for number, step in enumerate(steps):
            for literal in offers[number]:
                self.before[number] |= self._makers[negate(literal)]
            for _, consumer in links[number]:
                if consumer is not GOAL:
                    self.before[consumer] |= 1 << number
            for literal in step.makes:
                self.before[number] |= readers[negate(literal)]
                self._makers[literal] |= 1 << number
            for literal in step.needs:
                readers[literal] |= 1 << number

    def telling_apart(self, conditions: Sequence[Sequence[Literal]]) -> list[int]:
        """Add the order without which other steps could meet a step's condition before it runs."""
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
            rivals, undoer = min(options, key=lambda option: option[0].bit_count())
            for rival in members(rivals):
                if rival > number:
                    self.before[rival] |= 1 << number
                else:
                    self.before[undoer] |= 1 << rival
        return self.before
