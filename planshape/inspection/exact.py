"""What can be said for certain of a plan, in a world whose states can all be listed."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from random import Random
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from planshape.atoms import Label
from planshape.bitsets import members
from planshape.inspection.episode import Episode
from planshape.inspection.sample import NOTHING, SubgoalCounts
from planshape.limits import Deadline
from planshape.revision.evidence import Evidence
from planshape.revision.listing import listed_evidence
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.measures.progress import Progress
from planshape.shaping.potential import shaping_term
from planshape.shaping.success import Verdict
from planshape.tasks.task import Task
from planshape.worlds.checked import CheckedOutcome, CheckedWorld
from planshape.worlds.enumeration import Enumeration, Floats, Integers, Mask, enumerate_world
from planshape.worlds.optimal import OptimalValues, solve

# An action is optimal if its regret is under the first share of the largest value, and is worse
# if it is over the second. Between the two, the regret may be a rounding error.
_TIED, _WORSE = 1e-10, 1e-7
_BINDS = 0.05  # A time limit that moves the optimum by less than this share is long enough.
LONGER = 10  # Otherwise it is compared with a limit this many times as long.


class TrackedWorld(CheckedWorld):
    """A checked world and the tracker as one, on which the shaped reward is Markov.

    A state is a pair: the world's, and the tracker's.
    """

    def __init__(self, world: CheckedWorld, measure: Progress[Any]) -> None:
        super().__init__(world)
        self._inner, self.measure = world, measure
        # A world's state may recur with other states of the tracker. A larger cache costs more.
        self._outcomes = lru_cache(maxsize=1 << 11)(world.outcomes)
        self._label = label = cache(world.label)
        advance = cache(measure.advance)
        self._arrive = cache(lambda after, progress: (after, advance(progress, label(after))))

    def starts(self) -> dict[Hashable, float]:
        chances = self._inner.starts().items()
        return {(state, self.measure.start(self._label(state))): p for state, p in chances}

    def actions(self, state: Any) -> Sequence[int]:
        return self._inner.actions(state[0])

    def outcomes(self, state: Any, action: int) -> list[CheckedOutcome]:
        before, progress = state
        return [
            (chance, self._arrive(after, progress), reward, ends)
            for chance, after, reward, ends in self._outcomes(before, action)
        ]

    def label(self, state: Any) -> Label:
        return self._label(state[0])

    def judged(self, state: Any, reward: float, terminated: bool) -> Verdict:
        return self._inner.verdict(state[0], self.label(state), reward, terminated)

    def steps(self, table: Enumeration) -> Integers:
        """The plan step of each state of this world's enumeration."""
        states: list[Any] = table.states
        return np.array([self.measure.step(progress) for _, progress in states])


def shaped(table: Enumeration, potential: Floats, gamma: float) -> Enumeration:
    """The same world, paying r + γΦ(s′) − Φ(s), with Φ = 0 after termination."""
    before: Any = potential[table.outcome_source]
    after: Any = np.where(table.outcome_ends, 0.0, potential[table.outcome_state])
    return replace(table, outcome_reward=table.outcome_reward + shaping_term(before, after, gamma))


def _long_run(task: Task, table: Enumeration) -> OptimalValues:
    """The optimum that a learner tends to, which bootstraps past the time limit."""
    return solve(table, task.gamma, task.slip, task.episode_steps if task.gamma == 1 else None)


def _shortfalls(table: Enumeration, solution: OptimalValues) -> Floats:
    """How far each choice falls short of the best in its state."""
    least = np.full(len(table.states), np.inf)
    np.minimum.at(least, table.choice_state, solution.regrets)
    return cast(Floats, solution.regrets - least[table.choice_state])


def changed_states(table: Enumeration, first: OptimalValues, second: OptimalValues) -> int:
    """How many states have different optimal actions in two solutions of one world."""
    scale = max(np.abs(first.values).max(), np.abs(second.values).max())
    least, most = np.sort([_shortfalls(table, first), _shortfalls(table, second)], axis=0)
    differs = (least <= _TIED * scale) & (most > _WORSE * scale)
    return len(np.unique(table.choice_state[differs]))


