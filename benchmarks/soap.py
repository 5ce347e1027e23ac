"""SOAP (Vyas et al. 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

PPO's features are strongly correlated, and with this it learns about twice as fast as with Adam.
"""

import jax
import jax.numpy as jnp
import optax

DECAY = 0.98
"""Of the gradients' covariances, which every second update adds to."""
RENEW_EVERY, FIRST_RENEWAL = 80, 8
"""In updates. Finding the eigenvectors costs as much as several of them."""


def scale_by_soap(b2):
    """Each matrix has a covariance and a basis for its rows, and for its columns."""
    adam = optax.scale_by_adam(b2=b2)

    def init(weights):
        sides = [x.shape if x.ndim == 2 else () for x in jax.tree.leaves(weights)]
        bases = [[jnp.eye(length) for length in shape] for shape in sides]
        return adam.init(weights), jax.tree.map(jnp.zeros_like, bases), bases

    def update(gradients, state, weights=None):
        moments, covariances, bases = state

        def added():
            return [
                [DECAY * old[0] + x @ x.T, DECAY * old[1] + x.T @ x] if old else old
                for x, old in zip(jax.tree.leaves(gradients), covariances, strict=True)
            ]

        def renewed():
            new = jax.tree.map(lambda covariance: jnp.linalg.eigh(covariance)[1], covariances)
            turns = jax.tree.map(lambda before, after: before.T @ after, bases, new)
            squares = jax.tree.map(jnp.square, turns)
            return moments._replace(mu=turn(moments.mu, turns), nu=turn(moments.nu, squares)), new

        covariances = jax.lax.cond(moments.count % 2 == 0, added, lambda: covariances)
        is_due = moments.count % RENEW_EVERY == FIRST_RENEWAL
        moments, bases = jax.lax.cond(is_due, renewed, lambda: (moments, bases))
        steps, moments = adam.update(turn(gradients, bases), moments)
        return turn(steps, jax.tree.map(jnp.transpose, bases)), (moments, covariances, bases)

    return optax.GradientTransformation(init, update)


def turn(tree, bases):
    """Each matrix of the tree in its pair of bases. Vectors have none, and stay as they are."""
    leaves, structure = jax.tree.flatten(tree)
    return structure.unflatten(
        pair[0].T @ x @ pair[1] if pair else x for x, pair in zip(leaves, bases, strict=True)
    )
