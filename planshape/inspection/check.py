"""`planshape.check`, and its report as text, as data and in a notebook."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from planshape import markup
from planshape.errors import InputError
from planshape.inspection import findings
from planshape.inspection.diagnosis import Diagnosis, diagnose, diagnose_policy
from planshape.inspection.findings import some
from planshape.inspection.playback import potentials_for
from planshape.inspection.policies import SEED
from planshape.learning.settings import Settings
from planshape.options import MOST_STEPS, checked, whole
from planshape.shaping.subgoals import grouped
from planshape.shaping.success import RULES
from planshape.tasks.loading import task_of
from planshape.text import count, table

_WIDTH = 100


def check(
    *source: Any,
    policy: Any = None,
    deterministic: bool = False,
    episodes: int | None = None,
    max_states: int | None = None,
    seed: int = 0,
    agent: Any = None,
    shaping: str | None = None,
    base: float | None = None,
    **options: Any,
) -> "CheckReport":
    """Compare a plan with its world, or with `policy`, see how far that policy gets along the plan.

    `source` and `options` are as for `load_task`. `policy` is a function of the observation, a
    Stable-Baselines3 model, a saved policy or model, or the "module:name" of any of those.

    >>> check("mario").findings
    []
    >>> check("mario", policy=lambda observation: 0, episodes=2).to_dict()["successes"]
    0
    """
    episodes = None if episodes is None else checked("episodes", episodes)
    states = None if max_states is None else checked("max_states", max_states, whole(0, MOST_STEPS))
    seed, task = checked("seed", seed, SEED), task_of(source, options)
    if not task.has_model:
        raise InputError("name a task, or a domain and a problem: there is no plan to check")
    if policy is not None:
        return CheckReport(diagnose_policy(task, policy, deterministic, agent, episodes, seed))
    levels = potentials_for(
        task, Settings.of(agent=agent or Settings.agent, shaping=shaping or "", base=base)
    )
    return CheckReport(diagnose(task, levels, episodes, seed, states))


@dataclass(frozen=True, repr=False)
class CheckReport:
    """What `check` found. It prints as the command's text."""

    found: Diagnosis

    @cached_property
    def findings(self) -> list[str]:
        """Sentences about what is wrong, the gravest first."""
        return findings.findings(self.found)

    def to_dict(self) -> dict[str, Any]:
        """What `check --json` prints."""
        return findings.to_dict(self.found) | {"findings": self.findings}

    def __repr__(self) -> str:
        grid = table(self._header(), self._rows(), left=3)
        listed = (f"- {finding}" for finding in self.findings or ["Nothing looks wrong."])
        return "\n".join(
            [self._title(), "", grid, "", *map(_wrapped, [*self._notes(), "", *listed])]
        )

    def _repr_html_(self) -> str:
        rows, episodes = list(self._rows()), self.found.sample.episodes
        shares = [(row[3] + row[4]) / episodes for row in rows]
        grid = markup.table(self._header(), rows, left=3, bars=shares)
        listed = markup.bullets(self.findings or ["Nothing looks wrong."])
        return markup.paragraphs([self._title()]) + grid + listed + markup.paragraphs(self._notes())

    def _title(self) -> str:
        found, sample = self.found, self.found.sample
        whose = (
            "the policy" if found.of_policy else "an optimal policy" if found.exact else "exploring"
        )
        return (
            f"{found.task.name}: {count(sample.episodes, 'episode')} of {whose}, "
            f"{count(sample.steps, 'step')}, {sample.successes:,} succeeded"
        )

    def _header(self) -> list[str]:
        more = ["stalled", "undone"] if self.found.of_policy else []
        return ["id", "subgoal", "verdict", "reached", "skipped", *more]

    def _rows(self) -> Iterator[list[Any]]:
        """Subgoals that count one thing share the last one's row, while they share a verdict."""
        found, sample = self.found, self.found.sample
        for group in grouped(found.task.plan.subgoals):
            for verdict, (*others, last) in groupby(group, found.verdict):
                reached, skipped = sample.reached[last.id], sample.skipped[last.id]
                shown = "reachable" if verdict == "reached" and not reached else verdict
                stalled = sum(sample.stalled[each.id] for each in (*others, last))
                undone = max(sample.undone[each.id] for each in (*others, last))
                yield [last.id, last.name, shown, reached, skipped, stalled, undone][
                    : len(self._header())
                ]

    def _notes(self) -> Iterator[str]:
        found, exact = self.found, self.found.exact
        yield f"Atoms that never appeared: {some(found.never_seen, ' ') or 'none'}"
        yield f"An episode succeeds when {RULES[found.success_rule]}."
        if found.disagreement:
            yield f"The {found.disagreement}."
        if exact:
            yield f"The verdicts are exact: all {count(exact.states, 'state')} were tried."
            verdict = "is CHANGED" if exact.changed_states else "is unchanged"
            yield (
                f"By value iteration, the optimal policy {verdict} by shaping; "
                f"its discounted return is {exact.optimal_value:.4g}."
            )
        elif not found.of_policy:
            yield f"The verdicts rest on these episodes alone: {found.why_not_exact}."
        yield from found.model.remarks


def _wrapped(text: str) -> str:
    """Lines break between atoms, and not within them."""
    glued = re.sub(r"(\d+ )?\([^()]*\)", lambda atom: atom[0].replace(" ", "\0"), text)
    lines = textwrap.fill(glued, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return lines.replace("\0", " ")