@dataclass
class ExactAnalysis(SubgoalCounts):
    """What trying every step shows. Its counts say only whether something can happen."""

    states: int = 0
    fewest_steps: list[int] = field(default_factory=list)
    """To success, from each start that allows it."""
    chances: tuple[float, float] | None = None
    """The best chance of success in the time limit, and in `LONGER` times that, if it binds."""
    traps: set[int] = field(default_factory=set)
    """Subgoals that can be reached in a way that makes success impossible, hazards aside."""
    on_best_route: set[int] = field(default_factory=set)
    """Subgoals that some optimal policy reaches."""
    optimum_succeeds: bool = False
    optimal_value: float = 0.0
    changed_states: int = 0
    """How many states have optimal actions that shaping changes."""
    gather_evidence: Callable[[], Evidence] = field(init=False)
    """Gives every change of label, to hold the model's actions against."""
    optimal: dict[Hashable, list[int]] = field(default_factory=dict)
    """The optimal actions in each state of the world and tracker."""

    def optimal_actions(self, episode: Episode) -> Iterator[int]:
        """Follow an optimal policy, which breaks its ties at random."""
        stepped: Any = episode.stepped
        random = Random(f"ties {episode.seed}")
        while True:
            yield random.choice(self.optimal[stepped.state, episode.now.progress])


def analyse(
    task: Task,
    world: CheckedWorld,
    measure: PlanProgress,
    potentials: Sequence[float],
    limit: int,
    deadline: Deadline,
) -> ExactAnalysis:
    """Raises `LimitError` past `limit` states of the world and tracker, or at the `deadline`."""
    tracked = TrackedWorld(world, measure)
    table = enumerate_world(tracked, limit, deadline)
    world.finish_audit()
    in_time = solve(table, task.gamma, task.slip, task.episode_steps)
    plain = in_time if in_time.settled else _long_run(task, table)
    found = ExactAnalysis(measure, optimal_value=in_time.start_value)
    is_optimal = _shortfalls(table, plain) <= _TIED * np.abs(plain.values).max()
    optimal = _reachable(table, is_optimal[table.outcome_choice])
    choices = (each[is_optimal].tolist() for each in (table.choice_state, table.choice_action))
    for state, action in zip(*choices, strict=True):
        found.optimal.setdefault(table.states[state], []).append(action)
    labels = [*map(tracked.label, table.states)]
    found.gather_evidence = partial(listed_evidence, task.plan.model, table, labels)
    wins = _note_success(found, tracked, table, optimal)
    _note_subgoals(found, tracked, table, task.episode_steps, optimal, wins)
    binds = not math.isclose(in_time.start_value, plain.start_value, rel_tol=_BINDS)
    if binds and 0 < max(found.fewest_steps, default=0) <= task.episode_steps:
        race = replace(
            table, outcome_reward=wins.astype(float), outcome_ends=table.outcome_ends | wins
        )
        now, later = (solve(race, 1, task.slip, task.episode_steps * k) for k in (1, LONGER))
        found.chances = now.start_value, later.start_value
    if task.plan.progress != "plan":
        tracked = TrackedWorld(world, task.plan.measure)
        table = enumerate_world(tracked, limit, deadline)
        plain = _long_run(task, table)
    potential = np.array(potentials)[tracked.steps(table)]
    with_shaping = _long_run(task, shaped(table, potential, task.gamma))
    found.changed_states = changed_states(table, plain, with_shaping)
    return found


