"""Episodes of a task, stepped from Python with the tracker following: for `check` and `play`."""

from collections.abc import Hashable
from copy import copy
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from planshape.envs.blackbox import BlackBox, Percept
from planshape.shaping.measures.progress import Progress
from planshape.tasks.task import Task
from planshape.worlds.checked import CheckedWorld
from planshape.worlds.walk import sample_start, sample_step, slipped

_CACHED = 1 << 16


class SteppedWorld:
    """A world with the `reset` and `step` of a `BlackBox`."""

    first_action, shaping = 0, None

    def __init__(self, world: CheckedWorld) -> None:
        self.world, self.judge, self.action_count = world, world.judge, world.action_count
        self._starts = world.starts()
        # Episodes ask the same again and again, and checking each answer is slow.
        self._cached = copy(world)
        self._cached.outcomes = lru_cache(_CACHED)(world.outcomes)  # type: ignore[method-assign]
        self._perceive = lru_cache(_CACHED)(self._percept)

    def reset(self, seed: int) -> Percept:
        self._random = Random(seed)
        self.state = sample_start(self._starts, self._random)
        self.judge.reset((percept := self._perceive(self.state)).label)
        self.judge.step(percept.label, 0.0, False, self.world.flag(self.state))
        return percept

    def step(self, action: int) -> tuple[Percept, float, bool, bool, bool]:
        """An action that is not on offer does nothing, as in a `WorldEnv`."""
        reward, ends = 0.0, False
        if action in self._perceive(self.state).actions:
            self.state, reward, ends = sample_step(self._cached, self.state, action, self._random)
        percept = self._perceive(self.state)
        success = self.judge.step(percept.label, reward, ends, self.world.flag(self.state))
        return percept, reward, ends, False, success

    @property
    def observation(self) -> Any:
        """As the world's env would give it."""
        observation = self.world.shown(self.state)[1]
        return (
            np.array(observation) if hasattr(self.world.world, "observation_sizes") else observation
        )

    def close(self) -> None:
        self._perceive.cache_clear()

    def _percept(self, state: Hashable) -> Percept:
        return Percept(self.world.key(state), self.world.label(state), self.world.actions(state))


Stepped = SteppedWorld | BlackBox


def open_stepped(task: Task, seed: int) -> Stepped:
    opened = task.with_exact_numbers().open(seed)
    return opened if isinstance(opened, BlackBox) else SteppedWorld(CheckedWorld.of(opened))


def spaces_of(stepped: Stepped) -> tuple[Any, Any]:
    """The observation space and the action space. A world's are those of its `WorldEnv`."""
    holder: Any = stepped.world if isinstance(stepped, SteppedWorld) else stepped
    if hasattr(holder, "env"):
        return holder.env.observation_space, holder.env.action_space
    sizes = getattr(holder.world, "observation_sizes", None)
    return spaces.Space() if sizes is None else spaces.MultiDiscrete(sizes), spaces.Discrete(
        holder.action_count
    )


def action_name(stepped: Stepped, action: Any) -> str:
    if isinstance(stepped, SteppedWorld):
        return stepped.world.action_name(action)
    if not isinstance(action, int):
        return np.array2string(np.asarray(action), precision=2)
    core = stepped.env.unwrapped
    if callable(name := getattr(core, "action_name", None)):
        return str(name(action + stepped.first_action))
    names = getattr(core, "actions", None)  # MiniGrid keeps an enum there.
    known = {each.value: each.name for each in getattr(names, "__members__", {}).values()}
    return str(known.get(action, action + stepped.first_action))


class TimeStep(NamedTuple):
    time: int
    percept: Percept
    progress: Any
    """The state of the measure of progress."""
    action: Any = None
    """The action that led here, after any slip."""
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def over(self) -> bool:
        return self.terminated or self.truncated


class Episode:
    """The same seed and actions give the same episode, slips included."""

    def __init__(self, task: Task, stepped: Stepped, measure: Progress[Any], seed: int) -> None:
        self.task, self.stepped, self.seed, self._measure = task, stepped, seed, measure
        self._random = Random(f"slips {seed}")
        percept = stepped.reset(seed)
        self.now = TimeStep(
            0, percept, measure.start(percept.label), terminated=not percept.actions
        )

    def step(self, action: Any) -> TimeStep:
        before = self.now
        if self.stepped.action_count:
            action = slipped(action, before.percept.actions, self.task.slip, self._random)
        elif self._random.random() < self.task.slip:
            space = spaces_of(self.stepped)[1]
            space.seed(self._random.getrandbits(31))
            action = space.sample()
        percept, reward, terminated, truncated, _ = self.stepped.step(action)
        progress, time = before.progress, before.time + 1
        if percept.label != before.percept.label:
            progress = self._measure.advance(progress, percept.label)
        truncated = not terminated and (truncated or time >= self.task.episode_steps)
        self.now = TimeStep(time, percept, progress, action, reward, terminated, truncated)
        return self.now
