"""A statistical test for observations that hide state, which make the learned graph wrong.

Pushing a door whose lock is out of sight fails ten times, then works ten times: outcomes come in
runs. Under pure chance, the last outcome would repeat only as often as it occurs overall.
"""

import math

from planshape.learning.agents.explorer import tuning
from planshape.learning.agents.explorer.learned_graph import LearnedGraph, times_led_to, tries
from planshape.learning.engine.arrays import Record, record_type
from planshape.learning.engine.jit import inline

REPEATS = record_type(steps="i8", excess="f8", variance="f8")
"""`excess` counts the repeated outcomes beyond those that chance explains."""


@inline
def count_repeat(repeats: Record, graph: LearnedGraph, slot: int, target: int) -> None:
    """Add an outcome to the test. Call this before the graph counts it."""
    repeats.steps += 1
    latest = graph.slots[slot]
    if latest:
        chance = times_led_to(graph, slot, target) / tries(graph, slot)
        repeats.excess += (graph.edges[latest].target == target) - chance
        repeats.variance += chance * (1 - chance)


@inline
def state_is_hidden(repeats: Record) -> bool:
    significant = tuning.STANDARD_ERRORS * math.sqrt(repeats.variance)
    return bool(repeats.excess > max(significant, tuning.LEAST_HIDDEN_SHARE * repeats.steps))
