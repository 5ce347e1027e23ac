"""What was seen of a plan's subgoals, in some episodes or in a whole world."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from planshape.atoms import Label
from planshape.bitsets import members
from planshape.inspection.episode import Episode
from planshape.shaping.measures.by_subgoals import Achieved, PlanProgress

NOTHING = Achieved(0, 0)


@dataclass
class SubgoalCounts:
    """What was seen of the plan's subgoals, by their ids."""

    measure: PlanProgress
    reached: Counter[int] = field(default_factory=Counter)
    """Achieved with its own condition holding."""
    skipped: Counter[int] = field(default_factory=Counter)
    """Achieved only on the evidence of a later subgoal."""
    late: dict[int, int] = field(default_factory=dict)
    """For those that can be achieved only after the time limit, the steps that they take."""
    situations: set[tuple[Achieved, Label]] = field(default_factory=set)
    goal_only: int = 0
    """Episodes that reached the goal, and ended without terminating on a positive reward."""
    reward_only: int = 0
    """Episodes that did the reverse."""

    def note(self, before: Achieved, after: Achieved, label: Label, times: int = 1) -> set[int]:
        """Count a step, or a start after `NOTHING`. Returns the subgoals that it reached."""
        self.situations.add((after, label))
        reached = set()
        for subgoal in members(after.done & ~before.done):
            if self.measure.holds(subgoal, before, label):
                self.reached[subgoal] += times
                reached.add(subgoal)
            else:
                self.skipped[subgoal] += times
        return reached


@dataclass
class Sample(SubgoalCounts):
    episodes: int = 0
    steps: int = 0
    successes: int = 0
    cut_off: int = 0
    """Episodes that ran into the time limit."""
    # The rest is counted only in the episodes of a policy.
    stalled: Counter[int] = field(default_factory=Counter)
    """Episodes that failed with the subgoal still to do, and all that it waits for done."""
    tried: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The discrete actions that those episodes took after their last progress."""
    undone: Counter[int] = field(default_factory=Counter)
    """Episodes that lost the subgoal's result while it was still needed."""

    def play(self, episode: Episode, actions: Iterator[Any]) -> None:
        """Take `actions` until they or the episode end, and count what happens."""
        now, measure, tried, undone = episode.now, self.measure, set[int](), set[int]()
        self.note(NOTHING, now.progress, now.percept.label)
        while not now.over and (action := next(actions, None)) is not None:
            before, now = now, episode.step(action)
            if isinstance(action, int):
                tried.add(action)
            if (label := now.percept.label) != (earlier := before.percept.label):
                self.note(before.progress, now.progress, label)
                # Not those that `undone` adds because they would lead up to the lost one again.
                lost = measure.undone(now.progress, label)
                undone |= {each for each in lost if measure.subgoals[each].holds(earlier)}
                tried = tried if now.progress == before.progress else set()
        verdict = episode.stepped.judge.verdict
        self.episodes += 1
        self.steps += now.time
        self.successes += verdict.success
        self.cut_off += now.truncated
        self.goal_only += now.over and verdict.goal and not verdict.reward
        self.reward_only += verdict.reward and not verdict.goal
        self.undone.update(undone)
        for subgoal in () if verdict.success else members(now.progress.ready):
            self.stalled[subgoal] += 1
            self.tried[subgoal] |= tried
