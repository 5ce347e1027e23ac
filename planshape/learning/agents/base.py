"""What a run needs from a learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Nodes, Room, freeze_greedy
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.tracking import TrackerTable
from planshape.shaping.measures.progress import Progress
from planshape.shaping.plan import CompiledPlan


class Agent(ABC):
    """A learner: `arrays` hold its state, and `kernel` takes up to `stride` steps at a call."""

    kernel: ClassVar[Kernel]
    stride: ClassVar[int]
    resignation = ""
    """Why `successor` is another learner, as a clause."""

    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        self.simulation, self.parameters = simulation, parameters
        self.arrays: Any = self.new_arrays()

    @staticmethod
    def measure(plan: CompiledPlan) -> Progress[Any]:
        """How this learner's tracker follows the plan."""
        return plan.measure

    @abstractmethod
    def new_arrays(self) -> Any: ...

    @abstractmethod
    def grown_arrays(self, room: Room) -> Any:
        """`arrays`, with room for the next stretch of the run."""

    def arrays_with(self, room: Room) -> Any:
        self.arrays = self.grown_arrays(room)
        return self.arrays

    def replanned(self, earlier: TrackerTable, has_same_goal: bool) -> "Agent":
        """The learner to go on with, now that the simulation follows another plan than `earlier`.

        Each node keeps its values, under the tracker state that the same labels now lead to. As a
        shaped value is the true one less Φ (Ng et al. 1999), they move by the change of Φ. Values
        that lead to another goal would only hold the learner back, so then it starts afresh.
        """
        if not has_same_goal:
            return type(self)(self.simulation, self.parameters)
        renamed = np.zeros(len(earlier.trackers), np.int32)
        for before, label, after in earlier.known_moves().tolist():
            if not renamed[after]:
                renamed[after] = self.simulation.tracking.follow(int(renamed[before]), label)[0]
        nodes, now = self.arrays.nodes, self.simulation.tracking.trackers
        records = nodes.records[1 : nodes.used["nodes"][0]]
        fall = earlier.trackers["potential"] - now["potential"][renamed]
        shifts = np.repeat(fall[records["memory"]], records["width"])
        self.arrays.values[1 : 1 + len(shifts)] += self.arrays.learner["scale"] * shifts
        records["memory"] = renamed[records["memory"]]
        return self

    def successor(self) -> "Agent":
        """The learner for the next stretch of the run."""
        return self

    def freeze(self) -> Nodes:
        """The nodes, with `best` set to the greedy choice."""
        nodes: Nodes = self.arrays.nodes
        freeze_greedy(nodes, self.arrays.values)
        return nodes

    def memories(self) -> Array:
        """For each tracker state, what the greedy policy is keyed on beside the world's state."""
        return self.simulation.tracking.trackers["memory"].copy()
