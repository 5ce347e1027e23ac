"""Run a plan in the model, and record what each action needs and what it makes true.

This turns every action into a plain STRIPS one, with bounds on numbers and changes to them. A
disjunction is replaced by the option that held, a derived atom by the basic literals behind it,
and a conditional effect by the literals that made it fire, or kept it from firing.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.pddl.literals import Literal, atom_of, is_negative, negate
from planshape.pddl.numeric import (
    OPPOSITES,
    Comparison,
    Fluent,
    Number,
    Values,
    comparison_of,
    fluents_in,
)
from planshape.planning.deordering.bounds import Bound, bounds_of
from planshape.planning.grounding.ground_task import (
    ALWAYS,
    Action,
    Condition,
    GroundEffect,
    GroundTask,
    Update,
)
from planshape.planning.search.space import State, StateSpace


class TracedAction(NamedTuple):
    needs: tuple[Literal, ...]
    makes: tuple[Literal, ...]
    """The literals that it sets, whether or not they held before."""
    bounds: tuple[Bound, ...] = ()
    """The comparisons that it needs. They are not among its `needs`."""
    reads: frozenset[Fluent] = frozenset()
    """The numbers on whose exact value, or lack of one, its effects depend."""
    changes: Mapping[Fluent, Number] = {}
    """By how much it moved each number in the plan. An undefined number counts as 0."""
    assigns: frozenset[Fluent] = frozenset()
    """The numbers that it changes other than by adding a fixed amount."""


class Trace(NamedTuple):
    actions: tuple[TracedAction, ...]
    """The plan's, and then the goal as an action with no effect."""
    values: Values
    """The numbers at the start."""
    failure: "tuple[int, TracedState] | None"
    """The first action that does not apply, and the state there."""


class TracedState:
    """A state of the plan, and the reasons why conditions hold in it."""

    def __init__(
        self, space: StateSpace, state: State, changed_at: dict[Atom, list[int]], now: int
    ):
        self._task = space.task
        self.is_true = space.truth(state)
        self.values = space.values(state)
        self._changed_at = changed_at
        self._now = now
        derived = space.derived(state) if space.task.definitions else ()
        self._ranks = dict(zip(derived, count()))

    def holds(self, condition: Condition) -> bool:
        return condition.holds(self.is_true)

    def reasons(self, condition: Condition) -> list[Literal]:
        """Basic literals that hold now, and that are enough to make the condition hold."""
        if not (condition.choices or self._task.definitions):
            return [*filter(self.is_true, condition.literals)]
        found: dict[Literal, None] = {}
        waiting = [(condition, self.is_true)]
        for current, counts in waiting:
            for literal in filter(counts, current.literals):
                if literal not in found and self._task.is_derived(literal):
                    waiting += self._unfold(literal)
                found[literal] = None
            for choice in current.choices:
                if options := [option for option in choice if option.holds(counts)]:
                    waiting.append((min(options, key=self._last_change), counts))
        return [literal for literal in found if not self._task.is_derived(literal)]

    def reasons_either_way(self, condition: Condition) -> list[Literal]:
        """The reasons why the condition holds, or else why it does not."""
        return self.reasons(condition if self.holds(condition) else condition.negated())

    def _unfold(self, derived: Literal) -> list[tuple[Condition, Callable[[Literal], bool]]]:
        """The conditions behind a derived literal, each with a test for the literals that count."""

        def came_first(literal: Literal) -> bool:  # So that no atom is a reason for itself.
            return self.is_true(literal) and self._ranks.get(literal, -1) < self._ranks[derived]

        bodies = self._task.definitions.get(atom_of(derived), [])
        if is_negative(derived):
            return [(body.negated(), self.is_true) for body in bodies]
        return [(Condition((), (tuple(bodies),)), came_first)]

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
    makes = [*map(_made, plan, states), ()]
    actions = [*map(TracedAction, map(tuple, map(dict.fromkeys, needs)), makes)]
    if task.is_numeric:
        updates = [*(action.updates for action in plan), ()]
        actions = [*map(_with_numbers, actions, updates, states, [*states[1:], states[-1]])]
    failures = ((time, now) for time, now in enumerate(states) if not now.holds(conditions[time]))
    return Trace(tuple(actions), task.values, next(failures, None))


def _states(space: StateSpace) -> list[TracedState]:
    changed_at: dict[Atom, list[int]] = {}
    state = space.initial
    states = [TracedState(space, state, changed_at, 0)]
    for time in range(len(space.task.actions)):
        before, state = state, space.apply(state, time)
        for atom in space.changed(before, state):
            changed_at.setdefault(atom, []).append(time)
        states.append(TracedState(space, state, changed_at, time + 1))
    return states


def _with_numbers(
    action: TracedAction, updates: Sequence[Update], now: TracedState, after: TracedState
) -> TracedAction:
    """Turn the comparisons among an action's needs into bounds, and add what its updates did."""
    updates = [update for update in updates if now.holds(update.condition)]
    reads = {fluent for update in updates for fluent in fluents_in(update.amount)}
    literals, bounds = [], list[Bound]()
    for literal in action.needs:
        if not (comparison := comparison_of(atom_of(literal))):
            literals.append(literal)
        elif held := _holding(comparison, literal, now.values):
            bounds += bounds_of(held)
        else:
            reads.update(comparison.fluents)
    changes = {f: after.values.get(f, 0) - now.values.get(f, 0) for _, _, f, _ in updates}
    assigns = frozenset(
        fluent
        for _, operator, fluent, amount in updates
        if operator != "increase" or not isinstance(amount, Number)
    )
    return TracedAction((*literals,), action.makes, (*bounds,), frozenset(reads), changes, assigns)


def _holding(comparison: Comparison, literal: Literal, values: Values) -> Comparison | None:
    """The literal as a comparison that holds, without `not`; None if a side is undefined."""
    if not is_negative(literal):
        return comparison
    relations = ("<", ">") if comparison.operator == "=" else (OPPOSITES[comparison.operator],)
    options = (comparison._replace(operator=relation) for relation in relations)
    return next((option for option in options if option.holds(values)), None)


def _made(action: Action, now: TracedState) -> tuple[Literal, ...]:
    """The literals that an action sets. An atom that it both adds and deletes is added."""
    made: dict[Atom, Literal] = {}
    for condition, adds, deletes in action.effects:
        if now.holds(condition):
            for atom in adds:
                made[atom] = atom
            for atom in deletes:
                made.setdefault(atom, negate(atom))
    return tuple(made.values())


def _pin_conditional_effects(
    plan: Sequence[Action], states: Sequence[TracedState], needs: list[list[Literal]]
) -> None:
    """Add the needs that make each effect on a number, a cost or a read atom act as here."""
    touching: defaultdict[Atom, list[tuple[int, GroundEffect]]] = defaultdict(list)
    for time, action in enumerate(plan):
        for condition, *_ in (*action.updates, *action.extra_costs):
            needs[time] += states[time].reasons_either_way(condition)
        for change in action.effects:
            if change.condition is not ALWAYS:
                for atom in change.adds + change.deletes:
                    touching[atom].append((time, change))
    read = [literal for each in needs for literal in each] if touching else []
    for literal in read:
        for time, (condition, _, _) in touching.pop(atom_of(literal), ()):
            reasons = states[time].reasons_either_way(condition)
            needs[time] += reasons
            read += reasons
