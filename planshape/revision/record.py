"""What revision leaves with the user: their problem, corrected, and the reason for each change."""

import difflib
from dataclasses import dataclass
from io import StringIO
from typing import Any, Literal, NamedTuple

from planshape.revision.constants import STEPS_PER_EPISODE

Kind = Literal["contract", "expand"]
Section = Literal["init", "goal", "objects"]


class TrainingTime(NamedTuple):
    """How much training has gone by."""

    step: int
    episode: int

    @property
    def elapsed(self) -> float:
        """The time in episodes, where each `STEPS_PER_EPISODE` steps count as one more."""
        return self.episode + self.step / STEPS_PER_EPISODE


class Revision(NamedTuple):
    """One change to the problem."""

    step: int
    episode: int
    kind: Kind
    atom: str
    """A fact, a part of the goal, or an object with its type."""
    evidence: str
    section: Section = "init"

    def __str__(self) -> str:
        verb = "add" if self.kind == "expand" else "remove"
        what = {"init": "", "goal": "the goal ", "objects": "the object "}[self.section]
        return f"step {self.step:,}: {verb} {what}{self.atom}: {self.evidence}"


class Note(NamedTuple):
    """Something that the user should know, and that no change to the problem expresses."""

    step: int
    text: str

    def __str__(self) -> str:
        return f"step {self.step:,}: {self.text}"


@dataclass(frozen=True)
class Revised:
    """The problem's text before and after a run, and what happened between."""

    original: str
    problem: str
    changes: tuple[Revision, ...]
    """The changes to every section, in order. One may undo another."""
    notes: tuple[Note, ...]
    plan: tuple[str, ...] | None
    """The revised problem's plan, or None if it has none."""
    search_steps: int
    """How many of the run's steps went to searching for evidence."""

    @property
    def revisions(self) -> tuple[Revision, ...]:
        """The changes to the initial facts."""
        return tuple(change for change in self.changes if change.section == "init")

    @property
    def diff(self) -> str:
        before, after = (StringIO(text).readlines() for text in (self.original, self.problem))
        lines = difflib.unified_diff(before, after, "a/problem.pddl", "b/problem.pddl")
        unended = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + unended for line in lines)

    def lines(self) -> list[str]:
        events: list[Revision | Note] = [*self.changes, *self.notes]
        return [str(event) for event in sorted(events, key=lambda event: event.step)]

    def files(self) -> dict[str, str]:
        evidence = self.lines() or ["Nothing was revised."]
        return {
            "problem.pddl": self.problem,
            "problem.diff": self.diff,
            "evidence.txt": "".join(f"{line}\n" for line in evidence),
        }

    def summary(self) -> dict[str, Any]:
        """What `train --json` adds to a run."""
        revised = {
            "problem": self.problem,
            "diff": self.diff,
            "plan": None if self.plan is None else list(self.plan),
            "changes": [change._asdict() for change in self.changes],
            "notes": [note._asdict() for note in self.notes],
            "search_steps": self.search_steps,
        }
        return {"revisions": [change._asdict() for change in self.revisions], "revised": revised}
