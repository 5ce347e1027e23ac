"""The compiled half of a simulation: take a step over the two tables, or ask Python to fill one.

Every learner's loop is `while proceed(sim)`: learn from the step just made, then `act` or
`close_episode`. A reset is a step like any other, from a made-up origin whose one action leads to
the start states.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array, Record, record_type
from planshape.learning.engine.jit import at, inline
from planshape.learning.engine.rng import below, scramble, top_bits, uniform

ORIGIN = 0
"""The world state, and the tracker state, before an episode starts."""

# An outcome's flags. An outcome with none is not filled in yet.
KNOWN, TERMINAL, SUCCESS, CUT, LOTTERY = 1, 2, 4, 8, 16

# Why a kernel returned.
PAUSED, NEEDS_OUTCOME, NEEDS_TRACKER = 0, 1, 2

STATE = record_type(row="i4", width="i4", label="i4")
"""A state's outcomes are `row` to `row + width`, one for each choice: its own actions, in order."""

OUTCOME = record_type(reward="f8", target="i4", flags="u1")
"""`target` is the next state, or for a lottery the first of its tickets."""

TICKET = record_type(threshold="f8", outcome="i4", last="i4")
"""One outcome of a lottery, with the cumulative probability up to and including it."""

MOVE = record_type(key="i8", tracker="i4", rank="i4")
"""An entry of the hash table from (tracker state, label) to the next tracker state."""

TRACKER = record_type(potential="f8", first_step="i8", memory="i4")
"""`memory` is what a learner's values are keyed on, beside the world state."""

VISITS = record_type(count="u4", started="?")

EPISODE = record_type(step="i8", reward="f8", discounted="f8", length="i4", success="?", probe="?")
"""`probe` marks the paper's "evaluation" episodes."""

CHANGE = record_type(step="i8", before="i4", after="i4", is_start="?")
"""An entry of the journal of labels. Before a start comes the last label of the last episode."""

CLOCK = record_type(
    rng="u8",
    gamma="f8",
    slip="f8",
    episode_limit="i8",
    last_step="i8",  # Pause at this step,
    last_episode="i8",  # or after this episode.
    steps="i8",
    episodes="i8",
    first_goal="i8",
    state="i8",
    label="i8",
    tracker="i8",
    rank="i8",
    length="i8",
    reset_cost="i8",
    choice="i8",  # What the learner chose,
    performed="i8",  # and what it became after slipping.
    outcome="i8",  # Drawn, and not yet taken.
    reward="f8",
    shaped="f8",
    potential="f8",
    flags="i8",
    total="f8",
    discounted="f8",
    discount="f8",
    need="i8",
    noted="i8",  # Entries in the journal.
    frozen="?",  # Evaluating: leave no trace in the statistics.
    gambled="?",  # Whether chance has played a part.
    probe="?",
)


class Sim(NamedTuple):
    clock: Array
    states: Array
    outcomes: Array
    tickets: Array
    moves: Array
    trackers: Array
    visits: Array
    episodes: Array
    journal: Array


@inline
def move_key(tracker: int, label: int) -> int:
    return (tracker << 32 | label) + 1


@inline
def move_position(moves: Array, key: int) -> int:
    """Where `key` is, or else the empty entry where it belongs."""
    mask = len(moves) - 1
    position = top_bits(scramble(np.uint64(key)), 32) & mask
    while moves[position].key != key and moves[position].key != 0:
        position = (position + 1) & mask
    return position


@inline
def _draw(sim: Sim, clock: Record) -> int:
    """The outcome of the pending action, or 0 if the table lacks it."""
    index: int = at(sim.states, clock.state).row + clock.performed
    flags = at(sim.outcomes, index).flags
    if flags != LOTTERY:
        return index if flags else 0
    clock.gambled = True
    luck = uniform(clock)
    low = at(sim.outcomes, index).target
    high = at(sim.tickets, low).last
    while low < high:
        middle = (low + high) // 2
        is_below = luck < at(sim.tickets, middle).threshold
        high = middle if is_below else high
        low = low if is_below else middle + 1
    return int(at(sim.tickets, low).outcome)


