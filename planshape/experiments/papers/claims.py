"""A paper's claim beside what we measured. Each paper's module has `claims(study)`."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from planshape.errors import InputError
from planshape.experiments.papers import PAPERS
from planshape.experiments.storage.study import Study
from planshape.options import check_choice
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
    """`holds` is given the figures, in order, unless one of them is NaN."""
    measured = "; ".join(f"{name} {cell(value)}" for name, value in figures.items())
    known = not any(map(math.isnan, figures.values()))
    return Claim(section, claim, test, measured, bool(holds(*figures.values())) if known else None)


def claims_of(study: Study) -> list[Claim]:
    found: list[Claim] = []
    for paper in dict.fromkeys(filter(None, (each.get("claims") for each in study.experiments))):
        check_choice("paper", paper, PAPERS)
        try:
            found += import_module(f"{__package__}.{paper}").claims(study)
        except InputError as error:
            found.append(Claim("", f"The claims of the {paper} paper", "", str(error), None))
    return found
