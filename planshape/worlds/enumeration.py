"""Every reachable state of a world, and all that can happen there, as arrays."""

import math
from array import array
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planshape.errors import LimitError
from planshape.limits import Deadline
from planshape.traversal import breadth_first
from planshape.worlds.checked import CheckedWorld
from planshape.worlds.world import World

STATE_LIMIT = 200_000
OUTCOMES_PER_STATE = 10
"""The limit on outcomes is this many times that on states."""

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Enumeration:
    """A world as arrays. A *choice* is a state with one of its actions.

    `choice_` arrays have an entry for each choice, with a state's choices side by side, and
    `outcome_` arrays have one for each outcome. States and choices are given by their numbers.
    """

    states: list[Hashable]
    """In breadth-first order. Those that only end episodes are here too, with no choices."""
    start_chances: Floats
    """The probability of each start. The starts come first in `states`."""
    choice_state: Integers
    choice_action: Integers
    outcome_choice: Integers
    outcome_state: Integers
    outcome_chance: Floats
    outcome_reward: Floats
    outcome_ends: Mask
    """Whether the episode terminates, as it does when the next state has no action."""

    @cached_property
    def outcome_source(self) -> Integers:
        """The state that each outcome starts from."""
        return self.choice_state[self.outcome_choice]


def enumerate_world(
    world: World[Any], limit: int = STATE_LIMIT, deadline: Deadline | None = None
) -> Enumeration:
    """List the world. Raises `LimitError` past `limit` states, or at the `deadline`."""
    check_time = (deadline or Deadline(math.inf)).check
    checked = CheckedWorld.of(world)
    starts = checked.starts()
    states = list(starts)
    numbers = {state: number for number, state in enumerate(states)}
    choices, links, weights = array("q"), array("q"), array("d")

    def record(number: int) -> list[int]:
        """Note all that can happen in a state, and give the states where episodes go on."""
        onward, state = [], states[number]
        for action in checked.actions(state):
            check_time("listing the world's states")
            choice = len(choices) // 2
            choices.extend((number, action))
            for chance, after, reward, ends in checked.outcomes(state, action):
                target = numbers.setdefault(after, len(states))
                if target == len(states):
                    states.append(after)
                if not ends:
                    onward.append(target)
                links.extend((choice, target, ends))
                weights.extend((chance, reward))
        return onward

    for _ in breadth_first(range(len(starts)), record):
        if len(states) > limit or len(links) // 3 > limit * OUTCOMES_PER_STATE:
            size = f"{limit:,} states or {limit * OUTCOMES_PER_STATE:,} outcomes"
            raise LimitError(f"the world has more than {size}, the limit for listing them all")
    checked.finish_audit()
    choice_state, choice_action = np.reshape(choices, (-1, 2)).T
    choice_of, targets, ended = np.reshape(links, (-1, 3)).T
    chances, rewards = np.reshape(weights, (-1, 2)).T
    has_action = np.bincount(choice_state, minlength=len(states)) > 0
    return Enumeration(
        states=states,
        start_chances=np.array(list(starts.values())),
        choice_state=choice_state,
        choice_action=choice_action,
        outcome_choice=choice_of,
        outcome_state=targets,
        outcome_chance=chances,
        outcome_reward=rewards,
        outcome_ends=(ended == 1) | ~has_action[targets],
    )
