"""Household (Guan, Sreedharan and Kambhampati 2022): two keys, two doors and a charging dock."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from planshape.worlds.bundled.grid_world import RIGHT, GridOutcome, GridState, GridWorld, bits
from planshape.worlds.text_map import AGENT, FLOOR, WALL, Cell, TextMap, bundled_map

FACTS = TOOK_GREEN, TOOK_BLUE, TOOK_ORANGE, GREEN_OPEN, BLUE_OPEN, CHARGED, IN_LAST_ROOM = bits(7)
KEYS = {"g": TOOK_GREEN, "b": TOOK_BLUE, "o": TOOK_ORANGE}
DOORS = {"G": GREEN_OPEN, "B": BLUE_OPEN}
KEY_FOR = {GREEN_OPEN: TOOK_GREEN, BLUE_OPEN: TOOK_BLUE}
DOCK, ONE_WAY, DESTINATION = "C", ">", "*"
ATOMS = {
    GREEN_OPEN: "(unlocked green)",
    BLUE_OPEN: "(unlocked blue)",
    CHARGED: "(charged)",
    IN_LAST_ROOM: "(in-last-room)",
}


def _held_key(facts: int) -> int:
    """A key that was taken and has not been used up, or 0."""
    used = sum(key for door, key in KEY_FOR.items() if facts & door)
    return facts & (TOOK_GREEN | TOOK_BLUE | TOOK_ORANGE) & ~used


class Household(GridWorld):
    """On each of `waypoints`, the atoms also say where the agent is: `(at cell-10-3)`."""

    colours: ClassVar = {
        **dict.fromkeys("gG", "#2e9e4f"),
        **dict.fromkeys("bB", "#3572d6"),
        "o": "#ee8a1d",
        DOCK: "#8e55c4",
        ONE_WAY: "#c9a81c",
        DESTINATION: "#d23b3b",
    }

    def __init__(self, layout: str | None = None, waypoints: Iterable[Sequence[int]] = ()) -> None:
        text = bundled_map("household") if layout is None else layout
        self.layout = TextMap(text, "gboGBC>*", required=DESTINATION)
        self.places = {(row, column): f"(at cell-{row}-{column})" for row, column in waypoints}
        self.places |= dict.fromkeys(self.layout.find(DESTINATION), "(at-destination)")
        super().__init__(self.layout.shape, self.layout.start, len(FACTS))

    def enter(self, state: GridState, target: Cell, action: int) -> GridOutcome:
        symbol, facts = self.layout.symbols.get(target, WALL), state[2]
        if symbol == WALL:
            return state, 0.0, False
        if symbol in KEYS and not facts & KEYS[symbol]:
            return state if _held_key(facts) else (*target, facts | KEYS[symbol]), 0.0, False
        if symbol in DOORS and not facts & (door := DOORS[symbol]):
            fits = action == RIGHT and _held_key(facts) == KEY_FOR[door]
            return (*state[:2], facts | door) if fits else state, 0.0, False
        if symbol == ONE_WAY:
            beyond = target[0], target[1] + 1
            passes = action == RIGHT and self.layout.symbols.get(beyond, WALL) != WALL
            return (*beyond, facts | IN_LAST_ROOM) if passes else state, 0.0, False
        if symbol == DOCK:
            return (*target, facts | CHARGED), 0.0, not (facts & GREEN_OPEN and facts & BLUE_OPEN)
        if symbol == DESTINATION:
            return ((*target, facts), 1.0, True) if facts & CHARGED else (state, 0.0, True)
        return (*target, facts), 0.0, False

    def atoms(self, state: GridState) -> list[str]:
        facts = state[2]
        atoms = [atom for fact, atom in ATOMS.items() if facts & fact]
        if _held_key(facts):
            atoms.append("(holding-key)")
        if place := self.places.get(state[:2]):
            atoms.append(place)
        return atoms

    def render(self, state: GridState) -> str:
        gone = [symbol for symbol, fact in (KEYS | DOORS).items() if state[2] & fact]
        cleared = {cell: FLOOR for symbol in gone for cell in self.layout.find(symbol)}
        return self.layout.draw(cleared | {state[:2]: AGENT})