def _note_success(
    found: ExactAnalysis, tracked: TrackedWorld, table: Enumeration, optimal: Mask
) -> Mask:
    """Record in `found` whether and how soon episodes can succeed. Returns the winning outcomes."""
    states: list[Any] = table.states
    starts, ends, rewards = len(table.start_chances), table.outcome_ends, table.outcome_reward
    at_start = [tracked.judged(state, 0.0, False) for state in states[:starts]]
    # Outcomes that agree in these three have one verdict, so only the first of each is judged.
    kinds = 4 * table.outcome_state + 2 * ends + (rewards > 0)
    _, firsts, kind_of = np.unique(kinds, return_index=True, return_inverse=True)
    columns = (each[firsts].tolist() for each in (table.outcome_state, rewards, ends))
    verdicts = [tracked.judged(states[n], *rest) for n, *rest in zip(*columns, strict=True)]
    wins, goal, paid = np.array(verdicts, bool).reshape(-1, 3)[kind_of].T
    to_win = 1 + _distances(table, table.outcome_source[wins], ~wins, backward=True)[:starts]
    to_win[[each.success for each in at_start]] = 0
    found.fewest_steps = to_win[np.isfinite(to_win)].astype(int).tolist()
    found.optimum_succeeds = 0 in found.fewest_steps or bool((wins & optimal).any())
    found.goal_only = int((goal & ~paid & (ends | ~paid.any())).sum())
    if not any(each.goal for each in at_start):
        found.reward_only = int((paid & _reachable(table, ~goal)).sum())
    return cast(Mask, wins)


def _note_subgoals(
    found: ExactAnalysis,
    tracked: TrackedWorld,
    table: Enumeration,
    time_limit: int,
    optimal: Mask,
    wins: Mask,
) -> None:
    """Record in `found` each subgoal that can be achieved: in time or late, well or fatally."""
    states: list[Any] = table.states
    sources, targets = table.outcome_source, table.outcome_state
    found.states = len({state for state, _ in states})
    found.situations.update((state[1], tracked.label(state)) for state in states)
    starts = np.arange(len(table.start_chances))
    for start in states[: len(starts)]:
        found.on_best_route |= found.note(NOTHING, start[1], tracked.label(start))
    steps = tracked.steps(table)
    progresses = steps[sources] != steps[targets]
    times = 1 + _distances(table, starts, np.ones_like(wins))[sources]
    fatal = _fatal(table, steps, wins)
    for outcome in np.flatnonzero(progresses):  # The earliest come first.
        (_, before), after = states[sources[outcome]], states[targets[outcome]]
        if times[outcome] > time_limit:
            for subgoal in members(after[1].done & ~before.done):
                if subgoal not in found.reached and subgoal not in found.skipped:
                    found.late.setdefault(subgoal, int(times[outcome]))
            continue
        reached = found.note(before, after[1], tracked.label(after))
        if optimal[outcome]:
            found.on_best_route |= reached
        if fatal[outcome]:
            found.traps |= reached


def _reachable(table: Enumeration, usable: Mask) -> Mask:
    """The usable outcomes that can be reached from a start by usable outcomes alone."""
    distances = _distances(table, np.arange(len(table.start_chances)), usable)
    return usable & np.isfinite(distances)[table.outcome_source]


def _fatal(table: Enumeration, steps: Integers, wins: Mask) -> Mask:
    """The outcomes in which progress itself rules success out, as taking a wrong key does.

    Bad luck is left out, and so is a plan step at which success can be lost in the same way with
    no progress, as when a battery runs down: those are hazards of the world.
    """
    sources, targets, ends = table.outcome_source, table.outcome_state, table.outcome_ends
    winnable = np.isfinite(_distances(table, sources[wins], ~wins, backward=True))
    loses = _reachable(table, ~wins) & winnable[sources] & (ends | ~winnable[targets])
    progresses, ways = steps[sources] != steps[targets], 2 * steps[sources] + ends
    is_luck = np.isin(table.outcome_choice, table.outcome_choice[progresses & ~loses])
    return loses & ~is_luck & ~np.isin(ways, ways[loses & ~progresses])


def _distances(
    table: Enumeration, origins: Integers, usable: Mask, backward: bool = False
) -> Floats:
    """The fewest steps from `origins` to each state within an episode, by the usable outcomes."""
    count, usable = len(table.states), usable & ~table.outcome_ends
    tails, heads = (
        ends[usable].astype(np.int32) for ends in (table.outcome_source, table.outcome_state)
    )
    graph = csr_array(
        (np.ones(len(tails)), (heads, tails) if backward else (tails, heads)), (count, count)
    )
    return dijkstra(graph, indices=np.unique(origins), unweighted=True, min_only=True)
