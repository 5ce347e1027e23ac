"""The learner of Müller, Berg and Kudenko: one skill, keyed on the world's state alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.asgrl.skills import (
    Skills,
    begin_attempt,
    begin_episode,
    choose_action,
    frozen_nodes,
    new_skills,
    rehearse,
    remember,
    skills_with_room,
    succeed,
)
from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Nodes, Room, current_node
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import (
    SUCCESS,
    Sim,
    close_episode,
    episode_over,
    proceed,
    request,
)


class PaperArrays(NamedTuple):
    skills: Skills
    no_bonus: Array


@Kernel
def _learn(sim: Sim, paper: PaperArrays) -> tuple[int, int, int]:
    clock, skills = sim.clock[0], paper.skills
    while proceed(sim):
        node = skills.nodes.records[current_node(sim, skills.nodes, 0)]
        if clock.length:
            remember(skills, clock.shaped, node, 0)
            rehearse(sim, skills, paper.no_bonus)
        else:
            begin_episode(sim, skills)
            begin_attempt(skills, 0)
        if not episode_over(sim):
            choose_action(sim, skills, node)
            continue
        if clock.flags & SUCCESS:
            succeed(skills)
        close_episode(sim)
    return request(sim)


class Paper(Agent):
    kernel = _learn
    stride = 1 << 12

    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        super().__init__(simulation, parameters)
        self.arrays = PaperArrays(new_skills(1, parameters), np.zeros(1))

    def arrays_with(self, room: Room) -> PaperArrays:
        skills, no_bonus = self.arrays
        self.arrays = arrays = PaperArrays(skills_with_room(skills, room), no_bonus)
        return arrays

    def freeze(self) -> Nodes:
        return frozen_nodes(self.arrays.skills)

    def memories(self) -> Array:
        return np.zeros_like(super().memories())
