"""Stable-Baselines3's PPO on MiniGrid: unshaped, with the plain potential, and with a head start.

    python benchmarks/ppo.py

Each finished run is one line of ppo-runs.jsonl, and is not run again: delete lines to repeat them.
"""

import json
import math
import time
from itertools import product
from pathlib import Path
from statistics import mean, median

import gymnasium as gym
import torch
from fast_view import FastView
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import planshape
from planshape.envs import minigrid

RUNS = Path(__file__).with_name("ppo-runs.jsonl")
TASKS = {
    "MiniGrid-DoorKey-8x8-v0": "doorkey",
    "MiniGrid-UnlockPickup-v0": "unlock-pickup",
    "MiniGrid-BlockedUnlockPickup-v0": "blocked-unlock-pickup",
    "MiniGrid-KeyCorridorS3R3-v0": "key-corridor",
}
# Only the steps to 90% success are reported here, so a run stops there.
RACE = "MiniGrid-DoorKey-8x8-v0"
ARMS = ("unshaped", "potential", "head start")
SEEDS = range(5)
ENVS = 16
BUDGET = 400_000
RACE_BUDGET = 500_000
HEAD_START = 320_000 // ENVS
SETTINGS = {
    "gamma": 0.99,
    "n_steps": 64,
    "batch_size": 256,
    "n_epochs": 4,
    "learning_rate": 2e-3,
    "ent_coef": 0.01,
    "policy_kwargs": {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
}
WINDOW = 100
SOLVED = 0.9


class Watch(BaseCallback):
    """Follows success over the last 100 training episodes, by the env's own reward."""

    def __init__(self, stop_when_solved):
        super().__init__()
        self.stop_when_solved = stop_when_solved
        self.curve = []
        self.solved_at = None

    def _on_rollout_end(self):
        self.curve.append(sum(episode["r"] > 0 for episode in self.model.ep_info_buffer) / WINDOW)
        if self.solved_at is None and self.curve[-1] >= SOLVED:
            self.solved_at = self.num_timesteps

    def _on_step(self):
        return not (self.stop_when_solved and self.solved_at)


def train(env_id, shape, seed, steps, stop_when_solved):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    started = time.process_time()
    envs = make_vec_env(
        lambda: minigrid.OneHotView(FastView(gym.make(env_id))), ENVS, wrapper_class=shape
    )
    # An env's seed is the run's plus its index, so runs are spaced to share no layouts.
    model = PPO("MlpPolicy", envs, seed=seed * ENVS, stats_window_size=WINDOW, **SETTINGS)
    watch = Watch(stop_when_solved)
    model.learn(steps, watch)
    return {
        "steps": model.num_timesteps,
        "solved_at": watch.solved_at,
        "success": watch.curve[-1],
        "best": max(watch.curve),
        "return": round(sum(episode["r"] for episode in model.ep_info_buffer) / WINDOW, 3),
        "cpu_seconds": round(time.process_time() - started),
        "curve": watch.curve[19::20],
    }


def shaping(env_id, arm):
    """The wrapper for an arm, if it has one."""
    if arm == "unshaped":
        return None
    plan, labeller = planshape.ready_made(TASKS[env_id])
    head_start = HEAD_START if arm == "head start" else 0
    return lambda env: planshape.PlanShaping(
        env, plan, labeller, gamma=SETTINGS["gamma"], head_start=head_start, observe_progress=True
    )


def run(env_id, arm, seed):
    racing = env_id == RACE
    result = train(env_id, shaping(env_id, arm), seed, RACE_BUDGET if racing else BUDGET, racing)
    with RUNS.open("a") as file:
        print(json.dumps({"env": env_id, "arm": arm, "seed": seed, **result}), file=file)


def stored():
    runs = map(json.loads, RUNS.read_text().splitlines() if RUNS.exists() else [])
    return {(run["env"], run["arm"], run["seed"]): run for run in runs}


def row(env_id, arm, runs):
    def thousands(steps):
        return "–" if steps == math.inf else f"{steps / 1000:.0f}k"

    steps = [run["solved_at"] or math.inf for run in runs]
    cells = [env_id.split("-", 1)[1].removesuffix("-v0"), arm, thousands(median(steps))]
    cells.append(", ".join(map(thousands, steps)))
    if env_id == RACE:
        cells += ["", ""]
    else:
        cells.append(", ".join(f"{run['success']:.2f}" for run in runs))
        cells.append(f"{mean(run['return'] for run in runs):.2f}")
    return f"| {' | '.join(cells)} |"


def main():
    for key in product(TASKS, ARMS, SEEDS):
        if key not in stored():
            run(*key)
    runs = stored()
    print("| Env | Arm | Median steps to 90% | By seed | Final success by seed | Final return |")
    print("|---|---|---|---|---|---|")
    for env_id, arm in product(TASKS, ARMS):
        print(row(env_id, arm, [runs[env_id, arm, seed] for seed in SEEDS]))


if __name__ == "__main__":
    main()
