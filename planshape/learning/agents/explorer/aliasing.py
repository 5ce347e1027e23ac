"""A test for observations that hide state, under which no model of them can be trusted.

Where chance alone decides, a choice's last outcome is no more likely to come again than its share
of all outcomes says. Where hidden state decides, outcomes come in runs.
"""

import math

from planshape.learning.agents.explorer.learned_graph import LearnedGraph, times_led_to, tries
from planshape.learning.engine.arrays import Record, record_type
from planshape.learning.engine.jit import inline

STANDARD_ERRORS = 5.0
LEAST_SHARE = 0.005
"""Of all steps. Hidden state that seldom matters is not worth giving up the model for."""

REPEATS = record_type(steps="i8", excess="f8", variance="f8")


@inline
def count_repeat(repeats: Record, model: LearnedGraph, slot: int, target: int) -> None:
    """Call before the model learns this outcome."""
    repeats.steps += 1
    latest = model.slots[slot]
    if latest:
        chance = times_led_to(model, slot, target) / tries(model, slot)
        repeats.excess += (model.edges[latest].target == target) - chance
        repeats.variance += chance * (1 - chance)


@inline
def state_is_hidden(repeats: Record) -> bool:
    significant = STANDARD_ERRORS * math.sqrt(repeats.variance)
    return bool(repeats.excess > max(significant, LEAST_SHARE * repeats.steps))
