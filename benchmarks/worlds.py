"""What worlds cost: filling a table, beside stepping Gymnasium; value iteration, beside a loop."""

import time
from collections import defaultdict
from random import Random

import gymnasium as gym
import minigrid  # noqa: F401 (registers its envs)

from planshape import load_task
from planshape.worlds.enumeration import enumerate_world
from planshape.worlds.optimal import solve

STEPS, ROUNDS = 10_000, 3
PEERS = {
    "taxi": "Taxi-v4",
    "doorkey": "MiniGrid-DoorKey-8x8-v0",
    "household": "planshape/Household-v0",
    "minecraft-large": "planshape/MinecraftLarge-v0",
}


def best_seconds(*jobs):
    """Each job's least processor time, over interleaved rounds."""
    times = defaultdict(list)
    for _ in range(ROUNDS):
        for job in jobs:
            start = time.process_time()
            job()
            times[job].append(time.process_time() - start)
    return [min(times[job]) for job in jobs]


def filling(name, env_id):
    """A table entry is an outcome and its label, checked; a walk asks for them as a table does."""
    world, env = load_task(name).open(0), gym.make(env_id)
    actions = Random(0).choices(range(world.action_count), k=STEPS)
    start = next(iter(world.starts()))

    def fill():
        state = start
        for action in actions:
            _, state, _, ends = world.outcomes(state, action)[0]
            world.label(state)
            state = start if ends else state

    def step():
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    ours, theirs = (seconds / STEPS * 1e6 for seconds in best_seconds(fill, step))
    return f"| `{name}` | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f}× |"


def iterating(name, slip):
    task = load_task(name)
    table = enumerate_world(task.open(0))
    rows = defaultdict(list)
    columns = table.outcome_source, table.outcome_state, table.outcome_reward, table.outcome_ends
    for state, after, reward, ends in zip(*(column.tolist() for column in columns), strict=True):
        rows[state].append((reward, 0.0 if ends else task.gamma, after))
    found = {}

    def arrays():
        found["arrays"] = solve(table, task.gamma, slip).start_value

    def loop():
        """In place and backward, which suits it best. These worlds have one outcome an action."""
        values, change = [0.0] * len(table.states), 1.0
        while change > 1e-13 * max(values):
            change = 0.0
            for state, row in reversed(rows.items()):
                worth = [reward + onward * values[after] for reward, onward, after in row]
                value = (1 - slip) * max(worth) + slip * sum(worth) / len(worth)
                change, values[state] = max(change, abs(value - values[state])), value
        found["loop"] = values[0]

    ours, theirs = best_seconds(arrays, loop)
    assert abs(found["arrays"] - found["loop"]) < 1e-6 * found["loop"]
    return (
        f"| `{name}`, slip {slip} | {ours * 1e3:.0f} | {theirs * 1e3:.0f} | {theirs / ours:.1f}× |"
    )


def main():
    print("| World | Table entry, µs | `env.step`, µs | Ratio |\n|---|---:|---:|---:|")
    for name, env_id in PEERS.items():
        print(filling(name, env_id))
    print("\n| Value iteration | `solve`, ms | Python loop, ms | Ratio |\n|---|---:|---:|---:|")
    for name, slip in [("household", 0.1), ("minecraft", 0), ("flags", 0.1)]:
        print(iterating(name, slip))


if __name__ == "__main__":
    main()
