"""A tracker table that ranks labels for a search, in place of the plan's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from planshape.learning.engine.arrays import Array, grown
from planshape.learning.engine.rng import generator_state
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.tracking import TrackerTable
from planshape.revision.evidence import Evidence

TOP = 64
"""The rank of a wanted label. Those on the way to it have lower ones, which lead there."""


class Steering(TrackerTable):
    def __init__(self, simulation: Simulation, evidence: Evidence, by_label: bool) -> None:
        """`by_label`, the explorer tells states apart by their labels too, as an observation need
        not show the atoms."""
        super().__init__(simulation.tracking.measure, simulation.table.labels, None)
        self._simulation, self._evidence, self._by_label = simulation, evidence, by_label
        self._ranks: dict[int, int] = {}
        self._generator = generator_state(int(simulation.clock["rng"]), stream=3)

    @property
    def ranks(self) -> int:
        return TOP + 1

    def aim_at(self, wanted: Sequence[int]) -> None:
        ways = (enumerate([label, *self._evidence.way_to(label)][:TOP]) for label in wanted)
        pairs = sorted((TOP - distance, label) for way in ways for distance, label in way)
        if (ranks := {label: rank for rank, label in pairs}) != self._ranks:
            self._ranks, self.moves[:] = ranks, 0
            del self._filled[:]

    def fill(self, tracker: int, label_id: int) -> None:
        following = 1 + label_id * self._by_label
        if following >= len(self.trackers):
            self.trackers = grown(self.trackers, following + 1)
            self.trackers["memory"] = np.arange(len(self.trackers)) - 1
            self.version += 1
        self.add_move(tracker, label_id, following, self._rank_of(label_id))

    def _rank_of(self, key: int) -> int:
        return self._ranks.get(self._evidence.known(key), 0)

    def ranks_of(self, labels: Array) -> Array:
        """The ranks of some of the evidence's labels."""
        ranks = np.zeros(len(self._evidence.labels) + 1, int)  # The last is for unnumbered ones.
        ranks[list(self._ranks)] = list(self._ranks.values())
        return ranks[labels]

    def label_keys(self, nodes: Array) -> Array:
        """The table's number for the label of each of the explorer's nodes."""
        labels = self._simulation.table.states["label"]
        return nodes["memory"] if self._by_label else labels[nodes["state"]]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Context in which this table and its own random numbers stand in for the learner's."""
        simulation, clock = self._simulation, self._simulation.clock
        plans, simulation.tracking = simulation.tracking, self
        learners, clock["rng"] = clock["rng"], self._generator
        try:
            yield
        finally:
            simulation.tracking, self._generator, clock["rng"] = plans, clock["rng"], learners
