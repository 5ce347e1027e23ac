"""Turn a plan into a partial order: keep its causal links, and the order that protects them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from planshape.atoms import Label
from planshape.bitsets import close_and_reduce, members
from planshape.pddl.literals import Literal, holds, negate
from planshape.planning.trace import Trace, TracedAction

GOAL = None
Link = tuple[Literal, int | None]
"""A literal, and the action that it is supplied to, or `GOAL`."""


class Deordered(NamedTuple):
    """The actions that supply something, numbered from 0 in the plan's order."""

    positions: list[int]
    """Each one's index in the plan."""
    conditions: list[tuple[Literal, ...]]
    is_new: list[bool]
    """Whether the condition's literals hold in no earlier state of the plan."""
    links: list[tuple[Link, ...]]
    ancestors: list[int]
    parents: list[tuple[int, ...]]


def deorder(trace: Trace, init: Label) -> Deordered:
    """Deorder a plan. One that fails in the model keeps its order: it proves no independence."""
    valid = trace.failure is None
    supplies = _supplies(trace, init, erase_idle=valid)
    offers = {time: [literal for literal, _ in links] for time, links in supplies.items()}
    if not valid:
        offers = _changes(trace.actions, init) | offers
    numbers = {time: number for number, time in enumerate(sorted(offers))}
    actions = [trace.actions[time] for time in numbers]
    links = [
        tuple(
            (literal, GOAL if to is GOAL else numbers[to])
            for literal, to in supplies.get(time, ())
            if to is GOAL or to in numbers
        )
        for time in numbers
    ]
    first_made: dict[Literal, int] = {}
    for time, action in reversed(list(enumerate(trace.actions))):
        first_made |= {literal: time for literal in action.makes if not holds(literal, init)}
    new = [[each for each in offers[time] if first_made.get(each) == time] for time in numbers]
    conditions = [
        tuple(sorted({*new[number]} or {*offers[time]})) for time, number in numbers.items()
    ]
    if valid:
        before = _Order(actions, [offers[time] for time in numbers], links).telling_apart(
            conditions
        )
    else:
        before = [1 << number >> 1 for number in range(len(actions))]
    return Deordered([*numbers], conditions, [*map(bool, new)], links, *close_and_reduce(before))


def useful_actions(trace: Trace, init: Label) -> list[int]:
    """The actions of a valid plan from which a chain of causal links leads to the goal."""
    useful: set[int | None] = {GOAL}
    for time, links in sorted(_supplies(trace, init, erase_idle=True).items(), reverse=True):
        if any(consumer in useful for _, consumer in links):
            useful.add(time)
    return sorted(time for time in useful if time is not GOAL)


def _supplies(trace: Trace, init: Label, erase_idle: bool) -> dict[int, list[Link]]:
    """What each action supplies. A need is supplied by the action since which it has held.

    An action that supplies nothing is left out of the graph, and then so is one that only
    repaired what it broke. `erase_idle` repeats this until no such action is left.
    """
    acting = set(range(len(trace.actions)))
    while True:
        supplies: defaultdict[int, list[Link]] = defaultdict(list)
        since: dict[Literal, int] = {}
        for time, (needs, makes) in enumerate([*trace.actions, TracedAction(trace.goal_needs, ())]):
            for literal in needs:
                if literal in since:
                    consumer = time if time < len(trace.actions) else GOAL
                    supplies[since[literal]].append((literal, consumer))
            for literal in makes if time in acting else ():
                if _turns_true(literal, since, init):
                    since[literal] = time
        if not erase_idle or len(supplies) == len(acting):
            return supplies
        acting = set(supplies)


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
            rivals, undoer = min(options, key=lambda option: option[0].bit_count())
            for rival in members(rivals):
                if rival > number:
                    self.before[rival] |= 1 << number
                else:
                    self.before[undoer] |= 1 << rival
        return self.before
