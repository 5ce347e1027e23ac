"""Whether a correct plan hurts the explorer in random, hazardous worlds.

python benchmarks/hazards.py [WORLD ...]
"""

import sys

import numpy as np
from damaged_plans import chain
from hazard_worlds import TUNED_ON
from held_out_worlds import HELD_OUT
from steps import runs

import planshape

WORLDS = HELD_OUT | TUNED_ON
SEEDS = range(20)
BUDGETS = {"gusts": 40_000, "kiln": 20_000, "traffic": 100_000, "warehouse": 300_000}
BUDGET = 60_000
SOLVED = 0.9
"""The share of the best success seen on a world, with or without the plan, that solves it."""


def task_named(name):
    if name not in WORLDS:
        return planshape.load_task(name)
    world = WORLDS[name]()
    settings = {"goal_reward": world.prize, "episode_steps": world.episode_steps}
    return planshape.load_task(chain(world.subgoals), env=world, **settings)


def mean_success(task, budget, **settings):
    """At each checkpoint. The explorer is not told its budget, so each is a run of that length."""
    found = runs(task, seeds=SEEDS, steps=budget, **settings)
    steps = [point.step for point in found[0].curve]
    curves = (np.transpose([(point.step, point.success) for point in run.curve]) for run in found)
    return steps, np.mean([np.interp(steps, *curve) for curve in curves], axis=0)


def main(names):
    print(
        "| World | Solved at, no plan | Solved at | Final success, no plan | Final success ", end=""
    )
    print("| The plan's worst shortfall |\n|---|--:|--:|--:|--:|--:|")
    for name in names:
        task, budget = task_named(name), BUDGETS.get(name, BUDGET)
        steps, blind = mean_success(task, budget, shaping="none")
        guided = np.interp(steps, *mean_success(task, budget))
        enough = SOLVED * max(blind.max(), guided.max())
        first, sooner = (np.searchsorted(np.maximum.accumulate(c), enough) for c in (blind, guided))
        solved = (f"{steps[at]:,}" if at < len(steps) else "–" for at in (first, sooner))
        shortfall = (blind - guided)[first:].max(initial=0)
        cells = [*solved, f"{blind[-1]:.2f}", f"{guided[-1]:.2f}", f"{shortfall:.3f}"]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*WORLDS, "warehouse"])
