"""The first table: from a world state and a choice to outcomes, filled as learners try them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from planshape.errors import InputError
from planshape.learning.engine.arrays import grown
from planshape.learning.engine.interning import Interner, Labels
from planshape.learning.engine.stepping import (
    BRANCH,
    CUT,
    GOAL_HOLDS,
    KNOWN,
    ORIGIN,
    OUTCOME,
    PAID,
    RANDOM,
    STATE,
    SUCCESS,
    TERMINAL,
)
from planshape.learning.regret import RegretMeter
from planshape.shaping.success import Judge, Verdict
from planshape.tasks.task import Task
from planshape.worlds.checked import CheckedOutcome, CheckedWorld
from planshape.worlds.world import World

if TYPE_CHECKING:
    from planshape.envs.blackbox import BlackBox

Filler = Callable[[int, int], int]
"""Given a (state, choice) that the table lacks, it returns the outcome, or fills it and gives 0."""


def _flags(verdict: Verdict, terminated: bool) -> int:
    success, goal, paid = verdict
    return KNOWN | TERMINAL * terminated | SUCCESS * success | GOAL_HOLDS * goal | PAID * paid


class Table(ABC):
    """Numbers a world's states and labels, and holds the arrays that kernels read."""

    regret_meter: RegretMeter | None = None
    first_action = 0
    judge: Judge

    def __init__(self) -> None:
        self.keys: Interner[Any] = Interner(object())
        self.labels = Labels()
        self.states = np.zeros(256, STATE)
        self.outcomes = np.zeros(1024, OUTCOME)
        self.action_offsets = np.zeros(len(self.outcomes), np.int32)
        """Add a choice's entry here to the choice to get its action. Mostly it is 0."""
        self.branches = np.zeros(1, BRANCH)
        self.widest = 1
        self.version = 0
        """Rises when an array is replaced or a wider row added, so kernels need new arguments."""
        self._outcomes_used = 1
        self.states[ORIGIN] = (self._add_row(range(1)), 1, 0, 0)

    @abstractmethod
    def filler(self, seed: int) -> Filler:
        """A filler for one simulation. Each has its own, as an env is in one episode at a time."""

    @abstractmethod
    def observation(self, state: int) -> Hashable:
        """The key under which a policy finds `state`."""

    def cell(self, state: int) -> tuple[int, int] | None:
        return None

    def finish_run(self) -> None:  # noqa: B027
        """Make the checks on the user's world that are left for the end of a run."""

    def close(self) -> None:  # noqa: B027
        """Release the envs that fillers opened."""

    def _action(self, row: int, choice: int) -> int:
        return choice + self.action_offsets.item(row + choice)

    def _number(self, key: Hashable) -> int:
        state = self.keys.number(key)
        if state == len(self.states):
            self.states = grown(self.states, state + 1)
            self.version += 1
        return state

    def _allocate(self, count: int) -> int:
        first = self._outcomes_used
        self._outcomes_used += count
        if self._outcomes_used > len(self.outcomes):
            self.outcomes = grown(self.outcomes, self._outcomes_used)
            self.action_offsets = grown(self.action_offsets, len(self.outcomes))
            self.version += 1
        return first

    def _add_row(self, actions: Sequence[int]) -> int:
        row = self._allocate(len(actions))
        if actions != range(len(actions)):
            self.action_offsets[row : row + len(actions)] = np.subtract(
                actions, range(len(actions))
            )
        if len(actions) > self.widest:
            self.widest = len(actions)
            self.version += 1
        return row


