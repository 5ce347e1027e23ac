"""A robot with a battery fetches a parcel, has it scanned and ships it. A forklift wanders."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from planshape import World

ROWS = ["@.$#...P", ".C.#.##.", "...FFF..", ".#.#.#C.", "D#S..>.."]
SYMBOLS = {(y, x): symbol for y, row in enumerate(ROWS) for x, symbol in enumerate(row)}
LANE = dict(enumerate(cell for cell, symbol in SYMBOLS.items() if symbol == "F"))
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
DRIFTS = {-1: 0.1, 0: 0.8, 1: 0.1}
STATIONS = "PSD"
DEEDS = ["(holding parcel)", "(scanned parcel)", "(shipped parcel)"]


class State(NamedTuple):
    cell: tuple[int, int]
    battery: int
    forklift: int  # Its place in the lane. One place beyond either end, it is out of the way.
    done: int  # How many of the stations have been visited, in order.
    has_coin: bool


@dataclass(frozen=True)
class Warehouse(World[State]):
    battery: int = 14
    skid: float = 0.05
    cost: float = 0.1
    crash: float = 10
    coin: float = 0.5
    prize: float = 20
    coin_ends: bool = False

    action_count = len(MOVES)

    def starts(self) -> list[State]:
        return [State((0, 0), self.battery, forklift=1, done=0, has_coin=False)]

    def outcomes(self, state: State, action: int) -> list[tuple[float, State, float, bool]]:
        down, right = MOVES[self.action_name(action)]
        target = state.cell[0] + down, state.cell[1] + right
        symbol = SYMBOLS.get(target, "#")
        if symbol == "#" or (symbol == ">" and right != 1):
            target = state.cell
        return [
            (chance * drift_chance, *self._arrive(state, cell, drift))
            for chance, cell in [(1 - self.skid, target), (self.skid, state.cell)]
            for drift, drift_chance in DRIFTS.items()
        ]

    def _arrive(self, state: State, cell: tuple[int, int], drift: int) -> tuple[State, float, bool]:
        symbol = SYMBOLS[cell]
        forklift = min(max(state.forklift + drift, -1), len(LANE))
        battery = self.battery if symbol == "C" else state.battery - 1
        done = state.done + (symbol == STATIONS[state.done])
        shipped = done == len(STATIONS)
        if cell == LANE.get(forklift) or (battery == 0 and not shipped):
            return State(cell, battery, forklift, state.done, state.has_coin), -self.crash, True
        finds_coin = symbol == "$" and not state.has_coin
        reward = self.coin * finds_coin + self.prize * shipped - self.cost
        after = State(cell, battery, forklift, done, state.has_coin or finds_coin)
        return after, reward, shipped or (finds_coin and self.coin_ends)

    def atoms(self, state: State) -> list[str]:
        return DEEDS[: state.done]

    # The rest is optional: it serves `planshape play` and the report's map of visits.

    colours: ClassVar = {"C": "#8e55c4", "F": "#d23b3b", "$": "#c9a81c", "D": "#2e9e4f"}

    def action_name(self, action: int) -> str:
        return list(MOVES)[action]

    def cell(self, state: State) -> tuple[int, int]:
        return state.cell

    def render(self, state: State) -> str:
        gone = {"@", "F", "$" if state.has_coin else "", "P" if state.done else ""}
        shown = {cell: "." if symbol in gone else symbol for cell, symbol in SYMBOLS.items()}
        if state.forklift in LANE:
            shown[LANE[state.forklift]] = "F"
        shown[state.cell] = "@"
        return "\n".join(
            "".join(shown[y, x] for x in range(len(ROWS[0]))) for y in range(len(ROWS))
        )
