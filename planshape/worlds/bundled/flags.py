"""The flag maze (Grześ and Kudenko 2008), on the map of Devlin and Kudenko."""

from collections.abc import Mapping, Sequence
from itertools import product
from string import ascii_uppercase
from typing import ClassVar

from planshape.errors import InputError
from planshape.worlds.bundled.grid_world import MOVES, GridOutcome, GridState, GridWorld, bits
from planshape.worlds.text_map import AGENT, FLOOR, WALL, Cell

SHAPE, START, GOAL = (13, 18), (5, 4), (11, 1)
REWARD_PER_FLAG = 100.0
FLAGS = {"a": (0, 5), "b": (2, 7), "c": (10, 11), "d": (8, 3), "e": (12, 17), "f": (3, 15)}
ROOM_OF = {
    cell: room
    for room, rows, columns in [
        ("room-a", range(0, 4), range(0, 6)),
        ("hall-a", range(4, 7), range(0, 6)),
        ("room-d", range(7, 13), range(0, 6)),
        ("hall-b", range(4, 9), range(6, 9)),
        ("room-b", range(0, 4), range(6, 13)),
        ("room-b", range(4, 9), range(9, 13)),
        ("room-c", range(9, 13), range(6, 13)),
        ("room-e", range(0, 13), range(13, 18)),
    ]
    for cell in product(rows, columns)
}
DOORS = [
    {(3, 4), (4, 4)},
    {(5, 5), (5, 6)},
    {(5, 8), (5, 9)},
    {(6, 1), (7, 1)},
    {(8, 7), (9, 7)},
    {(11, 12), (11, 13)},
]


def _passable(here: Cell, there: Cell) -> bool:
    return ROOM_OF[here] == ROOM_OF.get(there) or {here, there} in DOORS


class FlagMaze(GridWorld):
    """`flags` maps each flag's name to its cell. Flag `a` is `flag-a` in the atoms."""

    colours: ClassVar = {**dict.fromkeys(ascii_uppercase, "#ee8a1d"), "*": "#d23b3b"}

    def __init__(self, flags: Mapping[str, Sequence[int]] = FLAGS) -> None:
        self.flags = dict(zip(flags, bits(len(flags)), strict=True))
        self.flag_cells = {name: _flag_cell(name, place) for name, place in flags.items()}
        self.found_at = dict.fromkeys(ROOM_OF, 0)
        for name, cell in self.flag_cells.items():
            self.found_at[cell] |= self.flags[name]
        super().__init__(SHAPE, START, len(flags))

    def enter(self, state: GridState, target: Cell, action: int) -> GridOutcome:
        if not _passable(state[:2], target):
            return state, 0.0, False
        facts = state[2] | self.found_at[target]
        reward = REWARD_PER_FLAG * facts.bit_count() if target == GOAL else 0.0
        return (*target, facts), reward, target == GOAL

    def atoms(self, state: GridState) -> list[str]:
        taken = [f"(taken flag-{name})" for name, flag in self.flags.items() if state[2] & flag]
        return [f"(at {ROOM_OF[state[:2]]})", *taken]

    def is_success(self, state: GridState) -> bool:
        """Leaving with any flag counts, as in the papers, whose models may name the wrong flags."""
        return state[:2] == GOAL and state[2] != 0

    def render(self, state: GridState) -> str:
        """Cells take the odd rows and columns, which leaves room for the walls between them."""
        left = [name for name, flag in self.flags.items() if not state[2] & flag]
        marks = {self.flag_cells[name]: name[0].upper() for name in left}
        marks |= {GOAL: "*", state[:2]: AGENT}
        canvas = [[" "] * (2 * SHAPE[1] + 1) for _ in range(2 * SHAPE[0] + 1)]
        for row, column in ROOM_OF:
            y, x = 2 * row + 1, 2 * column + 1
            canvas[y][x] = marks.get((row, column), FLOOR)
            for down, right in MOVES:
                if not _passable((row, column), (row + down, column + right)):
                    for along in (-1, 0, 1):
                        canvas[y + down + along * right][x + right + along * down] = WALL
        return "\n".join(map("".join, canvas))


def _flag_cell(name: str, place: Sequence[int]) -> Cell:
    cell = tuple(place) if isinstance(place, Sequence) else None
    if not name or cell not in ROOM_OF or cell == START:
        raise InputError(
            f"flag {name!r} needs a [row, column] other than the start, "
            f"in a maze of {SHAPE[0]} × {SHAPE[1]}, not {place!r}"
        )
    return place[0], place[1]
