"""Evidence from a world whose states have all been listed, so that every label is searched."""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from planshape.atoms import Label
from planshape.pddl.model import Model
from planshape.revision.constants import CERTAIN, MOST_LABELS
from planshape.revision.evidence import UNNUMBERED, Effort, Evidence
from planshape.worlds.enumeration import Enumeration, Integers


def listed_evidence(model: Model, table: Enumeration, labels: Sequence[Label]) -> Evidence:
    """`labels` has the label of each of the table's states."""
    keys: dict[Label, int] = {}
    key_of = np.array([keys.setdefault(label, len(keys)) for label in labels])
    evidence = Evidence(model, list(keys).__getitem__)
    for key in Random(0).choices(key_of[: len(table.start_chances)].tolist(), k=CERTAIN):
        evidence.see_start(key, 1)
    sources, targets = key_of[table.outcome_source], key_of[table.outcome_state]
    for before, after in zip(
        *np.divmod(np.unique(sources * len(keys) + targets), len(keys)), strict=True
    ):
        evidence.see(int(before), int(after))
    label_of = np.array([evidence.number(key) for key in range(len(keys))])[key_of]
    for label, states in Counter(label_of[np.unique(table.choice_state)].tolist()).items():
        if 0 <= label < MOST_LABELS:
            evidence.finish_search(label, Effort(math.inf, states))
    evidence.dead_ends = evidence.searchable & ~evidence.searched
    evidence.hides_steps = hides_steps(label_of, table.outcome_source, table.outcome_state)
    return evidence


def hides_steps(label_of: Integers, sources: Integers, targets: Integers) -> bool:
    """Whether some step leads to another state with the same label."""
    before, after = label_of[sources], label_of[targets]
    return bool(((sources != targets) & (before == after) & (before != UNNUMBERED)).any())
