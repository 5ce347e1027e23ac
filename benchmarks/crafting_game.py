"""Craftax-Classic-Symbolic for crafting.py: the game as shipped, in a batch that suits a CPU."""

import jax
import jax.numpy as jnp
import numpy as np
from craftax.craftax_classic.constants import Achievement
from craftax.craftax_env import make_craftax_env_from_name
from jax.interpreters import mlir

ACHIEVEMENTS = [each.name.lower() for each in sorted(Achievement, key=lambda each: each.value)]
POOL = 256
BLOCK = 16


class PooledGames:
    """A batch of games, each of which starts again in a world drawn from a pool.

    The game's own automatic reset makes a world at every step, in case it is needed, and a world
    costs as much as 50 steps. The pool goes where gymnax's protocol has the parameters.
    """

    def __init__(self, count):
        self._env = make_craftax_env_from_name("Craftax-Classic-Symbolic-v1", auto_reset=False)
        self.count = count

    def make_pool(self, key):
        return jax.lax.map(self._env.reset, jax.random.split(key, POOL), batch_size=16)

    def reset(self, key, pool):
        drawn = jax.random.randint(key, (self.count,), 0, POOL)
        return jax.tree.map(lambda part: part[drawn], pool)

    def step(self, key, state, actions, pool):
        step_key, reset_key = jax.random.split(key)
        keys = jax.random.split(step_key, self.count)
        observations, state, rewards, done, info = jax.vmap(self._env.step)(keys, state, actions)
        info |= {"final_observation": observations, "achievements": state.achievements}
        observations, state = jax.tree.map(
            lambda new, old: jax.vmap(jnp.where)(done, new, old),
            self.reset(reset_key, pool),
            (observations, state),
        )
        return observations, state, rewards, done, info


def summarise(achievements):
    """Crafter's score and the rates behind it, in percent, from a row for each episode."""
    rates = dict(zip(ACHIEVEMENTS, (100 * np.mean(achievements, axis=0)).tolist(), strict=True))
    return {
        "score": float(np.expm1(np.log1p([*rates.values()]).mean())),
        "iron_pickaxe": rates["make_iron_pickaxe"],
        "diamond": rates["collect_diamond"],
        "achievements": rates,
    }


def speed_up_cumsum():
    """The game draws places for new creatures with `cumsum`, which is half of its time on a CPU."""
    lowering = mlir.lower_fun(cumsum_in_blocks, multiple_results=False)
    mlir.register_lowering(jax.lax.cumsum_p, lowering, platform="cpu")


def cumsum_in_blocks(x, axis, reverse=False):
    """The same sums, up to rounding, by a product with a small triangular matrix."""
    if reverse or axis != x.ndim - 1 or x.shape[axis] % BLOCK:
        return jax.lax.associative_scan(jnp.add, x, reverse, axis)
    # Without the barrier, XLA fuses the reshape with what comes before it, into a slower loop.
    blocks = jax.lax.optimization_barrier(x).reshape(-1, BLOCK)
    within = (blocks @ np.triu(np.ones((BLOCK, BLOCK), x.dtype))).reshape(*x.shape[:-1], -1, BLOCK)
    totals = within[..., -1]
    return (within + (cumsum_in_blocks(totals, axis) - totals)[..., None]).reshape(x.shape)
