"""What shaping costs a batch of envs, with the labeller included.

    python benchmarks/batched.py [kept] [scaling] [compiling]

Each speed is the best of many short, interleaved rounds, so that it holds on a busy machine. It
goes by the clock, as the CPU time of JAX's threads is counted late. Actions are random, and
episodes end and restart throughout.
"""

import sys
import time
from functools import cache, partial
from itertools import pairwise

import gymnasium as gym
import gymnax
import jax
import numpy as np
from craftax.craftax_env import make_craftax_env_from_name

import planshape

CHAINS = 4
CART_POLE = (0.2, 1.2, 0.2, 1.8)
"""About how far each of CartPole's four numbers strays from 0 in a random episode."""
ROUNDS = 150


@cache
def ladders(subgoals):
    """A plan of four independent chains, in which `(past vC lN)` needs `(past vC lN-1)`."""
    rungs = subgoals // CHAINS
    domain = """(define (domain ladders) (:predicates (past ?v ?l) (next ?a ?b) (first ?l))
      (:action begin :parameters (?v ?l) :precondition (and (first ?l) (next ?v ?v))
        :effect (past ?v ?l))
      (:action climb :parameters (?v ?a ?b) :precondition (and (past ?v ?a) (next ?a ?b))
        :effect (past ?v ?b)))"""
    names = [f"v{chain}" for chain in range(CHAINS)]
    levels = [f"l{rung}" for rung in range(rungs)]
    links = [*zip(names, names, strict=True), *pairwise(levels)]
    problem = f"""(define (problem all) (:domain ladders) (:objects {" ".join(names + levels)})
      (:init (first l0) {" ".join(f"(next {a} {b})" for a, b in links)})
      (:goal (and {" ".join(f"(past {name} {levels[-1]})" for name in names)})))"""
    actions = [f"(begin {name} l0)" for name in names]
    actions += [f"(climb {name} {a} {b})" for name in names for a, b in links[CHAINS:]]
    return planshape.compile(domain, problem, plan=actions)


def thresholds(subgoals, measure, highest):
    """A labeller that makes one comparison for each subgoal, on four numbers from `measure`."""
    rungs = subgoals // CHAINS
    tests = [
        (f"(past v{chain} l{rung})", chain, highest[chain] * (rung + 1) / rungs)
        for chain in range(CHAINS)
        for rung in range(rungs)
    ]

    def labeller(env, observations, infos):
        numbers = measure(env, observations)
        return {atom: numbers[chain] > threshold for atom, chain, threshold in tests}

    return labeller


def in_one_comparison(subgoals):
    """The labels that `thresholds` gives for CartPole, from one broadcast comparison."""
    rungs = subgoals // CHAINS
    atoms = [f"(past v{chain} l{rung})" for chain in range(CHAINS) for rung in range(rungs)]
    limits = np.outer(CART_POLE, np.arange(1, rungs + 1) / rungs).astype(np.float32)[..., None]

    def labeller(envs, observations, infos):
        past = abs(observations.T.copy())[:, None] > limits
        return dict(zip(atoms, past.reshape(subgoals, -1), strict=True))

    return labeller


def magnitudes(env, observations):
    return [abs(observations[..., index]) for index in range(CHAINS)]


def best_seconds(*jobs, rounds=ROUNDS):
    def seconds(job):
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    for job in jobs:
        job()
    return np.min([[seconds(job) for job in jobs] for _ in range(rounds)], axis=0)


def gymnasium_job(envs, subgoals, steps, labeller=None):
    """A function that takes `steps` steps of native CartPole; unshaped if `subgoals` is 0."""
    env = gym.make_vec("CartPole-v1", envs)
    if subgoals:
        labeller = labeller or thresholds(subgoals, magnitudes, CART_POLE)
        env = planshape.VectorPlanShaping(env, ladders(subgoals), labeller, gamma=0.99)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(2, size=(steps, envs))
    return lambda: [env.step(each)[1] for each in actions]


def jax_rollout(env, envs, steps):
    """A function from a state to the next and the observations and rewards, and a first state."""
    params = env.default_params

    def step(state, inputs):
        key, actions = inputs
        step_all = jax.vmap(partial(env.step, params=params))
        observations, state, rewards, *_ = step_all(jax.random.split(key, envs), state, actions)
        return state, (observations, rewards)

    keys = jax.random.split(jax.random.key(0), envs)
    _, state = jax.jit(jax.vmap(partial(env.reset, params=params)))(keys)
    keys = jax.random.split(jax.random.key(1), steps)
    actions = jax.random.randint(jax.random.key(2), (steps, envs), 0, env.num_actions)
    return jax.jit(lambda state: jax.lax.scan(step, state, (keys, actions))), state


def jax_job(env, envs, steps):
    rollout, state = jax_rollout(env, envs, steps)
    return lambda: jax.block_until_ready(rollout(state))


