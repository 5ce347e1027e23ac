"""Run a plan in the model, and find what each step needs and what it makes true.

With this, a step of any classical task becomes a plain STRIPS step. A disjunction is replaced by
the option that held, a derived atom by the basic literals behind it, and a conditional effect by
the literals that made it fire, or kept it from firing.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.planning.grounding.ground_task import (
    ALWAYS,
    Action,
    Condition,
    GroundEffect,
    GroundTask,
)
from planshape.planning.search.space import StateBits, StateSpace


class TracedAction(NamedTuple):
    needs: tuple[Literal, ...]
    makes: tuple[Literal, ...]
    """Whether or not they held before."""


@dataclass(frozen=True)
class Trace:
    steps: tuple[TracedAction, ...]
    goal_needs: tuple[Literal, ...]
    failure: "tuple[int, TracedState] | None"
    """The first step whose precondition fails; one past the last if only the goal does."""


class TracedState:
    """A state of the plan, and the reasons why conditions hold in it."""

    def __init__(
        self, space: StateSpace, state: StateBits, changed_at: dict[Atom, list[int]], now: int
    ):
        self._space = space
        self._state = state
        self._changed_at = changed_at
        self._now = now
        self._ranks = {atom: rank for rank, atom in enumerate(space.derived(state))}

    def holds(self, condition: Condition, below: float = math.inf) -> bool:
        """With `below`, only derived atoms of a lower rank count: no atom may rest on itself."""
        return all(self.is_true(literal, below) for literal in condition.literals) and all(
            any(self.holds(option, below) for option in choice) for choice in condition.choices
        )

    def is_true(self, literal: Literal, below: float = math.inf) -> bool:
        atom = atom_of(literal)
        if atom in self._ranks:
            return not is_negative(literal) and self._ranks[atom] < below
        place = self._space.places.get(atom)
        return (place is not None and bool(self._state >> place & 1)) != is_negative(literal)

    def reasons(self, condition: Condition) -> list[Literal]:
        """Basic literals that hold now, and that make the condition hold wherever they do."""
        task = self._space.task
        found: dict[Literal, None] = {}
        waiting = [(condition, math.inf)]
        for current, below in waiting:
            for literal in current.literals:
                if literal not in found and self.is_true(literal, below):
                    found[literal] = None
                    waiting += self._unfold(literal) if task.is_derived(literal) else []
            for choice in current.choices:
                if options := [option for option in choice if self.holds(option, below)]:
                    waiting.append((min(options, key=self._age), below))
        return [literal for literal in found if not task.is_derived(literal)]

    def _unfold(self, derived: Literal) -> list[tuple[Condition, float]]:
        bodies = self._space.task.definitions.get(atom_of(derived), [])
        if is_negative(derived):
            return [(body.negated(), math.inf) for body in bodies]
        return [(Condition((), (tuple(bodies),)), self._ranks[derived])]

    def _age(self, option: Condition) -> int:
        """The option that has held longest orders the fewest steps."""
        times = (self._changed_at.get(atom_of(literal), ()) for literal in option.mentioned())
        return max((time for each in times for time in each if time < self._now), default=-1)


def run(task: GroundTask, plan: Sequence[Action]) -> Trace:
    """Effects are applied even where a precondition fails."""
    moments = _moments(StateSpace(replace(task, actions=tuple(plan))))
    conditions = [*(action.precondition for action in plan), task.goal]
    needs = [now.reasons(condition) for now, condition in zip(moments, conditions, strict=True)]
    _pin_conditional_effects(plan, moments, needs)
    failed = (time for time, now in enumerate(moments) if not now.holds(conditions[time]))
    steps = [
        TracedAction(tuple(dict.fromkeys(needs[time])), _made(action, moments[time]))
        for time, action in enumerate(plan)
    ]
    failure = next(((time, moments[time]) for time in failed), None)
    return Trace(tuple(steps), tuple(needs[-1]), failure)


def _moments(space: StateSpace) -> list[TracedState]:
    changed_at: dict[Atom, list[int]] = {}
    state = space.initial
    moments = [TracedState(space, state, changed_at, 0)]
    for time in range(len(space.task.actions)):
        before, state = state, space.apply(state, time)
        for atom in space.atoms(before ^ state):
            changed_at.setdefault(atom, []).append(time)
        moments.append(TracedState(space, state, changed_at, time + 1))
    return moments


def _made(action: Action, now: TracedState) -> tuple[Literal, ...]:
    fired = [change for change in action.effects if now.holds(change.condition)]
    adds = dict.fromkeys(atom for change in fired for atom in change.adds)
    deletes = dict.fromkeys(atom for change in fired for atom in change.deletes)
    return (*adds, *(negate(atom) for atom in deletes if atom not in adds))


def _pin_conditional_effects(
    plan: Sequence[Action], moments: Sequence[TracedState], needs: list[list[Literal]]
) -> None:
    """An effect on an atom that the plan reads must fire, or not, as it did here."""
    touching: defaultdict[Atom, list[tuple[int, GroundEffect]]] = defaultdict(list)
    for time, action in enumerate(plan):
        for change in action.effects:
            if change.condition is not ALWAYS:
                for atom in change.adds + change.deletes:
                    touching[atom].append((time, change))
    read = [literal for each in needs for literal in each]
    for literal in read:
        for time, (condition, _, _) in touching.pop(atom_of(literal), ()):
            now = moments[time]
            reasons = now.reasons(condition if now.holds(condition) else condition.negated())
            needs[time] += reasons
            read += reasons
