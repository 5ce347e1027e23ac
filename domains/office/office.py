"""The office of Toro Icarte et al. (2018). Cells are (x, y), from the bottom left."""

from typing import ClassVar, NamedTuple

from planshape import World

WIDTH, HEIGHT, ROOM = 12, 9, 3
MOVES = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
MAIL, OFFICE = (7, 4), (4, 4)
COFFEE = {(8, 2), (3, 6)}
PLANTS = {(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)}
DOORS = (
    [{(x, y), (x + 1, y)} for x in (2, 5, 8) for y in (1, 7)]
    + [{(x, 5), (x, 6)} for x in (1, 4, 7, 10)]
    + [{(x, 2), (x, 3)} for x in (1, 10)]
)


class State(NamedTuple):
    x: int
    y: int
    coffee: bool
    mail: bool

    @property
    def delivered(self) -> bool:
        return self.coffee and self.mail and (self.x, self.y) == OFFICE


def passable(here: tuple[int, int], there: tuple[int, int]) -> bool:
    same_room = all(a // ROOM == b // ROOM for a, b in zip(here, there, strict=True))
    return same_room or {here, there} in DOORS


class Office(World[State]):
    action_count = len(MOVES)
    observation_sizes = (WIDTH, HEIGHT, 2, 2)  # Only a Gymnasium env needs this.

    def starts(self) -> list[State]:
        return [State(2, 1, coffee=False, mail=False)]

    def outcomes(self, state: State, action: int) -> list[tuple[float, State, float, bool]]:
        right, up = MOVES[self.action_name(action)]
        cell = state.x + right, state.y + up
        if not passable((state.x, state.y), cell):
            return [(1.0, state, 0.0, False)]
        after = State(*cell, state.coffee or cell in COFFEE, state.mail or cell == MAIL)
        return [(1.0, after, float(after.delivered), after.delivered or cell in PLANTS)]

    def atoms(self, state: State) -> list[str]:
        facts = {
            "(holding coffee)": state.coffee,
            "(holding mail)": state.mail,
            "(delivered)": state.delivered,
        }
        return [atom for atom, holds in facts.items() if holds]

    # The rest is optional: it serves `planshape play` and the report's map of visits.

    colours: ClassVar = {"P": "#2e9e4f", "C": "#9a6a3a", "O": "#d23b3b"}

    def action_name(self, action: int) -> str:
        return list(MOVES)[action]

    def cell(self, state: State) -> tuple[int, int]:
        return HEIGHT - 1 - state.y, state.x

    def render(self, state: State) -> str:
        marks = dict.fromkeys(PLANTS, "P") | dict.fromkeys(COFFEE, "C") | {MAIL: "M", OFFICE: "O"}
        marks[state.x, state.y] = "@"

        def spot(x: int, y: int) -> tuple[int, int]:
            """Where a cell is drawn, once each wall has a row or column of its own."""
            return x + x // ROOM + 1, y + y // ROOM + 1

        columns, rows = spot(WIDTH, HEIGHT)
        cells = [(x, y) for x in range(WIDTH) for y in range(HEIGHT)]
        shown = {spot(*cell): marks.get(cell, ".") for cell in cells}
        for door in DOORS:
            (x, y), (next_x, next_y) = (spot(*cell) for cell in door)
            shown[(x + next_x) // 2, (y + next_y) // 2] = " "
        return "\n".join(
            "".join(shown.get((x, y), "#") for x in range(columns)) for y in reversed(range(rows))
        )
