"""Progress as the set of landmarks reached."""

from collections.abc import Sequence

from planshape.atoms import Label
from planshape.shaping.measures.by_subgoals import Achieved, PlanProgress
from planshape.shaping.subgoals import Landmark, Subgoal


class LandmarkProgress(PlanProgress):
    """A landmark is a subgoal that implies all those before it, as the model has no way round."""

    def __init__(self, landmarks: Sequence[Landmark]) -> None:
        super().__init__(list(map(_as_subgoal, landmarks)), [each.options for each in landmarks])
        self.rules.implied = self.rules.ancestors

    def explain(self, state: Achieved, label: Label) -> list[str]:
        return [
            f"{number} {'achieved:' if state.done >> number & 1 else 'waits for'} {name}"
            for number, name in enumerate(self.names)
        ]


def _as_subgoal(landmark: Landmark) -> Subgoal:
    return Subgoal(
        id=landmark.id,
        action=landmark.name,
        condition=(),
        after=landmark.after,
        # Only the goal's own literals are known to be needed again.
        supplies=tuple((each, None) for each in landmark.options[0] if landmark.in_goal),
        # What holds when nothing is reported, such as a negation, is no evidence of progress.
        skippable=not landmark.holds(frozenset()),
    )
