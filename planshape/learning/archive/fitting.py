"""Fit a policy to all the experience, by value iteration on the transitions between its cells."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from planshape.learning.archive import tuning
from planshape.learning.archive.experience import NO_ACTION
from planshape.learning.archive.policies import CellPolicy
from planshape.learning.archive.walker import Walker
from planshape.learning.engine.arrays import Array


class Design(NamedTuple):
    """What the experience cannot decide about a policy, and playing it can."""

    width: float
    """Of a grid's cells, in steps."""
    seeks_success: bool
    """Whether it values success and the plan's progress, or else the env's reward."""
    remembers: bool
    """Whether it follows the plan's progress, as well as the observation."""
    noise: float


def fitted_policy(walker: Walker, design: Design) -> CellPolicy:
    experience = walker.experience
    columns, observations = experience.read()
    scales = experience.scales(design.width) if experience.is_continuous else None
    coordinates = np.floor(observations * np.array(scales or 1, np.float32) + 0.5).astype(np.int64)
    # Sorting a hash of each row is twenty times quicker than sorting the rows.
    odd = np.random.default_rng(0).integers(1 << 61, size=coordinates.shape[1]) | 1
    _, examples, cells = np.unique(coordinates @ odd, return_index=True, return_inverse=True)
    memories = columns["memory"] * design.remembers
    span = memories.max() + 1
    nodes, node_of_row = np.unique(cells * span + memories, return_inverse=True)
    chosen, actions = _best_actions(walker, design, columns, node_of_row)
    kept, cell_of_choice = np.unique(nodes[chosen] // span, return_inverse=True)
    rows = coordinates[examples[kept]].tolist()
    moves = [
        (before, to.label, to.memory)
        for (before, _), to in walker.moves.items()
        if design.remembers
    ]
    return CellPolicy(
        [tuple(row) if scales else experience.keys[row[0]] for row in rows],
        scales,
        list(walker.actions.palette),
        walker.box.first_action,
        design.noise,
        [sorted(walker.labels[n]) for n in range(len(walker.labels)) if design.remembers],
        walker.env.task.plan.signature,
        cell_labels=columns["label"][examples[kept]],
        choices=np.column_stack([cell_of_choice, nodes[chosen] % span, actions]),
        moves=np.array(moves, int).reshape(-1, 3),
    )


def _best_actions(
    walker: Walker, design: Design, columns: dict[str, Array], nodes: Array
) -> tuple[Array, Array]:
    """The nodes in which the choice of action matters, and the best action in each."""
    after = np.flatnonzero(columns["action"] != NO_ACTION)
    reward, ends = columns["reward"][after].astype(float), columns["terminated"][after] > 0
    if design.seeks_success:
        after = after[columns["success"][after - 1] == 0]
        wins, steps = columns["success"][after], columns["plan_step"]
        gains = (steps[after] > steps[after - 1]) * design.remembers
        reward = wins + gains * float(tuning.SUBGOAL_FACTOR) ** (steps[after] - steps.max() - 1)
        ends = (columns["terminated"][after] | wins) > 0
    gamma, width = min(walker.env.task.gamma, tuning.HIGHEST_GAMMA), len(walker.actions.palette)
    source, target = nodes[after - 1], nodes[after]
    slots, slot = np.unique(source * width + columns["action"][after], return_inverse=True)
    # Values are counted from that of acting as before for ever, which is what the unknown is worth.
    usual = min(0.0, reward.mean()) if len(reward) else 0.0
    earned = np.bincount(slot, reward - usual - ends * gamma * usual / (1 - gamma))
    # A policy holds its action while it stays in a cell, so steps within one need no sweeps.
    stays = (source == target) & ~ends
    weights = np.bincount(slot, 1 - gamma * stays) + tuning.DOUBT
    leaves = ~(stays | ends)
    onward = csr_array(
        (gamma / weights[slot[leaves]], (slot[leaves], target[leaves])),
        shape=(len(slots), nodes.max() + 1),
    )
    tried, firsts, owner = np.unique(slots // width, return_index=True, return_inverse=True)
    values, earned = np.zeros(onward.shape[1]), earned / weights
    for _ in range(tuning.MOST_SWEEPS):
        worths = earned + onward @ values
        best = np.maximum.reduceat(worths, firsts)
        if np.allclose(best, values[tried], rtol=1e-4, atol=0):
            break
        values[tried] = best
    matters = (best != 0) | (np.minimum.reduceat(worths, firsts) < 0)
    if walker.experience.is_continuous:  # A neighbour's choice is better than the only one tried.
        matters &= np.bincount(owner) > 1
    return tried[matters], slots[np.lexsort((-worths, owner))[firsts][matters]] % width
