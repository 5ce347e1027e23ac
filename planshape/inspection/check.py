"""Compare a plan with its world, and say what is wrong with it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from planshape.atoms import Atom
from planshape.errors import LimitError, did_you_mean
from planshape.inspection.episode import SteppedWorld, open_stepped
from planshape.inspection.exact import ExactAnalysis, analyse
from planshape.inspection.sampled import Sample, SubgoalCounts, sample_episodes
from planshape.pddl.literals import atom_of, holds
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.subgoals import Subgoal
from planshape.tasks.task import Task
from planshape.text import count

WORLD_EPISODES, BLACK_BOX_EPISODES = 300, 100
_LISTED = 8


def diagnose(
    task: Task, potentials: Sequence[float], episodes: int | None, seed: int, state_limit: int
) -> "Diagnosis":
    """Run episodes. Where the world has at most `state_limit` states, also try every step."""
    measure = PlanProgress(task.plan.subgoals)
    with closing(open_stepped(task, seed)) as stepped:
        usual = WORLD_EPISODES if isinstance(stepped, SteppedWorld) else BLACK_BOX_EPISODES
        sample = sample_episodes(task, stepped, measure, episodes or usual, seed)
        if not isinstance(stepped, SteppedWorld):
            return Diagnosis(task, sample, None, "the env can only be stepped")
        try:
            exact = analyse(task, stepped.world, measure, potentials, state_limit)
        except LimitError as error:
            return Diagnosis(task, sample, None, str(error))
        return Diagnosis(task, sample, exact)


@dataclass(frozen=True)
class Diagnosis:
    task: Task
    sample: Sample
    exact: ExactAnalysis | None
    why_not_exact: str = ""

    @property
    def evidence(self) -> SubgoalCounts:
        return self.exact or self.sample

    @cached_property
    def seen(self) -> frozenset[Atom]:
        return self.evidence.atoms

    @cached_property
    def never_seen(self) -> list[Atom]:
        """Atoms that the plan's actions should make true, and that never appeared."""
        subgoals = self.task.plan.subgoals
        literals = {literal for each in subgoals for literal in each.condition}
        literals |= {literal for each in subgoals for literal, _ in each.supplies}
        return sorted({each for each in literals if each == atom_of(each)} - self.seen)

    @cached_property
    def unknown(self) -> list[Atom]:
        """Atoms that appeared, and whose predicate or objects the model lacks."""
        return sorted(atom for atom in self.seen if atom not in self.task.plan.signature)

    @cached_property
    def stuck(self) -> frozenset[int]:
        """Subgoals that were never achieved, even by being skipped."""
        achieved = self.evidence.reached.keys() | self.evidence.skipped.keys()
        return frozenset(range(len(self.task.plan.subgoals))) - achieved

    def verdict(self, subgoal: Subgoal) -> str:
        if subgoal.id in self.evidence.reached:
            return "reached"
        if subgoal.id in self.evidence.skipped:
            return "only skipped"
        return "blocked" if self.stuck & set(subgoal.after) else "never reached"

    def findings(self) -> list[str]:
        """Sentences about what is wrong, the gravest first."""
        return [*self._on_outcome(), *self._on_stuck(), *self._on_rest()]

    def _on_outcome(self) -> Iterator[str]:
        if self.exact and self.exact.changed_states:
            yield (
                f"Shaping changes the optimal actions in {self.exact.changed_states:,} states: "
                "at γ = 1, an episode that never ends keeps its potential. Use a γ below 1."
            )
        if self.exact and not self.exact.can_succeed:
            yield "No episode can succeed: the world never terminates on a positive reward."
        elif not self.exact and not self.sample.successes:
            yield "No episode succeeded; more --episodes would explore further."

    def _on_stuck(self) -> Iterator[str]:
        subgoals = self.task.plan.subgoals
        ancestors = PlanProgress(subgoals).rules.ancestors
        for subgoal in subgoals:
            if self.verdict(subgoal) == "never reached":
                verb = "cannot be reached" if self.exact else "was never reached"
                held_up = sum(ancestors[each] >> subgoal.id & 1 for each in self.stuck)
                tail = f" It holds up {count(held_up, 'later subgoal')}." if held_up else ""
                yield f"Subgoal {_named(subgoal)} {verb}: {self._obstacle(subgoal)}{tail}"
        for subgoal in subgoals:
            if self.exact and self.verdict(subgoal) == "blocked" and self._lacking(subgoal):
                yield f"Subgoal {_named(subgoal)} is also out of reach: {self._obstacle(subgoal)}"

    def _lacking(self, subgoal: Subgoal) -> list[str]:
        labels = self.evidence.labels
        return [
            each for each in subgoal.condition if not any(holds(each, label) for label in labels)
        ]

    def _obstacle(self, subgoal: Subgoal) -> str:
        never = "never holds" if self.exact else "never held"
        if lacking := self._lacking(subgoal):
            return f"{lacking[0]} {never}{did_you_mean(lacking[0], self.unknown) or '.'}"
        condition = " ".join(subgoal.condition)
        if not any(map(subgoal.holds, self.evidence.labels)):
            return f"all of {condition} at once {never}."
        earlier = ", ".join(map(str, subgoal.after))
        return f"{condition} {never} after subgoal {earlier}. Is the order wrong?"

    def _on_rest(self) -> Iterator[str]:
        subgoals = self.task.plan.subgoals
        passed = {each.id for each in subgoals if self.verdict(each) == "only skipped"}
        absent = {each for each in passed if self._lacking(subgoals[each])}
        remarks = {
            "Always skipped, as their atoms never appear": absent,
            "Always skipped before their atoms appear, so probably out of order": passed - absent,
        }
        if self.exact and self.exact.can_succeed:
            detours = self.exact.reached.keys() - self.exact.on_best_route
            remarks["Can be reached in a way that makes success impossible"] = self.exact.traps
            remarks["No optimal policy reaches these, so they are extra or out of order"] = detours
        for remark, ids in remarks.items():
            if ids:
                yield f"{remark}: {_some([_named(subgoals[each]) for each in sorted(ids)])}."
        if self.unknown:
            hints = (did_you_mean(atom, self.never_seen) for atom in self.unknown[:_LISTED])
            ending = next(filter(None, hints), ".")
            yield f"The world gives atoms that the model lacks: {_some(self.unknown)}{ending}"

    def to_dict(self) -> dict[str, Any]:
        exact = self.exact
        return {
            "task": self.task.name,
            "episodes": self.sample.episodes,
            "steps": self.sample.steps,
            "successes": self.sample.successes,
            "subgoals": list(map(self._row, self.task.plan.subgoals)),
            "never_seen": self.never_seen,
            "unknown_atoms": self.unknown,
            "states": exact and exact.states,
            "optimal_value": exact and exact.optimal_value,
            "policy_unchanged": exact and not exact.changed_states,
            "findings": self.findings(),
        }

    def _row(self, subgoal: Subgoal) -> dict[str, Any]:
        return {
            "id": subgoal.id,
            "action": subgoal.action,
            "condition": list(subgoal.condition),
            "reached": self.sample.reached[subgoal.id],
            "skipped": self.sample.skipped[subgoal.id],
            "verdict": self.verdict(subgoal),
            "reachable": self.exact and subgoal.id in self.exact.reached,
            "on_best_route": self.exact and subgoal.id in self.exact.on_best_route,
            "trap": self.exact and subgoal.id in self.exact.traps,
        }


def _named(subgoal: Subgoal) -> str:
    return f"{subgoal.id} {subgoal.action}"


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more
