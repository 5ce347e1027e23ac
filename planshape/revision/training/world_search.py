"""A depth-first search of the world by real actions, built from the explorer's parts.

It tries something new where it stands for as long as it can, and then backtracks along the
shortest known route, or by a reset. It goes first to the labels that are wanted, and
otherwise to the states that are furthest along the plan.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.explorer import knowledge
from planshape.learning.agents.explorer.choosing import GIVE_UP, choose
from planshape.learning.agents.explorer.frontier import rescore
from planshape.learning.agents.explorer.learned_graph import observe, tries
from planshape.learning.agents.explorer.ranks import plan_ranks, reranked
from planshape.learning.agents.explorer.updating import note_time_limit
from planshape.learning.engine import stepping
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, inline
from planshape.learning.engine.nodes import END, Room, current_node
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import ORIGIN, TERMINAL, Sim
from planshape.learning.engine.tracking import TrackerTable
from planshape.revision.constants import FRUITLESS_STARTS

UNMARKED, UNWANTED, WANTED = 0, 1, 2
NEEDS_MARK = -1

SEARCH_STATE = record_type(
    wanted_rank="i8",  # Above every rank of the plan.
    retries="i8",  # Tries for a choice that seems to do nothing, as it may only have failed.
    repeats="i8",  # How many tries were not a choice's first,
    surprises="i8",  # and how many of those had another outcome than the try before.
    fruitless="i8",  # Starts in a row from which nothing new was in reach,
    most_fruitless="i8",  # and how many of them end the search.
    waiting="?",  # For Python to mark the label that the search has arrived at.
)


class SearchArrays(NamedTuple):
    state: Array
    known: knowledge.Knowledge
    marks: Array
    """For each label, whether it is wanted."""
    ranks: Array
    """For each node, how far along the plan it is."""


@inline
def _arrive(sim: Sim, search: SearchArrays) -> int:
    """Find the present node of the learned graph, and bring its rank up to date."""
    clock, known = sim.clock[0], search.known
    unmet = known.graph.nodes.used[0].nodes
    # Keyed on the label too, as an observation need not show the atoms.
    node = current_node(sim, known.graph.nodes, clock.label)
    if node != END:
        search.ranks[node] = clock.rank
        standing = known.frontier.nodes[node]
        rank = search.state[0].wanted_rank if search.marks[clock.label] == WANTED else clock.rank
        if node == unmet or rank != standing.rank:
            standing.rank = rank
            rescore(known.graph, known.frontier, node)
            if standing.score > known.routes.router[0].aim:
                known.routes.router[0].aim = standing.score
    return node


@inline
def _learn_from_step(sim: Sim, search: SearchArrays, node: int) -> bool:
    """Record the last step. Returns whether to retry it, as it seemed to do nothing."""
    clock, state, known = sim.clock[0], search.state[0], search.known
    learner, graph = known.learner[0], known.graph
    slot = graph.nodes.records[learner.node].row + clock.choice
    earlier = tries(graph, slot)
    state.repeats += earlier > 0
    state.surprises += observe(graph, learner.node, slot, node, 0.0)
    rescore(graph, known.frontier, learner.node)
    note_time_limit(clock, learner)
    stayed = node == learner.node and search.marks[clock.label] == WANTED
    return bool(stayed and earlier + 1 < state.retries)


@Kernel
def _search(sim: Sim, search: SearchArrays) -> tuple[int, int, int]:
    clock, state = sim.clock[0], search.state[0]
    while state.waiting or stepping.proceed(sim):
        is_marked = clock.label < len(search.marks) and search.marks[clock.label] != UNMARKED
        state.waiting = not (is_marked or clock.flags & TERMINAL)
        if state.waiting:
            return NEEDS_MARK, 0, 0
        node = _arrive(sim, search)
        again = clock.length > 0 and _learn_from_step(sim, search, node)
        search.known.learner[0].node = node
        if stepping.episode_over(sim):
            stepping.close_episode(sim)
            continue
        choice = clock.choice if again else choose(sim, search.known, node)
        if choice != GIVE_UP:
            state.fruitless = 0
            stepping.act(sim, choice)
            continue
        state.fruitless += clock.length == 0
        stepping.give_up(sim)
        if state.fruitless >= state.most_fruitless:
            clock.last_step = clock.steps
    return stepping.request(sim)


@Kernel
def abandon_episode(sim: Sim) -> None:
    if sim.clock[0].state != ORIGIN:
        stepping.give_up(sim)


class WorldSearch:
    kernel = _search
    stride = 1 << 11

    def __init__(self, simulation: Simulation, tracking: TrackerTable, created: float) -> None:
        self.created = created
        """The time from which it has gathered what it knows."""
        self._simulation, self._tracking = simulation, tracking
        known = knowledge.no_knowledge(simulation)
        # Schedule the explorer never to exploit, and always to follow the ranks.
        known.schedule["owed"], known.schedule["burst_end"] = -np.inf, np.inf
        self._arrays = SearchArrays(
            single(SEARCH_STATE), known, np.zeros(1, "i1"), np.zeros(1, "i4")
        )
        self._state = self._arrays.state[0]
        self._labels: list[int] = []
        self._focus: tuple[int, int] | None = None

    def arrays_with(self, room: Room) -> SearchArrays:
        state, known, marks, ranks = self._arrays
        known = knowledge.knowledge_with_room(known, room)
        self._arrays = SearchArrays(state, known, marks, grown(ranks, len(known.graph.incoming)))
        return self._arrays

    def begin(self, wanted: set[int], see_label: Callable[[int], None]) -> None:
        """Search the `wanted` labels. `see_label` is told of each label, and may add it to them."""
        self._wanted, self._see_label, self._focus = wanted, see_label, None
        for label in self._labels:
            see_label(label)
        starts = np.count_nonzero(self._simulation.visits["started"])
        self._state["most_fruitless"] = FRUITLESS_STARTS if starts > 1 else 1

    def focus(self, quota: int, retries: int = 0) -> None:
        """Go for the labels that are wanted now, and try each choice `quota` times."""
        arrays, wanted = self._arrays, list(self._wanted)
        self._state["retries"] = retries
        if (focus := (quota, len(wanted))) == self._focus:
            return
        self._focus, self._state["fruitless"] = focus, 0
        arrays.marks[self._labels], arrays.marks[wanted] = UNWANTED, WANTED
        self._state["wanted_rank"] = wanted_rank = self._tracking.ranks
        labels = self._nodes["memory"]
        ranks = np.where(arrays.marks[labels] == WANTED, wanted_rank, arrays.ranks[: len(labels)])
        arrays.known.frontier.round["quota"] = quota
        self._arrays = arrays._replace(known=reranked(arrays.known, ranks, wanted_rank + 1))

    def advance(self, last_step: int, last_episode: int) -> None:
        simulation = self._simulation
        last_step = min(last_step, simulation.steps + self.stride)
        learners, simulation.tracking = simulation.tracking, self._tracking
        while simulation.advance(self, last_step, last_episode) == NEEDS_MARK:
            self._mark(int(simulation.clock["label"]))
        simulation.tracking = learners

    def _mark(self, label: int) -> None:
        self._labels.append(label)
        self._see_label(label)
        self._arrays = self._arrays._replace(marks=grown(self._arrays.marks, label + 1))
        self._arrays.marks[label] = WANTED if label in self._wanted else UNWANTED

    def replanned(self, tracking: TrackerTable) -> None:
        self._tracking, graph = tracking, self._arrays.known.graph
        ranks = plan_ranks(graph, self._nodes["memory"], self._simulation.visits, tracking)
        self._arrays.ranks[: len(ranks)] = ranks
        if focus := self._focus:  # At once, as the frontier has no room for a longer plan's ranks.
            self._focus = None
            self.focus(focus[0], self._state["retries"])

    @property
    def _nodes(self) -> Array:
        nodes = self._arrays.known.graph.nodes
        return nodes.records[: nodes.used["nodes"][0]]

    @property
    def is_over(self) -> bool:
        """Whether all that can be reached has been tried."""
        return bool(self._state["fruitless"] >= self._state["most_fruitless"])

    def knows(self, label: int) -> bool:
        return label < len(self._arrays.marks) and bool(self._arrays.marks[label])

    def size_of(self, labels: Collection[int]) -> tuple[int, int]:
        """How many states with these labels it has found, and how many choices they have."""
        widths = self._nodes["width"][1:][np.isin(self._nodes["memory"][1:], list(labels))]
        return len(widths), int(widths.sum())

    def unfinished(self) -> set[int]:
        """The wanted labels that still have a state with something to try."""
        labels = self._nodes["memory"]
        is_open = self._arrays.known.frontier.nodes["open"][: len(labels)]
        return set(labels[is_open & (self._arrays.marks[labels] == WANTED)].tolist())

    @property
    def surprise_rate(self) -> float:
        """The share of repeated tries whose outcome differed from the try before."""
        return int(self._state["surprises"]) / max(1, int(self._state["repeats"]))
