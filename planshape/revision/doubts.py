"""Which steps of the plan experience has not borne out, and so are due for a search."""

from collections.abc import Iterable
from dataclasses import dataclass

from planshape.revision.confirmation import ExpectedAction, Trial
from planshape.revision.evidence import NEVER, Evidence

PATIENCE = 10
"""Ticks for which a new step may stay unconfirmed."""
BACKOFF = 4
"""Patience grows by this factor with each search that does not refute the step,"""
LONGEST_PATIENCE = 0.1
"""up to this share of the time so far."""


@dataclass
class Doubt:
    trial: Trial
    since: float
    """When the step was last planned, searched for or confirmed."""
    confirmed: float = NEVER
    searches: int = 0
    left_plan: float | None = None

    def is_due(self, tick: float) -> bool:
        # A step that has worked before is less suspect: the learner may just go another way.
        excuses = self.searches + (self.confirmed != NEVER)
        longest = max(PATIENCE * BACKOFF, self.since * LONGEST_PATIENCE)
        return bool(tick >= self.since + min(PATIENCE * BACKOFF**excuses, longest))

    def postpone(self, tick: float) -> None:
        self.since = tick
        self.searches += 1


class Doubts:
    """A step stays in doubt after a new plan has passed it over, until it is settled once more."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._doubts: dict[str, Doubt] = {}

    def __getitem__(self, name: str) -> Doubt:
        return self._doubts[name]

    def follow(self, steps: Iterable[ExpectedAction], tick: float) -> None:
        planned = {}
        for step in steps:
            trial = Trial(step, self._evidence)
            planned[step.name] = self._doubts.get(step.name) or Doubt(trial, tick)
            planned[step.name].trial = trial
        for name, doubt in self._doubts.items():
            doubt.left_plan = None if name in planned else doubt.left_plan or tick
            if doubt.confirmed != NEVER:  # Beliefs have changed, so the world may have.
                doubt.searches = 0
        self._doubts = planned | self._doubts

    def trial(self, doubt: Doubt, afresh: bool = False) -> Trial:
        if afresh or doubt.trial.mechanics is not self._evidence.mechanics:
            doubt.trial = Trial(doubt.trial.step, self._evidence)
        return doubt.trial

    def due(self, tick: float) -> list[Doubt]:
        """In the plan's order, but for those that have been searched for more often."""
        for doubt in list(self._doubts.values()):
            if doubt.is_due(tick):
                self._update(doubt)
        due = (doubt for doubt in self._doubts.values() if doubt.is_due(tick))
        testable = (doubt for doubt in due if doubt.trial.is_within_sight())
        return sorted(testable, key=lambda doubt: doubt.searches)

    def _update(self, doubt: Doubt) -> None:
        trial = self.trial(doubt)
        doubt.confirmed = trial.last_taken()
        doubt.since = max(doubt.since, doubt.confirmed)
        is_settled = doubt.left_plan is not None and doubt.confirmed > doubt.left_plan
        if is_settled or not trial.is_believed:
            self.forget(doubt)

    def stands(self, doubt: Doubt, afresh: bool = False) -> bool:
        """Whether the step is still believed in, and has not been confirmed since it fell due."""
        trial = self.trial(doubt, afresh)
        return trial.is_believed and trial.last_taken() <= doubt.confirmed

    def forget(self, doubt: Doubt) -> None:
        del self._doubts[doubt.trial.step.name]
