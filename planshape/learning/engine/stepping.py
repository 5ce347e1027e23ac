"""The compiled half of a simulation: take a step by looking it up in the two tables.

Every learner's loop is `while proceed(sim)`: learn from the step just made, then `act` or
`close_episode`. Where a table lacks an entry, `proceed` is false, and the learner returns
`request(sim)` for Python to fill. A reset is a step like any other, from a made-up state, ORIGIN,
whose one action leads to the start states.

A *choice* is an action's place among those that its state offers.
"""

from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array, Record, record_type
from planshape.learning.engine.jit import at, inline
from planshape.learning.engine.rng import below, scramble, top_bits, uniform
from planshape.shaping.potential import shaping_term

ORIGIN = 0
"""The world state, and the tracker state, before an episode starts."""

# An outcome's flags. One with none is not filled in yet. CUT is the time limit, and a RANDOM
# outcome stands for several branches. The last three are the fields of a `Verdict`.
KNOWN, TERMINAL, CUT, RANDOM, SUCCESS, GOAL_HOLDS, PAID = 1, 2, 4, 8, 16, 32, 64

# Why a kernel returned.
PAUSED, NEEDS_OUTCOME, NEEDS_TRACKER = 0, 1, 2

STATE = record_type(row="i4", width="i4", label="i4", flags="i4")
"""A world state. Its outcomes are `row` to `row + width`, one for each choice.

`flags` are those of any outcome that enters it and does not end the episode.
"""

OUTCOME = record_type(reward="f8", target="i4", flags="u1")
"""`target` is the next state, or for a RANDOM outcome the first of its branches."""

BRANCH = record_type(threshold="f8", outcome="i4", last="i4")
"""One of several outcomes. `threshold` sums the probabilities so far; `last` ends the list."""

MOVE = record_type(key="i8", tracker="i4", rank="i4")
"""An entry of the hash table from (tracker state, label) to the next tracker state."""

TRACKER = record_type(potential="f8", first_step="i8", memory="i4")
"""A tracker state. A learner keys its values on the world state and `memory`.

`memory` is the tracker state's own number, or 0 if the learner is not shown the plan.
"""

VISITS = record_type(count="u4", started="?")

EPISODE = record_type(step="i8", reward="f8", discounted="f8", length="i4", success="?", probe="?")
"""`probe` marks the paper's "evaluation" episodes."""

CHANGE = record_type(step="i8", before="i4", after="i4", tracker="i4", is_start="?")
"""A change of label, for revision and `check`, and the tracker state that it found.

At a start, `before` is the previous episode's last label.
"""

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
    goal_only="i8",  # Episodes that reached the goal and did not end on a positive reward,
    reward_only="i8",  # and the reverse.
    state="i8",
    label="i8",
    tracker="i8",
    rank="i8",
    length="i8",  # Of the episode so far.
    reset_cost="i8",  # Steps that the next reset counts as.
    choice="i8",  # What the learner chose,
    performed="i8",  # and what it became after slipping.
    outcome="i8",  # Drawn, and not yet taken.
    reward="f8",
    shaped="f8",
    potential="f8",
    flags="i8",  # The latest step's,
    episode_flags="i8",  # and all of the episode's together.
    total="f8",  # The episode's return so far,
    discounted="f8",  # the same with discounting,
    discount="f8",  # and the next reward's weight in that.
    need="i8",  # Why the kernel returned.
    noted="i8",  # Entries in the journal.
    frozen="?",  # Evaluating: leave no trace in the statistics.
    used_chance="?",  # Whether any step was random.
    probe="?",
)
"""Where a simulation stands. It is all that a kernel needs to resume."""


class Sim(NamedTuple):
    """The arrays of a simulation, as kernels get them."""

    clock: Array
    states: Array
    outcomes: Array
    branches: Array
    moves: Array
    trackers: Array
    visits: Array
    episodes: Array
    journal: Array


_shaping_term = inline(shaping_term)


@inline
def move_key(tracker: int, label: int) -> int:
    """Never 0, which marks an empty entry."""
    return (tracker << 32 | label) + 1


