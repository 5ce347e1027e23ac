"""The learner of Müller, Berg and Kudenko: Q-learning with replay, keyed on the state alone."""

import numpy as np

from planshape.learning.agents.asgrl import skills
from planshape.learning.agents.base import Agent
from planshape.learning.agents.shaped_reward import discount, shaped_reward
from planshape.learning.engine import stepping
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Room, current_node
from planshape.learning.engine.stepping import Sim
from planshape.learning.engine.tracking import TrackerTable


@Kernel
def _learn(sim: Sim, paper: skills.Skills) -> tuple[int, int, int]:
    clock = sim.clock[0]
    while stepping.proceed(sim):
        node = paper.nodes.records[current_node(sim, paper.nodes, 0)]
        if clock.length:
            skills.learn(sim, paper, shaped_reward(clock, discount(clock)), node, 0)
        else:
            skills.begin_episode(sim, paper)
            skills.begin_attempt(paper, 0)
        if not stepping.episode_over(sim):
            skills.choose_action(sim, paper, node)
            continue
        if stepping.has_succeeded(sim):
            skills.succeed(paper)
        stepping.close_episode(sim)
    return stepping.request(sim)


class Paper(Agent):
    """One of ASGRL's skills, for the whole task."""

    kernel = _learn
    stride = 1 << 12

    def new_arrays(self) -> skills.Skills:
        return skills.new_skills(1, self.parameters)

    def grown_arrays(self, room: Room) -> skills.Skills:
        return skills.skills_with_room(self.arrays, room)

    def replanned(self, earlier: TrackerTable, has_same_goal: bool) -> Agent:
        """Its values are keyed on the world's state alone, so they outlast any plan."""
        return self

    def memories(self) -> Array:
        return np.zeros_like(super().memories())
