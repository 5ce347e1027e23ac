"""Compare a plan with its world: gather the evidence, and give each subgoal a verdict."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from random import Random
from time import monotonic
from typing import Any

from planshape.atoms import Atom
from planshape.errors import LimitError
from planshape.inspection.episode import Episode, Stepped, SteppedWorld, action_name, open_stepped
from planshape.inspection.exact import ExactAnalysis, analyse
from planshape.inspection.policies import follow, ready_to_follow, seeded
from planshape.inspection.sample import Sample, SubgoalCounts
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, holds, is_negative
from planshape.pddl.numeric import is_comparison, values_in
from planshape.revision.findings import Comparison, compare
from planshape.shaping.measures.by_subgoals import PlanProgress
from planshape.shaping.subgoals import Subgoal
from planshape.shaping.success import disagreement
from planshape.tasks.loading import PddlMaker
from planshape.tasks.task import Task
from planshape.worlds.enumeration import STATE_LIMIT

# The defaults. `--episodes` and `--max-states` replace them, and lift the limits on time.
EPISODES = 100
LISTED_WORLD_STEPS = 20_000  # Episodes only illustrate a world that has been listed.
PATIENCE = 3  # Exploring may take this many times what its latest new subgoal took,
ENV_STEPS, WORLD_STEPS = 30_000, 300_000  # and so many steps more,
PATIENT_SECONDS = 15.0  # or so many seconds, which is also the limit for listing.
SETTLED_SECONDS = 1.0  # For exploring, once it could change no verdict.
LONGEST_SECONDS = 90.0

_ONLY_STEPPED = "the env can only be stepped"
_TOO_LARGE = "the world is too large to list; --max-states sets the limit"
_NO_MISTAKES = Comparison([], [])


def diagnose(
    task: Task, potentials: Sequence[float], episodes: int | None, seed: int, states: int | None
) -> "Diagnosis":
    """Try every step of a world that has at most so many `states`, or else explore."""
    sample = Sample(PlanProgress(task.plan.subgoals))
    explored = replace(task.with_exact_numbers(), plan=task.plan.with_progress("plan"))
    # The learners are imported only if they are needed, as Numba loads slowly.
    with closing(open_stepped(task, seed)) as stepped, seeded(seed):
        if not isinstance(stepped, SteppedWorld):
            from planshape.inspection.exploring_env import explore_env

            seen, rule = explore_env(explored, sample, seed, episodes, _Patience(sample, ENV_STEPS))
            return Diagnosis(task, rule, sample, compare(task.plan, seen), None, _ONLY_STEPPED)
        limit, seconds = (STATE_LIMIT, PATIENT_SECONDS) if states is None else (states, inf)
        exact = None
        with suppress(LimitError):
            exact = analyse(
                task, stepped.world, sample.measure, potentials, limit, Deadline(seconds)
            )
        if exact:
            gather = exact.gather_evidence
            for episode in _episodes(task, stepped, sample, seed, episodes):
                sample.play(episode, exact.optimal_actions(episode))
                if not episodes and sample.steps > LISTED_WORLD_STEPS:
                    break
        else:
            from planshape.inspection.exploring import explore_world

            _take_the_plan(Episode(task, stepped, sample.measure, seed), sample)
            gather = explore_world(explored, sample, seed, episodes, _Patience(sample, WORLD_STEPS))
        model = _NO_MISTAKES if _is_its_own_world(task) else compare(task.plan, gather())
        return Diagnosis(
            task, stepped.judge.rule, sample, model, exact, "" if exact else _TOO_LARGE
        )


def _is_its_own_world(task: Task) -> bool:
    opener: Any = task.open
    maker = opener.code.maker
    return isinstance(maker, PddlMaker) and maker == (task.plan.domain, task.plan.problem)


def diagnose_policy(
    task: Task, given: Any, deterministic: bool, agent: Any, episodes: int | None, seed: int
) -> "Diagnosis":
    """Run episodes of a policy, in any form that `ready_to_follow` takes."""
    sample = Sample(PlanProgress(task.plan.subgoals))
    with closing(open_stepped(task, seed)) as stepped:
        policy, began = ready_to_follow(given, task, stepped, deterministic, agent), monotonic()
        for episode in _episodes(task, stepped, sample, seed, episodes):
            with seeded(episode.seed):
                sample.play(episode, follow(policy, episode))
            if not episodes and monotonic() > began + LONGEST_SECONDS:
                break
        taken = set[int]().union(*sample.tried.values())
        names = [action_name(stepped, each) for each in range(stepped.action_count if taken else 0)]
        return Diagnosis(task, stepped.judge.rule, sample, of_policy=True, action_names=names)


def _episodes(
    task: Task, stepped: Stepped, sample: Sample, seed: int, count: int | None
) -> Iterator[Episode]:
    """The first has `seed`, as in `play`."""
    random = Random(seed)
    for number in range(count or EPISODES):
        yield Episode(task, stepped, sample.measure, random.getrandbits(31) if number else seed)


def _take_the_plan(episode: Episode, sample: Sample) -> None:
    """Play the plan's own actions, if the world has them by name, as a PDDL world does."""
    stepped = episode.stepped
    numbers = {action_name(stepped, action): action for action in range(stepped.action_count)}
    if actions := [numbers[name] for name in episode.task.plan.plan if name in numbers]:
        sample.play(episode, iter(actions))


class _Patience:
    """Says whether there has been enough exploring, which goes on while new subgoals come."""

    def __init__(self, sample: Sample, steps: int) -> None:
        self._sample, self._steps, self._reached, self._began = sample, steps, -1, 0.0

    def __call__(self) -> bool:
        sample, now = self._sample, monotonic()
        self._began = self._began or now  # Not before the learner is compiled.
        if len(sample.reached) > self._reached:
            self._reached = len(sample.reached)
            self._last_step = PATIENCE * sample.steps + self._steps
            seconds = PATIENCE * (now - self._began) + PATIENT_SECONDS
            self._end = self._began + min(seconds, LONGEST_SECONDS)
        if sample.successes and self._reached == sample.measure.size:
            return sample.episodes >= EPISODES or now > self._began + SETTLED_SECONDS
        return sample.steps >= self._last_step or now > self._end


@dataclass(frozen=True)
class Diagnosis:
    """All that `check` found. Verdicts rest on `exact` where there is one, and else on `sample`."""

    task: Task
    success_rule: str
    sample: Sample
    model: Comparison = _NO_MISTAKES
    """The model's actions and facts, held against the changes of label."""
    exact: ExactAnalysis | None = None
    why_not_exact: str = ""
    of_policy: bool = False
    """Whether the episodes are those of the user's policy."""
    action_names: Sequence[str] = ()
    """Of a discrete action space, for telling what that policy never does."""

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
