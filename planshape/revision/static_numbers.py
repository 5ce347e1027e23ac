"""Correct the static numbers of `:init`, such as a recipe's cost, from the changes they cause.

If `(make table)` takes 3 wood each time, and decreases it by `(cost table)`, that number is 3.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from planshape.atoms import words
from planshape.pddl import numeric
from planshape.pddl.numeric import Expression, Fluent, Number, Values
from planshape.revision.beliefs import Beliefs
from planshape.revision.constants import AMOUNT_REPEATS, VARIED_REPEATS
from planshape.revision.evidence import Evidence, Transition
from planshape.revision.mechanics import ModelAction
from planshape.revision.trends import is_close

Measurement = tuple[Fluent, Number, str]
"""A static number, the value that a transition shows it to have, and the action that shows it."""


@dataclass
class _Streak:
    """The latest measurements of one number that all gave `value`, out of `total` so far."""

    value: Number
    action: str
    length: int = 0
    total: int = 0


class StaticNumbers:
    """Measures each static number in the changes of label, and counts how long they agree."""

    def __init__(self, evidence: Evidence, confidence: float) -> None:
        self._evidence, self._risk = evidence, 1 - confidence
        self._streaks: dict[Fluent, _Streak] = {}
        self._measured: dict[Transition, list[Measurement]] = {}
        self._mechanics = evidence.mechanics

    def see(self, transitions: Iterable[Transition]) -> None:
        if self._mechanics is not self._evidence.mechanics:
            self._mechanics, self._measured = self._evidence.mechanics, {}
        for transition in transitions if self._mechanics.has_static_amounts else ():
            if transition not in self._measured:
                self._measured[transition] = list(self._measure(transition))
            for term, value, action in self._measured[transition]:
                streak = self._streaks.setdefault(term, _Streak(value, action))
                streak.length = streak.length + 1 if value == streak.value else 1
                streak.value, streak.action, streak.total = value, action, streak.total + 1

    def correct(self, beliefs: Beliefs) -> None:
        """Correct one number, if one is surely wrong. Others may only have seemed so through it.

        If fuel falls by distance × rate, a wrong rate shows on every road, and so has the longest
        streak. Between equals, the number about the most objects is blamed.
        """
        wrong = [
            (streak.length, len(words(term)), term)
            for term, streak in self._streaks.items()
            if streak.value != beliefs.model.values.get(term) and self._rules_out_chance(streak)
        ]
        if wrong:
            term = max(wrong)[2]
            streak = self._streaks[term]
            evidence = f"the last {streak.length:,} changes that depend on it showed this value"
            beliefs.set_value(term, streak.value, f"{evidence}, as by {streak.action}")
            self._streaks.clear()

    def _rules_out_chance(self, streak: _Streak) -> bool:
        if streak.length == streak.total:
            return streak.length >= math.log(self._risk, AMOUNT_REPEATS)
        return streak.length >= math.log(self._risk / streak.total, VARIED_REPEATS)

    def _measure(self, transition: Transition) -> Iterator[Measurement]:
        """What the transition says of each number, taking the model's word for the others."""
        evidence, mechanics = self._evidence, self._mechanics
        state = mechanics.state(evidence.seen.label(transition.before))
        before = mechanics.values(state)
        after = mechanics.values(evidence.seen.label(transition.after))

        def predictions(action: ModelAction) -> Iterator[tuple[Expression, Number]]:
            for fluent, expression in action.new_values(state, before).items():
                if words(fluent)[0] in mechanics.observed and fluent not in evidence.drifting:
                    yield expression, after.get(fluent, 0)

        def fits(action: ModelAction) -> bool:
            return all(is_close(numeric.evaluate(e, before), v) for e, v in predictions(action))

        actions = evidence.single_actions(transition)
        allowed = [each for each in actions if each.numbers_allow(state, before)]
        candidates = list(filter(fits, actions)) or allowed or actions
        for action in candidates if len(candidates) == 1 else ():
            for expression, seen in predictions(action):
                for term in dict.fromkeys(numeric.fluents_in(expression)):
                    is_static = words(term)[0] not in mechanics.model.fluents
                    if is_static and (value := _solve(expression, term, before, seen)) is not None:
                        yield term, value, action.name


def _solve(expression: Expression, term: Fluent, values: Values, result: Number) -> Number | None:
    """The value of `term` for which `expression` gives `result`: its own, or a short decimal."""
    if is_close(numeric.evaluate(expression, values), result):
        return values.get(term)
    rest = numeric.substitute(expression, lambda each: each if each == term else values.get(each))
    if rest is None or (line := numeric.linear(rest)) is None or not line.weights:
        return None
    root = Fraction(result - line.constant, line.weights[term])
    roundings = (numeric.exact(round(root, places)) for places in range(17))
    fitting = (x for x in roundings if is_close(numeric.evaluate(rest, {term: x}), result))
    return next(fitting, None)
