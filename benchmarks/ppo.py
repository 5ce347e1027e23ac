"""`--agent ppo` at its defaults on MiniGrid and PointMaze, with the plan and without it.

    python benchmarks/ppo.py [--task NAME ...] [--shaping KIND ...] [--seed N ...]

Each finished run is one line of ppo-runs.jsonl, and is not run again: delete lines to repeat them.
"""

import argparse
import json
import math
import time
from contextlib import closing
from itertools import groupby, product
from pathlib import Path
from statistics import median

import gymnasium as gym
import numpy as np
import point_maze
from fast_view import FastView

import planshape
from planshape.learning import env_trainer
from planshape.learning.settings import Settings

RUNS = Path(__file__).with_name("ppo-runs.jsonl")
# For each task: its model, and the steps after which an unsolved run is given up.
TASKS = {
    "DoorKey-8x8-v0": ("doorkey", 400_000),
    "UnlockPickup-v0": ("unlock-pickup", 400_000),
    "BlockedUnlockPickup-v0": ("blocked-unlock-pickup", 400_000),
    "KeyCorridorS3R3-v0": ("key-corridor", 400_000),
    "ObstructedMaze-1Dlhb-v0": ("obstructed-maze", 400_000),
    "ObstructedMaze-2Dlhb-v1": ("obstructed-maze", 1_000_000),
    "KeyCorridorS4R3-v0": ("key-corridor", 1_000_000),
    "PointMaze": (None, 2_500_000),
}
WINDOW, SOLVED = 100, 90
"""A run stops once 90 of its last 100 training episodes have succeeded."""


def load(name):
    if name == "PointMaze":
        model = point_maze.DOMAIN, point_maze.problem()
        return planshape.load_task(*model, env=point_maze.make, labeller=point_maze.labeller)
    plan, labeller = planshape.ready_made(TASKS[name][0])
    env_id = f"MiniGrid-{name}"
    return planshape.load_task(plan, env=lambda: FastView(gym.make(env_id)), labeller=labeller)


def solved_at(history):
    wins = np.convolve([*history["success"], 0], np.ones(WINDOW, int))[: len(history)]
    return next(iter(history["step"][wins >= SOLVED].tolist()), None)


def train(task, settings, seed):
    """As `planshape.train`, but stopped once solved, and evaluated only then."""
    env_trainer.EVALUATION_SHARE = env_trainer.BLACK_BOX_SHARE = -1
    started = time.process_time()
    with closing(env_trainer.EnvTrainer(task, settings, seed, settings.agent)) as trainer:

        def stop_if_solved(_):
            if sum(success for *_, success, _ in trainer.log.episodes[-WINDOW:]) >= SOLVED:
                trainer.budget = trainer.spent

        trainer.train(stop_if_solved)
        run = trainer.result(keep_policy=False)
    return {
        "steps": run.steps,
        "solved_at": solved_at(run.history),
        "success": round(run.success, 2),
        "cpu_seconds": round(time.process_time() - started),
    }


def stored():
    runs = map(json.loads, RUNS.read_text().splitlines() if RUNS.exists() else [])
    return {(run["task"], run["shaping"], run["seed"]): run for run in runs}


def row(name, shaping, runs):
    def thousands(run):
        return (
            f"{run['solved_at'] / 1e3:,.0f}k"
            if run["solved_at"]
            else f">{run['steps'] / 1e3:,.0f}k"
        )

    middle = median(run["solved_at"] or math.inf for run in runs)
    cells = [name, shaping, "–" if middle == math.inf else f"{middle / 1e3:,.0f}k"]
    cells += [", ".join(map(thousands, runs)), ", ".join(f"{run['success']:.2f}" for run in runs)]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--task", nargs="*", default=TASKS, choices=TASKS)
    parser.add_argument("--shaping", nargs="*", default=["head-start", "none"])
    parser.add_argument("--seed", nargs="*", type=int, default=range(3))
    chosen = parser.parse_args()
    for name, shaping, seed in product(chosen.task, chosen.shaping, chosen.seed):
        if (name, shaping, seed) not in stored():
            result = train(load(name), Settings("ppo", shaping, steps=TASKS[name][1]), seed)
            with RUNS.open("a") as file:
                print(
                    json.dumps({"task": name, "shaping": shaping, "seed": seed, **result}),
                    file=file,
                )
    runs, order = stored(), list(TASKS)
    print("| Task | Shaping | Median steps to 90% | By seed | Success on fresh episodes |")
    print("|---|---|--:|---|---|")
    for arm, keys in groupby(sorted(runs, key=lambda k: (order.index(k[0]), k)), lambda k: k[:2]):
        print(row(*arm, [runs[key] for key in keys]))


if __name__ == "__main__":
    main()
