"""Steps a second on one core and a filled table, beside Q-learning in plain Python and in JAX.

python benchmarks/learners.py
"""

import os
import random
import statistics
import time
from functools import partial

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np
from steps import runs

import planshape
from planshape.worlds.enumeration import enumerate_world

TASKS = ("household", "minecraft", "taxi")
PEERS = ("Python", "JAX", "JAX, drawn")
ROUNDS = 3
EPSILON, RATE = 0.1, 0.5
STEPS = {"q": 5_000_000, "sarsa": 5_000_000, "paper": 500_000, "explorer": 500_000}


def dense_table(task):
    """(next state, reward, terminated) for each state and action, and the start states."""
    world = task.open(0)
    listed = enumerate_world(world)
    shape = len(listed.states), world.action_count
    place = listed.choice_state[listed.outcome_choice], listed.choice_action[listed.outcome_choice]
    tables = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, bool)
    columns = listed.outcome_state, listed.outcome_reward, listed.outcome_ends
    for table, column in zip(tables, columns, strict=True):
        table[place] = column
    return *tables, len(listed.start_chances)


def python_loop(task, table, steps=300_000):
    after, rewards, ends = (part.tolist() for part in table[:3])
    starts, actions = table[3], len(after[0])
    values = [[0.0] * actions for _ in after]
    uniform, gamma, limit = random.Random(0).random, task.gamma, task.episode_steps
    state = length = 0
    started = time.perf_counter()
    for _ in range(steps):
        row = values[state]
        if uniform() < EPSILON:
            action = int(uniform() * actions)
        else:
            best = max(row)
            tied = [action for action, value in enumerate(row) if value == best]
            action = tied[int(uniform() * len(tied))]
        following, ended = after[state][action], ends[state][action]
        target = rewards[state][action] + (0.0 if ended else gamma * max(values[following]))
        row[action] += RATE * (target - row[action])
        state, length = following, length + 1
        if ended or length == limit:
            state, length = int(uniform() * starts), 0
    return steps / (time.perf_counter() - started)


def jax_learners(task, table, steps=2_000_000):
    """One that draws its random numbers, and one that has been given them."""
    after, rewards, ends = map(jnp.asarray, table[:3])
    starts, actions = table[3], after.shape[1]

    def step(carry, luck):
        values, row, state, length = carry
        explores, tie_breaks, start = luck
        action = jnp.argmax(jnp.where(explores | (row == row.max()), tie_breaks, -1.0))
        following, ended = after[state, action], ends[state, action]
        target = rewards[state, action] + task.gamma * ~ended * values[following].max()
        values = values.at[state, action].add(RATE * (target - row[action]))
        over = ended | (length + 1 == task.episode_steps)
        state = jnp.where(over, start, following)
        return (values, values[state], state, jnp.where(over, 0, length + 1)), None

    @jax.jit
    def draw():
        explores, ties, start = jax.random.split(jax.random.key(0), 3)
        return (
            jax.random.bernoulli(explores, EPSILON, (steps,)),
            jax.random.uniform(ties, (steps, actions)),
            jax.random.randint(start, (steps,), 0, starts),
        )

    first = jnp.zeros(after.shape), jnp.zeros(actions), jnp.int32(0), jnp.int32(0)
    train = jax.jit(lambda luck: jax.lax.scan(step, first, luck)[0][0])

    def speed(luck=None):
        started = time.perf_counter()
        train(luck or draw()).block_until_ready()
        return steps / (time.perf_counter() - started)

    return {"JAX": speed, "JAX, drawn": partial(speed, draw())}


def ours(task, agent):
    (run,) = runs(task, seeds=[0], agent=agent, steps=STEPS[agent])
    return run.steps / run.seconds


def main():
    print("| Task | Learner | Million steps/s | ÷ Python | ÷ JAX | ÷ JAX, drawn |")
    print("|---|---|--:|--:|--:|--:|")
    for name in TASKS:
        task = planshape.load_task(name)
        table = dense_table(task)
        learners = {"Python": partial(python_loop, task, table), **jax_learners(task, table)}
        learners |= {f"`{agent}`": partial(ours, task, agent) for agent in STEPS}
        # The first round compiles, and fills the table.
        rounds = [{who: speed() for who, speed in learners.items()} for _ in range(ROUNDS + 1)][1:]
        speeds = {who: statistics.median(each[who] for each in rounds) for who in learners}
        for who, speed in speeds.items():
            ratios = " | ".join(f"{speed / speeds[peer]:.2f}" for peer in PEERS)
            print(f"| `{name}` | {who} | {speed / 1e6:.2f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
