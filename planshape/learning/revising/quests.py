"""What the search is for: to verify a step of the plan, or to survey the world for surprises."""

import math
from collections.abc import Generator

from planshape.atoms import Atom
from planshape.learning.revising.search import Search
from planshape.revision.doubts import Doubt
from planshape.revision.evidence import Evidence
from planshape.revision.perception import Perception

SAMPLED_LABELS = 4
"""A step can apply in countless labels. This many are searched to the last state."""
STEPS_PER_EXTRA_LABEL = 4000
"""Some may be hard to get back to, so more are taken on as the search drags on."""
SHORTEST_MARGIN = 500
FAILURE_RATE = 0.7
"""Assumed of an action that works, in a world whose randomness is its own."""
RETRIES_OF_NOTHING = 2000
"""Shared among the choices that seem to do nothing, which is how a failure looks."""
SURVEY_RISK = 0.02

Course = Generator[None, int, bool]
"""Yields to have the search run for a while, is sent the steps so far, and says if it finished."""


def tries_needed(failure_rate: float, risk: float) -> int:
    """The tries after which an action that works has failed at them all with at most this risk."""
    return max(1, math.ceil(math.log(risk, failure_rate))) if failure_rate else 1


def failure_rate(search: Search, slip: float) -> float:
    """Slipping changes an outcome at less than twice its rate. The world must do the rest."""
    own = FAILURE_RATE if search.surprise_rate > 2 * slip else 0.0
    return min(0.99, 1 - (1 - slip) * (1 - own))


class Verification:
    """Finishes when the step is refuted. Whoever runs it stops it if the step is confirmed."""

    def __init__(self, doubt: Doubt, evidence: Evidence, slip: float, confidence: float) -> None:
        self._step, self._evidence = doubt.step, evidence
        self._slip, self._confidence = slip, confidence
        self._sample: float = SAMPLED_LABELS
        self.region: list[int] = []
        """The labels in which the step applies."""
        self.wanted: set[int] = set()
        self.summary = ""

    def meet(self, label: int) -> None:
        if self._evidence.applies(self._step, label):
            self.region.append(label)
            if len(self.region) <= self._sample:
                self.wanted.add(label)

    def course(self, search: Search) -> Course:
        """Exhaust a few labels, then look as long again for one that is different."""
        spent, quota = 0, 2
        while True:
            self._sample = SAMPLED_LABELS + spent // STEPS_PER_EXTRA_LABEL
            sample = self.region[: int(self._sample)]
            parts = {label: self._with_limbo(label, search) for label in sample}
            self.wanted.update(*parts.values())
            quota, persistence = self._thoroughness(search, quota)
            search.focus(quota, persistence)
            unfinished = search.unfinished()
            done = [label for label in sample if unfinished.isdisjoint(parts[label])]
            if done and len(done) >= min(SAMPLED_LABELS, len(self.region)):
                break
            if search.is_over:
                return False
            spent = yield
        states, _ = search.extent(done)
        self._sample, margin = math.inf, spent + max(spent, SHORTEST_MARGIN)
        self.wanted.update(self.region)
        search.focus(quota)
        while spent < margin and not search.is_over:
            spent = yield
        self.summary = (
            f"a search of {spent:,} steps, which tried every action at least {quota} times in "
            f"{states:,} state{'s' * (states != 1)} where its precondition held"
        )
        return True

    def _with_limbo(self, label: int, search: Search) -> list[int]:
        return [label, *filter(search.knows, self._evidence.limbo.get(label, ()))]

    def _thoroughness(self, search: Search, quota: int) -> tuple[int, int]:
        """The way to the step takes one action in each state at most, so they share the risk."""
        states, choices = search.extent(self.wanted)
        risk = (1 - self._confidence) / max(1, states)
        quota = max(quota, tries_needed(failure_rate(search, self._slip), risk))
        return quota, min(tries_needed(FAILURE_RATE, risk), RETRIES_OF_NOTHING // max(1, choices))


class Survey:
    """Exhausts the first label that shows each atom, as a search of width 1 would (Lipovetzky and
    Geffner 2012). Its cost grows with the atoms, and not with their combinations."""

    def __init__(self, perception: Perception, slip: float, is_lost: bool) -> None:
        self._perception, self._slip, self._is_lost = perception, slip, is_lost
        self._atoms: set[Atom] = set()
        self.wanted: set[int] = set()

    def meet(self, label: int) -> None:
        atoms = self._perception.label(label)
        if not (self.wanted and atoms <= self._atoms):
            self._atoms |= atoms
            self.wanted.add(label)

    def course(self, search: Search) -> Course:
        """Without a plan there is more to find, so it goes on through the whole world."""
        quota = 1
        while True:
            quota = max(quota, tries_needed(failure_rate(search, self._slip), SURVEY_RISK))
            search.focus(quota)
            if search.is_over or (self.wanted and not self._is_lost and not search.unfinished()):
                return True
            yield
