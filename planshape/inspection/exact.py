"""What can be said for certain of a plan, in a world whose states can all be listed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from planshape.atoms import Label
from planshape.inspection.sampled import SubgoalCounts
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.measures.progress import Progress
from planshape.shaping.potential import shaping_term
from planshape.tasks.task import Task
from planshape.worlds.checked import CheckedOutcome, CheckedWorld
from planshape.worlds.enumeration import Enumeration, Floats, Integers, Mask, enumerate_world
from planshape.worlds.optimal import OptimalValues, solve
from planshape.worlds.world import World

Tracked = tuple[Hashable, Hashable]
"""(the world's state, the tracker's state)."""

# An action is optimal if its regret is under the first share of the largest value, and is worse
# if it is over the second. Between the two, the regret may be a rounding error.
_TIED, _WORSE = 1e-10, 1e-7


class TrackedWorld(World[Tracked]):
    """A world and the tracker as one, on which the shaped reward is Markov."""

    def __init__(self, world: CheckedWorld, measure: Progress[Any]) -> None:
        self.world, self.measure, self.action_count = world, measure, world.action_count
        self.label, self._advance = cache(world.label), cache(measure.advance)

    def starts(self) -> dict[Tracked, float]:
        chances = self.world.starts().items()
        return {(state, self.measure.start(self.label(state))): chance for state, chance in chances}

    def actions(self, state: Tracked) -> Sequence[int]:
        return self.world.actions(state[0])

    def outcomes(self, state: Tracked, action: int) -> list[CheckedOutcome]:
        return [
            (chance, (after, self._advance(state[1], self.label(after))), reward, ends)
            for chance, after, reward, ends in self.world.outcomes(state[0], action)
        ]

    def atoms(self, state: Tracked) -> Label:
        return self.label(state[0])

    def steps(self, table: Enumeration) -> Integers:
        """The plan step of each state of this world's enumeration."""
        states: list[Any] = table.states
        return np.array([self.measure.step(progress) for _, progress in states])


def shaped(table: Enumeration, potential: Floats, gamma: float) -> Enumeration:
    """The same world, paying r + γΦ(s′) − Φ(s), with Φ = 0 after termination."""
    before: Any = potential[table.outcome_source]
    after: Any = np.where(table.outcome_ends, 0.0, potential[table.outcome_state])
    return replace(table, outcome_reward=table.outcome_reward + shaping_term(before, after, gamma))


def solve_task(task: Task, table: Enumeration) -> OptimalValues:
    return solve(table, task.gamma, task.slip, task.episode_steps if task.gamma == 1 else None)


def changed_states(table: Enumeration, first: OptimalValues, second: OptimalValues) -> int:
    """How many states have different optimal actions in two solutions of one world."""
    scale = max(np.abs(first.values).max(), np.abs(second.values).max())
    least = np.minimum(first.regrets, second.regrets)
    most = np.maximum(first.regrets, second.regrets)
    differs = (least <= _TIED * scale) & (most > _WORSE * scale)
    return len(np.unique(table.choice_state[differs]))


@dataclass
class ExactAnalysis(SubgoalCounts):
    """What trying every step shows. Its counts say only whether something can happen."""

    states: int = 0
    can_succeed: bool = False
    traps: set[int] = field(default_factory=set)
    """Subgoals that can be reached in a way that makes success impossible."""
    on_best_route: set[int] = field(default_factory=set)
    """Subgoals that some optimal policy reaches."""
    optimal_value: float = 0.0
    changed_states: int = 0
    """How many states have optimal actions that shaping changes."""


def analyse(
    task: Task, world: CheckedWorld, measure: PlanProgress, potentials: Sequence[float], limit: int
) -> ExactAnalysis:
    """Raises `LimitError` if the world and the tracker have more than `limit` states together."""
    tracked = TrackedWorld(world, measure)
    table = enumerate_world(tracked, limit)
    plain = solve_task(task, table)
    found = _explore(tracked, table, plain, measure)
    if task.plan.progress != "plan":
        tracked = TrackedWorld(world, task.plan.measure)
        table = enumerate_world(tracked, limit)
        plain = solve_task(task, table)
    potential = np.array(potentials)[tracked.steps(table)]
    with_shaping = solve_task(task, shaped(table, potential, task.gamma))
    found.changed_states = changed_states(table, plain, with_shaping)
    return found


def _explore(
    tracked: TrackedWorld, table: Enumeration, best: OptimalValues, measure: PlanProgress
) -> ExactAnalysis:
    states: list[Any] = table.states
    sources, targets = table.outcome_source, table.outcome_state
    found = ExactAnalysis(
        states=len({state for state, _ in states}), optimal_value=best.start_value
    )
    found.labels.update(map(tracked.atoms, states))
    found.can_succeed = bool(_wins(table).any())
    for start in states[: len(table.start_chances)]:
        found.on_best_route |= found.note(measure, None, start[1], tracked.atoms(start))
    steps = tracked.steps(table)
    progresses = steps[sources] != steps[targets]
    optimal, fatal = _on_best_route(table, best), _fatal(table, progresses)
    for outcome in np.flatnonzero(progresses):
        before, after = states[sources[outcome]], states[targets[outcome]]
        reached = found.note(measure, before[1], after[1], tracked.atoms(after))
        if optimal[outcome]:
            found.on_best_route |= reached
        if fatal[outcome]:
            found.traps |= reached
    return found


def _wins(table: Enumeration) -> Mask:
    return table.outcome_ends & (table.outcome_reward > 0)


def _on_best_route(table: Enumeration, best: OptimalValues) -> Mask:
    """The outcomes that an optimal policy can meet."""
    optimal = best.regrets[table.outcome_choice] <= _TIED * np.abs(best.values).max()
    visited = _reachable(table, np.arange(len(table.start_chances)), optimal)
    met: Mask = optimal & visited[table.outcome_source]
    return met


def _fatal(table: Enumeration, progresses: Mask) -> Mask:
    """The outcomes that rule success out, where it was possible earlier at this plan step."""
    wins = _wins(table)
    winnable = _reachable(table, table.outcome_source[wins], ~wins, backward=True)
    lately_winnable = _reachable(table, np.flatnonzero(winnable), ~progresses)
    lost = ~wins & (table.outcome_ends | ~winnable[table.outcome_state])
    return lost & lately_winnable[table.outcome_source]


def _reachable(table: Enumeration, origins: Integers, usable: Mask, backward: bool = False) -> Mask:
    """The states that `origins` lead to within an episode, by the usable outcomes."""
    count, usable = len(table.states), usable & ~table.outcome_ends
    tails, heads = (
        ends[usable].astype(np.int32) for ends in (table.outcome_source, table.outcome_state)
    )
    graph = csr_array(
        (np.ones(len(tails)), (heads, tails) if backward else (tails, heads)), (count, count)
    )
    return np.isfinite(dijkstra(graph, indices=np.unique(origins), min_only=True))
