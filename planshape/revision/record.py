"""What revision leaves with the user: their model, corrected, and the reason for each change."""

import difflib
from dataclasses import dataclass, replace
from io import StringIO
from typing import Any, Literal, NamedTuple, Self

Kind = Literal["contract", "expand"]
Section = Literal["init", "goal", "objects", "action", "parameter", "precondition", "effect"]


def describe(adds: bool, section: Section, text: str, action: str) -> str:
    """
    >>> describe(True, "precondition", "(has key)", "unlock")
    'add the precondition (has key) to unlock'
    """
    what = {"init": "", "objects": "the object "}.get(section, f"the {section} ")
    where = f" {'to' if adds else 'from'} {action}" if action and section != "action" else ""
    return f"{'add' if adds else 'remove'} {what}{text}{where}"


class TrainingTime(NamedTuple):
    """How much training has gone by."""

    step: int
    episode: int


class Revision(NamedTuple):
    """One change to the model."""

    step: int
    episode: int
    kind: Kind
    atom: str
    """A fact, a part of the goal, an object with its type, an action, or a part of one."""
    evidence: str
    section: Section = "init"
    action: str = ""
    """The action that is changed, if the change is to the domain."""

    def __str__(self) -> str:
        edit = describe(self.kind == "expand", self.section, self.atom, self.action)
        return _dated(self.step, f"{edit}: {self.evidence}")


class Note(NamedTuple):
    """Something that the user should know, and that no change to the model expresses."""

    step: int
    text: str

    def __str__(self) -> str:
        return _dated(self.step, self.text)


@dataclass(frozen=True)
class Revised:
    """The model's text before and after a run, and what happened between."""

    original: str
    problem: str
    original_domain: str
    domain: str
    changes: tuple[Revision, ...]
    """The changes to every section, in order. One may undo another."""
    notes: tuple[Note, ...]
    plan: tuple[str, ...] | None
    """The revised model's plan, or None if it has none."""
    search_steps: int
    """How many of the run's steps went to searching for evidence."""

    @property
    def revisions(self) -> tuple[Revision, ...]:
        """The changes to the initial facts."""
        return tuple(change for change in self.changes if change.section == "init")

    @property
    def diff(self) -> str:
        """The changes to both files, or to the one that holds both."""
        diffs = self._diffs()
        return diffs["problem.diff"] if self.domain == self.problem else "".join(diffs.values())

    def _diffs(self) -> dict[str, str]:
        return {
            "domain.diff": _diff("domain.pddl", self.original_domain, self.domain),
            "problem.diff": _diff("problem.pddl", self.original, self.problem),
        }

    def without_undone_changes(self) -> Self:
        standing: dict[tuple[str, ...], Revision] = {}
        for change in self.changes:
            if not standing.pop(key := (change.section, change.action, change.atom), None):
                standing[key] = change
        return replace(self, changes=tuple(standing.values()))

    def lines(self) -> list[str]:
        events: list[Revision | Note] = [*self.changes, *self.notes]
        return [str(event) for event in sorted(events, key=lambda event: event.step)]

    def files(self) -> dict[str, str]:
        evidence = self.lines() or ["Nothing was revised."]
        return {
            "domain.pddl": self.domain,
            "problem.pddl": self.problem,
            **self._diffs(),
            "evidence.txt": "".join(f"{line}\n" for line in evidence),
        }

    def summary(self) -> dict[str, Any]:
        """What `train --json` adds to a run."""
        revised = {
            "domain": self.domain,
            "problem": self.problem,
            "diff": self.diff,
            "plan": None if self.plan is None else list(self.plan),
            "changes": [change._asdict() for change in self.changes],
            "notes": [note._asdict() for note in self.notes],
            "search_steps": self.search_steps,
        }
        return {"revisions": [change._asdict() for change in self.revisions], "revised": revised}


def _dated(step: int, text: str) -> str:
    """Recorded episodes take no steps, so what they show has no date."""
    return f"step {step:,}: {text}" if step else text


def _diff(name: str, old: str, new: str) -> str:
    before, after = (StringIO(text).readlines() for text in (old, new))
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)
