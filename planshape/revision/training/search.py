"""Gather evidence from a simulation, and steer the explorer to the labels that are in doubt."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np

from planshape.bitsets import members
from planshape.learning.agents.base import Agent
from planshape.learning.agents.explorer.explorer import Explorer
from planshape.learning.agents.explorer.learned_graph import empty_graph
from planshape.learning.engine.arrays import Array
from planshape.learning.engine.simulation import FOREVER, Simulation
from planshape.learning.engine.stepping import RANDOM
from planshape.learning.engine.table import WorldTable
from planshape.revision import constants
from planshape.revision.evidence import UNNUMBERED, Effort, Evidence
from planshape.revision.listing import hides_steps
from planshape.revision.record import TrainingTime
from planshape.revision.reviser import Reviser
from planshape.revision.training.journal import Journal
from planshape.revision.training.kernels import TALLY, abandon_episode, count_tries
from planshape.revision.training.steering import Steering
from planshape.tasks.task import Task


def tries_needed(failure_rate: float, risk: float) -> int:
    """How many tries an action that works needs, for all to fail with at most this risk."""
    return max(1, math.ceil(math.log(risk, failure_rate))) if failure_rate else 1


class Search:
    """Create it before the simulation's first step."""

    def __init__(
        self, task: Task, simulation: Simulation, confidence: float, every_edit: bool = False
    ) -> None:
        self._simulation, self._journal = simulation, Journal(simulation)
        self.evidence = Evidence(task.plan.model, simulation.table.labels.__getitem__, confidence)
        self.reviser = Reviser(task.plan, self.evidence, every_edit)
        self.steps, self._quota, self._choices = 0, 1, 0
        self.is_world = isinstance(simulation.table, WorldTable)
        """A world never changes, and lists its outcomes, so one try shows if a step is random."""
        self._steering = Steering(simulation, self.evidence, by_label=not self.is_world)
        self._spent: Counter[int] = Counter()
        self._shelved: dict[int, int] = {}
        """For each label that the explorer could not get to, the step at which to try again."""
        self._renew()

    def renew_if_due(self, has_doubts: bool) -> None:
        """An env may change, so its labels are searched again each time that the run has grown."""
        growth = 2 if has_doubts else constants.RENEWAL_GROWTH
        is_due = self._simulation.steps > growth * self._renewed + constants.FIRST_RENEWAL
        if is_due and not self.is_world:
            self._renew()

    def _renew(self) -> None:
        """Forget what has been tried."""
        self._explorer: Explorer | None = None
        self._is_shared = self._is_steered = False
        self._renewed = self._simulation.steps
        self._labels = np.full(1, UNNUMBERED)
        self.evidence.renew()

    def share(self, learner: Agent) -> None:
        """Search with the learner itself if it can, as its own tries then count too."""
        if self.is_world and isinstance(learner, Explorer) and learner is not self._explorer:
            self._explorer, self._is_shared, self._labels = learner, True, np.full(1, UNNUMBERED)

    def read(self) -> None:
        """Add what has happened since the last reading to the evidence."""
        evidence, experience = self.evidence, self._journal.read()
        simulation = self._simulation
        is_fixed = self.is_world and simulation.table.outcomes[1]["flags"] != RANDOM
        for key, times in experience.starts:
            evidence.see_start(key, times * constants.CERTAIN if is_fixed else times)
        for change in experience.changes:
            evidence.see(*change)
        for key, pay, times in experience.endings:
            self.reviser.goals.see(evidence.read(key), pay, times)
        self._count_tries()

    def _count_tries(self) -> None:
        evidence, simulation = self.evidence, self._simulation
        graph = self._explorer.arrays.graph if self._explorer else empty_graph()
        nodes = graph.nodes.records[len(self._labels) : graph.nodes.used["nodes"][0]]
        keys = self._steering.label_keys(nodes).tolist()
        self._labels = np.append(self._labels, np.array([*map(evidence.number, keys)], int))
        edges = graph.edges[1 : graph.totals["edges"][0]]
        evidence.hides_steps = evidence.hides_steps or hides_steps(
            self._labels, edges["source"], edges["target"]
        )
        self._tallies = tallies = np.zeros(len(evidence.labels), TALLY)
        count_tries(simulation.arrays(), graph, self._labels, self._quota, tallies)
        if not self.is_world:
            tallies["random"] = graph.totals["random"][0]
        self._choices = int(tallies["choices"].sum())
        evidence.dead_ends = _mask(tallies["states"] == 0)
        for label in members(
            _mask(tallies["fewest"] > 0) & evidence.searchable & ~evidence.surveyed
        ):
            if tallies[label]["fewest"] >= self._tries(label, is_thorough=False):
                evidence.surveyed |= 1 << label
        for label in members(evidence.surveyed & ~evidence.verified):
            states, _, fewest, *_ = tallies[label].item()
            if fewest >= self._tries(label, is_thorough=True) and not self._unsurveyed_way(label):
                evidence.finish_search(label, Effort(fewest, states))

    def _unsurveyed_way(self, label: int) -> list[int]:
        """Where labels hide steps, those before this one may lead to more of its states."""
        evidence = self.evidence
        way = evidence.way_to(label) if evidence.hides_steps else ()
        return [each for each in way if not evidence.surveyed >> each & 1]

    def _tries(self, label: int, is_thorough: bool) -> int:
        """How often each choice in the label must be tried."""
        _, choices, _, _, is_random = self._tallies[label].item()
        slip = float(self._simulation.clock["slip"])
        with_chance = 1 - (1 - slip) * (1 - constants.ASSUMED_FAILURE_RATE)
        rate = min(constants.HIGHEST_FAILURE_RATE, with_chance if is_random else slip)
        if not is_thorough:
            return tries_needed(rate, constants.SURVEY_RISK)
        risk = (1 - self.evidence.confidence) / max(1, self._choices)
        if self.is_world or is_random:
            return tries_needed(rate, risk)
        cautious = constants.CAUTIOUS_TRIES // max(1, choices)
        cautious = min(
            cautious, tries_needed(min(with_chance, constants.HIGHEST_FAILURE_RATE), risk)
        )
        return max(tries_needed(rate, risk), cautious, constants.FEWEST_TRIES)

    def turns(self, allowance: float) -> Iterator[int]:
        """Search the labels in doubt, for at most so many steps. It gives each step to go to.

        A label is first only surveyed, since that mostly ends the doubt about it.
        """
        if self.reviser.wants_starts:
            yield from self._start_turns()
            return
        self.read()
        evidence, simulation = self.evidence, self._simulation
        labels = self.reviser.doubts()
        last_step, surveyed, stalled = simulation.steps + int(allowance), evidence.surveyed, 0
        ways = ([x, *(self._unsurveyed_way(x) if surveyed >> x & 1 else ())] for x in labels)
        open_labels = filter(self._is_open, chain.from_iterable(ways))
        queue = list(dict.fromkeys(islice(open_labels, constants.MOST_LABELS_IN_DOUBT)))
        while simulation.steps < last_step:
            done = evidence.surveyed & ~surveyed
            if not (queue := [x for x in queue if self._is_open(x) and not done >> x & 1]):
                break
            queue.sort(key=lambda label: self._spent[label] // constants.STEPS_PER_VISIT)
            is_thorough = surveyed >> queue[0] & 1
            alike = (each for each in queue if surveyed >> each & 1 == is_thorough)
            wanted, began = list(islice(alike, constants.LABELS_AT_ONCE)), simulation.steps
            self._steer(wanted, max(self._tries(each, bool(is_thorough)) for each in wanted))
            # Only the learner may have been there, so finding the way counts as progress too.
            watched = [*wanted, *chain.from_iterable(map(evidence.way_to, wanted))]
            before, missing = self._tallies[watched], int(self._tallies[wanted]["missing"].sum())
            steps = max(missing, constants.SHORTEST_SEARCH_TURN, stalled // 2)
            steps = max(steps, int(constants.SEARCH_TURN_SHARE * len(self._labels)))
            yield min(began + steps, last_step)
            self.read()
            self._spent.update(dict.fromkeys(wanted, steps := simulation.steps - began))
            is_stuck = np.array_equal(before, self._tallies[watched])
            if (stalled := is_stuck * (stalled + steps)) > constants.PATIENCE:
                self._shelved |= dict.fromkeys(wanted, 2 * simulation.steps)
                stalled = 0
        self.release()

    def _is_open(self, label: int) -> bool:
        evidence, is_shelved = self.evidence, self._shelved.get(label, 0) > self._simulation.steps
        is_done = self._tallies[label]["fewest"] >= self._tries(label, is_thorough=True)
        return not (
            is_shelved or is_done or evidence.verified >> label & 1 or evidence.is_last(label)
        )

    def _steer(self, wanted: list[int], quota: int) -> None:
        if not self._is_steered:
            abandon_episode(self._simulation.arrays())
        self._quota, self._is_steered = quota, True
        self._steering.aim_at(wanted)
        with self._steering.in_use():
            self._explorer = self._explorer or Explorer(self._simulation, {})
            self._explorer.steer(self._steering.ranks_of(self._labels), quota)
        self.read()

    def advance(self, last_step: int, last_episode: int = FOREVER) -> None:
        """Search for a short stretch towards these limits."""
        assert self._explorer is not None
        began = self._simulation.steps
        with self._steering.in_use():
            self._simulation.advance(self._explorer, last_step, last_episode)
        self.steps += self._simulation.steps - began

    def release(self) -> None:
        """Hand the simulation back to the learner."""
        if self._is_steered and self._explorer:
            abandon_episode(self._simulation.arrays())
            if self._is_shared:
                self._explorer.release()
        self._is_steered = False

    def _start_turns(self) -> Iterator[int]:
        """Episodes of one step, which is the quickest way to see many starts."""
        for _ in range(constants.STARTS_AT_ONCE):
            self._steer([], FOREVER >> 32)
            yield self._simulation.steps + 2
            abandon_episode(self._simulation.arrays())
        self.release()
        self.read()

    def run(self, steps: int, is_over: Callable[[], bool] = lambda: False) -> None:
        """With no learner to share with: search until nothing is in doubt, or for so many steps.

        Between the searches it roams, as a change that the model lacks can be anywhere.
        """
        simulation, reviser, last_step = (
            self._simulation,
            self.reviser,
            self._simulation.steps + steps,
        )
        last_news = 0
        while simulation.steps < last_step and not is_over():
            began, known = simulation.steps, reviser.reasons.keys()
            allowance = constants.SHORTEST_ROAM + began * constants.ROAM_SHARE
            for stop in chain(self.turns(allowance), self._roam(allowance)):
                while simulation.steps < min(stop, last_step) and not is_over():
                    self.advance(min(stop, last_step))
                if simulation.steps < stop:
                    self.release()
                    break
            self.read()
            reviser.review(TrainingTime(simulation.steps, simulation.episodes))
            last_news = last_news if reviser.reasons.keys() == known else simulation.steps
            is_dull = simulation.steps > 2 * last_news + constants.LEAST_ROAMING
            if self.evidence.is_complete() or (
                is_dull and not any(map(self._is_open, reviser.doubts()))
            ):
                break

    def _roam(self, steps: float) -> Iterator[int]:
        self._steer([], self._tries(0, is_thorough=False) if self._labels[1:].size else 1)
        yield self._simulation.steps + int(steps / 2) + 1
        self.release()


def _mask(chosen: Array) -> int:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")
