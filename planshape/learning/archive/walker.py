"""Step an env for the archive: say which cell each step leads to, and keep it as experience."""

from collections.abc import Hashable
from random import Random
from typing import Any, NamedTuple

from planshape.atoms import Label
from planshape.learning.archive import tuning
from planshape.learning.archive.actions import Actions
from planshape.learning.archive.experience import NO_ACTION, Experience
from planshape.learning.archive.policies import grid_cell
from planshape.learning.engine.interning import Interner
from planshape.learning.tracked_env import TrackedEnv
from planshape.shaping.labels import LabelReader

Cell = tuple[Any, ...]
"""A label's number, and a state. For a continuous state, its cell in each of ever finer grids."""
Place = tuple[Cell, int]
"""A cell, and a memory: the number of the tracker's state."""


class Progress(NamedTuple):
    """The plan's part in a moment. It stays at 0 if no plan is to guide."""

    label: int = 0
    memory: int = 0
    plan_step: int = 0
    tier: int = 0
    """The plan step, less one after a setback. It cannot rise while a subgoal is undone."""
    has_undone: bool = False


class Entry(NamedTuple):
    """How a memory was first reached."""

    label: int
    had_gap: bool
    """Whether other labels came between the subgoal before and this one."""


class Moment(NamedTuple):
    """A point of an episode. Episodes that begin alike share their first moments."""

    previous: "Moment | None"
    action: Any
    place: Place
    progress: Progress
    digest: int
    """Of the state and the atoms, to tell whether a replay repeats."""
    length: int
    discounted: float
    success: bool

    def trail(self, since: int = 0) -> list["Moment"]:
        """The episode's moments, from that of this length to this one."""
        moments = [self]
        while (previous := moments[-1].previous) and previous.length >= since:
            moments.append(previous)
        return moments[::-1]


class Walker:
    now: Moment

    def __init__(self, env: TrackedEnv, seed: int) -> None:
        self.env, self.box, self.random = env, env.box, Random(f"archive {seed}")
        self.actions, self.experience = Actions(self.box, self.random), Experience()
        self.guides = env.settings.shaping != "none"
        self.steps = 0
        self.terminated = self.is_over = self._is_seeded = False
        self.labels: Interner[Label] = Interner(frozenset())
        self.moves: dict[tuple[int, Label], Progress] = {}
        """Where a memory and the next atoms lead."""
        self._rounded = LabelReader(env.task.plan.signature, strict=None)
        """Revision reads numbers exactly, and cells need only what the plan asks about them."""
        self._memories: Interner[Hashable] = Interner(object())
        self._entries: dict[int, Entry] = {}
        """By memory."""
        self._splits: dict[Cell, list[float]] = {}

    def reset(self, seed: int | None = None) -> Moment:
        was_seeded, self._is_seeded = self._is_seeded, seed is not None
        if seed is None and was_seeded:  # Or what follows the seed would always be the same too.
            seed = self.random.getrandbits(31)
        self.env.reset(seed=seed)
        self.is_over = False
        return self._arrive(None, None)

    def resume(self, moment: Moment, mark: tuple[Any, ...]) -> None:
        """Go on from a moment, with the env's mark. The caller restores the env's own state."""
        self.env.resume(mark)
        self.now, self.box.percept = moment, self.env.percept
        self.is_over, self._is_seeded = False, True

    def step(self, action: Any) -> Moment:
        _, self._reward, self.terminated, truncated, _ = self.env.step(action)
        self.steps += 1
        self.is_over = self.terminated or truncated
        return self._arrive(self.now, action)

    def record(self, is_first: bool = False) -> None:
        """Add the present to the experience. Unless it `is_first`, the row before led to it."""
        now = self.now
        if is_first:
            step: tuple[float, ...] = NO_ACTION, 0, False
        else:
            step = self.actions.number(now.action), self._reward, self.terminated
        columns = *step, now.success, *now.progress[:3]
        self.experience.add(columns, self.box.percept.key, self.box.sees_fractions)

    def split(self, cell: Cell) -> None:
        """Give a cell of a continuous state a finer grid inside."""
        depth = len(cell) - 1
        if (
            self.experience.is_continuous
            and depth < len(tuning.WIDTHS)
            and cell not in self._splits
        ):
            self._splits[cell] = self.experience.scales(tuning.WIDTHS[depth])

    def _arrive(self, previous: Moment | None, action: Any) -> Moment:
        (key, atoms, _), episode = self.box.percept, self.env.episode
        atoms = self._rounded(atoms)
        progress = previous.progress if previous else Progress()
        if self.guides:
            tier = progress.tier
            progress = self.moves.get((progress.memory, atoms)) or self._move(progress, atoms)
            if progress.has_undone and progress.tier > tier:  # Such as at a door, without its key.
                progress = progress._replace(tier=tier)
        cell: Cell = (progress.label,) if self.box.sees_fractions else (progress.label, key)
        while scales := self._splits.get(cell):
            cell = (*cell, grid_cell(key, scales))
        totals = hash((key, atoms)), episode.length, episode.discounted, episode.success
        self.now = Moment(previous, action, (cell, progress.memory), progress, *totals)
        return self.now

    def _move(self, before: Progress, atoms: Label) -> Progress:
        """To undo a subgoal is a setback, unless the plan has gaps, as waypoints do."""
        tracker = self.env.tracker
        label, memory = self.labels.number(atoms), self._memories.number(tracker.state)
        earlier = self._entries.get(before.memory)
        had_gap = earlier is not None and earlier.label != before.label
        entry = self._entries.setdefault(memory, Entry(label, had_gap))
        has_undone = bool(tracker.undone)
        tier = tracker.step - (has_undone and not entry.had_gap)
        progress = Progress(label, memory, tracker.step, tier, has_undone)
        self.moves[before.memory, atoms] = progress
        return progress
