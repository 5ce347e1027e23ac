"""Explore a task without learning it, and count the subgoals that are reached.

Random episodes seldom reach a late subgoal. So each episode here retraces an earlier one to a
little-explored state, mostly at a high plan step, and goes on with its least-tried actions. This is
Go-Explore (Ecoffet et al.), and it asks only that a seed makes the env repeat itself.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from planshape.atoms import Atom, Label
from planshape.envs.blackbox import BlackBox
from planshape.inspection.episode import Episode, SteppedWorld, TimeStep
from planshape.shaping.measures.by_subgoals import Achieved, PlanProgress
from planshape.tasks.task import Task

EXPLORING_STEPS = 200  # After an episode's return, or its last progress: enough to cross a room.
FRESH_SHARE = 0.1  # Of episodes start afresh with a new seed, so that other starts are met.
FURTHEST_SHARE = 0.6  # Of the others return to the highest plan step; the rest allow for traps.
CANDIDATES = 8  # States drawn, of which the least explored is chosen. Ranking them all is slow.

T = TypeVar("T")


@dataclass
class SubgoalCounts:
    """What was seen of the plan's subgoals, counted by their ids."""

    reached: Counter[int] = field(default_factory=Counter)
    """Achieved with its own condition holding."""
    skipped: Counter[int] = field(default_factory=Counter)
    """Achieved only on the evidence of a later subgoal."""
    labels: set[Label] = field(default_factory=set)

    @property
    def atoms(self) -> frozenset[Atom]:
        return frozenset().union(*self.labels)

    def note(
        self, measure: PlanProgress, before: Achieved | None, after: Achieved, label: Label
    ) -> frozenset[int]:
        """Count a step, or with `before` None a start. Returns the subgoals that it reached."""
        self.labels.add(label)
        if before == after:
            return frozenset()
        gained = measure.achieved(after) - (measure.achieved(before) if before else frozenset())
        reached = frozenset(each for each in gained if measure.subgoals[each].holds(label))
        self.reached.update(reached)
        self.skipped.update(gained - reached)
        return reached


@dataclass
class Sample(SubgoalCounts):
    episodes: int = 0
    steps: int = 0
    successes: int = 0


class _Route(NamedTuple):
    """The first `length` of an episode's actions."""

    seed: int
    actions: list[int]
    length: int


class _GoExplore:
    def __init__(
        self, task: Task, stepped: SteppedWorld | BlackBox, measure: PlanProgress, seed: int
    ) -> None:
        self.task, self.stepped, self.measure, self.random = task, stepped, measure, Random(seed)
        self.sample = Sample()
        self.tries: defaultdict[Hashable, Counter[int]] = defaultdict(Counter)
        self.routes: defaultdict[Achieved, dict[Label, dict[Hashable, _Route]]] = defaultdict(dict)
        self.returns: Counter[tuple[Achieved, Label | None]] = Counter()

    def run_episode(self) -> None:
        route = self._choose_route()
        episode = Episode(self.task, self.stepped, self.measure, route.seed)
        now, taken = episode.now, list[int]()
        self.sample.note(self.measure, None, now.progress, now.percept.label)
        allowed = route.length + EXPLORING_STEPS
        while not now.over and now.time < allowed:
            action = route.actions[now.time] if now.time < route.length else None
            if action is None or action not in now.percept.actions:
                action = self._least_tried(now)
            taken.append(action)
            before, now = now, episode.step(action)
            self.sample.note(self.measure, before.progress, now.progress, now.percept.label)
            if now.progress != before.progress:
                allowed = max(allowed, now.time + EXPLORING_STEPS)
            self._remember(now, _Route(route.seed, taken, now.time))
        self.sample.episodes += 1
        self.sample.steps += now.time
        self.sample.successes += now.success

    def _least_tried(self, now: TimeStep) -> int:
        tries, offered = self.tries[now.percept.key], now.percept.actions
        fewest = min(tries[action] for action in offered)
        action = self.random.choice([action for action in offered if tries[action] == fewest])
        tries[action] += 1
        return action

    def _remember(self, now: TimeStep, route: _Route) -> None:
        if not now.over:
            known = self.routes[now.progress].setdefault(now.percept.label, {})
            if now.percept.key not in known or route.length < known[now.percept.key].length:
                known[now.percept.key] = route

    def _choose_route(self) -> _Route:
        if not self.routes or self.random.random() < FRESH_SHARE:
            return _Route(self.random.getrandbits(31), [], 0)
        stage = self._choose_stage()
        labels = self._some(self.routes[stage])
        label = min(labels, key=lambda label: self.returns[stage, label])
        self.returns.update([(stage, None), (stage, label)])
        routes = self.routes[stage][label]
        place = min(
            self._some(routes), key=lambda key: (self.tries[key].total(), routes[key].length)
        )
        return routes[place]

    def _choose_stage(self) -> Achieved:
        stages, step = list(self.routes), self.measure.step
        if self.random.random() < FURTHEST_SHARE:
            highest = max(map(step, stages))
            stages = [stage for stage in stages if step(stage) == highest]
        return self.random.choices(stages, [1 / (1 + self.returns[each, None]) for each in stages])[
            0
        ]

    def _some(self, options: Iterable[T]) -> list[T]:
        return self.random.choices(list(options), k=CANDIDATES)


def sample_episodes(
    task: Task, stepped: SteppedWorld | BlackBox, measure: PlanProgress, episodes: int, seed: int
) -> Sample:
    explorer = _GoExplore(task, stepped, measure, seed)
    for _ in range(episodes):
        explorer.run_episode()
    return explorer.sample
