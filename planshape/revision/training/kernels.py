"""The compiled parts of a search."""

from planshape.learning.agents.explorer.frontier import fewest_tries
from planshape.learning.agents.explorer.learned_graph import LearnedGraph, tries
from planshape.learning.engine import stepping
from planshape.learning.engine.arrays import Array, record_type
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.stepping import ORIGIN, RANDOM, Sim

TALLY = record_type(states="i8", choices="i8", fewest="i8", missing="i8", random="?")
"""What has been tried in one label. `fewest` is the tries of its least tried choice, and `missing`
the tries that its choices lack of the quota."""


@Kernel
def count_tries(sim: Sim, graph: LearnedGraph, labels: Array, quota: int, tallies: Array) -> None:
    """Fill in `tallies`, given the label of each node."""
    for node in range(1, len(labels)):
        if labels[node] >= 0:
            record, tally = graph.nodes.records[node], tallies[labels[node]]
            fewest = fewest_tries(graph, record)
            tally.fewest = min(tally.fewest, fewest) if tally.states else fewest
            tally.states += 1
            tally.choices += record.width
            row = sim.states[record.state].row
            for choice in range(record.width):
                made = tries(graph, record.row + choice)
                tally.missing += max(0, quota - made)
                tally.random |= made > 0 and sim.outcomes[row + choice].flags == RANDOM


@Kernel
def abandon_episode(sim: Sim) -> None:
    if sim.clock[0].state != ORIGIN:
        stepping.give_up(sim)
