"""ASGRL's meta controller: it picks an order of the subgoals, and a skill for each in turn."""

from typing import NamedTuple

import numpy as np

from planshape.learning.agents import buffers
from planshape.learning.agents.buffers import Buffers, Learning
from planshape.learning.engine import nodes
from planshape.learning.engine.arrays import Array, Record, grown, record_type, single
from planshape.learning.engine.jit import Kernel, inline, routine
from planshape.learning.engine.nodes import END, Nodes, Room
from planshape.learning.engine.rng import uniform

# The values in ASGRL's code.
GAMMA, LEARNING_RATE = 0.99, 0.5
EPSILON_DECAY, FINAL_EPSILON = 0.9, 0.05
BUFFER_SIZE, BATCHES, BATCH = 100, 5, 32

RECENT, BEST = 0, 1
"""The two buffers: the latest choices, and those of the best episodes."""

CONTROLLER = record_type(
    skills="i8",
    epsilon="f8",
    order="i8",
    next_order="i8",
    best_order="i8",
    best_score="i8",
    position="i8",  # In the order.
    history="i8",  # The slot of the last choice, which identifies all the choices so far.
    choices="i8",
    score="i8",
)


class Meta(NamedTuple):
    controller: Array
    orders: Array
    nodes: Nodes
    """A node is a (history, subgoal), and its choices are the subgoal's skills."""
    values: Array
    turns: Array
    """For each node, how often it has explored."""
    buffers: Buffers


def new_meta(orders: Array, skills: int) -> Meta:
    controller = single(CONTROLLER, skills=skills, epsilon=1.0)
    turns, empty = np.zeros(1, np.int64), buffers.no_buffers([BUFFER_SIZE, BUFFER_SIZE], BATCH)
    return Meta(controller, orders, nodes.no_nodes(), np.zeros(1), turns, empty)


def meta_with_room(meta: Meta, room: Room) -> Meta:
    room = room._replace(width=int(meta.controller["skills"][0]))
    slots = nodes.slots_needed(meta.nodes, room)
    met = nodes.nodes_with_room(meta.nodes, room._replace(states=slots))
    return meta._replace(
        nodes=met,
        values=grown(meta.values, slots),
        turns=grown(meta.turns, len(met.records)),
        buffers=buffers.buffers_with_room(meta.buffers, room.steps + 1),
    )


@inline
def _explores(meta: Meta, clock: Record) -> bool:
    return bool(uniform(clock) < (FINAL_EPSILON if clock.probe else meta.controller[0].epsilon))


@inline
def choose_order(meta: Meta, clock: Record) -> None:
    controller = meta.controller[0]
    controller.position = controller.history = controller.choices = controller.score = 0
    controller.order = controller.best_order
    if _explores(meta, clock):
        controller.order = controller.next_order
        controller.next_order = (controller.next_order + 1) % len(meta.orders)


@inline
def next_node(meta: Meta, achieved: Array) -> int:
    """The node of the first unachieved subgoal in this episode's order, or END if none is left."""
    controller = meta.controller[0]
    order = meta.orders[controller.order]
    while controller.position < len(order) and achieved[order[controller.position]]:
        controller.position += 1
    if controller.position == len(order):
        return END
    subgoal = order[controller.position]
    return nodes.find_or_add(meta.nodes, controller.history, subgoal, controller.skills)


@inline
def choose_skill(meta: Meta, node: int, clock: Record) -> int:
    controller, record = meta.controller[0], meta.nodes.records[node]
    choice = nodes.first_best(meta.values, record)
    if _explores(meta, clock):
        choice = meta.turns[node] % controller.skills
        meta.turns[node] += 1
    controller.history = record.row + choice
    return int(record.memory * controller.skills + choice)


@routine
def learn_from_skill(meta: Meta, succeeded: bool, following: int, clock: Record) -> None:
    controller = meta.controller[0]
    controller.choices += 1
    controller.score += succeeded
    learning = Learning(meta.values, LEARNING_RATE, GAMMA)
    after = meta.nodes.records[following]
    transition = buffers.number_of(meta.buffers, controller.history, 1.0 * succeeded, after, 0)
    buffers.append(meta.buffers, RECENT, transition)
    buffers.back_up(meta.buffers, transition, learning)
    for _ in range(BATCHES):
        for buffer in range(RECENT, BEST + 1):
            buffers.replay(
                meta.buffers,
                buffer,
                min(BATCH, buffers.size(meta.buffers, buffer)),
                learning,
                clock,
            )


@inline
def learn_from_episode(meta: Meta, reached_goal: bool) -> None:
    controller = meta.controller[0]
    score = meta.orders.shape[1] + 1 if reached_goal else controller.score
    if score > 0 and score >= controller.best_score:
        controller.best_score, controller.best_order = score, controller.order
        buffers.copy_latest(meta.buffers, RECENT, controller.choices, BEST)
    if reached_goal:
        controller.epsilon = max(controller.epsilon * EPSILON_DECAY, FINAL_EPSILON)


def greedy_skills(meta: Meta) -> Array:
    """For each subgoal, the skill that the controller runs when it does not explore."""
    skills = np.zeros(meta.orders.shape[1], np.int32)
    _follow_best_order(meta, skills)
    return skills


@Kernel
def _follow_best_order(meta: Meta, skills: Array) -> None:
    controller, history = meta.controller[0], 0
    for subgoal in meta.orders[controller.best_order]:
        # A subgoal with no node was achieved along with the one before it, or never reached.
        node = nodes.find(meta.nodes, history, subgoal)
        choice = nodes.first_best(meta.values, meta.nodes.records[node])
        skills[subgoal] = subgoal * controller.skills + choice
        if node:
            history = meta.nodes.records[node].row + choice
