"""PPO on Craftax-Classic-Symbolic, with and without a plan.

    python benchmarks/crafting.py --arm plan --steps 10000000 --seed 0 --json

  native     The game's own reward.
  potential  Plus the linear potential. The network observes its progress.
  plan       Plus a head start in the potential's place, and more exploring at stalls.

The arms differ in nothing else. docs/craftax.md has the method.
"""

import argparse
import json
import sys
import time
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from crafting_game import PooledGames, speed_up_cumsum, summarise
from crafting_network import ACTIONS, ActorCritic, perceive
from soap import scale_by_soap

import planshape

ENVS, ROLLOUT = 64, 64
BATCH = ENVS * ROLLOUT
EPOCHS, MINIBATCHES = 2, 4
GAMMA, LAMBDA, CLIP = 0.985, 0.75, 0.2
LEARNING_RATE, FINAL_LEARNING_RATE, WARM_UP = 3e-3, 3e-4, 40
ENTROPY = 0.005
BARRIER, STALL_BARRIER = 0.002, 0.03
"""Weights of the mean log-probability of all actions. Unlike entropy, it revives a dropped one."""
SUBGOAL_REWARD = 0.7
"""The game pays 1 for an achievement."""
RETURN_MEMORY = 0.97
POOL_LIFE = 24
"""Rollouts for which a pool of worlds is used."""
EARLY_STEPS = 2_000_000
CURVE_STEPS = 250_000


class Step(NamedTuple):
    features: Any
    action: Any
    log_probability: Any
    value: Any
    reward: Any
    done: Any
    achievements: Any
    """The game's."""
    report: Any
    """Entries of `info["planshape"]`."""


class Learner(NamedTuple):
    weights: Any
    optimiser: Any
    mean_return: Any
    spread: Any
    """The critic predicts returns less their running mean, in units of this running deviation."""
    stalls: Any


class PPO:
    """Pure functions for one arm, on a batch of games."""

    def __init__(self, arm, model, rollouts):
        self.games = self.env = PooledGames(ENVS)
        self.plan, labeller = planshape.ready_made(model)
        if arm != "native":
            self.env = planshape.GymnaxPlanShaping(
                self.games,
                self.plan,
                labeller,
                gamma=GAMMA,
                goal_reward=SUBGOAL_REWARD * self.plan.size,
                head_start=arm == "plan",
                observe_progress=True,
            )
        self.arm, self.network = arm, ActorCritic()
        rate = optax.linear_schedule(
            LEARNING_RATE, FINAL_LEARNING_RATE, rollouts * EPOCHS * MINIBATCHES
        )
        self.optimiser = optax.chain(
            optax.clip_by_global_norm(1.0),
            scale_by_soap(b2=0.99),
            optax.scale_by_learning_rate(lambda n: rate(n) * jnp.minimum(1, (n + 1) / WARM_UP)),
        )
        self.make_pool = jax.jit(self.games.make_pool)

    @partial(jax.jit, static_argnums=0)
    def start(self, key, observations):
        weights = self.network.init(key, perceive(observations)[0])
        stalls = planshape.Stalls.start(self.plan) if self.arm == "plan" else None
        return Learner(weights, self.optimiser.init(weights), *jnp.array([0.0, 1.0]), stalls)

    @partial(jax.jit, static_argnums=0)
    def collect(self, key, weights, games, pool):
        """Play a rollout. `games` is their observations and their state."""

        def act(games, key):
            action_key, step_key = jax.random.split(key)
            features, in_game = perceive(games[0])
            logits, value = self.network.apply(weights, features)
            action = jax.random.categorical(action_key, logits)
            chosen = jnp.arange(ENVS), action
            *games, reward, done, info = self.env.step(step_key, games[1], in_game[chosen], pool)
            log_probability = jax.nn.log_softmax(logits)[chosen]
            told = ("achieved", "success", "head_start") if self.arm == "plan" else ()
            report = {name: info["planshape"][name] for name in told}
            return tuple(games), Step(
                features, action, log_probability, value, reward, done, info["achievements"], report
            )

        games, steps = jax.lax.scan(act, games, jax.random.split(key, ROLLOUT))
        return games, steps, self.network.apply(weights, perceive(games[0])[0])[1]

    @partial(jax.jit, static_argnums=0)
    def learn(self, key, learner, steps, last_value):
        weights, optimiser, mean_return, spread, stalls = learner
        values = jnp.vstack([steps.value, last_value]) * spread + mean_return
        advantages = estimate_advantages(steps.reward, steps.done, values)
        returns = advantages + values[:-1]
        mean_return += (1 - RETURN_MEMORY) * (returns.mean() - mean_return)
        spread += (1 - RETURN_MEMORY) * (((returns - mean_return) ** 2).mean() ** 0.5 - spread)

        barrier = jnp.full(returns.shape, BARRIER)
        if stalls is not None:
            stalls = stalls.update(steps.report["achieved"], steps.done, steps.report["success"])
            # The features end with the observed progress: what was achieved when the agent acted.
            barrier += STALL_BARRIER * stalls.weight(steps.features[..., -self.plan.size :])

        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        targets = (returns - mean_return) / spread
        data = steps.features, steps.action, steps.log_probability, advantages, targets, barrier
        data = [part.reshape(BATCH, *part.shape[2:]) for part in data]

        def descend(carry, rows):
            weights, optimiser = carry
            gradients = jax.grad(self.loss)(weights, *(part[rows] for part in data))
            updates, optimiser = self.optimiser.update(gradients, optimiser)
            return (optax.apply_updates(weights, updates), optimiser), None

        orders = jax.random.permutation(key, np.tile(np.arange(BATCH), (EPOCHS, 1)), 1, True)
        minibatches = orders.reshape(EPOCHS * MINIBATCHES, -1)
        (weights, optimiser), _ = jax.lax.scan(descend, (weights, optimiser), minibatches)
        return Learner(weights, optimiser, mean_return, spread, stalls)

    def loss(self, weights, features, action, old_log_probability, advantage, target, barrier):
        logits, value = self.network.apply(weights, features)
        logs = jax.nn.log_softmax(logits)
        ratio = jnp.exp((logs * jax.nn.one_hot(action, ACTIONS)).sum(-1) - old_log_probability)
        gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
        exploring = -ENTROPY * (jnp.exp(logs) * logs).sum(-1) + barrier * logs.mean(-1)
        return ((value - target) ** 2 - gain - exploring).mean()


