"""A depth-first search of the world by real actions, built from the explorer's parts.

It tries something new where it stands for as long as it can, and then backtracks along the
shortest known route, or by a reset. Labels that a quest wants come first, and then the plan's rank.
"""

from collections.abc import Collection
from typing import NamedTuple, Protocol

import numpy as np

from planshape.learning.agents.explorer.choosing import GIVE_UP, choose
from planshape.learning.agents.explorer.frontier import rescore
from planshape.learning.agents.explorer.knowledge import (
    Knowledge,
    knowledge_with_room,
    no_knowledge,
)
from planshape.learning.agents.explorer.learned_graph import observe, tries
from planshape.learning.agents.explorer.ranks import plan_ranks, reranked
from planshape.learning.agents.explorer.routes import aim_at
from planshape.learning.agents.explorer.updating import note_time_limit
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, inline
from planshape.learning.engine.nodes import END, Room, current_node
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import (
    ORIGIN,
    TERMINAL,
    Sim,
    act,
    close_episode,
    episode_over,
    give_up,
    proceed,
    request,
)
from planshape.learning.engine.tracking import TrackerTable

UNMARKED, PLAIN, WANTED = 0, 1, 2
NEEDS_MARK = -1
IDLE_STARTS = 8
"""Random starts in a row from which nothing new is in reach, after which the search is over."""

SEEKER = record_type(
    top="i8",  # The rank of a wanted label.
    persistence="i8",  # Tries for a choice that seems to do nothing, as it may only have failed.
    repeats="i8",  # Tries after a choice's first,
    surprises="i8",  # and those of them that went otherwise than the one before.
    idle="i8",
    most_idle="i8",
    waiting="?",  # For Python to mark the label that it has arrived at.
)


class SearchArrays(NamedTuple):
    seeker: Array
    known: Knowledge
    marks: Array
    """For each label."""
    ranks: Array
    """For each node, in the plan."""


class Quest(Protocol):
    @property
    def wanted(self) -> Collection[int]: ...

    @property
    def is_moot(self) -> bool: ...

    @property
    def is_closing(self) -> bool:
        """Whether it is sure to finish soon, and so may run over its allowance."""

    def meet(self, label: int) -> None:
        """Told of each label in the search's model, once."""

    def steer(self, search: "Search", spent: int, hurry: bool) -> bool:
        """Set the search's focus after `spent` steps, and say whether the quest is finished."""


@inline
def _arrive(sim: Sim, search: SearchArrays) -> int:
    clock, known = sim.clock[0], search.known
    unmet = known.model.nodes.used[0].nodes
    # Keyed on the label too, as an observation need not show the atoms.
    node = current_node(sim, known.model.nodes, clock.label)
    if node != END:
        search.ranks[node] = clock.rank
        standing = known.frontier.nodes[node]
        rank = search.seeker[0].top if search.marks[clock.label] == WANTED else clock.rank
        if node == unmet or rank != standing.rank:
            standing.rank = rank
            rescore(known.model, known.frontier, node)
            if standing.score > known.routes.router[0].aim:
                aim_at(known.routes, standing.score)
    return node


@inline
def _learn_from_step(sim: Sim, search: SearchArrays, node: int) -> bool:
    """Says whether to try the same again."""
    clock, seeker, known = sim.clock[0], search.seeker[0], search.known
    learner, model = known.learner[0], known.model
    slot = model.nodes.records[learner.node].row + clock.choice
    earlier = tries(model, slot)
    seeker.repeats += earlier > 0
    seeker.surprises += observe(model, learner.node, slot, node, 0.0)
    rescore(model, known.frontier, learner.node)
    note_time_limit(clock, learner)
    stayed = node == learner.node and search.marks[clock.label] == WANTED
    return bool(stayed and earlier + 1 < seeker.persistence)


@Kernel
def _seek(sim: Sim, search: SearchArrays) -> tuple[int, int, int]:
    clock, seeker = sim.clock[0], search.seeker[0]
    while seeker.waiting or proceed(sim):
        is_marked = clock.label < len(search.marks) and search.marks[clock.label] != UNMARKED
        seeker.waiting = not (is_marked or clock.flags & TERMINAL)
        if seeker.waiting:
            return NEEDS_MARK, 0, 0
        node = _arrive(sim, search)
        again = clock.length > 0 and _learn_from_step(sim, search, node)
        search.known.learner[0].node = node
        if episode_over(sim):
            close_episode(sim)
            continue
        choice = clock.choice if again else choose(sim, search.known, node)
        if choice != GIVE_UP:
            seeker.idle = 0
            act(sim, choice)
            continue
        seeker.idle += clock.length == 0
        give_up(sim)
        if seeker.idle >= seeker.most_idle:
            clock.last_step = clock.steps
    return request(sim)


