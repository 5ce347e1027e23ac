"""What a search is for: to verify an action of the plan, or to survey the world."""

import math

from planshape.atoms import Atom
from planshape.pddl.numeric import values_in
from planshape.revision import constants
from planshape.revision.reviser import Reviser
from planshape.revision.training.world_search import WorldSearch
from planshape.revision.trends import without_numbers
from planshape.revision.watchlist import WatchedAction
from planshape.text import count
from planshape.traversal import breadth_first


def tries_needed(failure_rate: float, risk: float) -> int:
    """How many tries an action that works needs, for all to fail with at most this risk."""
    return max(1, math.ceil(math.log(risk, failure_rate))) if failure_rate else 1


def failure_rate(search: WorldSearch, slip: float) -> float:
    """How often an action that works is assumed to fail.

    Slipping makes two tries differ at under twice its rate, so more than that is the world's doing.
    """
    own = constants.ASSUMED_FAILURE_RATE if search.surprise_rate > 2 * slip else 0.0
    return min(constants.HIGHEST_FAILURE_RATE, 1 - (1 - slip) * (1 - own))


class Verification:
    """Looks for a way to do one action of the plan, and finishes if there is none.

    It tries everything in a few labels where the action applies, then searches the other such
    labels for as long again.
    """

    def __init__(
        self, watched: WatchedAction, reviser: Reviser, slip: float, confidence: float
    ) -> None:
        self._watched, self._reviser = watched, reviser
        self._slip, self._confidence = slip, confidence
        self._sample, self._quota = constants.SAMPLED_LABELS, constants.FEWEST_TRIES
        self._searched_states = 0
        """How many states the sampled labels have, once all of them are searched; until then 0."""
        self._last_step = 0
        self.testable: list[int] = []
        """The labels in which the action can be tested."""
        self.wanted: set[int] = set()

    @property
    def is_needless(self) -> bool:
        return not self._reviser.watchlist.is_unconfirmed(self._watched)

    @property
    def is_closing(self) -> bool:
        """Whether it is sure to finish soon, and so may run over its allowance."""
        return self._searched_states > 0

    def see_label(self, label: int) -> None:
        evidence = self._reviser.watchlist.evidence(self._watched)
        if evidence.is_testable_in(self._reviser.seen.label(label)):
            self.testable.append(label)
            if self._searched_states or len(self.testable) <= self._sample:
                self.wanted.add(label)

    def steer(self, search: WorldSearch, spent: int, hurry: bool) -> bool:
        """Set the search's focus after `spent` steps. Returns whether it has finished."""
        if not self._searched_states:
            self._sample = constants.SAMPLED_LABELS + spent // constants.STEPS_PER_EXTRA_LABEL
            self._searched_states = self._steer_in_sample(search)
            if not self._searched_states:
                return False
            self._last_step = spent + max(spent, constants.SHORTEST_WIDER_SEARCH)
            self.wanted.update(self.testable)
            search.focus(self._quota)
        return hurry or spent >= self._last_step or search.is_over

    def _steer_in_sample(self, search: WorldSearch) -> int:
        """Aim at the sampled labels. Returns how many states they have once done, and else 0."""
        midway = self._reviser.evidence.midway
        sample = self.testable[: self._sample]

        def onward(label: int) -> list[int]:
            return list(filter(search.knows, midway.get(label, ())))

        parts = {label: dict(breadth_first([label], onward)).keys() for label in sample}
        self.wanted.update(*parts.values())
        states, choices = search.size_of(self.wanted)
        # Doing the action takes one choice in each state at most, so the states share the risk.
        risk = (1 - self._confidence) / max(1, states)
        self._quota = max(self._quota, tries_needed(failure_rate(search, self._slip), risk))
        retries = tries_needed(constants.ASSUMED_FAILURE_RATE, risk)
        retries = min(retries, constants.NO_EFFECT_RETRIES // max(1, choices))
        search.focus(self._quota, retries)
        unfinished = search.unfinished()
        done = [label for label in sample if unfinished.isdisjoint(parts[label])]
        is_enough = len(done) >= min(constants.SAMPLED_LABELS, len(sample))
        return search.size_of(done)[0] if is_enough else 0

    def summary(self) -> str:
        states = count(self._searched_states, "state")
        return f"{self._quota} tries of every action in {states} where its precondition held"


class Survey:
    """Looks for what the model omits, by trying everything in the first label with each atom.

    As in a search of width 1 (Lipovetzky and Geffner 2012), the cost grows with the atoms and not
    with their combinations. While the model has no plan, it goes on through the whole world.
    """

    is_closing = False

    def __init__(self, reviser: Reviser, slip: float) -> None:
        self._reviser, self._slip = reviser, slip
        self._has_no_plan = reviser.current.failure is not None
        self._quota = 1
        self._atoms: set[Atom] = set()
        self.wanted: set[int] = set()

    @property
    def is_needless(self) -> bool:
        return self._has_no_plan and self._reviser.current.failure is None

    def see_label(self, label: int) -> None:
        shown = self._reviser.seen.label(label)
        atoms = without_numbers(shown).union(values_in(shown))  # Having some of it is one atom.
        if not (self.wanted and atoms <= self._atoms):
            self._atoms |= atoms
            self.wanted.add(label)

    def steer(self, search: WorldSearch, spent: int, hurry: bool) -> bool:
        self._quota = max(
            self._quota, tries_needed(failure_rate(search, self._slip), constants.SURVEY_RISK)
        )
        search.focus(self._quota)
        is_swept = bool(self.wanted) and not search.unfinished()
        return search.is_over or (is_swept and not self._has_no_plan)
