"""Take a finished run's policy and visits out of the tables, which other runs share."""

from collections import Counter

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.simulation import Simulation
from planshape.learning.policy import Policy


def greedy_policy(agent: Agent) -> Policy:
    simulation = agent.simulation
    table, tracking = simulation.table, simulation.tracking
    nodes = agent.freeze()
    records = nodes.records[1 : nodes.used["nodes"][0]]
    states, state_numbers = _renumbered(records["state"])
    moves = tracking.known_moves()
    labels, label_numbers = _renumbered(np.append(moves[:, 1], table.states["label"][states]))
    moves[:, 1] = label_numbers[: len(moves)]
    is_start = simulation.visits["started"][states]
    chosen = (
        records["best"]
        + table.action_offsets[table.states["row"][records["state"]] + records["best"]]
    )
    return Policy(
        observations=[table.observation(state) for state in states.tolist()],
        labels=[sorted(table.labels[label]) for label in labels.tolist()],
        states=np.column_stack([label_numbers[len(moves) :], is_start]),
        choices=np.column_stack([state_numbers, records["memory"], chosen]),
        moves=moves,
        memories=agent.memories()[: len(tracking.states), None],
    )


def _renumbered(numbers: Array) -> tuple[Array, Array]:
    """The distinct numbers in the order first met, and each number's place among them."""
    distinct, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return distinct[order], np.argsort(order)[places]


def cell_visits(simulation: Simulation) -> dict[tuple[int, int], int]:
    """How often training stood in each cell. Empty unless the world is a grid."""
    counts = simulation.visits["count"]
    visits: Counter[tuple[int, int]] = Counter()
    for state in np.flatnonzero(counts).tolist():
        if (cell := simulation.table.cell(state)) is None:
            return {}
        visits[int(cell[0]), int(cell[1])] += counts.item(state)
    return dict(sorted(visits.items()))
