"""Run a plan in the model, and record what each action needs and what it makes true.

This turns every action into a plain STRIPS one. A disjunction is replaced by the option that
held, a derived atom by the basic literals behind it, and a conditional effect by the literals
that made it fire, or kept it from firing.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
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
    """The literals that it sets, whether or not they held before."""


class Trace(NamedTuple):
    actions: tuple[TracedAction, ...]
    goal_needs: tuple[Literal, ...]
    failure: "tuple[int, TracedState] | None"
    """The first action that does not apply, and the state there. The goal comes after the last."""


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
        """With `below`, only atoms derived before that rank count, so none rests on itself."""
        return condition.holds(lambda literal: self.is_true(literal, below))

    def is_true(self, literal: Literal, below: float = math.inf) -> bool:
        atom = atom_of(literal)
        if atom in self._ranks:
            return not is_negative(literal) and self._ranks[atom] < below
        place = self._space.places.get(atom)
        return (place is not None and bool(self._state >> place & 1)) != is_negative(literal)

    def reasons(self, condition: Condition) -> list[Literal]:
        """Basic literals that hold now, and that are enough to make the condition hold."""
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
                    waiting.append((min(options, key=self._last_change), below))
        return [literal for literal in found if not task.is_derived(literal)]

    def _unfold(self, derived: Literal) -> list[tuple[Condition, float]]:
        bodies = self._space.task.definitions.get(atom_of(derived), [])
        if is_negative(derived):
            return [(body.negated(), math.inf) for body in bodies]
        return [(Condition((), (tuple(bodies),)), self._ranks[derived])]

    def _last_change(self, option: Condition) -> int:
        """When an option's atoms last changed. Relying on the oldest orders the fewest actions."""
        times = (self._changed_at.get(atom_of(literal), ()) for literal in option.mentioned())
        return max((time for each in times for time in each if time < self._now), default=-1)


def trace_plan(task: GroundTask, plan: Sequence[Action]) -> Trace:
    """Run the plan. An action's effects are applied even where its precondition fails."""
    states = _states(StateSpace(replace(task, actions=tuple(plan))))
    conditions = [*(action.precondition for action in plan), task.goal]
    needs = list(map(TracedState.reasons, states, conditions))
    _pin_conditional_effects(plan, states, needs)
    actions = (
        TracedAction(tuple(dict.fromkeys(needs[time])), _made(action, states[time]))
        for time, action in enumerate(plan)
    )
    failures = ((time, now) for time, now in enumerate(states) if not now.holds(conditions[time]))
    return Trace(tuple(actions), tuple(needs[-1]), next(failures, None))


def _states(space: StateSpace) -> list[TracedState]:
    changed_at: dict[Atom, list[int]] = {}
    state = space.initial
    states = [TracedState(space, state, changed_at, 0)]
    for time in range(len(space.task.actions)):
        before, state = state, space.apply(state, time)
        for atom in space.atoms(before ^ state):
            changed_at.setdefault(atom, []).append(time)
        states.append(TracedState(space, state, changed_at, time + 1))
    return states


def _made(action: Action, now: TracedState) -> tuple[Literal, ...]:
    fired = [change for change in action.effects if now.holds(change.condition)]
    adds = dict.fromkeys(atom for change in fired for atom in change.adds)
    deletes = dict.fromkeys(atom for change in fired for atom in change.deletes)
    return (*adds, *(negate(atom) for atom in deletes if atom not in adds))


def _pin_conditional_effects(
    plan: Sequence[Action], states: Sequence[TracedState], needs: list[list[Literal]]
) -> None:
    """Add to `needs` what makes each effect on an atom that the plan reads fire as it did here."""
    touching: defaultdict[Atom, list[tuple[int, GroundEffect]]] = defaultdict(list)
    for time, action in enumerate(plan):
        for change in action.effects:
            if change.condition is not ALWAYS:
                for atom in change.adds + change.deletes:
                    touching[atom].append((time, change))
    read = [literal for each in needs for literal in each]
    for literal in read:
        for time, (condition, _, _) in touching.pop(atom_of(literal), ()):
            now = states[time]
            reasons = now.reasons(condition if now.holds(condition) else condition.negated())
            needs[time] += reasons
            read += reasons
