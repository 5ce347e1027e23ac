"""The plan's actions, and when each has gone unconfirmed for long enough to be verified."""

from collections.abc import Iterable
from dataclasses import dataclass

from planshape.revision.confirmation import ActionEvidence, PlannedAction
from planshape.revision.constants import BACKOFF, LONGEST_WAIT_SHARE, UNCONFIRMED_TIME
from planshape.revision.evidence import LONG_AGO, Evidence


@dataclass
class WatchedAction:
    evidence: ActionEvidence
    since: float
    """When it was last planned, verified or confirmed."""
    confirmed: float = LONG_AGO
    """When it was last seen to work."""
    verifications: int = 0
    left_plan: float | None = None
    """When a new plan left it out, if one has."""

    def is_due(self, time: float) -> bool:
        # An action that has worked before is less suspect: the learner may just go another way.
        backoffs = self.verifications + (self.confirmed != LONG_AGO)
        longest = max(UNCONFIRMED_TIME * BACKOFF, self.since * LONGEST_WAIT_SHARE)
        return bool(time >= self.since + min(UNCONFIRMED_TIME * BACKOFF**backoffs, longest))


class Watchlist:
    """An action that a new plan leaves out is still watched, until it is confirmed or refuted."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.actions: dict[str, WatchedAction] = {}

    def follow(self, plan: Iterable[PlannedAction], time: float) -> None:
        planned = {}
        for action in plan:
            evidence = ActionEvidence(action, self._evidence)
            planned[action.name] = self.actions.get(action.name) or WatchedAction(evidence, time)
            planned[action.name].evidence = evidence
        for name, watched in self.actions.items():
            watched.left_plan = None if name in planned else watched.left_plan or time
        self.actions = planned | self.actions

    def evidence(self, watched: WatchedAction) -> ActionEvidence:
        """The evidence on an action, under the present model."""
        if watched.evidence.mechanics is not self._evidence.mechanics:
            watched.evidence = ActionEvidence(watched.evidence.planned, self._evidence)
        return watched.evidence

    def due(self, time: float) -> list[WatchedAction]:
        """The actions to verify now, in the plan's order."""
        for watched in list(self.actions.values()):
            if watched.is_due(time):
                self._update(watched)
        due = (each for each in self.actions.values() if each.is_due(time))
        return [each for each in due if each.evidence.are_needs_seen()]

    def _update(self, watched: WatchedAction) -> None:
        evidence = self.evidence(watched)
        watched.confirmed = evidence.last_confirmed()
        watched.since = max(watched.since, watched.confirmed)
        is_settled = watched.left_plan is not None and watched.confirmed > watched.left_plan
        if is_settled or not evidence.is_believed:
            del self.actions[evidence.planned.name]

    def is_unconfirmed(self, watched: WatchedAction) -> bool:
        """Whether the model still has the action, and it has not been seen since it fell due."""
        evidence = self.evidence(watched)
        return evidence.is_believed and evidence.last_confirmed() <= watched.confirmed
