"""Compare a plan with its world: gather the evidence, and give each subgoal a verdict."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import inf
from time import monotonic

from planshape.atoms import Atom
from planshape.errors import LimitError
from planshape.inspection.episode import SteppedWorld, open_stepped
from planshape.inspection.exact import ExactAnalysis, analyse
from planshape.inspection.sampled import Sample, SubgoalCounts, sample_episodes
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, holds, is_negative
from planshape.pddl.numeric import is_comparison, values_in
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.subgoals import Subgoal
from planshape.shaping.success import disagreement
from planshape.tasks.task import Task
from planshape.worlds.enumeration import STATE_LIMIT

# The defaults. `--episodes` and `--max-states` replace them, and lift the limits on time.
EPISODES = 100
LARGE_WORLD_EPISODES = 300  # In a world that is too large to list, episodes are the only evidence.
LONGEST_SECONDS = 15.0  # For listing the states, and again for running episodes.
SETTLED_SECONDS = 2.0  # For running episodes, once more of them could change no verdict.


def diagnose(
    task: Task, potentials: Sequence[float], episodes: int | None, seed: int, states: int | None
) -> "Diagnosis":
    """Run episodes. Where the world has at most so many `states`, also try every step."""
    measure = PlanProgress(task.plan.subgoals)
    exact, why_not_exact, usual = None, "the env can only be stepped", EPISODES
    with closing(open_stepped(task, seed)) as stepped:
        if isinstance(stepped, SteppedWorld):
            try:
                limit, seconds = (STATE_LIMIT, LONGEST_SECONDS) if states is None else (states, inf)
                exact = analyse(task, stepped.world, measure, potentials, limit, Deadline(seconds))
            except LimitError:
                usual = LARGE_WORLD_EPISODES
                why_not_exact = "the world is too large to list; --max-states sets the limit"
        began = monotonic()
        for sample in islice(sample_episodes(task, stepped, measure, seed), episodes or usual):
            is_settled = exact or (sample.successes and len(sample.reached) == measure.size)
            seconds = SETTLED_SECONDS if is_settled else LONGEST_SECONDS
            if not episodes and monotonic() > began + seconds:
                break
        return Diagnosis(task, stepped.judge.rule, sample, exact, why_not_exact)


@dataclass(frozen=True)
class Diagnosis:
    """All that `check` found. Verdicts rest on `exact` where there is one, and else on `sample`."""

    task: Task
    success_rule: str
    sample: Sample
    exact: ExactAnalysis | None
    why_not_exact: str

    @property
    def evidence(self) -> SubgoalCounts:
        return self.exact or self.sample

    @cached_property
    def labels(self) -> set[frozenset[Atom]]:
        return {label for _, label in self.evidence.situations}

    @cached_property
    def _seen(self) -> frozenset[Atom]:
        return frozenset().union(*self.labels)

    def ever_holds(self, literal: Literal) -> bool:
        if is_negative(literal) or is_comparison(literal):
            return any(holds(literal, label) for label in self.labels)
        return literal in self._seen

    @cached_property
    def never_seen(self) -> list[Atom]:
        """The atoms and resources that the plan's actions should give, and that never appeared."""
        subgoals = self.task.plan.subgoals
        wanted = {literal for each in subgoals for literal in each.condition}
        wanted |= {name for each in subgoals for name, _ in (*each.supplies, *each.gathers)}
        names = {each for each in wanted if each == atom_of(each) and not is_comparison(each)}
        return sorted(names.difference(self._seen, values_in(self._seen)))

    @cached_property
    def unknown(self) -> list[Atom]:
        """The atoms and numbers that appeared, and whose names the model lacks."""
        atoms = (atom for atom in self._seen if atom not in self.task.plan.signature)
        return sorted({next(iter(values_in([atom])), atom) for atom in atoms})

    @cached_property
    def stuck(self) -> frozenset[int]:
        """The subgoals that were never achieved, even by being skipped or after the time limit."""
        evidence = self.evidence
        ids = frozenset(range(len(self.task.plan.subgoals)))
        return ids.difference(evidence.reached, evidence.skipped, evidence.late)

    def verdict(self, subgoal: Subgoal) -> str:
        if subgoal.id in self.evidence.reached:
            return "reached"
        if subgoal.id in self.evidence.late:
            return "too late"
        if subgoal.id in self.evidence.skipped:
            return "only skipped"
        return "never reached" if self.stuck.isdisjoint(subgoal.waits_for) else "blocked"

    @property
    def disagreement(self) -> str | None:
        """A sentence, if the goal and the reward do not call the same episodes successes."""
        sample, exact, rule = self.sample, self.exact, self.success_rule
        if seen := disagreement(rule, sample.episodes, sample.goal_only, sample.reward_only):
            return seen
        if exact and rule in ("goal", "reward") and (exact.goal_only or exact.reward_only):
            case = "reach the goal unpaid" if exact.goal_only else "be paid without the goal"
            return f"goal and reward disagree: an episode can {case}"
        return None
