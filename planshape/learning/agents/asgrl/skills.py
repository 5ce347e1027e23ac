"""Q-learning with replay that anneals on success, as in ASGRL's code (Guan et al. 2022).

The paper's learner is one such skill for the whole task. ASGRL has several for each subgoal.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planshape.learning.agents import buffers
from planshape.learning.agents.buffers import Buffers, Learning
from planshape.learning.agents.shaped_reward import discount
from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import inline
from planshape.learning.engine.nodes import (
    Nodes,
    Room,
    first_best,
    no_nodes,
    nodes_with_room,
    slots_needed,
)
from planshape.learning.engine.rng import below, uniform
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.stepping import Sim, act

SUCCESSES_KEPT = 100_000  # Steps of successful attempts kept for replay, as in ASGRL's code.
PROBE_EPSILON = 0.05  # The ε of the papers' evaluation episodes.

SCHEDULE = record_type(
    episodes="i8",
    decay="f8",
    final_epsilon="f8",
    final_learning_rate="f8",
    replay_updates="i8",
    probe_every="i8",
)
SKILL = record_type(epsilon="f8", learning_rate="f8")

ATTEMPT = record_type(skill="i8", steps="i8", slot="i8")
"""The skill that is acting, for how long it has been, and its last choice."""


class Skills(NamedTuple):
    """Skill `i` has the nodes with memory `i`, and buffers `2i` (all) and `2i + 1` (successes)."""

    schedule: Array
    attempt: Array
    records: Array
    nodes: Nodes
    values: Array
    buffers: Buffers


def new_skills(count: int, parameters: Mapping[str, float]) -> Skills:
    given = {name: parameters[name] for name in SCHEDULE.names or () if name in parameters}
    schedule = single(SCHEDULE, **given)
    empty = buffers.no_buffers([FOREVER, SUCCESSES_KEPT] * count, int(parameters["replay_updates"]))
    return Skills(schedule, single(ATTEMPT), np.ones(count, SKILL), no_nodes(), np.zeros(1), empty)


def skills_with_room(skills: Skills, room: Room, bonuses: int = 1) -> Skills:
    # Each step is stored, and may be copied, along with the steps before it, on success.
    transitions = 2 * room.steps + int(skills.attempt["steps"][0])
    # A step that ends one skill starts another, and so meets a node of each.
    room = room._replace(steps=2 * room.steps)
    return skills._replace(
        nodes=nodes_with_room(skills.nodes, room),
        values=grown(skills.values, slots_needed(skills.nodes, room)),
        buffers=buffers.buffers_with_room(skills.buffers, transitions, bonuses),
    )


@inline
def begin_episode(sim: Sim, skills: Skills) -> None:
    """Mark every `probe_every`th episode as a probe: nearly greedy, but it still learns."""
    schedule = skills.schedule[0]
    schedule.episodes += 1  # The clock's count includes the episodes of revision's searches.
    sim.clock[0].probe = schedule.probe_every > 0 and schedule.episodes % schedule.probe_every == 0


@inline
def begin_attempt(skills: Skills, skill: int) -> None:
    skills.attempt[0].skill, skills.attempt[0].steps = skill, 0


@inline
def choose_action(sim: Sim, skills: Skills, node: Record) -> None:
    clock, attempt = sim.clock[0], skills.attempt[0]
    epsilon = PROBE_EPSILON if clock.probe else skills.records[attempt.skill].epsilon
    if uniform(clock) < epsilon:
        choice = below(clock, node.width)
    else:
        choice = first_best(skills.values, node)
    attempt.slot = node.row + choice
    act(sim, choice)


@inline
def learn(sim: Sim, skills: Skills, reward: float, after: Record, bonus: int) -> None:
    """Store the acting skill's last step, then replay from both of its buffers."""
    clock, attempt, skill = sim.clock[0], skills.attempt[0], skills.attempt[0].skill
    buffers.append(
        skills.buffers,
        2 * skill,
        buffers.number_of(skills.buffers, attempt.slot, reward, after, bonus),
    )
    attempt.steps += 1
    learning = Learning(skills.values, skills.records[skill].learning_rate, discount(clock))
    for buffer in range(2 * skill, 2 * skill + 2):
        buffers.replay(skills.buffers, buffer, skills.schedule[0].replay_updates, learning, clock)


@inline
def succeed(skills: Skills) -> None:
    """Keep the attempt among the successes, and lower the skill's ε and learning rate."""
    schedule, attempt = skills.schedule[0], skills.attempt[0]
    skill = skills.records[attempt.skill]
    buffers.copy_latest(skills.buffers, 2 * attempt.skill, attempt.steps, 2 * attempt.skill + 1)
    skill.epsilon = max(skill.epsilon * schedule.decay, schedule.final_epsilon)
    skill.learning_rate = max(skill.learning_rate * schedule.decay, schedule.final_learning_rate)
