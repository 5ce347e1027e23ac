"""ASGRL (Guan, Sreedharan and Kambhampati 2022): diverse skills for each subgoal of the plan."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import networkx as nx
import numpy as np

from planshape.errors import InputError
from planshape.learning.agents.asgrl import metacontroller as control
from planshape.learning.agents.asgrl import skills as skill
from planshape.learning.agents.asgrl.strict import StrictProgress
from planshape.learning.agents.base import Agent
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, inline
from planshape.learning.engine.nodes import (
    END,
    Nodes,
    Room,
    current_node,
    find_or_add,
    no_nodes,
    nodes_with_room,
    slots_needed,
)
from planshape.learning.engine.simulation import Simulation
from planshape.learning.engine.stepping import (
    SUCCESS,
    TERMINAL,
    Sim,
    close_episode,
    episode_over,
    proceed,
    request,
)
from planshape.shaping.plan import CompiledPlan

MOST_ORDERS = 1000
LOWEST_BONUS = -5.0
SMOOTHING = 1e-6

LEARNER = record_type(skills="i8", skill_steps="i8", diversity="f8", tracker="i8")


class Landings(NamedTuple):
    """For each (state, subgoal), how often each skill has ended there, and what that earns it."""

    nodes: Nodes
    counts: Array
    bonuses: Array


class AsgrlArrays(NamedTuple):
    learner: Array
    skills: skill.Skills
    meta: control.Meta
    landings: Landings
    achieved: Array
    """For each tracker state and subgoal."""


@inline
def _land(sim: Sim, asgrl: AsgrlArrays) -> int:
    """Count the skill's end here, and give the index of its bonus: α ln p(z | s′), clipped."""
    learner, landings, acting = asgrl.learner[0], asgrl.landings, asgrl.skills.attempt[0].skill
    node = find_or_add(landings.nodes, sim.clock[0].state, acting // learner.skills, learner.skills)
    row = landings.nodes.records[node].row
    landings.counts[row + acting % learner.skills] += 1
    total = 0.0
    for slot in range(row, row + learner.skills):
        total += landings.counts[slot] + SMOOTHING
    for slot in range(row, row + learner.skills):
        share = (landings.counts[slot] + SMOOTHING) / total
        landings.bonuses[slot] = max(learner.diversity * math.log(share), LOWEST_BONUS)
    return int(row + acting % learner.skills)


@inline
def _learn_from_step(sim: Sim, asgrl: AsgrlArrays) -> tuple[bool, bool]:
    """Whether the skill has ended, and whether it succeeded."""
    clock, learner, skills = sim.clock[0], asgrl.learner[0], asgrl.skills
    attempt = skills.attempt[0]
    terminal = clock.tracker != learner.tracker or clock.flags & TERMINAL != 0
    died = clock.flags & (TERMINAL | SUCCESS) == TERMINAL
    succeeded = asgrl.achieved[clock.tracker, attempt.skill // learner.skills] and not died
    node = END if terminal else current_node(sim, skills.nodes, attempt.skill)
    bonus = _land(sim, asgrl) if terminal else 0
    skill.remember(skills, 1.0 * succeeded, skills.nodes.records[node], bonus)
    skill.rehearse(sim, skills, asgrl.landings.bonuses)
    if succeeded:
        skill.succeed(skills)
    return terminal or episode_over(sim) or attempt.steps >= learner.skill_steps, succeeded


@Kernel
def _learn(sim: Sim, asgrl: AsgrlArrays) -> tuple[int, int, int]:
    clock, skills, meta = sim.clock[0], asgrl.skills, asgrl.meta
    while proceed(sim):
        ended = succeeded = True
        if clock.length:
            ended, succeeded = _learn_from_step(sim, asgrl)
        else:
            skill.begin_episode(sim, skills)
            control.choose_order(meta, clock)
        if ended:
            goes_on = succeeded and not episode_over(sim)
            following = control.next_node(meta, asgrl.achieved[clock.tracker]) if goes_on else END
            if clock.length:
                control.learn_from_skill(meta, succeeded, following, clock)
            if following == END:
                control.learn_from_episode(meta, clock.flags & SUCCESS != 0)
                close_episode(sim)
                continue
            skill.begin_attempt(skills, control.choose_skill(meta, following, clock))
            asgrl.learner[0].tracker = clock.tracker
        node = current_node(sim, skills.nodes, skills.attempt[0].skill)
        skill.choose_action(sim, skills, skills.nodes.records[node])
    return request(sim)


class Asgrl(Agent):
    kernel = _learn
    stride = 1 << 12

    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        super().__init__(simulation, parameters)
        measure = simulation.tracking.measure
        assert isinstance(measure, StrictProgress)
        if not measure.size:
            raise InputError("asgrl learns a skill for each subgoal, and this plan has none")
        count = int(parameters["skills"])
        orders = np.array(list(islice(nx.all_topological_sorts(measure.graph), MOST_ORDERS)))
        own = {name: parameters[name] for name in ("skills", "skill_steps", "diversity")}
        self.arrays = AsgrlArrays(
            single(LEARNER, **own),
            skill.new_skills(count * measure.size, parameters),
            control.new_meta(orders, count),
            Landings(no_nodes(), np.zeros(1), np.zeros(1)),
            np.zeros((1, measure.size), np.bool_),
        )
        self._trackers_known = 1

    @staticmethod
    def measure(plan: CompiledPlan) -> StrictProgress:
        return StrictProgress(plan.subgoals)

    def arrays_with(self, room: Room) -> AsgrlArrays:
        learner, skills, meta, (nodes, counts, bonuses), _ = self.arrays
        per_skill = room._replace(width=int(learner["skills"][0]))
        slots = slots_needed(nodes, per_skill)
        self.arrays = arrays = AsgrlArrays(
            learner,
            skill.skills_with_room(skills, room),
            control.meta_with_room(meta, room),
            Landings(nodes_with_room(nodes, room), grown(counts, slots), grown(bonuses, slots)),
            self._achieved(),
        )
        return arrays

    def _achieved(self) -> Array:
        tracking = self.simulation.tracking
        achieved = grown(self.arrays.achieved, len(tracking.states))
        for tracker in range(self._trackers_known, len(tracking.states)):
            achieved[tracker, list(tracking.measure.achieved(tracking.states[tracker]))] = True
        self._trackers_known = len(tracking.states)
        self.arrays = self.arrays._replace(achieved=achieved)
        return achieved

    def freeze(self) -> Nodes:
        self._greedy_skills = control.greedy_skills(self.arrays.meta)
        return skill.frozen_nodes(self.arrays.skills)

    def memories(self) -> Array:
        """The greedy skill for the first subgoal of the best order that is not achieved."""
        order = self.arrays.meta.orders[self.arrays.meta.controller["best_order"][0]]
        waiting = order[np.argmin(self._achieved()[:, order], axis=1)]
        return self._greedy_skills[waiting]
