"""Progress as the set of landmarks reached."""

from collections.abc import Sequence

from planshape.atoms import Label
from planshape.shaping.measures.by_subgoals import Achieved, PlanProgress
from planshape.shaping.subgoals import Landmark, Subgoal, grouped


class LandmarkProgress(PlanProgress):
    """A landmark is a subgoal that implies all those before it, as the model has no way round."""

    def __init__(self, landmarks: Sequence[Landmark]) -> None:
        super().__init__(list(map(_as_subgoal, landmarks)), [each.options for each in landmarks])
        self._landmarks = landmarks

    def explain(self, state: Achieved, label: Label) -> list[str]:
        lines = []
        for *_, last in grouped(self._landmarks):
            if state.done >> last.id & 1:
                lines.append(f"{last.id} achieved: {last.name}")
            else:
                more = self._still_to_gather(last.id, state, label)
                lines.append(f"{last.id} waits for {' and '.join(more) or last.name}")
        return lines


def _as_subgoal(landmark: Landmark) -> Subgoal:
    return Subgoal(
        id=landmark.id,
        action=landmark.name,
        condition=(),
        after=landmark.after,
        # Only the goal's own literals are known to be needed again.
        supplies=tuple((each, None) for each in landmark.options[0] if landmark.in_goal),
        # What holds when nothing is reported, such as a negation, is no evidence of progress.
        skippable=bool(landmark.gathers) or not landmark.holds(frozenset()),
        implies=landmark.after,
        gathers=landmark.gathers,
        consumes=landmark.consumes,
    )
