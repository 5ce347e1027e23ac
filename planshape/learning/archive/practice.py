"""Find a policy that wins from plain resets, where those differ and so no route will do.

Each round fits a challenger to all the experience, and plays it against the champion. Its episodes,
with and without detours, are experience too, which corrects the model where a policy relies on it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from planshape.learning.archive import tuning
from planshape.learning.archive.fitting import Design, fitted_policy
from planshape.learning.archive.policies import CellPolicy, Route
from planshape.learning.archive.walker import Walker
from planshape.learning.archive.wandering import Wanderer
from planshape.learning.run import SOLVED


@dataclass
class Contender:
    policy: CellPolicy | Route
    design: Design
    results: dict[int, tuple[bool, float, int]] = field(default_factory=dict)
    """The success, the discounted return and the plan step of each trial, by its number."""

    def score(self, trials: Iterable[int] = ()) -> list[float]:
        """In these trials, or in all."""
        results = [self.results[each] for each in trials or self.results]
        success, discounted, plan_step = np.mean(results, axis=0).round(12).tolist()
        return [success, 0 if success else plan_step, discounted]


class Practice:
    def __init__(self, walker: Walker, wanderer: Wanderer) -> None:
        self.walker, self._wanderer = walker, wanderer
        self.champion: Contender | None = None
        self._first_seed = walker.random.getrandbits(30)

    def play_round(self, route: Route | None = None) -> None:
        """`route` is a challenger that has won under one seed, and may do under most."""
        walker, design = self.walker, self._vary()
        last_step = walker.steps * (1 + tuning.ROUND_SHARE)
        policy = fitted_policy(walker, design)
        if self.champion and (trials := len(self.champion.results)) < tuning.MOST_TRIALS:
            self._test(self.champion, trials)
        for challenger in filter(None, [route, policy]):
            self._challenge(Contender(challenger, design))
        self._play(self._with_detours(policy, tuning.DETOUR_SHARE))
        while walker.steps < last_step:
            self._play(self._with_detours(policy, tuning.DETOUR_SHARE))

    def _vary(self) -> Design:
        """The more often the champion wins, the more of its design is kept."""
        random, champion = self.walker.random, self.champion
        success = champion.score()[0] if champion else 0
        drawn = Design(
            width=2 ** random.uniform(0, 5),
            seeks_success=random.random() < 0.5,
            # A policy that needs no atoms is easier to use.
            remembers=self.walker.guides and success < SOLVED and random.random() < 0.5,
            noise=0.0 if self.walker.experience.is_continuous else random.choice(tuning.NOISES),
        )
        if not champion or random.random() > success:
            return drawn
        kept = champion.design._replace(
            width=max(tuning.NARROWEST, champion.design.width * 2 ** random.uniform(-1, 1))
        )
        # Any part may be drawn afresh, or a design that won by luck would keep better ones out.
        pairs = zip(kept, drawn, strict=True)
        return Design._make(random.choice([old, old, new]) for old, new in pairs)

    def _challenge(self, challenger: Contender) -> None:
        """It plays the champion's trials, the worst first, and is dropped once it falls behind."""
        if (champion := self.champion) is None:
            self._test(challenger, 0)
        else:
            for trial in sorted(champion.results, key=champion.results.__getitem__):
                self._test(challenger, trial)
                if challenger.score() < champion.score(challenger.results):
                    return
        self.champion = challenger

    def _test(self, contender: Contender, trial: int) -> None:
        """A trial has the same seed for every contender, so that luck is no part of a lead."""
        policy = contender.policy
        actions = (
            self._along(policy) if isinstance(policy, Route) else self._with_detours(policy, 0)
        )
        self._play(actions, self._first_seed + trial)
        end = self.walker.now
        contender.results[trial] = end.success, end.discounted, end.progress.plan_step

    def _play(self, actions: Iterator[Any], seed: int | None = None) -> None:
        walker = self.walker
        walker.reset(seed)
        walker.record(is_first=True)
        while not walker.is_over:
            action = next(actions)
            walker.step(
                action if walker.actions.is_offered(action) else walker.box.percept.actions[0]
            )
            walker.record()

    def _along(self, route: Route) -> Iterator[Any]:
        yield from route.actions
        while True:
            yield route.actions[-1]

    def _with_detours(self, policy: CellPolicy, share: float) -> Iterator[Any]:
        walker = self.walker
        hold = 2 ** walker.random.uniform(0, 4)
        wander = self._wanderer.actions(hold)
        while True:
            if walker.random.random() * hold < share:
                yield from islice(self._wanderer.actions(hold), round(hold))
            action = policy.choose(walker.box.percept.key, walker.now.progress.memory)
            if action is None:
                action = next(wander) if share else walker.random.choice(policy.palette)
            yield action
