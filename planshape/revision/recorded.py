"""Evidence from recorded episodes. They show what can happen, and never what cannot."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from planshape.atoms import Label
from planshape.errors import InputError
from planshape.files import StrPath, read_text
from planshape.pddl.model import Model
from planshape.revision.evidence import Evidence
from planshape.revision.record import Revised, TrainingTime
from planshape.revision.reviser import Reviser
from planshape.shaping.labels import LabelReader, Signature
from planshape.shaping.plan import CompiledPlan

Episodes = StrPath | Iterable[Iterable[Any]]
"""Each episode is a list of labels. In a file, each is a line of JSON."""


def recorded_evidence(model: Model, episodes: Episodes, confidence: float) -> Evidence:
    evidence = Evidence(model, confidence=confidence)
    for labels in _read(model, episodes):
        for before, after in pairwise([None, *labels]):
            if before is not after:
                evidence.see(before, after)
    if not evidence.labels:
        raise InputError("no episode is recorded; each is a list of labels, from its start on")
    return evidence


def revised_by(
    plan: CompiledPlan, evidence: Evidence, now: TrainingTime, every_edit: bool = False
) -> Revised:
    """The plan's model, corrected once, when all the evidence is in."""
    reviser = Reviser(plan, evidence, every_edit)
    reviser.review(now, is_last=True)
    return reviser.result(search_steps=0)


def _read(model: Model, episodes: Episodes) -> Iterator[list[Label]]:
    read = LabelReader(Signature.of(model), "the recording", strict=False, exact=True)
    file = str(episodes) if isinstance(episodes, str | os.PathLike) else None
    entries: Any = episodes if file is None else read_text(file).split("\n")
    for number, episode in enumerate(entries, 1):
        try:
            if file is not None:
                episode = json.loads(episode) if episode.strip() else []
            if isinstance(episode, str | Mapping) or not isinstance(episode, Iterable):
                raise InputError('an episode is a list of labels, such as [["(at a)"], ["(at b)"]]')
            if labels := list(map(read, episode)):
                yield labels
        except (InputError, json.JSONDecodeError) as error:
            place = f"episode {number}" if file is None else f"{file}:{number}"
            reason = f"not JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
            raise InputError(f"{place}: {reason}", file, number if file else None) from None