@inline
def _track(sim: Sim, clock: Record, label: int) -> bool:
    """Show the tracker a label, unless the table lacks its answer."""
    move = sim.moves[move_position(sim.moves, move_key(clock.tracker, label))]
    if move.key == 0:
        return False
    if len(sim.journal):
        entry = sim.journal[clock.noted]
        entry.step, entry.before, entry.after = clock.steps + 1, clock.label, label
        entry.is_start = clock.state == ORIGIN
        clock.noted += 1
    clock.label, clock.tracker, clock.rank = label, move.tracker, move.rank
    tracker = at(sim.trackers, move.tracker)
    if tracker.first_step < 0 and not clock.frozen:
        tracker.first_step = clock.steps + (clock.state != ORIGIN)
    return True


@inline
def _arrive(sim: Sim, clock: Record, outcome: Record) -> None:
    potential = 0.0 if outcome.flags & TERMINAL else at(sim.trackers, clock.tracker).potential
    clock.flags = outcome.flags
    if clock.state != ORIGIN:
        clock.steps += 1
        clock.length += 1
        clock.reward = outcome.reward
        clock.shaped = outcome.reward + clock.gamma * potential - clock.potential
        clock.total += outcome.reward
        clock.discounted += clock.discount * outcome.reward
        clock.discount *= clock.gamma
        if clock.length == clock.episode_limit:
            clock.flags |= CUT
        if outcome.flags & SUCCESS and clock.first_goal == 0:
            clock.first_goal = clock.steps
    else:
        clock.steps += clock.reset_cost
        clock.reset_cost = 0
        at(sim.visits, outcome.target).started = True
    clock.state, clock.potential, clock.outcome = outcome.target, potential, 0
    at(sim.visits, outcome.target).count += 1


@inline
def proceed(sim: Sim) -> bool:
    """Complete the pending step. If that takes Python, say why in `need`, and return False."""
    clock = sim.clock[0]
    if clock.steps >= clock.last_step or clock.episodes >= clock.last_episode:
        clock.need = PAUSED
        return False
    if clock.outcome == 0:
        clock.outcome = _draw(sim, clock)
        if clock.outcome == 0:
            clock.need = NEEDS_OUTCOME
            return False
    outcome = at(sim.outcomes, clock.outcome)
    label = at(sim.states, outcome.target).label
    if (label != clock.label or clock.state == ORIGIN) and not _track(sim, clock, label):
        clock.need = NEEDS_TRACKER
        return False
    _arrive(sim, clock, outcome)
    return True


@inline
def request(sim: Sim) -> tuple[int, int, int]:
    """What a kernel returns: its need, and the row and column of the entry that it lacks."""
    clock = sim.clock[0]
    if clock.need == NEEDS_TRACKER:
        return (
            NEEDS_TRACKER,
            clock.tracker,
            sim.states[at(sim.outcomes, clock.outcome).target].label,
        )
    return clock.need, clock.state, clock.performed


@inline
def act(sim: Sim, choice: int) -> None:
    clock = sim.clock[0]
    clock.choice = clock.performed = choice
    if clock.slip > 0:
        clock.gambled = True
        if uniform(clock) < clock.slip:
            clock.performed = below(clock, at(sim.states, clock.state).width)


@inline
def episode_over(sim: Sim) -> bool:
    return bool(sim.clock[0].flags & (TERMINAL | CUT))


@inline
def memory(sim: Sim) -> int:
    return int(sim.trackers[sim.clock[0].tracker].memory)


@inline
def close_episode(sim: Sim) -> None:
    clock = sim.clock[0]
    episode = sim.episodes[clock.episodes]
    episode.step, episode.length, episode.probe = clock.steps, clock.length, clock.probe
    episode.reward, episode.discounted = clock.total, clock.discounted
    episode.success = clock.flags & SUCCESS
    clock.episodes += 1
    clock.reset_cost = clock.length == 0  # No episode is free, so that every budget runs out.
    clock.state = clock.tracker = ORIGIN
    clock.length = clock.performed = clock.outcome = 0
    clock.total = clock.discounted = 0.0
    clock.discount = 1.0


@inline
def give_up(sim: Sim) -> None:
    """End an episode that the world has not ended. The reset costs a step."""
    close_episode(sim)
    sim.clock[0].reset_cost = 1
