"""The archive's loop: search for the goal, then shorten the route or practise."""

from collections.abc import Callable
from copy import copy
from itertools import islice
from typing import Any

from planshape.learning.archive import tuning
from planshape.learning.archive.policies import CellPolicy, Route
from planshape.learning.archive.practice import Practice
from planshape.learning.archive.search import Search
from planshape.learning.archive.walker import Walker
from planshape.learning.archive.wandering import Wanderer
from planshape.learning.tracked_env import TrackedEnv


class ArchiveLearner:
    """Hands over a route while plain resets repeat, and otherwise whatever has played best."""

    def __init__(self, make_env: Callable[[], TrackedEnv], seed: int, gamma: float) -> None:
        self.walker, self._seed = Walker(make_env(), seed), seed
        self.wanderer = Wanderer(self.walker)
        self.practice = Practice(self.walker, self.wanderer)
        self.search: Search | None = None

    @property
    def states(self) -> int:
        return len(self.search.archive.visits) if self.search else 0

    @property
    def replays(self) -> bool:
        return isinstance(self.policy(), Route)

    def learn(self, steps: int) -> None:
        walker, practised = self.walker, 0
        self._look_around()
        search = self.search = Search(walker, self.wanderer, self._seed)
        while search.returner.plain_resets_repeat:
            search.go_and_explore()
        while search.returner.seed_repeats and not search.archive.has_won:
            search.go_and_explore()
            if practised < tuning.PRACTICE_BEFORE_GOAL * (before := walker.steps):
                self.practice.play_round()
                practised += walker.steps - before
        self.practice.play_round(self._route())
        while True:
            self.practice.play_round()

    def policy(self) -> CellPolicy | Route:
        champion = self.practice.champion
        policy = copy(champion.policy) if champion else self._route()
        policy.reset()
        return policy

    def begin_episode(self) -> None:
        self._evaluated = self.policy()

    def act(self, env: TrackedEnv) -> Any:
        key, label, offered = env.percept
        action = self._evaluated(key, label)
        if not env.box.action_count:
            return action
        return (
            action - env.box.first_action
            if action - env.box.first_action in offered
            else offered[0]
        )

    def _look_around(self) -> None:
        """A first walk, which shows whether observations are continuous, and how fast they move."""
        walker = self.walker
        walker.reset(self._seed)
        walker.record(is_first=True)
        for action in islice(self.wanderer.actions(tuning.SHORTEST_HOLD), tuning.PATIENCE):
            walker.step(action)
            walker.record()
            if walker.is_over:
                break

    def _route(self) -> Route:
        end = (self.search and self.search.route) or self.walker.now
        actions = [moment.action for moment in end.trail()[1:]]
        return Route(actions or [self.walker.actions.sample()], self.walker.box.first_action)
