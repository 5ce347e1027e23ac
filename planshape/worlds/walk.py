"""Step through a world by sampling its starts and outcomes."""

from collections.abc import Hashable, Sequence
from typing import Protocol, TypeVar

from planshape.worlds.checked import CheckedWorld

T = TypeVar("T")


class Dice(Protocol):
    """A random generator, Python's or NumPy's."""

    def random(self) -> float: ...


def pick(options: Sequence[T], dice: Dice) -> T:
    return options[int(dice.random() * len(options))]


def slipped(action: int, offered: Sequence[int], slip: float, dice: Dice) -> int:
    """`action`, or with probability `slip` any action on offer, perhaps the same."""
    return pick(offered, dice) if slip and dice.random() < slip else action


def _draw(chances: Sequence[float], dice: Dice) -> int:
    left = dice.random() if len(chances) > 1 else 0.0
    for place, chance in enumerate(chances):
        left -= chance
        if left < 0:
            return place
    return len(chances) - 1


def sample_start(starts: dict[Hashable, float], dice: Dice) -> Hashable:
    return list(starts)[_draw(list(starts.values()), dice)]


def sample_step(
    world: CheckedWorld, state: Hashable, action: int, dice: Dice
) -> tuple[Hashable, float, bool]:
    """(next state, reward, terminated), where a state with no action is terminal."""
    outcomes = world.outcomes(state, action)
    _, after, reward, terminated = outcomes[_draw([outcome[0] for outcome in outcomes], dice)]
    return after, reward, terminated or not world.actions(after)
