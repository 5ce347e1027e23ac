"""What the bundled grid worlds share: four moves, and a state of a cell and some facts."""

from abc import abstractmethod
from functools import cache
from typing import ClassVar

from planshape.worlds.text_map import Cell
from planshape.worlds.world import World

GridState = tuple[int, int, int]
"""(row, column, facts). Each bit of `facts` is something done or held."""

GridOutcome = tuple[GridState, float, bool]
"""(next state, reward, terminated)."""

UP, DOWN, LEFT, RIGHT = range(4)
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


def bits(count: int, after: int = 0) -> list[int]:
    """The next `count` powers of two above `after`, to stand for facts."""
    return [1 << place for place in range(after.bit_length(), after.bit_length() + count)]


@cache
def _digits(facts: int, count: int) -> tuple[int, ...]:
    return tuple(facts >> place & 1 for place in range(count))


class GridWorld(World[GridState]):
    """A deterministic world. It is observed as the row, the column, then 0 or 1 for each fact."""

    action_count = len(MOVES)
    colours: ClassVar[dict[str, str]] = {}
    """The colour of each symbol of `render`, in images."""

    def __init__(self, shape: tuple[int, int], start: Cell, fact_count: int) -> None:
        self.shape = shape
        self.start = start
        self.fact_count = fact_count
        self.observation_sizes = (*shape, *[2] * fact_count)

    @abstractmethod
    def enter(self, state: GridState, target: Cell, action: int) -> GridOutcome:
        """The outcome of trying to move from `state` into the adjacent cell `target`."""

    def starts(self) -> list[GridState]:
        return [(*self.start, 0)]

    def outcomes(
        self, state: GridState, action: int
    ) -> tuple[tuple[float, GridState, float, bool]]:
        down, right = MOVES[action]
        after, reward, terminated = self.enter(state, (state[0] + down, state[1] + right), action)
        return ((1.0, after, reward, terminated),)

    def observe(self, state: GridState) -> tuple[int, ...]:
        return state[:2] + _digits(state[2], self.fact_count)

    def cell(self, state: GridState) -> Cell:
        return state[:2]

    def action_name(self, action: int) -> str:
        return ("up", "down", "left", "right")[action]
