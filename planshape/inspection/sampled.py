"""Explore a task without learning it, and count the subgoals that are reached.

Random episodes seldom reach a late subgoal. So each episode here retraces an earlier one to a
little-explored state, mostly at a high plan step, and goes on with its least-tried actions. This is
Go-Explore (Ecoffet et al.), and it asks only that a seed makes the env repeat itself.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from planshape.atoms import Label
from planshape.bitsets import members
from planshape.inspection.episode import Episode, Stepped, SteppedWorld, TimeStep
from planshape.shaping.measures.by_subgoals import Achieved, PlanProgress
from planshape.tasks.task import Task

EXPLORING_STEPS = 200  # After an episode's return, or its last progress: enough to cross a room.
FRESH_SHARE = 0.1  # Of episodes start afresh with a new seed, so that other starts are met.
STALLED_FRESH_SHARE = 0.5  # Until a subgoal is reached, as the starts so far may be hopeless.
FURTHEST_SHARE = 0.6  # Of the others return to the highest plan step; the rest allow for traps.
CANDIDATES = 8  # States drawn, of which the least explored is chosen. Ranking them all is slow.

NOTHING = Achieved(0, 0)
T = TypeVar("T")


@dataclass
class SubgoalCounts:
    """What was seen of the plan's subgoals, by their ids."""

    measure: PlanProgress
    reached: Counter[int] = field(default_factory=Counter)
    """Achieved with its own condition holding."""
    skipped: Counter[int] = field(default_factory=Counter)
    """Achieved only on the evidence of a later subgoal."""
    late: dict[int, int] = field(default_factory=dict)
    """For those that can be achieved only after the time limit, the steps that they take."""
    situations: set[tuple[Achieved, Label]] = field(default_factory=set)
    goal_only: int = 0
    """Episodes that reached the goal, and ended without terminating on a positive reward."""
    reward_only: int = 0
    """Episodes that did the reverse."""

    def note(self, before: Achieved, after: Achieved, label: Label) -> set[int]:
        """Count a step, or a start after `NOTHING`. Returns the subgoals that it reached."""
        self.situations.add((after, label))
        reached = set()
        for subgoal in members(after.done & ~before.done):
            if self.measure.holds(subgoal, before, label):
                self.reached[subgoal] += 1
                reached.add(subgoal)
            else:
                self.skipped[subgoal] += 1
        return reached


@dataclass
class Sample(SubgoalCounts):
    episodes: int = 0
    steps: int = 0
    successes: int = 0
    cut_off: int = 0
    """Episodes that ran into the time limit."""


class _Route(NamedTuple):
    """The first `length` of an episode's actions."""

    seed: int
    actions: list[int]
    length: int


class _GoExplore:
    def __init__(self, task: Task, stepped: Stepped, measure: PlanProgress, seed: int) -> None:
        self.task, self.stepped, self.measure, self.random = task, stepped, measure, Random(seed)
        self.sample = Sample(measure)
        self.tries: defaultdict[Hashable, Counter[int]] = defaultdict(Counter)
        """For each observation, how often each action has been tried."""
        self.routes: defaultdict[Achieved, dict[Label, dict[Hashable, _Route]]] = defaultdict(dict)
        """The shortest known route to each observation, by stage of the plan and then by label."""
        self.returns: Counter[tuple[Achieved, Label | None]] = Counter()
        """How many episodes have returned to each label of a stage; under None, to any of them."""

    def run_episode(self) -> None:
        route = self._choose_route() if self.sample.episodes else self._plan_route()
        episode = Episode(self.task, self.stepped, self.measure, route.seed)
        now, taken = episode.now, list[int]()
        self.sample.note(NOTHING, now.progress, now.percept.label)
        allowed = route.length + EXPLORING_STEPS
        useful = None
        while not now.over and now.time < allowed:
            action = route.actions[now.time] if now.time < route.length else None
            if action is None or action not in now.percept.actions:
                action = self._least_tried(now, useful)
            taken.append(action)
            before, now = now, episode.step(action)
            if now.percept.label is not before.percept.label:
                self.sample.note(before.progress, now.progress, now.percept.label)
            useful = now.action if now.progress != before.progress else None
            if useful is not None:
                allowed = max(allowed, now.time + EXPLORING_STEPS)
            self._remember(now, _Route(route.seed, taken, now.time))
        sample, verdict = self.sample, self.stepped.judge.verdict
        sample.episodes += 1
        sample.steps += now.time
        sample.successes += verdict.success
        sample.cut_off += now.truncated
        sample.goal_only += now.over and verdict.goal and not verdict.reward
        sample.reward_only += verdict.reward and not verdict.goal

    def _least_tried(self, now: TimeStep, useful: int | None) -> int:
        """A least-tried action: by preference the `useful` one, which has just made progress."""
        tries, offered = self.tries[now.percept.key], now.percept.actions
        fewest = min(tries[action] for action in offered)
        least = [action for action in offered if tries[action] == fewest]
        action = useful if useful in least else self.random.choice(least)
        tries[action] += 1
        return action

    def _remember(self, now: TimeStep, route: _Route) -> None:
        if not now.over:
            known = self.routes[now.progress].setdefault(now.percept.label, {})
            if now.percept.key not in known or route.length < known[now.percept.key].length:
                known[now.percept.key] = route

    def _plan_route(self) -> _Route:
        """The plan's own actions, if the world has them by name, as a PDDL world does."""
        numbers = {}
        if isinstance(self.stepped, SteppedWorld):
            world = self.stepped.world
            numbers = {world.action_name(action): action for action in range(world.action_count)}
        actions = [numbers[name] for name in self.task.plan.plan if name in numbers]
        return _Route(self.random.getrandbits(31), actions, len(actions))

    def _choose_route(self) -> _Route:
        fresh_share = FRESH_SHARE if self.sample.reached else STALLED_FRESH_SHARE
        if not self.routes or self.random.random() < fresh_share:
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
        weights = [1 / (1 + self.returns[each, None]) for each in stages]
        return self.random.choices(stages, weights)[0]

    def _some(self, options: Iterable[T]) -> list[T]:
        return self.random.choices(list(options), k=CANDIDATES)


def sample_episodes(
    task: Task, stepped: Stepped, measure: PlanProgress, seed: int
) -> Iterator[Sample]:
    """Run episodes without end. After each, gives the one sample that counts them all."""
    explorer = _GoExplore(task, stepped, measure, seed)
    while True:
        explorer.run_episode()
        yield explorer.sample
