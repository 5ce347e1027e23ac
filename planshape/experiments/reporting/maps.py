"""A grid world's own text, drawn over a picture whose coordinates are its cells."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patheffects import withStroke

from planshape.learning.engine.arrays import Array
from planshape.worlds.text_map import AGENT, FLOOR, WALL

MOST_SYMBOLS = 120
_HALF_WALL = 0.12
_BETWEEN_CELLS = [WALL, " "]


def draw_map(axes: Axes, rows: Sequence[str], start: Sequence[int], inches: float) -> None:
    """Draw the walls and symbols of `rows`, unless the agent in them is not at cell `start`."""
    width = max(map(len, rows), default=0)
    symbols = np.array([list(row.ljust(width)) for row in rows], dtype=str)
    if not (edges := edges_of(symbols, start)):
        return
    y, x = edges
    walls = np.ma.masked_equal(symbols == WALL, False)
    axes.pcolormesh(x, y, walls, cmap=ListedColormap(["#4a4f57"]), rasterized=True)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[-1], y[0]))
    things = np.argwhere(~np.isin(symbols, [*_BETWEEN_CELLS, FLOOR]))
    look = {"size": min(8, 55 * inches / x[-1]), "ha": "center", "va": "center", "in_layout": False}
    halo = [withStroke(linewidth=1.2, foreground="white")]
    for row, column in things if len(things) <= MOST_SYMBOLS else ():
        if (symbol := str(symbols[row, column])).isprintable():
            middle = x[column : column + 2].mean(), y[row : row + 2].mean()
            axes.text(*middle, symbol, path_effects=halo, **look)


def edges_of(symbols: Array, start: Sequence[int]) -> tuple[Array, Array] | None:
    """Where each row and each column of the text begins, in cells.

    Either every character is a cell, or lines of only walls and gaps lie between cells.
    """
    agents = np.argwhere(symbols == AGENT).tolist()
    if list(start) in agents:
        return np.arange(symbols.shape[0] + 1) - 0.5, np.arange(symbols.shape[1] + 1) - 0.5
    if len(agents) != 1:
        return None
    is_cell: Array = ~np.isin(symbols, _BETWEEN_CELLS)
    rows, columns = is_cell.any(axis=1), is_cell.any(axis=0)
    if [rows[: agents[0][0]].sum(), columns[: agents[0][1]].sum()] != list(start):
        return None
    return _thinned(rows), _thinned(columns)


def _thinned(is_cell: Array) -> Array:
    is_wall = np.pad(~is_cell, 1).astype(float)
    edges: Array = np.append(0, is_cell.cumsum()) - 0.5 - _HALF_WALL * np.diff(is_wall)
    return edges
