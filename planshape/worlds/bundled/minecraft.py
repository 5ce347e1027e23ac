"""Minecraft, reconstructed from Müller, Berg and Kudenko, and a large random variant of it."""

from functools import cache
from itertools import product
from random import Random
from typing import ClassVar, NamedTuple

from planshape.options import checked, whole
from planshape.worlds.bundled.grid_world import GridOutcome, GridState, GridWorld, bits
from planshape.worlds.text_map import AGENT, FLOOR, WALL, Cell, TextMap, bundled_map

# The model numbers the pieces of a kind. The agent can only ever hold the first.
ITEM_NAMES = "wood-1 plank-1 stick-1 wooden-pickaxe stone stone-pickaxe ore ingot shears grass"
ITEMS = bits(10)
WOOD, PLANK, STICK, WOODEN_PICKAXE, STONE, STONE_PICKAXE, ORE, INGOT, SHEARS, GRASS = ITEMS
INVENTORY = sum(ITEMS)
TREE, LAVA, MEADOW, JUNK = "W", "L", "G", "?"
TOOL_FOR = {"S": WOODEN_PICKAXE, "I": STONE_PICKAXE, MEADOW: SHEARS}
YIELDS = {TREE: WOOD, "S": STONE, "I": ORE, MEADOW: GRASS, JUNK: 0}


class CraftingRecipe(NamedTuple):
    used: int
    made: int


RECIPES = {
    "B": [CraftingRecipe(WOOD, PLANK)],
    "T": [CraftingRecipe(PLANK, STICK)],
    "F": [CraftingRecipe(WOOD | ORE, INGOT)],
    "A": [
        CraftingRecipe(PLANK | STICK, WOODEN_PICKAXE),
        CraftingRecipe(STONE | STICK, STONE_PICKAXE),
        CraftingRecipe(INGOT, SHEARS),
    ],
}


def _craft(station: str, facts: int) -> int:
    for used, made in RECIPES[station]:
        if facts & used == used and not facts & made:
            return facts & ~used | made
    return facts


@cache
def _held(inventory: int) -> tuple[str, ...]:
    named = zip(ITEMS, ITEM_NAMES.split(), strict=True)
    return tuple(f"(has {name})" for item, name in named if inventory & item)


class Minecraft(GridWorld):
    colours: ClassVar = {
        **dict.fromkeys("BTAF", "#3572d6"),
        TREE: "#9a6a3a",
        LAVA: "#d23b3b",
        "S": "#77706a",
        "I": "#ee8a1d",
        MEADOW: "#2e9e4f",
        JUNK: "#8e55c4",
    }

    def __init__(self, layout: str | None = None, endless_trees: bool = False) -> None:
        text = bundled_map("minecraft") if layout is None else layout
        self.layout = TextMap(text, "WLBTAFSIG?", required=MEADOW)
        finite = ["S", "I", JUNK] if endless_trees else ["S", "I", JUNK, TREE]
        sources = [cell for symbol in finite for cell in self.layout.find(symbol)]
        self.taken = dict(zip(sources, bits(len(sources), after=INVENTORY), strict=True))
        """For each cell that yields only once, the fact that it has been used."""
        self.all_trees = sum(self.taken.get(cell, 0) for cell in self.layout.find(TREE))
        super().__init__(self.layout.shape, self.layout.start, len(ITEMS) + len(sources))

    def enter(self, state: GridState, target: Cell, action: int) -> GridOutcome:
        symbol, facts = self.layout.symbols.get(target, WALL), state[2]
        if symbol == FLOOR:
            return (*target, facts), 0.0, False
        if symbol == WALL or (symbol in TOOL_FOR and not facts & TOOL_FOR[symbol]):
            return state, 0.0, False
        if symbol in RECIPES:
            facts = _craft(symbol, facts)
        elif symbol in YIELDS and not facts & (gain := YIELDS[symbol] | self.taken.get(target, 0)):
            facts |= gain
        ends = symbol in (LAVA, MEADOW) or self._out_of_wood(facts)
        return (*target, facts), float(symbol == MEADOW), ends

    def _out_of_wood(self, facts: int) -> bool:
        all_cut = 0 < self.all_trees == facts & self.all_trees
        return all_cut and not facts & (WOOD | INGOT | SHEARS)

    def atoms(self, state: GridState) -> tuple[str, ...]:
        return _held(state[2] & INVENTORY)

    def render(self, state: GridState) -> str:
        cleared = {cell: FLOOR for cell, fact in self.taken.items() if state[2] & fact}
        return self.layout.draw(cleared | {state[:2]: AGENT})


LARGE_FEATURES = AGENT + "BTAFSIG" + TREE * 4 + LAVA * 5 + JUNK * 6
LARGE_SIZES = whole(17, 200)


class LargeMinecraft(Minecraft):
    """A random map of `size` × `size` cells, with endless trees and six useless things to take."""

    def __init__(self, size: int = 19, map_seed: int = 0) -> None:
        size = checked("size", size, LARGE_SIZES)
        map_seed = checked("map_seed", map_seed, whole(0, 2**63 - 1))
        super().__init__(_scatter(LARGE_FEATURES, size, Random(map_seed)), endless_trees=True)


def _scatter(features: str, size: int, random: Random) -> str:
    """A walled map. No two features touch, even at a corner, so none can cut another off."""
    rows = [[WALL] * (size + 2)] + [[WALL, *FLOOR * size, WALL] for _ in range(size)]
    rows.append(rows[0])
    crowded: set[Cell] = set()
    for feature in features:
        # Of the generator's methods, only random() is promised the same in every Python.
        while (cell := (int(random.random() * size), int(random.random() * size))) in crowded:
            pass
        row, column = cell
        rows[row + 1][column + 1] = feature
        crowded.update(product(range(row - 1, row + 2), range(column - 1, column + 2)))
    return "\n".join(map("".join, rows))
