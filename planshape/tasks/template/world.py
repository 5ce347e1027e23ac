"""The world that the agent acts in. It is plain Python, and learners run over it compiled."""

from typing import NamedTuple

from planshape import World

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Situation(NamedTuple):
    """Any hashable value can be a state."""

    cell: tuple[int, int]
    has_key: bool = False
    door_open: bool = False


class KeyAndDoor(World[Situation]):
    """On the map, @ is the start, . floor, # a wall, k the key, D the door and * the treasure."""

    action_count = len(MOVES)

    def __init__(self, layout: str) -> None:
        self.rows = [line.strip() for line in layout.splitlines() if line.strip()]
        if unknown := set("".join(self.rows)) - set("@#kD*."):
            raise ValueError(f"the map has the unknown symbols {sorted(unknown)}")
        self.symbols = {
            (row, column): symbol
            for row, line in enumerate(self.rows)
            for column, symbol in enumerate(line)
        }

    def starts(self) -> list[Situation]:
        return [Situation(cell) for cell, symbol in self.symbols.items() if symbol == "@"]

    def outcomes(self, state: Situation, action: int) -> list[tuple[float, Situation, float, bool]]:
        """Each (probability, next state, reward, terminated). List several to add chance."""
        down, right = MOVES[self.action_name(action)]
        cell = state.cell[0] + down, state.cell[1] + right
        symbol = self.symbols.get(cell, "#")
        if symbol == "#" or (symbol == "D" and not state.has_key):
            return [(1.0, state, 0.0, False)]
        after = Situation(cell, state.has_key or symbol == "k", state.door_open or symbol == "D")
        return [(1.0, after, float(symbol == "*"), symbol == "*")]

    def atoms(self, state: Situation) -> list[str]:
        """The facts that hold, in the words of domain.pddl."""
        facts = {
            "(holding key)": state.has_key,
            "(open door)": state.door_open,
            "(holding treasure)": self.symbols[state.cell] == "*",
        }
        return [atom for atom, holds in facts.items() if holds]

    # The rest is optional: it serves `planshape play` and the report's map of visits.

    def action_name(self, action: int) -> str:
        return list(MOVES)[action]

    def cell(self, state: Situation) -> tuple[int, int]:
        return state.cell

    def render(self, state: Situation) -> str:
        gone = "@" + "k" * state.has_key + "D" * state.door_open
        rows = [["." if symbol in gone else symbol for symbol in line] for line in self.rows]
        rows[state.cell[0]][state.cell[1]] = "@"
        return "\n".join(map("".join, rows))
