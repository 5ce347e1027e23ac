"""The explorer's loop: learn from the last step, then choose the next."""

import numpy as np

from planshape.learning.agents.base import Agent
from planshape.learning.agents.explorer import knowledge, updating
from planshape.learning.agents.explorer.aliasing import state_is_hidden
from planshape.learning.agents.explorer.choosing import GIVE_UP, choose
from planshape.learning.agents.explorer.knowledge import Knowledge
from planshape.learning.agents.explorer.ranks import plan_ranks, reranked
from planshape.learning.agents.explorer.tuning import VAST, WORK_PER_CALL
from planshape.learning.agents.q import QLearning
from planshape.learning.engine import stepping
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.jit import Kernel
from planshape.learning.engine.nodes import Nodes, Room
from planshape.learning.engine.stepping import ORIGIN, Sim
from planshape.learning.engine.tracking import TrackerTable
from planshape.learning.settings import Settings


@Kernel
def _learn(sim: Sim, known: Knowledge) -> tuple[int, int, int]:
    clock, learner = sim.clock[0], known.learner[0]
    while stepping.proceed(sim):
        node, choice = updating.arrive(sim, known), GIVE_UP
        depends_on_history = clock.length > 0 and updating.learn_from_step(sim, known, node)
        fruitless = clock.first_goal == 0 and updating.round_over(known)
        if learner.steered:
            choice = GIVE_UP if stepping.episode_over(sim) else choose(sim, known, node)
        elif learner.may_hide_state and (depends_on_history or fruitless):
            updating.key_on_tracker(known)
        elif learner.black_box and state_is_hidden(known.repeats[0]):
            learner.resigned = True
        else:
            if updating.round_over(known):
                updating.begin_round(known, 2 * known.frontier.round[0].quota)
            if not stepping.episode_over(sim):
                choice = choose(sim, known, node)
        learner.node, learner.rank = node, clock.rank
        learner.succeeded = stepping.has_succeeded(sim)
        if choice != GIVE_UP:
            stepping.act(sim, choice)
        elif stepping.episode_over(sim):
            stepping.close_episode(sim)
        else:
            stepping.give_up(sim)
        if learner.work > WORK_PER_CALL or learner.resigned:
            learner.work, clock.last_step = 0, clock.steps
    return stepping.request(sim)


class Explorer(Agent):
    kernel = _learn
    stride = 1 << 13
    arrays: Knowledge
    resignation = "the observation hides state, so no graph of observations can be trusted"

    def new_arrays(self) -> Knowledge:
        self.simulation.tracking.ranked = True
        return knowledge.no_knowledge(self.simulation)

    def grown_arrays(self, room: Room) -> Knowledge:
        return knowledge.knowledge_with_room(self.arrays, room)

    def replanned(self, earlier: TrackerTable, has_same_goal: bool) -> Agent:
        """Keep the graph and its values, which do not depend on the plan, and rank it anew.

        But a few fruitless walks through a vast world would only mislead it. They meet late
        subgoals by chance, far from the start, where those must first be undone.
        """
        known, simulation = self.arrays, self.simulation
        is_vast = known.frontier.round["open"][0] > VAST * known.graph.nodes.used["nodes"][0]
        if known.learner["keyed_on_tracker"][0] or (is_vast and not simulation.clock["first_goal"]):
            return super().replanned(earlier, has_same_goal=False)
        simulation.tracking.ranked = True
        labels = simulation.table.states["label"][known.graph.nodes.records["state"]]
        ranks = plan_ranks(known.graph, labels, simulation.visits, simulation.tracking)
        self.arrays = reranked(known, ranks, simulation.tracking.ranks)
        known.schedule["best_rank"] = known.schedule["goal_rank"] = known.schedule["burst_end"] = 0
        return self

    def steer(self, ranks: Array, quota: int) -> None:
        """Until `release`, only head for the highest ranks, and try each choice `quota` times.

        `ranks` has one for each node. The simulation's tracker table must give the same.
        """
        known, learner = self.arrays, self.arrays.learner[0]
        if not learner["steered"]:
            own_ranks = known.frontier.nodes["rank"][: len(ranks)].copy()
            self._own = own_ranks, known.schedule.copy(), int(known.frontier.round["quota"][0])
            learner["steered"], learner["practising"], known.schedule[:] = True, False, 0
            learner["keyed_on_tracker"] = learner["black_box"]
        known.frontier.round["quota"] = quota
        self.arrays = reranked(known, ranks, self.simulation.tracking.ranks)

    def release(self) -> None:
        """Go on learning as before `steer`, by the simulation's tracker table."""
        known, simulation = self.arrays, self.simulation
        ranks, known.schedule[:], known.frontier.round["quota"] = self._own
        known.learner["steered"], known.schedule["burst_end"] = False, 0
        found = known.graph.nodes.records["state"][len(ranks) : known.graph.nodes.used["nodes"][0]]
        labels = simulation.table.states["label"][found].tolist()
        more = [simulation.tracking.follow(ORIGIN, label)[1] for label in labels]
        self.arrays = reranked(known, np.append(ranks, more), simulation.tracking.ranks)

    def successor(self) -> Agent:
        """Q-learning, which needs no graph, takes over if the observation hides state."""
        if self.arrays.learner["resigned"][0]:
            return QLearning(self.simulation, Settings("q").all_parameters())
        return self

    def freeze(self) -> Nodes:
        return self.arrays.graph.nodes

    def memories(self) -> Array:
        return super().memories() * self.arrays.learner["keyed_on_tracker"][0]
