"""Fit a policy to the experience, by value iteration on a model of it.

In a cell of a continuous state, the steps seen with one action began at other points than those
with another. So where they ended says little. The model keeps how far they moved, applies that
*drift* to the grid's own points, and interpolates, after Jong and Stone (2007).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from planshape.learning.archive import tuning
from planshape.learning.archive.experience import NO_ACTION
from planshape.learning.archive.lattice import Lattice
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
    experience, actions = walker.experience, len(walker.actions.palette)
    columns, observations = experience.read()
    scales = experience.scales(design.width) if experience.is_continuous else None
    points = observations * np.array(scales or 1)
    lattice = Lattice(points, columns["memory"] * design.remembers)
    is_too_fine = scales and len(lattice.memories) * actions > tuning.MOST_SLOTS
    if is_too_fine and design.width < tuning.WIDEST:
        return fitted_policy(walker, design._replace(width=2 * design.width))
    worths = _modelled_worths(walker, design, columns, points, lattice)
    chosen = np.flatnonzero((np.isfinite(worths) & (worths != 0)).any(axis=1))
    rows, firsts, cells = np.unique(lattice.coordinates[chosen], True, True, axis=0)
    memory_moves = [(before, to.label, to.memory) for (before, _), to in walker.moves.items()]
    return CellPolicy(
        [tuple(row) if scales else experience.keys[row[0]] for row in rows.tolist()],
        scales,
        list(walker.actions.palette),
        walker.box.first_action,
        design.noise,
        [sorted(walker.labels[n]) for n in range(len(walker.labels)) if design.remembers],
        walker.env.task.plan.signature,
        cell_labels=columns["label"][lattice.examples[chosen[firsts]]],
        choices=np.column_stack([cells, lattice.memories[chosen], worths[chosen].argmax(axis=1)]),
        moves=np.array(memory_moves * design.remembers, int).reshape(-1, 3),
    )


def _modelled_worths(
    walker: Walker, design: Design, columns: dict[str, Array], points: Array, lattice: Lattice
) -> Array:
    """The value of each node's actions, in a model of the steps between these `points`."""
    after, reward, ends = _steps(columns, design)
    gamma = min(walker.env.task.gamma, tuning.HIGHEST_GAMMA)
    actions, drifts = len(walker.actions.palette), walker.experience.is_continuous
    memories = columns["memory"] * design.remembers
    # Values are counted from that of acting as before for ever, which is what the unknown is worth.
    usual = min(0.0, reward.mean()) if len(reward) else 0.0
    sources, taken = lattice.shares[after - 1], columns["action"][after]
    slots = _slots(sources, taken, actions)
    tries, earned = slots.sum(axis=1), slots @ (reward - usual - ends * gamma * usual / (1 - gamma))
    moves = points[after] - points[after - 1]
    is_smooth = (np.abs(moves).max(axis=1, initial=0) * design.width < tuning.JUMP) & drifts
    is_smooth &= ~ends & (memories[after] == memories[after - 1])
    jumps = np.flatnonzero(~ends & ~is_smooth)
    onward = slots[:, jumps] @ lattice.shares[after[jumps]]
    if drifts:
        smooth = (each[is_smooth] for each in (points[after - 1], moves, sources, taken))
        drifted = lattice.shares_of(
            _drifted(lattice, actions, *smooth), lattice.memories.repeat(actions)
        )
        known = drifted.sum(axis=1)  # The rest is beyond the experience, and mostly like its edge.
        kept = (slots @ is_smooth + tuning.DOUBT) / (known + tuning.EDGE_RISK * (1 - known))
        onward += diags_array(kept) @ drifted
    return _worths(onward, earned, tries + tuning.DOUBT, (tries > 0) | drifts, gamma)


def _steps(columns: dict[str, Array], design: Design) -> tuple[Array, Array, Array]:
    """The rows that a step led to, with its reward, and whether nothing counts after it."""
    after = np.flatnonzero(columns["action"] != NO_ACTION)
    if not design.seeks_success:
        return after, columns["reward"][after].astype(float), columns["terminated"][after] > 0
    after = after[columns["success"][after - 1] == 0]
    wins, steps = columns["success"][after], columns["plan_step"]
    gains = (steps[after] > steps[after - 1]) * design.remembers
    reward = wins + gains * float(tuning.SUBGOAL_FACTOR) ** (steps[after] - steps.max() - 1)
    return after, reward, (columns["terminated"][after] | wins) > 0


def _slots(sources: csr_array, taken: Array, actions: int) -> csr_array:
    """For each *slot*, which is a node with an action, the share of each step that it has."""
    shares, (steps, nodes) = sources.tocoo(), sources.shape
    places = shares.col * actions + taken[shares.row], shares.row
    return csr_array((shares.data, places), shape=(nodes * actions, steps))


def _drifted(
    lattice: Lattice, actions: int, points: Array, moves: Array, sources: csr_array, taken: Array
) -> Array:
    """Where each slot leads. One linear law, such as that speed moves a position, serves them all.

    What it leaves unexplained is averaged near each node, and by action where that has been tried.
    """
    by_action = _slots(csr_array(np.ones((len(taken), 1))), taken, actions)
    centres, pushes = (_means(by_action, each) for each in (points, moves))
    slope = np.linalg.lstsq(points - centres[taken], moves - pushes[taken], rcond=1e-6)[0]
    pushes -= centres @ slope
    rest = moves - points @ slope - pushes[taken]
    nearby = _means(sources.T.tocsr(), rest).repeat(actions, axis=0)
    rest = _means(_slots(sources, taken, actions), rest, nearby, tuning.DOUBT)
    law = (lattice.coordinates + lattice.coordinates @ slope)[:, None] + pushes
    return law.reshape(rest.shape) + rest


def _means(
    weights: csr_array, values: Array, guess: Array | float = 0.0, doubt: float = 1e-9
) -> Array:
    """A weighted mean for each row of weights, in which `guess` has the weight `doubt`."""
    return (weights @ values + doubt * guess) / (weights.sum(axis=1)[:, None] + doubt)


def _worths(onward: csr_array, earned: Array, tries: Array, known: Array, gamma: float) -> Array:
    """The value of each node's actions. Those that are not `known` are worth −∞."""
    slots, nodes = onward.shape
    own = csr_array((np.ones(slots), (np.arange(slots), np.arange(slots) // (slots // nodes))))
    # A policy holds its action while it stays at a node, so such steps need no sweeps.
    stays = onward * own
    weights = tries - gamma * stays.sum(axis=1)
    onward = diags_array(gamma / weights) @ (onward - stays)
    # By action first, as NumPy is slow to reduce along a short axis.
    order = np.arange(slots).reshape(nodes, -1).T
    onward, earned = onward[order.ravel()], np.where(known, earned / weights, -np.inf)[order]
    values = np.zeros(nodes)
    for _ in range(tuning.MOST_SWEEPS):
        worths: Array = earned + (onward @ values).reshape(order.shape)
        before, values = values, np.nan_to_num(worths.max(axis=0), neginf=0)
        if np.allclose(before, values, rtol=1e-3, atol=0):
            break
    return worths.T