@Kernel
def _give_up(sim: Sim) -> None:
    if sim.clock[0].state != ORIGIN:
        give_up(sim)


def abandon_episode(simulation: Simulation) -> None:
    _give_up(simulation.arrays())


class Search:
    kernel = _seek
    stride = 1 << 11

    def __init__(self, simulation: Simulation, tracking: TrackerTable, born: float) -> None:
        self.born = born
        """The tick at which it knew nothing."""
        self._simulation, self._tracking = simulation, tracking
        known = no_knowledge(simulation)
        # An explorer that never owes a step to exploiting, and never leaves its first arm.
        known.schedule["owed"], known.schedule["burst_end"] = -np.inf, np.inf
        self._arrays = SearchArrays(single(SEEKER), known, np.zeros(1, "i1"), np.zeros(1, "i4"))
        self._seeker = self._arrays.seeker[0]
        self._labels: list[int] = []
        self._focus: object = None

    def arrays_with(self, room: Room) -> SearchArrays:
        seeker, known, marks, ranks = self._arrays
        known = knowledge_with_room(known, room)
        self._arrays = SearchArrays(seeker, known, marks, grown(ranks, len(known.model.incoming)))
        return self._arrays

    def begin(self, quest: Quest) -> None:
        self._quest, self._focus = quest, None
        for label in self._labels:
            quest.meet(label)
        starts = np.count_nonzero(self._simulation.visits["started"])
        self._seeker["most_idle"] = IDLE_STARTS if starts > 1 else 1

    def focus(self, quota: int, persistence: int = 0) -> None:
        """Go for what the quest wants now, and try each choice `quota` times."""
        arrays, wanted = self._arrays, list(self._quest.wanted)
        self._seeker["persistence"] = persistence
        if (focus := (quota, len(wanted))) == self._focus:
            return
        self._focus, self._seeker["idle"] = focus, 0
        arrays.marks[self._labels], arrays.marks[wanted] = PLAIN, WANTED
        self._seeker["top"] = top = self._tracking.ranks
        labels = self._nodes["memory"]
        ranks = np.where(arrays.marks[labels] == WANTED, top, arrays.ranks[: len(labels)])
        arrays.known.frontier.round["quota"] = quota
        self._arrays = arrays._replace(known=reranked(arrays.known, ranks, top + 1))

    def advance(self, last_step: int, last_episode: int) -> None:
        simulation = self._simulation
        last_step = min(last_step, simulation.steps + self.stride)
        learners, simulation.tracking = simulation.tracking, self._tracking
        while simulation.advance(self, last_step, last_episode) == NEEDS_MARK:
            self._mark(int(simulation.clock["label"]))
        simulation.tracking = learners

    def _mark(self, label: int) -> None:
        self._labels.append(label)
        self._quest.meet(label)
        self._arrays = self._arrays._replace(marks=grown(self._arrays.marks, label + 1))
        self._arrays.marks[label] = WANTED if label in self._quest.wanted else PLAIN

    def replanned(self, tracking: TrackerTable) -> None:
        self._tracking, model = tracking, self._arrays.known.model
        ranks = plan_ranks(model, self._nodes["memory"], self._simulation.visits, tracking)
        self._arrays.ranks[: len(ranks)] = ranks
        self._focus = None

    @property
    def _nodes(self) -> Array:
        nodes = self._arrays.known.model.nodes
        return nodes.records[: nodes.used["nodes"][0]]

    @property
    def is_over(self) -> bool:
        """Whether nothing that is left to try can be reached."""
        return bool(self._seeker["idle"] >= self._seeker["most_idle"])

    def knows(self, label: int) -> bool:
        return label < len(self._arrays.marks) and bool(self._arrays.marks[label])

    def extent(self, labels: Collection[int]) -> tuple[int, int]:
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
        """How often a choice went otherwise than it had the last time."""
        return int(self._seeker["surprises"]) / max(1, int(self._seeker["repeats"]))
