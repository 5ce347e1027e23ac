"""Progress as the set of landmarks reached."""

from collections import defaultdict
from collections.abc import Sequence

from planshape.atoms import Atom, Label
from planshape.bitsets import close_and_reduce, mask_of, members
from planshape.pddl.literals import is_negative
from planshape.shaping.subgoals import Landmark


class LandmarkProgress:
    """A landmark that holds is reached, and so are those before it: the model has no way round."""

    def __init__(self, landmarks: Sequence[Landmark]) -> None:
        self.landmarks = landmarks
        self.size = len(landmarks)
        self.names = tuple(landmark.name for landmark in landmarks)
        self._ancestors, _ = close_and_reduce([mask_of(each.after) for each in landmarks])
        self._in_goal = mask_of(each.id for each in landmarks if each.in_goal)
        self._watching: defaultdict[Atom, int] = defaultdict(int)
        self._unwatched = 0
        for landmark in landmarks:
            for option in landmark.options:
                if atom := next((each for each in option if not is_negative(each)), None):
                    self._watching[atom] |= 1 << landmark.id
                else:
                    self._unwatched |= 1 << landmark.id

    def start(self, label: Label) -> int:
        return self.advance(0, label)

    def advance(self, state: int, label: Label) -> int:
        candidates = self._unwatched
        for atom in label:
            if atom in self._watching:
                candidates |= self._watching[atom]
        for number in reversed([*members(candidates & ~state)]):
            landmark = self.landmarks[number]
            # A labeller that never reports an atom makes its negation hold from the start.
            in_turn = not self._ancestors[number] & ~state
            if (in_turn or not self._unwatched >> number & 1) and landmark.holds(label):
                state |= self._ancestors[number] | 1 << number
        return state

    def step(self, state: int) -> int:
        return state.bit_count()

    def achieved(self, state: int) -> frozenset[int]:
        return frozenset(members(state))

    def undone(self, state: int, label: Label) -> int:
        """Of the landmarks, only the goal's own literals are known to be needed again."""
        return sum(not self.landmarks[each].holds(label) for each in members(state & self._in_goal))

    def explain(self, state: int, label: Label) -> list[str]:
        return [
            f"{each.id} {'achieved:' if state >> each.id & 1 else 'waits for'} {each.name}"
            for each in self.landmarks
        ]
