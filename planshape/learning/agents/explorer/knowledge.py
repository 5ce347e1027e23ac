"""All that the explorer knows, in one value that kernels pass around."""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import learned_graph
from planshape.learning.agents.explorer.aliasing import REPEATS
from planshape.learning.agents.explorer.frontier import Frontier, empty_frontier
from planshape.learning.agents.explorer.routes import Routes, no_routes, routes_with_room
from planshape.learning.agents.explorer.schedule import SCHEDULE
from planshape.learning.agents.explorer.values import NodeValues, no_values
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.nodes import Room
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.table import BlackBoxTable

LEARNER = record_type(
    node="i8",  # Where the last choice was made,
    rank="i4",  # and at which rank.
    start="i8",  # The node at which the episode began.
    practising="?",
    succeeded="?",  # Whether the episode had succeeded before the last step.
    longest_cut="i8",  # The longest episode that was cut off, as an env may have its own limit.
    black_box="?",
    may_hide_state="?",  # Whether keying nodes on the tracker is still an option.
    resigned="?",  # Whether Q-learning must take over.
    keyed_on_tracker="?",
    steered="?",  # Whether it only searches where a caller's ranks send it.
    work="i8",  # Backups and expansions since Python last had control.
)


class Knowledge(NamedTuple):
    learner: Array
    schedule: Array
    repeats: Array
    graph: learned_graph.LearnedGraph
    values: NodeValues
    frontier: Frontier
    routes: Routes
    practised_in: Array
    """For each node, the last episode that practised in it."""
    tried_at: Array
    """For each slot, the rank at its latest try, while state may be hidden."""


def no_knowledge(simulation: Simulation) -> Knowledge:
    clock, tracking = simulation.clock, simulation.tracking
    # A world's state is all that there is to know; an env's observation may not be.
    black_box = isinstance(simulation.table, BlackBoxTable)
    return Knowledge(
        single(LEARNER, black_box=black_box, may_hide_state=black_box and tracking.guides),
        single(SCHEDULE),
        single(REPEATS),
        learned_graph.empty_graph(),
        no_values(float(clock["gamma"]), int(clock["episode_limit"]), tracking.ranks),
        empty_frontier(tracking.ranks),
        no_routes(tracking.ranks + 1),
        np.zeros(1, np.uint32),
        np.zeros(1, np.int32),
    )


def knowledge_with_room(known: Knowledge, room: Room) -> Knowledge:
    graph = learned_graph.graph_with_room(known.graph, room)
    nodes = len(graph.incoming)
    return known._replace(
        graph=graph,
        values=known.values._replace(nodes=grown(known.values.nodes, nodes)),
        frontier=known.frontier._replace(nodes=grown(known.frontier.nodes, nodes)),
        routes=routes_with_room(known.routes, nodes),
        practised_in=grown(known.practised_in, nodes),
        tried_at=grown(known.tried_at, len(graph.slots)),
    )
