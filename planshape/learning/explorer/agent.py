"""The explorer's loop: learn from the last step, then exploit, try something, travel or give up."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.arrays import Array, grown, record_type, single
from planshape.learning.explorer import frontier as front
from planshape.learning.explorer import routes as route
from planshape.learning.explorer import schedule as shares
from planshape.learning.explorer.model import Model, empty_model, model_with_room, observe, tries
from planshape.learning.explorer.values import Values, allow_for, no_values, sweep, values_with_room
from planshape.learning.jit import Kernel, inline, routine
from planshape.learning.nodes import END, Nodes, Room, current_node
from planshape.learning.simulation import FOREVER, Simulation
from planshape.learning.stepping import (
    CUT,
    Sim,
    act,
    close_episode,
    episode_over,
    give_up,
    memory,
    proceed,
    request,
)
from planshape.learning.table import BlackBoxTable

GIVE_UP = route.NO_ROUTE
WORK_PER_CALL = 1 << 19
"""Backups and expansions, after which the kernel lets Python look for Ctrl-C."""

LEARNER = record_type(
    node="i8",
    tracker="u2",
    exploiting="?",
    longest_cut="i8",  # An env may have a time limit of its own.
    may_hide_state="?",
    keyed_on_tracker="?",
    work="i8",
)


class ExplorerArrays(NamedTuple):
    learner: Array
    schedule: Array
    model: Model
    values: Values
    frontier: front.Frontier
    routes: route.Routes
    exploited_in: Array
    """For each node, the last episode that exploited it."""


@routine
def _begin_round(ex: ExplorerArrays, quota: int) -> None:
    schedule = ex.schedule[0]
    ex.frontier.round[0].quota = quota
    schedule.round_start, schedule.round_tries = schedule.effort, shares.SHORTEST_BURST // 10
    front.rescore_all(ex.model, ex.frontier)
    route.forget_distances(ex.routes)


@inline
def _key_on_tracker(ex: ExplorerArrays) -> None:
    """Start a new model, in which the tracker's state stands in for what the observation hides."""
    learner, totals, schedule = ex.learner[0], ex.model.totals[0], ex.schedule[0]
    learner.keyed_on_tracker, learner.may_hide_state = True, False
    totals.oldest, totals.random = ex.model.nodes.used[0].nodes, False
    schedule.best_rank = 0
    _begin_round(ex, 1)


@inline
def _arrive(sim: Sim, ex: ExplorerArrays) -> int:
    known = ex.model.nodes.used[0].nodes
    node = current_node(sim, ex.model.nodes, memory(sim) * ex.learner[0].keyed_on_tracker)
    standing, rank = ex.frontier.nodes[node], sim.clock[0].rank
    if node == known:
        ex.values.nodes[node].value = ex.values.sweeper[0].floor
    if node == known or (node != END and rank != standing.rank):
        # The latest visit sets the rank, so one wrong label does not mislead for ever.
        standing.rank = rank
        front.rescore(ex.model, ex.frontier, node)
        shares.note_rank(ex.schedule[0], rank)
        if ex.schedule[0].arm != shares.BLIND and standing.score > ex.routes.router[0].aim:
            route.aim_at(ex.routes, standing.score)
    return node


@inline
def _learn_from_step(sim: Sim, ex: ExplorerArrays, node: int) -> bool:
    """Says whether the outcome seems to depend on the tracker's state."""
    clock, learner, model = sim.clock[0], ex.learner[0], ex.model
    slot = model.nodes.records[learner.node].row + clock.choice
    if tries(model, slot) == 0:
        ex.schedule[0].last_novelty = ex.schedule[0].effort
    varied = observe(model, learner.node, slot, node, clock.reward)
    if varied and not model.totals[0].random:
        model.totals[0].random = True
        _begin_round(ex, ex.frontier.round[0].quota)
    if ex.frontier.nodes[learner.node].score:
        front.rescore(model, ex.frontier, learner.node)
    allow_for(model, ex.values, clock.reward)
    learner.work += sweep(model, ex.values, learner.node)
    if clock.flags & CUT:
        learner.longest_cut = max(learner.longest_cut, clock.length)
    other_history = model.slots[slot].tracker != learner.tracker
    model.slots[slot].tracker = learner.tracker
    return bool(varied and other_history)


@inline
def _exploit(sim: Sim, ex: ExplorerArrays, node: int) -> int:
    """The greedy choice, unless the model knows of nothing to gain from here."""
    value, episode = ex.values.nodes[node].value, sim.clock[0].episodes + 1
    circling = ex.exploited_in[node] == episode and value <= 0 and not ex.model.totals[0].random
    ex.exploited_in[node] = episode
    if circling or value <= ex.values.sweeper[0].floor:
        return GIVE_UP
    return int(ex.model.nodes.records[node].best)


