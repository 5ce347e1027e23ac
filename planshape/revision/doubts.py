"""Which steps of the plan experience has not borne out, and so are due for a search."""

from collections.abc import Iterable
from dataclasses import dataclass

from planshape.revision.evidence import NEVER, Evidence

PATIENCE = 10
"""Ticks for which a new step may stay unconfirmed."""
BACKOFF = 4
"""Patience grows by this factor with each search that does not refute the step."""


@dataclass
class Doubt:
    step: str
    since: float
    """When the step was last planned, searched for or confirmed."""
    confirmed: float = NEVER
    patience: float = PATIENCE
    searches: int = 0
    left_plan: float | None = None


class Doubts:
    """A step stays in doubt after a new plan has passed it over, until it is settled once more."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._doubts: dict[str, Doubt] = {}

    def follow(self, steps: Iterable[str], tick: float) -> None:
        planned = {step: self._doubts.get(step) or Doubt(step, tick) for step in steps}
        for step, doubt in self._doubts.items():
            doubt.left_plan = None if step in planned else doubt.left_plan or tick
        self._doubts = planned | self._doubts

    def due(self, tick: float) -> list[Doubt]:
        """In the plan's order, but for those that have been searched for more often."""
        due = []
        for doubt in list(self._doubts.values()):
            if self._is_due(doubt, tick) and self._update(doubt) and self._is_due(doubt, tick):
                due += [doubt] * self._evidence.is_within_sight(doubt.step)
        return sorted(due, key=lambda doubt: doubt.searches)

    def _is_due(self, doubt: Doubt, tick: float) -> bool:
        # A step that has worked before is less suspect: the learner may just go another way.
        return tick >= doubt.since + doubt.patience * (1 if doubt.confirmed == NEVER else BACKOFF)

    def _update(self, doubt: Doubt) -> bool:
        """Says whether the step is still of interest."""
        doubt.confirmed = self._evidence.last_taken(doubt.step)
        doubt.since = max(doubt.since, doubt.confirmed)
        if doubt.left_plan is not None:
            is_possible = self._evidence.mechanics.step(doubt.step).is_believed
            if doubt.confirmed > doubt.left_plan or not is_possible:
                self.forget(doubt)
        return doubt.step in self._doubts

    def stands(self, doubt: Doubt, afresh: bool = False) -> bool:
        """Whether the step is still believed in, and has not been confirmed since it fell due."""
        is_believed = self._evidence.mechanics.step(doubt.step).is_believed
        return is_believed and self._evidence.last_taken(doubt.step, afresh) <= doubt.confirmed

    def postpone(self, doubt: Doubt, tick: float) -> None:
        doubt.since = tick
        doubt.patience *= BACKOFF
        doubt.searches += 1

    def forget(self, doubt: Doubt) -> None:
        self._doubts.pop(doubt.step, None)
