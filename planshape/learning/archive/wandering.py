"""Random walks that get somewhere: they hold actions, and lean towards what is little known."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Cell, Place, Walker


class Wanderer:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._tries: Counter[tuple[Cell, int]] = Counter()
        """The steps for which each action has been taken in each cell."""
        self._exits: dict[tuple[Cell, int], Place] = {}
        """Where each last led, when it left the cell."""
        self._dwell = float(tuning.SHORTEST_HOLD)
        """The steps that a held action has lately taken to leave a cell."""

    def actions(
        self, hold: float, familiarity: Callable[[Place], float] = lambda _: 0
    ) -> Iterator[Any]:
        """Each is held for `hold` steps on average, or less if it seems stuck in its cell."""
        walker, random, actions = self._walker, self._walker.random, self._walker.actions
        while True:
            draws = [actions.sample() for _ in range(tuning.ACTIONS_DRAWN)]
            action = min(draws, key=partial(self._dullness, familiarity))
            number, cell, stay = actions.number(action), walker.now.place[0], 0
            # A grid's cells differ too much in size for one mean to tell what is stuck.
            longest_stay = (
                math.inf if walker.box.sees_fractions else self._dwell / (1 - random.random())
            )
            while True:
                self._tries[cell, number] += 1
                yield action
                stay += 1
                if (place := walker.now.place)[0] != cell:
                    self._dwell += tuning.DWELL_RATE * (stay - self._dwell)
                    self._exits[cell, number], cell, stay = place, place[0], 0
                is_stuck = stay > longest_stay or not actions.is_offered(action)
                if is_stuck or random.random() * hold < 1:
                    break

    def pause(self) -> Any:
        """An action that is not known to leave the present cell, if it finds one."""
        actions, cell = self._walker.actions, self._walker.now.place[0]
        draws = [actions.sample() for _ in range(tuning.PAUSES_DRAWN)]
        return min(draws, key=lambda action: (cell, actions.number(action)) in self._exits)

    def _dullness(self, familiarity: Callable[[Place], float], action: Any) -> float:
        here = self._walker.now.place
        choice = here[0], self._walker.actions.number(action)
        tries = self._tries.get(choice, 0)
        return tries and tuning.VISITS_PER_TRY * tries + familiarity(self._exits.get(choice, here))
