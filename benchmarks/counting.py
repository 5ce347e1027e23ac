"""Steps to craft an iron pickaxe, with a numeric plan and with none, among over a million states.

python benchmarks/counting.py
"""

from random import Random

import networkx as nx
from steps import median_of, runs, show

import planshape

SEEDS = range(5)
"""Each has its own map. The explorer was not tuned on this world."""

SIZE, MOST_HELD, EPISODE_STEPS = 12, 9, 400
BUDGETS = {"exponential": 100_000, "none": 600_000}
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
NEEDS = {"wood": None, "stone": "wood-pickaxe", "coal": "wood-pickaxe", "iron": "stone-pickaxe"}
"""Each resource, and the tool that gathering it needs."""

RECIPES = {
    "wood-pickaxe": (None, {"wood": 3}),
    "stone-pickaxe": (None, {"wood": 1, "stone": 2}),
    "furnace": (None, {"stone": 4}),
    "iron-pickaxe": ("furnace", {"wood": 1, "coal": 2, "iron": 3}),
}
"""Each product, the tool that making it needs, and what that uses up."""


def model():
    actions = [
        f"(:action get-{item} :precondition ({tool or 'and'}) :effect (increase ({item}) 1))"
        for item, tool in NEEDS.items()
    ]
    for product, (tool, costs) in RECIPES.items():
        enough = " ".join(f"(>= ({item}) {count})" for item, count in costs.items())
        used = " ".join(f"(decrease ({item}) {count})" for item, count in costs.items())
        actions.append(
            f"""(:action make-{product} :precondition (and ({tool or "and"}) {enough})
                  :effect (and ({product}) {used}))"""
        )
    products, items = (" ".join(f"({name})" for name in names) for names in (RECIPES, NEEDS))
    nothing = " ".join(f"(= ({item}) 0)" for item in NEEDS)
    return (
        f"(define (domain mine) (:predicates {products}) (:functions {items}) {' '.join(actions)})",
        f"(define (problem pickaxe) (:domain mine) (:init {nothing}) (:goal (iron-pickaxe)))",
    )


class Mine(planshape.World):
    """Walk, gather where a resource lies, or make a product at the bench.

    A state is (cell, the amount of each resource, the products made).
    """

    action_count = len(MOVES) + 1 + len(RECIPES)

    def __init__(self, seed):
        dice, grid = Random(seed), nx.grid_2d_graph(SIZE, SIZE)
        grid.remove_nodes_from(dice.sample(sorted(grid), SIZE * 2))
        self.cells = max(nx.connected_components(grid), key=len)
        self.start, self.bench, *sites = dice.sample(sorted(self.cells), 2 + 2 * len(NEEDS))
        self.sites = dict(zip(sites, 2 * list(NEEDS), strict=True))

    def fewest_states(self):
        """With both pickaxes, any amounts can be gathered from none, and carried to any cell."""
        return len(self.cells) * (MOST_HELD + 1) ** len(NEEDS)

    def starts(self):
        return [(self.start, (0,) * len(NEEDS), frozenset())]

    def outcomes(self, state, action):
        cell, amounts, made = state
        held = dict(zip(NEEDS, amounts, strict=True))
        if action < len(MOVES):
            target = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
            cell = target if target in self.cells else cell
        elif action == len(MOVES):
            if (item := self.sites.get(cell)) and NEEDS[item] in {None, *made}:
                held[item] = min(held[item] + 1, MOST_HELD)
        elif cell == self.bench:
            product, (tool, costs) = list(RECIPES.items())[action - len(MOVES) - 1]
            if tool in {None, *made} and all(held[item] >= costs[item] for item in costs):
                held |= {item: held[item] - costs[item] for item in costs}
                made |= {product}
        won = "iron-pickaxe" in made
        return [(1.0, (cell, tuple(held.values()), made), float(won), won)]

    def atoms(self, state):
        _, amounts, made = state
        held = {f"({item})": amount for item, amount in zip(NEEDS, amounts, strict=True)}
        return held | {f"({product})": True for product in made}


def main():
    plan = planshape.compile(*model())
    print(f"A plan of {plan.size} subgoals.\n\n| Map | States, at least | Plan | No plan |")
    print("|---|--:|--:|--:|")
    found = {shaping: [] for shaping in BUDGETS}
    for seed in SEEDS:
        world = Mine(seed)
        task = planshape.load_task(plan, env=world, episode_steps=EPISODE_STEPS)
        for shaping, steps in BUDGETS.items():
            found[shaping] += runs(task, seeds=[seed], shaping=shaping, steps=steps)
        cells = (show(median_of(each[-1:], "solved_at")) for each in found.values())
        print(f"| {seed} | {world.fewest_states():,} | {' | '.join(cells)} |", flush=True)
    guided, blind = (median_of(each, "solved_at") for each in found.values())
    over = "over " if blind > BUDGETS["none"] else ""
    print(f"\nRatio of the medians: {over}{min(blind, BUDGETS['none']) / guided:.0f}×")


if __name__ == "__main__":
    main()
