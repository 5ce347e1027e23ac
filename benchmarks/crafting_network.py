"""The network of crafting.py. It knows the observation's layout, and nothing of the game's rules.

It sees from the player's heading, so what it learns facing north also holds facing east. Its four
moves are ahead, right, back and left.
"""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np

ROWS, COLUMNS, KINDS = 7, 9, 21
VIEW = ROWS * COLUMNS * KINDS
COUNTS, ACTIONS = 16, 17
"""The view is followed by so many tenths (the inventory, health and needs), then the heading."""
MOVES = np.array([3, 2, 4, 1])
"""The game's actions for north, east, south and west."""
FALLOFF = 4.0
"""A tile pulls so many times less than one that is a step nearer."""
SIDE = 6 * KINDS
"""The features of each side of the player."""
THRESHOLDS = np.array([1, 2, 3, 4, 6, 8])
WIDTH, BLOCKS = 256, 2


def spatial_filters():
    """Five filters for each side of the player, which all kinds of tile and creature share."""
    south, east = np.mgrid[-3:4, -4:5].reshape(2, -1)
    pull = FALLOFF ** -(abs(south) + abs(east))
    sides = [
        [
            (ahead == 1) & (right == 0),
            (ahead == 2) & (right == 0),
            (ahead == 1) & (right == 1),
            (ahead > 0) * pull,
            (ahead > 0) & (ahead >= abs(right)),
        ]
        for ahead, right in [(-south, east), (east, south), (south, -east), (-east, -south)]
    ]
    return np.array(sides, np.float32)


def perceive(observations):
    """A batch's features, and the game's action for each of the network's."""
    batch = len(observations)
    view, counts, rest = jnp.split(observations, [VIEW, VIEW + COUNTS], axis=1)
    view = view.reshape(batch, ROWS * COLUMNS, KINDS)
    beside, beyond, corner, pull, number = jnp.einsum("sft,btk->fbsk", spatial_filters(), view)
    nearness = jnp.maximum(0, 1 + jnp.log(pull + 1e-9) / np.log(FALLOFF) / 8)
    toward_nearest = pull / (pull.max(axis=1, keepdims=True) + 1e-9)
    sides = jnp.concat([beside, beyond, corner, nearness, toward_nearest, number**0.5 / 3], axis=-1)

    heading = rest[:, MOVES - 1].argmax(axis=1)
    from_heading = (heading[:, None] + np.arange(4)) % 4
    sides = jnp.take_along_axis(sides, from_heading[..., None], axis=1)
    actions = jnp.tile(np.arange(ACTIONS), (batch, 1))
    actions = actions.at[:, 1:5].set(jnp.asarray(MOVES)[from_heading])

    enough = jnp.round(10 * counts)[..., None] >= THRESHOLDS
    parts = sides, counts, enough, rest
    return jnp.concat([part.reshape(batch, -1) for part in parts], axis=1), actions


class ActorCritic(nn.Module):
    """A residual MLP. It also says what it wants, and each move gains by how much lies that way."""

    @nn.compact
    def __call__(self, features):
        def layer(x):
            return nn.relu(nn.LayerNorm()(nn.Dense(WIDTH, use_bias=False)(x)))

        hidden = layer(features)
        for _ in range(BLOCKS):
            hidden += layer(hidden)
        head = nn.Dense(ACTIONS + 1 + SIDE, kernel_init=nn.initializers.normal(1e-3))
        logits, value, wanted = jnp.split(head(hidden / (1 + BLOCKS)), [ACTIONS, ACTIONS + 1], 1)
        sides = features[:, : 4 * SIDE].reshape(-1, 4, SIDE)
        moves = (sides * wanted[:, None]).sum(axis=-1) / 2
        return logits + jnp.pad(moves, [(0, 0), (1, ACTIONS - 5)]), value[:, 0]
