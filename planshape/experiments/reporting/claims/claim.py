"""A paper's claim, beside what we measured."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planshape.learning.engine.arrays import Array
from planshape.text import cell


class Claim(NamedTuple):
    section: str
    claim: str
    test: str
    """What we take the claim to mean, in numbers."""
    measured: str
    holds: bool | None
    """None where the runs cannot tell, as when they are too short."""

    @property
    def verdict(self) -> str:
        return {True: "holds", False: "FAILS", None: "not tested"}[self.holds]


def judged(
    section: str, claim: str, test: str, figures: dict[str, float], holds: Callable[..., bool]
) -> Claim:
    """Test a claim by calling `holds` with the figures, in order. A NaN leaves it untested."""
    measured = "; ".join(f"{name} {cell(value)}" for name, value in figures.items())
    known = not any(map(math.isnan, figures.values()))
    return Claim(section, claim, test, measured, bool(holds(*figures.values())) if known else None)


def mean(values: Array) -> float:
    return float(np.mean(values)) if np.size(values) else np.nan
