"""The claims of Efthymiadis, Devlin and Kudenko, section 5.

The paper gives them in words. The thresholds that make them testable are ours.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from planshape.experiments.reporting.claims.claim import Claim, judged, mean
from planshape.experiments.reporting.curves import curves_of, means_between
from planshape.experiments.specification.figure import Figure
from planshape.experiments.storage.study import StoredVariant, Study

FLAGS = Figure(x="episodes", y="training_return", scale=0.01)
CORRECT, WRONG, REVISED = "Correct knowledge", "Wrong knowledge", "Wrong knowledge, revised"
LEVEL = 0.95
"""An agent matches the one with correct knowledge if it collects this share of its flags."""
EARLY, SOON = 500, 1000
MISTAKES = {"(flag-in flag-b room-b)", "(flag-in flag-e room-e)"}
OMISSIONS = {"(flag-in flag-e room-e)", "(flag-in flag-f room-e)"}


def claims(study: Study) -> Iterator[Claim]:
    yield from _claims(study, 1, "incorrect", {("contract", atom) for atom in MISTAKES})
    yield from _claims(study, 2, "incomplete", {("expand", atom) for atom in OMISSIONS})


def _claims(study: Study, figure: int, flaw: str, fixes: set[tuple[str, str]]) -> Iterator[Claim]:
    claim = partial(judged, f"5.{figure}")
    arms = {
        label: study.find(f"figure-{figure}", label=label) for label in (CORRECT, WRONG, REVISED)
    }
    final = {label: mean(curves_of(arm, FLAGS).final) for label, arm in arms.items()}
    yield claim(
        f"Without revision, {flaw} knowledge is never overcome",
        f"flags in the last tenth of training: under {LEVEL:.0%} of the correct agent's",
        {"wrong": final[WRONG], "correct": final[CORRECT]},
        lambda wrong, correct: wrong < LEVEL * correct,
    )
    yield claim(
        f"Revision identifies the flaws of {flaw} knowledge",
        "share of runs that revise exactly the two wrong facts = 1",
        {"share": _share_fixed(arms[REVISED], fixes)},
        lambda share: share == 1,
    )
    for words, episode in (("a few hundred", EARLY), (f"{SOON:,}", SOON)):
        yield claim(
            f"Revising {flaw} knowledge matches correct knowledge within {words} episodes",
            f"flags in episodes {episode - 99:,} to {episode:,}: at least {LEVEL:.0%} as many",
            {
                "revised": _flags_by(arms[REVISED], episode),
                "correct": _flags_by(arms[CORRECT], episode),
            },
            lambda revised, correct: revised >= LEVEL * correct,
        )
    yield claim(
        f"Revising {flaw} knowledge ends level with correct knowledge",
        f"flags in the last tenth of training: at least {LEVEL:.0%} as many",
        {"revised": final[REVISED], "correct": final[CORRECT]},
        lambda revised, correct: revised >= LEVEL * correct,
    )


def _flags_by(variant: StoredVariant, episode: int) -> float:
    """The flags in the hundred episodes up to this one."""
    means = means_between(variant, FLAGS, episode - 100, episode)
    return mean(np.where(variant.values("episodes") >= episode, means, np.nan))


def _share_fixed(variant: StoredVariant, fixes: set[tuple[str, str]]) -> float:
    made = (run.record["revisions"] for run in variant.runs())
    return mean([{(each["kind"], each["atom"]) for each in own} == fixes for own in made])
