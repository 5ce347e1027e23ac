"""Take a finished run's policy and visits out of the tables, which other runs share."""

from collections import Counter

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.simulation import Simulation
from planshape.learning.policy import Policy
from planshape.shaping.labels import Signature


def greedy_policy(agent: Agent, evaluation: Simulation, signature: Signature | None) -> Policy:
    """The policy that `evaluation` followed, for every state that it or training met."""
    training = agent.simulation
    table, tracking = training.table, training.tracking
    nodes = agent.freeze()
    records = nodes.records[1 : nodes.used["nodes"][0]]
    trained, state_numbers = _renumbered(records["state"])
    met = set(np.flatnonzero(evaluation.visits["count"]).tolist()) - set(trained.tolist())
    others = [state for state in met if table.states["width"][state]]
    others.sort(key=lambda state: repr(table.observation(state)))
    states = np.array([*trained.tolist(), *others], np.int64)

    def actions(of_states: Array, choices: Array | int) -> Array:
        return choices + table.action_offsets[table.states["row"][of_states] + choices]

    moves = tracking.known_moves()
    labels, label_numbers = _renumbered(np.append(moves[:, 1], table.states["label"][states]))
    moves[:, 1] = label_numbers[: len(moves)]
    is_start = np.zeros(len(table.states), bool)
    for simulation in training, evaluation:
        is_start[np.flatnonzero(simulation.visits["started"])] = True
    chosen = actions(records["state"], records["best"])
    return Policy(
        observations=[table.observation(state) for state in states.tolist()],
        labels=[sorted(table.labels[label]) for label in labels.tolist()],
        states=np.column_stack([label_numbers[len(moves) :], is_start[states], actions(states, 0)]),
        choices=np.column_stack([state_numbers, records["memory"], chosen]),
        moves=moves,
        memories=agent.memories()[: len(tracking.states), None],
        first_action=table.first_action,
        signature=signature,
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