def estimate_advantages(rewards, done, values):
    """Generalised advantage estimation. `values` has one more row, for the last states."""
    errors = rewards + GAMMA * ~done * values[1:] - values[:-1]

    def back(later, step):
        error, done = step
        advantage = error + GAMMA * LAMBDA * ~done * later
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros(ENVS), (errors, done), reverse=True)[1]


class Player:
    """A batch of games under way, in worlds that come from its key alone."""

    def __init__(self, ppo, key):
        self.ppo, self.key, self.rollouts = ppo, key, 0
        self.pool = self.new_pool()
        self.games = strongly_typed(ppo.env.reset(self.new_key(), self.pool))

    def new_key(self):
        self.key, key = jax.random.split(self.key)
        return key

    def new_pool(self):
        return strongly_typed(self.ppo.make_pool(self.new_key()))

    def play(self, weights):
        self.rollouts += 1
        if self.rollouts % POOL_LIFE == 0:
            self.pool = self.new_pool()
        self.games, *rollout = self.ppo.collect(self.new_key(), weights, self.games, self.pool)
        return rollout


def strongly_typed(tree):
    """A new game's counters are weakly typed, which would make `jit` compile a rollout twice."""
    return jax.tree.map(lambda x: x.astype(x.dtype) if getattr(x, "weak_type", False) else x, tree)


def evaluate(ppo, key, weights, episodes):
    """Score a fixed policy in new worlds.

    Each game plays the same number of whole episodes. The first to end would be the shortest.
    """
    player, share = Player(ppo, key), -(-episodes // ENVS)
    ended = [[] for _ in range(ENVS)]
    while min(map(len, ended)) < share:
        steps, _ = player.play(weights)
        achievements = np.asarray(steps.achievements)
        for step, game in np.argwhere(np.asarray(steps.done)):
            ended[game].append(achievements[step, game])
    return summarise([episode for game in ended for episode in game[:share]])


def train(arm, model, budget, seed, episodes):
    rollouts = budget // BATCH
    ppo = PPO(arm, model, rollouts)
    training_key, early_key, final_key = jax.random.split(jax.random.key(seed), 3)
    player = Player(ppo, training_key)
    learner = ppo.start(player.new_key(), player.games[0])
    early, curve, ended = None, [], []
    for rollout in range(1, rollouts + 1):
        steps, last_value = player.play(learner.weights)
        learner = ppo.learn(player.new_key(), learner, steps, last_value)
        ended.extend(np.asarray(steps.achievements)[np.asarray(steps.done)])
        if rollout % (CURVE_STEPS // BATCH) == 0:
            point = {"steps": rollout * BATCH} | summarise(ended)
            point["head_start"] = float(np.mean(steps.report.get("head_start", 0)))
            print(f"{point['steps']:>10,} steps, in training: {describe(point)}", file=sys.stderr)
            curve.append({name: round(x, 2) for name, x in point.items() if name != "achievements"})
            ended.clear()
        if rollout == EARLY_STEPS // BATCH:
            early = evaluate(ppo, early_key, learner.weights, episodes)["score"]
    final = evaluate(ppo, final_key, learner.weights, episodes)
    run = {"arm": arm, "model": model, "seed": seed, "steps": rollouts * BATCH}
    return run | final | {"score_at_2m": early, "seconds": time.process_time(), "curve": curve}


def describe(result):
    return "score {score:.1f}, iron pickaxe {iron_pickaxe:.1f}%, diamond {diamond:.1f}%".format(
        **result
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--arm", choices=["plan", "potential", "native"], default="plan")
    parser.add_argument("--steps", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--model",
        choices=["craftax-survival", "craftax"],
        default="craftax-survival",
        help="craftax is the crafter task's model, and craftax-survival extends it",
    )
    parser.add_argument("--episodes", type=int, default=1024, help="to score the policy on")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    options = parser.parse_args()
    if options.steps < 0 or options.episodes < 1:
        parser.error("--steps must be 0 or more, and --episodes 1 or more")
    speed_up_cumsum()
    result = train(options.arm, options.model, options.steps, options.seed, options.episodes)
    if options.json:
        print(json.dumps(result))
        return
    if result["score_at_2m"] is not None:
        print(f"At {EARLY_STEPS:,} steps, in new worlds: score {result['score_at_2m']:.1f}")
    print(f"At {result['steps']:,} steps, in new worlds: {describe(result)}")


if __name__ == "__main__":
    main()
