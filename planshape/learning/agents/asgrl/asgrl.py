"""ASGRL (Guan, Sreedharan and Kambhampati 2022): diverse skills for each subgoal of the plan."""

import math
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import networkx as nx
import numpy as np

from planshape.errors import InputError
from planshape.learning.agents.asgrl import metacontroller, skills
from planshape.learning.agents.base import Agent
from planshape.learning.engine import nodes, stepping
from planshape.learning.engine.arrays import Array, grown, record_type, single
from planshape.learning.engine.jit import Kernel, inline
from planshape.learning.engine.nodes import END, Nodes, Room
from planshape.learning.engine.stepping import TERMINAL, Sim
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.plan import CompiledPlan

MOST_ORDERS = 1000  # Orders of the subgoals that the controller tries, as there can be billions.
LOWEST_BONUS = -5.0  # Where ASGRL's code clips the diversity bonus.
SMOOTHING = 1e-6  # Added to each count, so that no share is 0.

LEARNER = record_type(skills="i8", skill_steps="i8", diversity="f8", tracker="i8")


class AsgrlArrays(NamedTuple):
    learner: Array
    skills: skills.Skills
    meta: metacontroller.Meta
    ends: Nodes
    """A node for each (state, subgoal) at which a skill has ended, with a slot for each skill."""
    end_counts: Array
    achieved: Array
    """For each tracker state and subgoal, whether the subgoal is achieved."""


@inline
def _count_end(sim: Sim, asgrl: AsgrlArrays) -> int:
    """Count the skill's end in this state. Returns the index of its bonus, α ln p(z | s′)."""
    learner, counts, acting = asgrl.learner[0], asgrl.end_counts, asgrl.skills.attempt[0].skill
    node = nodes.find_or_add(
        asgrl.ends, sim.clock[0].state, acting // learner.skills, learner.skills
    )
    row = asgrl.ends.records[node].row
    counts[row + acting % learner.skills] += 1
    total = 0.0
    for slot in range(row, row + learner.skills):
        total += counts[slot] + SMOOTHING
    for slot in range(row, row + learner.skills):
        bonus = learner.diversity * math.log((counts[slot] + SMOOTHING) / total)
        asgrl.skills.buffers.bonuses[slot] = max(bonus, LOWEST_BONUS)
    return int(row + acting % learner.skills)


@inline
def _learn_from_step(sim: Sim, asgrl: AsgrlArrays) -> tuple[bool, bool]:
    """Train the acting skill. Returns whether it has ended, and whether it succeeded."""
    clock, learner, attempt = sim.clock[0], asgrl.learner[0], asgrl.skills.attempt[0]
    terminal = clock.tracker != learner.tracker or clock.flags & TERMINAL != 0
    died = clock.flags & TERMINAL != 0 and not stepping.has_succeeded(sim)
    succeeded = asgrl.achieved[clock.tracker, attempt.skill // learner.skills] and not died
    node = END if terminal else nodes.current_node(sim, asgrl.skills.nodes, attempt.skill)
    bonus = _count_end(sim, asgrl) if terminal else 0
    skills.learn(sim, asgrl.skills, 1.0 * succeeded, asgrl.skills.nodes.records[node], bonus)
    if succeeded:
        skills.succeed(asgrl.skills)
    return terminal or stepping.episode_over(sim) or attempt.steps >= learner.skill_steps, succeeded


@Kernel
def _learn(sim: Sim, asgrl: AsgrlArrays) -> tuple[int, int, int]:
    clock, meta = sim.clock[0], asgrl.meta
    while stepping.proceed(sim):
        ended = succeeded = True
        if clock.length:
            ended, succeeded = _learn_from_step(sim, asgrl)
        else:
            skills.begin_episode(sim, asgrl.skills)
            metacontroller.choose_order(meta, clock)
        if ended:
            following = END
            if succeeded and not stepping.episode_over(sim):
                following = metacontroller.next_node(meta, asgrl.achieved[clock.tracker])
            if clock.length:
                metacontroller.learn_from_skill(meta, succeeded, following, clock)
            if following == END:
                metacontroller.learn_from_episode(meta, stepping.has_succeeded(sim))
                stepping.close_episode(sim)
                continue
            skills.begin_attempt(asgrl.skills, metacontroller.choose_skill(meta, following, clock))
            asgrl.learner[0].tracker = clock.tracker
        node = nodes.current_node(sim, asgrl.skills.nodes, asgrl.skills.attempt[0].skill)
        skills.choose_action(sim, asgrl.skills, asgrl.skills.nodes.records[node])
    return stepping.request(sim)


class Asgrl(Agent):
    kernel = _learn
    stride = 1 << 12
    arrays: AsgrlArrays
    _trackers_known = 1

    def new_arrays(self) -> AsgrlArrays:
        measure = self.simulation.tracking.measure
        assert isinstance(measure, PlanProgress)
        if not measure.size:
            raise InputError("asgrl learns a skill for each subgoal, and this plan has none")
        count = int(self.parameters["skills"])
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(measure.size))
        graph.add_edges_from((first, each.id) for each in measure.subgoals for first in each.after)
        orders = np.array(list(islice(nx.all_topological_sorts(graph), MOST_ORDERS)))
        own = {name: self.parameters[name] for name in ("skills", "skill_steps", "diversity")}
        return AsgrlArrays(
            single(LEARNER, **own),
            skills.new_skills(count * measure.size, self.parameters),
            metacontroller.new_meta(orders, count),
            nodes.no_nodes(),
            np.zeros(1),
            np.zeros((1, measure.size), np.bool_),
        )

    @staticmethod
    def measure(plan: CompiledPlan) -> PlanProgress:
        """ASGRL never skips: a subgoal needs its own test to pass, and all before it."""
        return PlanProgress([replace(subgoal, skippable=False) for subgoal in plan.subgoals])

    def grown_arrays(self, room: Room) -> AsgrlArrays:
        learner, old_skills, meta, ends, end_counts, _ = self.arrays
        slots = nodes.slots_needed(ends, room._replace(width=int(learner["skills"][0])))
        return AsgrlArrays(
            learner,
            skills.skills_with_room(old_skills, room, bonuses=slots),
            metacontroller.meta_with_room(meta, room),
            nodes.nodes_with_room(ends, room),
            grown(end_counts, slots),
            self._achieved(),
        )

    def _achieved(self) -> Array:
        tracking = self.simulation.tracking
        achieved = grown(self.arrays.achieved, len(tracking.states))
        for tracker in range(self._trackers_known, len(tracking.states)):
            achieved[tracker, list(tracking.measure.achieved(tracking.states[tracker]))] = True
        self._trackers_known = len(tracking.states)
        self.arrays = self.arrays._replace(achieved=achieved)
        return achieved

    def freeze(self) -> Nodes:
        self._greedy_skills = metacontroller.greedy_skills(self.arrays.meta)
        nodes.freeze_greedy(self.arrays.skills.nodes, self.arrays.skills.values)
        return self.arrays.skills.nodes

    def memories(self) -> Array:
        """For each tracker state, the greedy skill of the next subgoal in the best order."""
        order = self.arrays.meta.orders[self.arrays.meta.controller["best_order"][0]]
        waiting = order[np.argmin(self._achieved()[:, order], axis=1)]
        return self._greedy_skills[waiting]