class WorldTable(Table):
    """A world's table. Its rules never change, so each entry is filled once, for many runs."""

    def __init__(self, world: World[Any], regret_meter: RegretMeter | None = None) -> None:
        super().__init__()
        self.world = CheckedWorld.of(world)
        self.regret_meter, self.judge = regret_meter, self.world.judge
        self._branches_used = 1

    def filler(self, seed: int) -> Filler:
        return self.fill

    def observation(self, state: int) -> Hashable:
        return self.world.key(self.keys[state])

    def cell(self, state: int) -> tuple[int, int] | None:
        return self.world.cell(self.keys[state])

    def finish_run(self) -> None:
        self.world.finish_audit()

    def fill(self, state: int, choice: int) -> int:
        row = self.states.item(state)[0]
        if state == ORIGIN:
            starts = self.world.starts().items()
            transitions = [(chance, start, 0.0, False) for start, chance in starts]
            if not any(self.world.actions(start) for start, _ in starts):
                raise InputError(f"{self.world.name} has no action in any of its start states")
        else:
            transitions = self.world.outcomes(self.keys[state], self._action(row, choice))
        if len(transitions) == 1:
            entry = self._outcome(transitions[0])
        else:
            entry = (0.0, self._add_branches(transitions), RANDOM)
        self.outcomes[row + choice] = entry
        return 0

    def _outcome(self, transition: CheckedOutcome) -> tuple[float, int, int]:
        _, key, reward, terminated = transition
        state = self._number(key)
        row, width, _, flags = self.states.item(state)
        if row and not terminated:
            return reward, state, flags
        label = self.world.label(key)
        # A state has no row for as long as it is only known as the end of an episode.
        terminated = terminated or not (actions := self.world.actions(key))
        flags = _flags(self.world.verdict(key, label, reward, terminated), terminated)
        if not terminated:
            row, width = self._add_row(actions), len(actions)
            if self.regret_meter:
                self.regret_meter.lay_out(key, row, width, len(self.outcomes))
        if not (terminated and row):
            self.states[state] = (row, width, self.labels.number(label), flags)
        return reward, state, flags

    def _add_branches(self, transitions: list[CheckedOutcome]) -> int:
        entries = [self._outcome(transition) for transition in transitions]
        first_outcome, first = self._allocate(len(entries)), self._branches_used
        self.outcomes[first_outcome : first_outcome + len(entries)] = entries
        self._branches_used += len(entries)
        if self._branches_used > len(self.branches):
            self.branches = grown(self.branches, self._branches_used)
            self.version += 1
        thresholds = accumulate(transition[0] for transition in transitions)
        for offset, threshold in enumerate(thresholds):
            self.branches[first + offset] = (
                threshold,
                first_outcome + offset,
                self._branches_used - 1,
            )
        return first


class BlackBoxTable(Table):
    """An env's table, which stays empty. The env takes each step, which goes in a spare entry."""

    def __init__(self, box: "BlackBox") -> None:
        super().__init__()
        self.first_action, self.judge = box.first_action, box.judge
        self.box = box
        """The one that training steps."""
        self._boxes = [box]
        self._unused = [box]
        self._rows: dict[Sequence[int], int] = {}
        self._spare = self._allocate(1)

    def filler(self, seed: int) -> Filler:
        if not self._unused:
            self._boxes.append(self._boxes[0].copy())
            self._unused.append(self._boxes[-1])
        return partial(self._step, self._unused.pop(), iter([seed]))

    def observation(self, state: int) -> Hashable:
        key: Hashable = self.keys[state][0]
        return key

    def close(self) -> None:
        for box in self._boxes:
            box.close()

    def _step(self, box: "BlackBox", first_seed: Iterator[int], state: int, choice: int) -> int:
        reward, terminated, truncated = 0.0, False, False
        if state == ORIGIN:
            key, label, actions = box.reset(next(first_seed, None))
        else:
            action = self._action(self.states.item(state)[0], choice) - box.first_action
            (key, label, actions), reward, terminated, truncated, _ = box.step(action)
        row = self._rows.get(actions)
        if row is None:
            row = self._rows[actions] = self._add_row([a + box.first_action for a in actions])
        state = self._number((key, row))
        # The atoms may depend on more than the observation, so they are those of this visit.
        self.states[state] = (row, len(actions), self.labels.number(label), 0)
        flags = _flags(box.judge.verdict, terminated) | CUT * truncated
        self.outcomes[self._spare] = (reward, state, flags)
        return self._spare


class TableCache:
    """Opens tables, and keeps the latest, which the next run on the same world starts from."""

    def __init__(self) -> None:
        self._latest: tuple[Hashable, Table] | None = None

    def open(self, task: Task, seed: int, regret: bool) -> Table:
        optimum = regret and (task.gamma, task.slip, task.episode_steps)
        key = task.fingerprint, seed if task.varies_with_seed else None, optimum
        if self._latest and self._latest[0] == key:
            return self._latest[1]
        self._latest = None
        opened = task.open(seed)
        if not isinstance(opened, World):
            return BlackBoxTable(opened)
        self._latest = key, WorldTable(opened, RegretMeter.of(opened, task) if regret else None)
        return self._latest[1]

    def clear(self) -> None:
        self._latest = None
