"""The reward and the discount that the model-free learners train on."""

from planshape.learning.engine.arrays import Array, Record
from planshape.learning.engine.jit import inline
from planshape.learning.engine.stepping import SUCCESS, TERMINAL

HIGHEST_GAMMA = 0.99999
"""Without some discount, a policy that walks in circles is worth as much as one that arrives."""

MOST_OVERPAID = 2
"""A potential that is over this many times the goal's real reward is scaled down to it."""


@inline
def discount(clock: Record) -> float:
    """γ, for values too noisy to show HIGHEST_GAMMA. Above that, they halve over an episode."""
    return float(clock.gamma if clock.gamma <= HIGHEST_GAMMA else 0.5 ** (1 / clock.episode_limit))


@inline
def shaped_reward(clock: Record, gamma: float) -> float:
    """The last step's shaped reward, for a learner that discounts by `gamma`."""
    return float(clock.shaped - (clock.gamma - gamma) * clock.potential)


@inline
def fitted_reward(clock: Record, gamma: float, learner: Record, values: Array) -> float:
    """`shaped_reward`, with the potential scaled by `learner.scale` to fit what the goal pays.

    If the goal pays 0.001 and forfeits a potential of 1, a learner avoids it until its values have
    sunk a thousandfold. So the potential shrinks at once, along with the values learned from it.
    """
    shaped = shaped_reward(clock, gamma)
    term = shaped - clock.reward
    won = clock.flags & TERMINAL and clock.flags & SUCCESS
    if won and 0 < MOST_OVERPAID * clock.reward < -term * learner.scale:
        factor = clock.reward / (-term * learner.scale)
        learner.scale *= factor
        for slot in range(len(values)):
            if values[slot]:  # Unused room takes no memory until it is written to.
                values[slot] *= factor
    return float(shaped if learner.scale == 1 else clock.reward + learner.scale * term)
