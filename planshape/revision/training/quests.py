"""What the search is for: to verify a step of the plan, or to survey the world for surprises."""

import math

from planshape.atoms import Atom
from planshape.revision.doubts import Doubt
from planshape.revision.reviser import Reviser
from planshape.revision.training.world_search import Search

SAMPLED_LABELS = 4
"""A step can apply in countless labels. This many are searched to the last state."""
STEPS_PER_EXTRA_LABEL = 4000
"""Some may be hard to get back to, so more are taken on as the search drags on."""
SHORTEST_MARGIN = 500
FEWEST_TRIES = 2
FAILURE_RATE = 0.7
"""Assumed of an action that works, in a world whose randomness is its own."""
RETRIES_OF_NOTHING = 2000
"""Shared among the choices that seem to do nothing, which is how a failure looks."""
SURVEY_RISK = 0.02


def tries_needed(failure_rate: float, risk: float) -> int:
    """The tries after which an action that works has failed at them all with at most this risk."""
    return max(1, math.ceil(math.log(risk, failure_rate))) if failure_rate else 1


def failure_rate(search: Search, slip: float) -> float:
    """Slipping changes an outcome at less than twice its rate. The world must do the rest."""
    own = FAILURE_RATE if search.surprise_rate > 2 * slip else 0.0
    return min(0.99, 1 - (1 - slip) * (1 - own))


class Verification:
    """Exhausts a few labels in which the step applies, then looks as long again for one that is
    different. It finishes when it has found no way, and is moot as soon as it finds one."""

    def __init__(self, doubt: Doubt, reviser: Reviser, slip: float, confidence: float) -> None:
        self._doubt, self._reviser = doubt, reviser
        self._slip, self._confidence = slip, confidence
        self._sample, self._quota = SAMPLED_LABELS, FEWEST_TRIES
        self._exhausted = self._margin_end = 0
        self.region: list[int] = []
        """The labels in which the step applies."""
        self.wanted: set[int] = set()

    @property
    def is_moot(self) -> bool:
        return not self._reviser.doubts.stands(self._doubt)

    @property
    def is_closing(self) -> bool:
        return self._exhausted > 0

    def meet(self, label: int) -> None:
        trial = self._reviser.doubts.trial(self._doubt)
        if trial.applies(self._reviser.perception.label(label)):
            self.region.append(label)
            if self._exhausted or len(self.region) <= self._sample:
                self.wanted.add(label)

    def steer(self, search: Search, spent: int, hurry: bool) -> bool:
        if not self._exhausted:
            self._sample = SAMPLED_LABELS + spent // STEPS_PER_EXTRA_LABEL
            self._exhausted = self._steer_in_sample(search)
            if not self._exhausted:
                return False
            self._margin_end = spent + max(spent, SHORTEST_MARGIN)
            self.wanted.update(self.region)
            search.focus(self._quota)
        return hurry or spent >= self._margin_end or search.is_over

    def _steer_in_sample(self, search: Search) -> int:
        """Once enough labels are exhausted, the number of their states."""
        limbo = self._reviser.evidence.limbo
        sample = self.region[: self._sample]
        parts = {label: [label, *filter(search.knows, limbo.get(label, ()))] for label in sample}
        self.wanted.update(*parts.values())
        states, choices = search.extent(self.wanted)
        # The way to the step takes one action in each state at most, so they share the risk.
        risk = (1 - self._confidence) / max(1, states)
        self._quota = max(self._quota, tries_needed(failure_rate(search, self._slip), risk))
        retries = min(tries_needed(FAILURE_RATE, risk), RETRIES_OF_NOTHING // max(1, choices))
        search.focus(self._quota, retries)
        unfinished = search.unfinished()
        done = [label for label in sample if unfinished.isdisjoint(parts[label])]
        return search.extent(done)[0] if len(done) >= min(SAMPLED_LABELS, len(sample)) else 0

    def summary(self) -> str:
        states = f"{self._exhausted:,} state{'s' * (self._exhausted != 1)}"
        return f"{self._quota} tries of every action in {states} where its precondition held"


class Survey:
    """Exhausts the first label that shows each atom, as a search of width 1 would (Lipovetzky and
    Geffner 2012), so its cost grows with the atoms and not with their combinations. While the
    model has no plan, it goes on through the whole world."""

    is_closing = False

    def __init__(self, reviser: Reviser, slip: float) -> None:
        self._reviser, self._slip = reviser, slip
        self._is_lost = reviser.current.failure is not None
        self._quota = 1
        self._atoms: set[Atom] = set()
        self.wanted: set[int] = set()

    @property
    def is_moot(self) -> bool:
        return self._is_lost and self._reviser.current.failure is None

    def meet(self, label: int) -> None:
        atoms = self._reviser.perception.label(label)
        if not (self.wanted and atoms <= self._atoms):
            self._atoms |= atoms
            self.wanted.add(label)

    def steer(self, search: Search, spent: int, hurry: bool) -> bool:
        self._quota = max(self._quota, tries_needed(failure_rate(search, self._slip), SURVEY_RISK))
        search.focus(self._quota)
        is_swept = bool(self.wanted) and not search.unfinished()
        return search.is_over or (is_swept and not self._is_lost)
