"""When the explorer gives up its graph of states for the archive: once the state proves coarse.

If "right" has both stayed in a cell and left it, that may be chance, which the graph allows for.
So both episodes are played again. If both repeat every time, the cell has hidden the difference.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

from planshape.envs.blackbox import BlackBox, has_fractions
from planshape.learning.agents.base import Agent
from planshape.learning.agents.explorer.explorer import Explorer
from planshape.learning.archive import tuning
from planshape.worlds.observation import numbers_in


class Seen(NamedTuple):
    """A moment of an episode of the graph's explorer."""

    previous: "Seen | None"
    action: Any
    key: Hashable
    numbers: tuple[float, ...]
    """The observation behind the key, if it is continuous."""


class Handover:
    """Watches the box that the explorer trains on."""

    def __init__(self, box: BlackBox) -> None:
        self._box = box
        self._now: Seen | None = None
        self._outcomes: dict[tuple[Hashable, Any], Seen] = {}
        self._conflict: tuple[Seen, Seen] | None = None
        """The latest two steps from one state, by one action, that led to different states."""
        box.watchers.append(self._see)

    def reason(self, explorer: Agent, last_step: int) -> str | None:
        """Why the archive must take over, as a clause. Replays count, and end by `last_step`."""
        known, simulation = explorer.arrays, explorer.simulation
        if self._box.is_continuous:
            return "the observations are continuous"
        if not isinstance(explorer, Explorer):  # Q-learning has taken over.
            return None
        if self._conflict and known.graph.totals["random"][0]:
            conflict, self._conflict, self._outcomes = self._conflict, None, {}
            self._box.watchers.remove(self._see)
            if self._shows_coarseness(conflict, simulation.clock, last_step):
                return "the state is coarse: an action has had two outcomes, and not by chance"
        is_spent = known.frontier.round["quota"][0] >= tuning.FRUITLESS_TRIES
        if is_spent and not simulation.clock["first_goal"]:
            is_unpaid = simulation.log["reward"][: simulation.episodes].max(initial=0) == 0
            return "trying every action in every state has led nowhere" if is_unpaid else None
        return None

    def _see(self, action: Any) -> None:
        box, before = self._box, None if action is None else self._now
        numbers = (
            numbers_in(box.observation) if box.state and has_fractions(box.observation) else ()
        )
        self._now = Seen(before, action, box.percept.key, numbers)
        if before:
            earlier = self._outcomes.get((before.key, action), self._now)
            self._outcomes[before.key, action] = self._now
            if earlier.key != self._now.key:
                self._conflict = earlier, self._now

    def _shows_coarseness(self, conflict: tuple[Seen, Seen], clock: Any, last_step: int) -> bool:
        episodes = sorted(map(_episode, conflict), key=len)
        if episodes[0][-2].numbers != episodes[1][-2].numbers:  # The state function has rounded.
            return True
        box = self._box.copy()  # The explorer's own is in the middle of an episode.
        try:
            for seed, (start, *steps) in enumerate(episodes * tuning.REPLAYS_TO_TRUST):
                if box.reset(None if seed else 0).key != start.key:
                    return False
                is_over = False
                for step in steps:
                    if is_over or clock["steps"] + 1 >= last_step:
                        return False
                    clock["steps"] += 1
                    percept, _, terminated, truncated, _ = box.step(step.action)
                    if percept.key != step.key:
                        return False
                    is_over = terminated or truncated
        finally:
            box.close()
        return True


def _episode(last: Seen) -> list[Seen]:
    moments = [last]
    while previous := moments[-1].previous:
        moments.append(previous)
    return moments[::-1]