def shaped(env, subgoals, measure=magnitudes, highest=CART_POLE):
    labeller = thresholds(subgoals, measure, highest)
    return planshape.GymnaxPlanShaping(env, ladders(subgoals), labeller, gamma=0.99)


def in_breakout(state, observation):
    return state.time, state.ball_x, state.ball_y, state.pos


def in_craftax(state, observation):
    return state.inventory.wood, state.inventory.sapling, 9 - state.player_drink, state.timestep


def kept():
    """The share of its unshaped speed that each env keeps, with 20 subgoals."""
    print("| Env | Envs | Unshaped steps/s | Shaped steps/s | Kept |\n|---|--:|--:|--:|--:|")

    def row(name, envs, steps, *jobs):
        bare, wrapped = envs * steps / best_seconds(*jobs)
        print(f"| {name} | {envs:,} | {bare:,.0f} | {wrapped:,.0f} | {wrapped / bare:.0%} |")

    for name, labeller in ("20 comparisons", None), ("one comparison", in_one_comparison(20)):
        jobs = (gymnasium_job(256, size, 30, labeller) for size in (0, 20))
        row(f"Gymnasium's CartPole, labelled in {name}", 256, 30, *jobs)
    for name, how in [("CartPole-v1", ()), ("Breakout-MinAtar", (in_breakout, (30, 9, 9, 9)))]:
        env = gymnax.make(name)[0]
        jobs = (jax_job(each, 1024, 20) for each in (env, shaped(env, 20, *how)))
        row(f"gymnax's {name}", 1024, 20, *jobs)
    # The automatic reset makes a world at every step, which hides the shaping's cost.
    for resets, envs, steps in (False, 256, 5), (True, 32, 4):
        env = make_craftax_env_from_name("Craftax-Classic-Symbolic-v1", auto_reset=resets)
        wrapped = shaped(env, 20, in_craftax, (4, 4, 4, 20))
        jobs = (jax_job(each, envs, steps) for each in (env, wrapped))
        row(f"Craftax-Classic, with{'' if resets else 'out'} automatic resets", envs, steps, *jobs)


def scaling():
    """What shaping adds to a step of CartPole, in nanoseconds for each env and subgoal."""
    print("| Envs | Subgoals | NumPy | JAX |\n|--:|--:|--:|--:|")
    env = gymnax.make("CartPole-v1")[0]
    for envs in 1024, 16_384:
        for subgoals in 20, 200:
            jobs = [gymnasium_job(envs, size, 30) for size in (0, subgoals)]
            jobs += [jax_job(each, envs, 30) for each in (env, shaped(env, subgoals))]
            bare, wrapped = (best_seconds(*jobs, rounds=3) / (30 * envs * subgoals)).reshape(2, 2).T
            cells = " | ".join(f"{added * 1e9:.2f} ns" for added in wrapped - bare)
            print(f"| {envs:,} | {subgoals} | {cells} |")


def stockpiles(subgoals):
    """A plan that gathers four resources, so that its labels are four numbers at any length."""
    names, each = [f"v{chain}" for chain in range(CHAINS)], subgoals // CHAINS
    domain = """(define (domain piles) (:functions (stock ?v))
      (:action gather :parameters (?v) :effect (increase (stock ?v) 1)))"""
    problem = f"""(define (problem all) (:domain piles) (:objects {" ".join(names)})
      (:init {" ".join(f"(= (stock {name}) 0)" for name in names)})
      (:goal (and {" ".join(f"(>= (stock {name}) {each})" for name in names)})))"""
    return planshape.compile(domain, problem, plan=[f"(gather {name})" for name in names] * each)


def stocks(state, observation, info):
    return {f"(stock v{chain})": 9 * abs(observation[chain]) // 1 for chain in range(CHAINS)}


def compiling():
    """The time that `jit` takes for a rollout of CartPole.

    With an atom for each subgoal, the labeller that is traced grows with the plan.
    """

    def seconds(env):
        rollout, state = jax_rollout(env, 1024, 100)
        started = time.process_time()
        rollout.lower(state).compile()
        return f"{time.process_time() - started:.1f} s"

    env = gymnax.make("CartPole-v1")[0]
    print(f"Unshaped: {seconds(env)}\n")
    print("| Subgoals | Labels of four numbers | An atom for each subgoal |\n|--:|--:|--:|")
    for subgoals in 20, 200, 1000:
        counting = planshape.GymnaxPlanShaping(env, stockpiles(subgoals), stocks, gamma=0.99)
        print(f"| {subgoals:,} | {seconds(counting)} | {seconds(shaped(env, subgoals))} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["kept", "scaling", "compiling"]:
        {"kept": kept, "scaling": scaling, "compiling": compiling}[part]()
        print()