@inline
def move_position(moves: Array, key: int) -> int:
    """The place of `key` in the hash table, or else the empty entry where it belongs."""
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
    if flags != RANDOM:
        return index if flags else 0
    clock.used_chance = True
    sample = uniform(clock)
    low = at(sim.outcomes, index).target
    high = at(sim.branches, low).last
    while low < high:
        middle = (low + high) // 2
        is_below = sample < at(sim.branches, middle).threshold
        high = middle if is_below else high
        low = low if is_below else middle + 1
    return int(at(sim.branches, low).outcome)


@inline
def _track(sim: Sim, clock: Record, label: int) -> bool:
    """Move the tracker on by a label. False if the table lacks that move."""
    move = sim.moves[move_position(sim.moves, move_key(clock.tracker, label))]
    if move.key == 0:
        return False
    if len(sim.journal):
        entry = sim.journal[clock.noted]
        entry.step, entry.before, entry.after = clock.steps + 1, clock.label, label
        entry.tracker, entry.is_start = clock.tracker, clock.state == ORIGIN
        clock.noted += 1
    clock.label, clock.tracker, clock.rank = label, move.tracker, move.rank
    tracker = at(sim.trackers, move.tracker)
    if tracker.first_step < 0 and not clock.frozen:
        tracker.first_step = clock.steps + (clock.state != ORIGIN)
    return True


@inline
def _arrive(sim: Sim, clock: Record, outcome: Record) -> None:
    """Enter the outcome's state, and add its reward to the episode."""
    potential = 0.0 if outcome.flags & TERMINAL else at(sim.trackers, clock.tracker).potential
    clock.flags = outcome.flags
    clock.episode_flags |= outcome.flags
    if clock.state != ORIGIN:
        clock.steps += 1
        clock.length += 1
        clock.reward = outcome.reward
        clock.shaped = outcome.reward + _shaping_term(clock.potential, potential, clock.gamma)
        clock.total += outcome.reward
        clock.discounted += clock.discount * outcome.reward
        clock.discount *= clock.gamma
        if clock.length == clock.episode_limit:
            clock.flags |= CUT
    else:
        clock.steps += clock.reset_cost
        clock.reset_cost = 0
        at(sim.visits, outcome.target).started = True
    if outcome.flags & SUCCESS and clock.first_goal == 0:
        clock.first_goal = max(1, clock.steps)
    clock.state, clock.potential, clock.outcome = outcome.target, potential, 0
    at(sim.visits, outcome.target).count += 1


@inline
def proceed(sim: Sim) -> bool:
    """Complete the pending step. False if it is time to pause, or a table lacks an entry."""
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
    """What a kernel returns: why it stopped, and the row and column of the entry that it lacks."""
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
    """Choose the next step's action, which may slip."""
    clock = sim.clock[0]
    clock.choice = clock.performed = choice
    if clock.slip > 0:
        clock.used_chance = True
        if uniform(clock) < clock.slip:
            clock.performed = below(clock, at(sim.states, clock.state).width)


@inline
def episode_over(sim: Sim) -> bool:
    return bool(sim.clock[0].flags & (TERMINAL | CUT))


@inline
def has_succeeded(sim: Sim) -> bool:
    """Whether the episode is a success, which it may be before it is over."""
    return bool(sim.clock[0].episode_flags & SUCCESS)


@inline
def memory(sim: Sim) -> int:
    return int(sim.trackers[sim.clock[0].tracker].memory)


@inline
def close_episode(sim: Sim) -> None:
    """Log the episode, and make the next step a reset."""
    clock = sim.clock[0]
    episode = sim.episodes[clock.episodes]
    episode.step, episode.length, episode.probe = clock.steps, clock.length, clock.probe
    episode.reward, episode.discounted = clock.total, clock.discounted
    episode.success = has_succeeded(sim)
    clock.goal_only += clock.episode_flags & (GOAL_HOLDS | PAID) == GOAL_HOLDS
    clock.reward_only += clock.episode_flags & (GOAL_HOLDS | PAID) == PAID
    clock.episodes += 1
    clock.reset_cost = clock.length == 0  # No episode is free, so that every budget runs out.
    clock.state = clock.tracker = ORIGIN
    clock.length = clock.performed = clock.outcome = clock.episode_flags = 0
    clock.total = clock.discounted = 0.0
    clock.discount = 1.0


@inline
def give_up(sim: Sim) -> None:
    """End an episode that the world has not ended. The reset costs a step."""
    close_episode(sim)
    sim.clock[0].reset_cost = 1
