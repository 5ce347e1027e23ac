"""Mario (Guan, Sreedharan and Kambhampati 2022): a ladder that wears out, and a hidden key."""

from typing import ClassVar

from planshape.worlds.bundled.grid_world import DOWN, GridOutcome, GridState, GridWorld, bits
from planshape.worlds.text_map import AGENT, FLOOR, WALL, Cell, TextMap, bundled_map

HAS_KEY, HAS_HIDDEN_KEY = bits(2)
BOTH_KEYS = HAS_KEY | HAS_HIDDEN_KEY
KEYS = {"k": HAS_KEY, "h": HAS_HIDDEN_KEY}
LADDER, TUBE, DOOR, WORN = "H", "T", "D", "x"


class Mario(GridWorld):
    colours: ClassVar = {
        "k": "#c9a81c",
        "h": "#ee8a1d",
        LADDER: "#9a6a3a",
        WORN: "#77706a",
        TUBE: "#2e9e4f",
        DOOR: "#d23b3b",
    }

    def __init__(self, layout: str | None = None) -> None:
        text = bundled_map("mario") if layout is None else layout
        self.layout = TextMap(text, "khHTD", required=LADDER + DOOR)
        ladder = self.layout.find(LADDER)
        self.rungs = dict(zip(ladder, bits(len(ladder), after=BOTH_KEYS), strict=True))
        """For each rung's cell, the fact that it is worn out."""
        self.top = ladder[0][0]
        super().__init__(self.layout.shape, self.layout.start, len(KEYS) + len(ladder))

    def enter(self, state: GridState, target: Cell, action: int) -> GridOutcome:
        here, facts = state[:2], state[2]
        symbol = self.layout.symbols.get(target, WALL)
        against_tube = action != DOWN and TUBE in (symbol, self.layout.symbols[here])
        if symbol == WALL or against_tube or facts & self.rungs.get(target, 0):
            return state, 0.0, False
        after = (*target, facts | self.rungs.get(here, 0) | KEYS.get(symbol, 0))
        if symbol == DOOR:
            return after, float(facts & BOTH_KEYS == BOTH_KEYS), True
        turned_back = here in self.rungs and symbol != LADDER and not facts & ~BOTH_KEYS
        return after, 0.0, turned_back

    def atoms(self, state: GridState) -> list[str]:
        symbol, facts = self.layout.symbols[state[:2]], state[2]
        atoms = ["(holding-key)"] if facts & HAS_KEY else []
        if symbol not in (LADDER, TUBE):
            atoms.append("(upstairs)" if state[0] < self.top else "(downstairs)")
        if symbol == DOOR and facts & BOTH_KEYS == BOTH_KEYS:
            atoms.append("(door-open)")
        return atoms

    def render(self, state: GridState) -> str:
        facts = state[2]
        taken = [symbol for symbol, fact in KEYS.items() if facts & fact]
        changes = {cell: FLOOR for symbol in taken for cell in self.layout.find(symbol)}
        changes |= {cell: WORN for cell, worn in self.rungs.items() if facts & worn}
        return self.layout.draw(changes | {state[:2]: AGENT})