@inline
def _take_aim(sim: Sim, ex: ExplorerArrays) -> None:
    """An episode starts at its arm's aim, which falls as each score runs out."""
    arm, aim = ex.schedule[0].arm, ex.routes.router[0].aim
    if sim.clock[0].length == 0 or aim == front.ANY_OPEN:
        aim = (
            front.random_score(ex.frontier, sim.clock[0]) if arm == shares.RANDOM_RANK else FOREVER
        )
    aim = front.ANY_OPEN if arm == shares.BLIND else front.highest_score(ex.frontier, aim)
    route.aim_at(ex.routes, aim)


@inline
def _set_out(sim: Sim, ex: ExplorerArrays, node: int) -> bool:
    """Find a route. Only at the start, where a reset cannot help, settle for a lower score."""
    clock, learner, router = sim.clock[0], ex.learner[0], ex.routes.router[0]
    steps_left = (learner.longest_cut or clock.episode_limit) - clock.length
    while True:
        from_memory = router.trusted <= router.search
        found = route.find_route(ex.model, ex.frontier, ex.routes, node, steps_left)
        learner.work += router.expanded
        ex.schedule[0].effort += router.expanded / shares.EXPANSIONS_PER_STEP
        if found or clock.length or not (from_memory or router.next_best):
            return found
        if not from_memory:
            router.aim = router.next_best
        route.forget_distances(ex.routes)


@routine
def _explore(sim: Sim, ex: ExplorerArrays, node: int) -> int:
    clock, schedule, router = sim.clock[0], ex.schedule[0], ex.routes.router[0]
    if not front.is_target(ex.frontier, node, router.aim) or clock.length == 0:
        choice = route.onward_choice(ex.frontier, ex.routes, node)
        if choice != route.NO_ROUTE:
            return choice
    if shares.change_arm(schedule) and clock.length:
        return GIVE_UP
    _take_aim(sim, ex)
    if not _set_out(sim, ex, node):
        return GIVE_UP
    if router.target != node:
        return route.onward_choice(ex.frontier, ex.routes, node)
    schedule.round_tries += 1
    return front.least_tried_choice(ex.model, ex.model.nodes.records[node], clock)


@inline
def _choose(sim: Sim, ex: ExplorerArrays, node: int) -> int:
    clock, learner, schedule = sim.clock[0], ex.learner[0], ex.schedule[0]
    if clock.length == 0:
        learner.exploiting = schedule.owed > 0
    if learner.exploiting:
        choice = _exploit(sim, ex, node)
        if choice != GIVE_UP:
            schedule.owed -= 1
            return choice
        learner.exploiting = False
        if clock.length == 0:
            schedule.owed = 0
    shares.spend_exploring(schedule, ex.frontier.round[0].quota, ex.model.totals[0].random)
    return _explore(sim, ex, node)


@Kernel
def _learn(sim: Sim, ex: ExplorerArrays) -> tuple[int, int, int]:
    clock, learner, schedule = sim.clock[0], ex.learner[0], ex.schedule[0]
    learner.work = 0
    while proceed(sim):
        node = _arrive(sim, ex)
        hidden_state = clock.length > 0 and _learn_from_step(sim, ex, node)
        round_over = ex.frontier.round[0].open == 0 or shares.round_has_stalled(schedule)
        fruitless = round_over and clock.first_goal == 0
        if learner.may_hide_state and (hidden_state or fruitless):
            _key_on_tracker(ex)
            choice = GIVE_UP
        else:
            if round_over:
                _begin_round(ex, 2 * ex.frontier.round[0].quota)
            choice = GIVE_UP if episode_over(sim) else _choose(sim, ex, node)
        learner.node, learner.tracker = node, clock.tracker
        if choice != GIVE_UP:
            act(sim, choice)
        elif episode_over(sim):
            close_episode(sim)
        else:
            give_up(sim)
        if learner.work > WORK_PER_CALL:
            clock.last_step = clock.steps
    return request(sim)


class Explorer(Agent):
    kernel = _learn
    stride = 1 << 13

    def __init__(self, simulation: Simulation, parameters: Mapping[str, float]) -> None:
        super().__init__(simulation, parameters)
        clock, tracking = simulation.clock, simulation.tracking
        # A world's state is all that there is to know; an env's observation may not be.
        may_hide_state = isinstance(simulation.table, BlackBoxTable) and tracking.guides
        self.arrays = ExplorerArrays(
            single(LEARNER, may_hide_state=may_hide_state),
            single(shares.SCHEDULE),
            empty_model(),
            no_values(float(clock["gamma"]), int(clock["episode_limit"])),
            front.empty_frontier(tracking.ranks),
            route.no_routes(),
            np.zeros(1, np.uint32),
        )

    def arrays_with(self, room: Room) -> ExplorerArrays:
        old = self.arrays
        model = model_with_room(old.model, room)
        self.arrays = arrays = ExplorerArrays(
            old.learner,
            old.schedule,
            model,
            values_with_room(old.values, model),
            front.frontier_with_room(old.frontier, model),
            route.routes_with_room(old.routes, model),
            grown(old.exploited_in, len(model.incoming)),
        )
        return arrays

    def freeze(self) -> Nodes:
        nodes: Nodes = self.arrays.model.nodes
        return nodes

    def memories(self) -> Array:
        return super().memories() * self.arrays.learner["keyed_on_tracker"][0]
