"""The claims of Müller, Berg and Kudenko, section 7.

The paper gives them in words. The thresholds that make them testable are ours.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from planshape.experiments.reporting.claims.claim import Claim, judged, mean
from planshape.experiments.reporting.curves import curves_of, means_between
from planshape.experiments.specification.figure import Figure
from planshape.experiments.storage.study import StoredVariant, Study
from planshape.learning.engine.arrays import Array

EVALUATION = Figure(y="probe_success", bins=50)
RELIABLE, NEAR_ONE, NEAR_ZERO = 0.8, 0.9, 0.1
SOLVED = 0.5
"""A seed counts as solved from this final success rate on."""
MARIO, HOUSEHOLD, MINECRAFT = "Mario", "Household", "Minecraft"
OVERPLANNED = "Over-planned Household"
Q, ASGRL, LINEAR, EXPONENTIAL = LEARNERS = "Q-learning", "ASGRL", "Linear", "Exponential"


class Scores:
    """A variant's success in the paper's evaluation episodes. NaN where its runs cannot tell."""

    def __init__(self, variant: StoredVariant) -> None:
        self.variant, self._curves = variant, curves_of(variant, EVALUATION)
        finals = self._curves.final
        self.final = mean(finals)
        """The success rate over the last tenth of training."""
        self.solved = mean(np.where(np.isnan(finals), np.nan, finals >= SOLVED))
        """The share of seeds that count as solved."""
        self.area = mean(np.nan_to_num(self._curves.y))
        """The success rate over all of training, which is higher for a faster learner."""

    def between(self, start: int, stop: int) -> Array:
        """Each run's success rate between these steps."""
        long_enough = self.variant.values("steps") >= stop
        return np.where(long_enough, means_between(self.variant, EVALUATION, start, stop), np.nan)


ScoresOf = Callable[[str, str], Scores]
"""Gives the scores in Figure 4 of a task and a learner."""


def claims(study: Study) -> Iterator[Claim]:
    scores = cache(lambda task, label: Scores(study.find("figure-4", task=task, label=label)))
    for section in (_mario, _household, _overplanned, _minecraft):
        yield from section(scores)
    yield from _bases(study)


def _figures(scores: ScoresOf, task: str, score: str, *labels: str) -> dict[str, float]:
    return {label: getattr(scores(task, label), score) for label in labels}


def _mario(scores: ScoresOf) -> Iterator[Claim]:
    claim, of = partial(judged, "7.1"), partial(_figures, scores, MARIO)
    for label in LEARNERS:
        test = f"final success >= {RELIABLE}"
        yield claim(f"{label} solves Mario", test, of("final", label), lambda f: f >= RELIABLE)
    yield claim(
        "On Mario, each use of the plan learns faster than Q-learning",
        "higher mean success over training",
        of("area", *LEARNERS),
        lambda q, *others: min(others) > q,
    )


def _household(scores: ScoresOf) -> Iterator[Claim]:
    claim, of = partial(judged, "7.2"), partial(_figures, scores, HOUSEHOLD)
    yield claim(
        "Q-learning solves Household in 40% of runs",
        "share of seeds solved from 0.2 to 0.6",
        of("solved", Q),
        lambda share: 0.2 <= share <= 0.6,
    )
    yield claim(
        "ASGRL solves most Household runs, and more than Q-learning",
        "share of seeds solved > 0.5, and higher",
        of("solved", ASGRL, Q),
        lambda asgrl, q: asgrl > max(0.5, q),
    )
    for label in (LINEAR, EXPONENTIAL):
        test, final = f"final success >= {RELIABLE}", of("final", label)
        yield claim(f"{label} solves Household", test, final, lambda f: f >= RELIABLE)
    yield claim(
        "On Household, exponential converges faster than linear",
        "higher mean success over training",
        of("area", EXPONENTIAL, LINEAR),
        lambda exponential, linear: exponential > linear,
    )


def _overplanned(scores: ScoresOf) -> Iterator[Claim]:
    claim, of = partial(judged, "7.3"), partial(_figures, scores, OVERPLANNED)
    yield claim(
        "ASGRL still solves the over-planned Household, only more slowly",
        "share of seeds solved > 0.5, and lower mean success over training",
        {
            "share": scores(OVERPLANNED, ASGRL).solved,
            **{task: scores(task, ASGRL).area for task in (OVERPLANNED, HOUSEHOLD)},
        },
        lambda share, overplanned, household: share > 0.5 and overplanned < household,
    )
    yield claim(
        "Linear fails the over-planned Household",
        f"final success <= {NEAR_ZERO}",
        of("final", LINEAR),
        lambda final: final <= NEAR_ZERO,
    )
    yield claim(
        "Exponential solves the over-planned Household, and does best there",
        f"final success >= {RELIABLE}, and the highest",
        of("final", EXPONENTIAL, Q, ASGRL, LINEAR),
        lambda exponential, *others: exponential >= max(RELIABLE, *others),
    )


def _minecraft(scores: ScoresOf) -> Iterator[Claim]:
    claim, of = partial(judged, "7.4"), partial(_figures, scores, MINECRAFT)
    for label in (Q, ASGRL):
        words, test = f"{label} never succeeds on Minecraft", "mean success over training = 0"
        yield claim(words, test, of("area", label), lambda area: area == 0)
    yield claim(
        "Linear does not solve Minecraft",
        f"final success <= {NEAR_ZERO}",
        of("final", LINEAR),
        lambda final: final <= NEAR_ZERO,
    )
    early = scores(MINECRAFT, EXPONENTIAL).between(150_000, 200_000)
    yield claim(
        "Exponential solves Minecraft in every run by 150,000 steps",
        f"success from step 150,000 to 200,000: mean >= {NEAR_ONE}, lowest seed >= {SOLVED}",
        {"mean": mean(early), "lowest": float(early.min()) if len(early) else np.nan},
        lambda average, lowest: average >= NEAR_ONE and lowest >= SOLVED,
    )


def _bases(study: Study) -> Iterator[Claim]:
    small: dict[str, float] = {}
    large: dict[str, float] = {}
    for variant in (each for each in study.entries if "figure-5" in each.figures):
        base, gamma = variant.settings["base"] or 1, variant.settings["gamma"]
        (small if base <= 1 / gamma else large)[f"b = {base:g}:"] = Scores(variant).final
    if small:
        words, test = "b <= 1/gamma fails Household", f"final success <= {NEAR_ZERO}"
        yield judged("7.5", words, test, small, lambda *finals: max(finals) <= NEAR_ZERO)
    if large:
        words, test = "Every b > 1/gamma solves Household", f"final success >= {RELIABLE}"
        yield judged("7.5", words, test, large, lambda *finals: min(finals) >= RELIABLE)
