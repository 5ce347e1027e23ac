"""What a run needs from a learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Nodes, Room, freeze_greedy
from planshape.learning.engine.simulation import Simulation
from planshape.shaping.measures.progress import Progress
from planshape.shaping.plan import CompiledPlan


class Agent(ABC):
    """Python owns a learner's arrays, and its kernel does all the learning."""

    kernel: ClassVar[Kernel]
    stride: ClassVar[int]
    arrays: Any

    @abstractmethod
    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        self.simulation, self._parameters = simulation, parameters

    @staticmethod
    def measure(plan: CompiledPlan) -> Progress[Any]:
        """How this learner's tracker follows the plan."""
        return plan.measure

    @abstractmethod
    def arrays_with(self, room: Room) -> Any:
        """Grow `arrays`, and return them."""

    def replanned(self) -> "Agent":
        """The learner to go on with, now that the simulation has another tracker table.

        Values are keyed on the old tracker's states and hold the old potential, so none is kept.
        """
        return type(self)(self.simulation, self._parameters)

    def successor(self) -> "Agent":
        """The learner for the next stretch of the run."""
        return self

    def freeze(self) -> Nodes:
        """The nodes, with `best` set to the greedy choice."""
        nodes: Nodes = self.arrays.nodes
        freeze_greedy(nodes, self.arrays.values)
        return nodes

    def memories(self) -> Array:
        """For each tracker state, the memory of the nodes that the greedy policy uses in it."""
        return self.simulation.tracking.trackers["memory"].copy()
