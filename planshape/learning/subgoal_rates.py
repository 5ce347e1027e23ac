"""How often the policy of each checkpoint achieved each subgoal."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array
from planshape.shaping.measures.progress import Progress


class Endings(NamedTuple):
    """For each state of a measure, how many of a checkpoint's episodes ended in it."""

    measure: Progress[Any]
    counts: Mapping[Hashable, int]


def numbered(measure: Progress[Any]) -> list[str]:
    """The subgoals as results name them."""
    return [f"{subgoal}. {name}" for subgoal, name in enumerate(measure.names)]


def subgoal_rates(final: Progress[Any], checkpoints: Sequence[Endings]) -> dict[str, Array]:
    """A rate at each checkpoint, for each subgoal of `final`. NaN while the plan lacked it."""
    measures = {id(measure): measure for measure, _ in checkpoints}

    @cache
    def row(measure_id: int, state: Hashable) -> Array:
        achieved = measures[measure_id].achieved(state)
        flags = {key: n in achieved for n, key in enumerate(_keys(measures[measure_id]))}
        return np.array([flags.get(key, np.nan) for key in columns], np.float32)

    columns = _keys(final)
    rates = np.zeros((len(checkpoints), len(columns)), np.float32)
    for index, (measure, counts) in enumerate(checkpoints):
        total = sum(row(id(measure), state) * count for state, count in counts.items())
        rates[index] = total / sum(counts.values())
    return dict(zip(numbered(final), rates.T, strict=True))


def _keys(measure: Progress[Any]) -> list[tuple[str, int]]:
    """Each subgoal's name, and which of that name it is. These outlast a change of plan."""
    seen, keys = Counter[str](), []
    for name in measure.names:
        seen[name] += 1
        keys.append((name, seen[name]))
    return keys
