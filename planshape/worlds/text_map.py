"""Maps drawn as text: one character a cell."""

from pathlib import Path

from planshape.errors import InputError
from planshape.user_code import BUNDLED_TASKS

Cell = tuple[int, int]
"""(row, column), from the top left."""

WALL, FLOOR, AGENT = "#", ".", "@"


class TextMap:
    """A rectangular map with one start. `symbols` are allowed on it, and `required` must be."""

    def __init__(self, text: str, symbols: str, required: str = "") -> None:
        lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
        drawn = {number: row for number, row in lines if row}
        self.rows = list(drawn.values())
        for number, row in drawn.items():
            _check_row(number, row, len(self.rows[0]), WALL + FLOOR + AGENT + symbols)
        self.symbols = {
            (row, column): symbol
            for row, line in enumerate(self.rows)
            for column, symbol in enumerate(line)
        }
        starts = self.find(AGENT)
        if len(starts) != 1:
            raise InputError(f"the map needs one start, '{AGENT}', and has {len(starts)}")
        for symbol in required:
            if not self.find(symbol):
                raise InputError(f"the map has no '{symbol}'")
        self.start = starts[0]
        self.symbols[self.start] = FLOOR
        self.shape = len(self.rows), len(self.rows[0])

    def find(self, symbol: str) -> list[Cell]:
        """The cells that show `symbol`, in reading order."""
        return [cell for cell, shown in self.symbols.items() if shown == symbol]

    def draw(self, changes: dict[Cell, str]) -> str:
        """The map as text, with other symbols in some cells."""
        shown = self.symbols | changes
        height, width = self.shape
        return "\n".join(
            "".join(shown[row, column] for column in range(width)) for row in range(height)
        )


def _check_row(number: int, row: str, width: int, allowed: str) -> None:
    for symbol in row:
        if symbol not in allowed:
            message = f"line {number} of the map has {symbol!r}; its symbols are {allowed}"
            raise InputError(message, line=number)
    if len(row) != width:
        message = f"line {number} of the map is {len(row)} cells wide, and the first is {width}"
        raise InputError(message, line=number)


def bundled_map(task: str) -> str:
    return Path(BUNDLED_TASKS, task, "map.txt").read_text(encoding="utf-8")
