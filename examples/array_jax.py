"""Track 1,024 random walks under jit, vmap and scan. Needs JAX."""

import jax
import jax.numpy as jnp

import planshape

DOMAIN = """(define (domain corridor) (:predicates (at-key) (at-door))
  (:action fetch :effect (at-key))
  (:action leave :precondition (at-key) :effect (at-door)))"""
PROBLEM = "(define (problem out) (:domain corridor) (:goal (at-door)))"

tracker = planshape.compile(DOMAIN, PROBLEM).array_tracker()


def labeller(position):
    return {"(at-key)": position == 5, "(at-door)": position == 10}


def episode(key):
    """The plan step at the end of one walk."""

    def step(carry, move):
        position, state = carry
        position += move
        return (position, tracker.update(state, labeller(position))), None

    start = jnp.int32(0)
    moves = jax.random.randint(key, (100,), -1, 2)
    (_, state), _ = jax.lax.scan(step, (start, tracker.reset(labeller(start))), moves)
    return tracker.step(state)


steps = jax.jit(jax.vmap(episode))(jax.random.split(jax.random.key(0), 1024))
print("walks that ended at each plan step:", jnp.bincount(steps, length=tracker.size + 1))
