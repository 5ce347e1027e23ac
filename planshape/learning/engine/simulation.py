"""The Python half of a simulation: call a kernel, fill the entry that it lacks, call it again."""

from typing import Any, Protocol

import numpy as np

from planshape.learning.engine.arrays import grown, single
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Room
from planshape.learning.engine.rng import generator_state
from planshape.learning.engine.stepping import (
    CHANGE,
    CLOCK,
    EPISODE,
    NEEDS_OUTCOME,
    NEEDS_TRACKER,
    VISITS,
    Sim,
)
from planshape.learning.engine.table import Table
from planshape.learning.engine.tracking import TrackerTable
from planshape.tasks.task import Task

FOREVER = 1 << 62
_SLOTS_PER_STRETCH = 1 << 19
"""The most action values that one stretch may add, so that making room for them is cheap."""
_FILLS_PER_STRETCH = 1 << 12
"""The most table entries that one stretch may fill, as each takes time and memory."""


class Actor(Protocol):
    """A learner, or a frozen policy."""

    @property
    def kernel(self) -> Kernel:
        """`kernel(sim, arrays)` steps for as long as it can, and returns `request(sim)`."""

    @property
    def stride(self) -> int:
        """How many steps fit well within 0.1 s. Python sees Ctrl-C only between kernels."""

    def arrays_with(self, room: Room) -> Any:
        """The kernel's own arrays, large enough for the next stretch."""


class Simulation:
    """One stream of episodes. Training has one, and evaluation another over the same tables."""

    def __init__(
        self, task: Task, table: Table, tracking: TrackerTable, seed: int, frozen: bool = False
    ) -> None:
        self.table, self.tracking = table, tracking
        self._clock = single(
            CLOCK,
            rng=generator_state(seed, stream=frozen),
            gamma=task.gamma,
            slip=task.slip,
            episode_limit=task.episode_steps,
            discount=1.0,
            frozen=frozen,
        )
        self.clock = self._clock[0]
        # Views of two fields that Python reads often, and far faster than through the record.
        self._steps, self._episodes = self._clock["steps"], self._clock["episodes"]
        self.visits = np.zeros(0, VISITS)
        self.log = np.zeros(0, EPISODE)
        self.journal = np.zeros(0, CHANGE)
        """Each change of label. Nothing is recorded until revision makes this array longer."""
        self._fill = table.filler(generator_state(seed, stream=2) >> 33 if frozen else seed)

    @property
    def steps(self) -> int:
        steps: int = self._steps.item()
        return steps

    @property
    def episodes(self) -> int:
        episodes: int = self._episodes.item()
        return episodes

    def advance(self, actor: Actor, last_step: int = FOREVER, last_episode: int = FOREVER) -> int:
        """Run for a short stretch towards these limits. Returns why the kernel stopped."""
        table, tracking, fill = self.table, self.tracking, self._fill
        self.clock["last_episode"] = last_episode
        last_step = min(last_step, self.steps + actor.stride)
        version, fills = None, 0
        while True:
            if version != table.version + tracking.version:
                room = self._make_room(last_step, last_episode)
                sim, arrays = self.arrays(), actor.arrays_with(room)
                resume = actor.kernel.compiled_for(sim, arrays)
                version = table.version + tracking.version
            need, row, column = resume(sim, arrays)
            if need == NEEDS_OUTCOME:
                if outcome := fill(row, column):
                    self.clock["outcome"] = outcome
            elif need == NEEDS_TRACKER:
                tracking.fill(row, column)
            else:
                return int(need)
            fills += 1
            if fills == _FILLS_PER_STRETCH:  # Pause once the step under way is complete.
                last_step, version = min(last_step, self.steps + 1), None

    def arrays(self) -> Sim:
        table, tracking = self.table, self.tracking
        world = table.states, table.outcomes, table.branches
        records = self.visits, self.log, self.journal
        return Sim(self._clock, *world, tracking.moves, tracking.trackers, *records)

    def _make_room(self, last_step: int, last_episode: int) -> Room:
        widest, steps = self.table.widest, self.steps
        room = Room(
            min(last_step - steps, _SLOTS_PER_STRETCH // widest + 1), len(self.table.states), widest
        )
        self.clock["last_step"] = steps + room.steps
        self.visits = grown(self.visits, room.states)
        self.log = grown(self.log, min(last_episode, self.episodes + room.arrivals))
        if len(self.journal):
            self.journal = grown(self.journal, int(self.clock["noted"]) + room.arrivals)
        return room
