"""What `check` says of a model's actions and facts: each mistake, its place, and its edit."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planshape.pddl.domain_editing import node_of, place_of
from planshape.pddl.model import Model
from planshape.pddl.syntax import Node
from planshape.pddl.writing import parts_of, written
from planshape.revision import doubts
from planshape.revision.changes import described, shape
from planshape.revision.evidence import Evidence
from planshape.revision.record import TrainingTime
from planshape.revision.repair.edits import Edit, is_about_numbers
from planshape.revision.repair.mend import failure
from planshape.revision.reviser import Reviser
from planshape.shaping.plan import CompiledPlan
from planshape.text import count

LISTED = 4
"""Of a long list, a remark names only so many."""

_KINDS = {
    "precondition": ("a missing precondition", "a needless precondition", "a wrong precondition"),
    "effect": ("a missing effect", "an extra effect", "a wrong effect"),
    "action": ("a change that no action explains", "an action that never happens", ""),
    "init": ("a missing fact", "a false fact", "a wrong fact"),
    "objects": ("a missing object", "", ""),
}
"""What it is called if a section gains an entry, loses one, or both."""


class Finding(NamedTuple):
    kind: str
    file: str
    line: int
    evidence: str
    edit: str
    """What would mend it. Empty if no edit was found."""

    def __str__(self) -> str:
        advice = f" To mend it, {self.edit}." if self.edit else ""
        return f"{self.file}:{self.line}: {self.kind}: {self.evidence}.{advice}"


class Comparison(NamedTuple):
    findings: list[Finding]
    remarks: list[str]
    """Sentences on what is no mistake: harmless differences, and what could not be tested."""


def compare(plan: CompiledPlan, evidence: Evidence) -> Comparison:
    reviser = Reviser(plan, evidence)
    reviser.review(TrainingTime(0, 0), is_last=True)
    rest = () if evidence.is_rough else _of_rest(reviser)
    return Comparison([*_of_edits(reviser), *rest], list(_remarks(reviser)))


def _of_edits(reviser: Reviser) -> Iterator[Finding]:
    """Edits to one part of an action, or to facts of one predicate, make one finding."""
    groups: dict[tuple[str, str, bool], list[Edit]] = {}
    for edit in (each for each in reviser.made if each.section != "goal"):
        section = edit.section.replace("parameter", "precondition")
        subject = edit.action or (edit.item[0] if is_about_numbers(edit) else edit.text.split()[0])
        groups.setdefault((section, subject, is_about_numbers(edit)), []).append(edit)
    model = reviser.original
    for (section, _, is_numeric), edits in groups.items():
        adds, removes = (any(each.adds == sign for each in edits) for sign in (True, False))
        kind = _KINDS[section][2 if adds and removes else removes]
        source = model.domain if edits[0].action else model.problem
        yield Finding(
            "a wrong count" if is_numeric and adds and removes else kind,
            source.name,
            source.line_of(_place(model, edits[0])),
            _some(dict.fromkeys(reviser.made[each] for each in edits), "; "),
            _some(map(str, edits), ", and "),
        )


def _place(model: Model, edit: Edit) -> Node:
    if edit.section in ("precondition", "effect") and not edit.adds:
        return node_of(edit.item) or place_of(model, edit.action)
    if edit.action:
        return place_of(model, edit.action, f":{edit.section.replace('parameter', 'precondition')}")
    written_at = model.value_places.get(edit.item[0]) if is_about_numbers(edit) else None
    section = model.sections.get(f":{edit.section}", model.sections["define"])
    return written_at or model.init.get(edit.text, section)


def _of_rest(reviser: Reviser) -> Iterator[Finding]:
    """The faults for which no edit was found."""
    model, fit = reviser.original, reviser.repair.fit
    for name, cases in fit.refuted.items():
        line, kind = model.domain.line_of(place_of(model, name)), "an action that sometimes fails"
        yield Finding(kind, model.domain.name, line, failure(cases[0], fit), "")
    line = model.domain.line_of(place_of(model, ""))
    for text in _unexplained(reviser)[:LISTED]:
        yield Finding(_KINDS["action"][0], model.domain.name, line, text, "")


def _unexplained(reviser: Reviser) -> list[str]:
    return [*{shape(each): described(each) for each in reviser.repair.fit.unexplained}.values()]


def _remarks(reviser: Reviser) -> Iterator[str]:
    fit, evidence = reviser.repair.fit, reviser.evidence
    if unmade := [each for each in reviser.reasons if each not in reviser.made]:
        edits = _some(map(_briefly, unmade), "; ")
        yield f"These edits would fit the world better, and are not needed for the plan: {edits}."
    if evidence.is_rough and (changes := _unexplained(reviser)):
        yield f"The model leaves out some changes, such as when {changes[0]}."
    yield from (
        f"A step of the plan takes a detour: {text}."
        for text in reviser.avoided.values()
        if evidence.is_rough
    )
    if not evidence.surveyed:
        yield "No label was searched in full, so an action that cannot be done would go unnoticed."
        return
    if evidence.everywhere & ~evidence.surveyed & ~evidence.endings():
        seen, surveyed = count(len(evidence.labels), "label"), evidence.surveyed.bit_count()
        yield f"Of {seen} seen, every action was tried in {surveyed:,}."
    names = [name for name in reviser.original.schemas if name in fit.actions]
    if untested := [name for name in names if not fit.done[name] and name not in fit.refuted]:
        yield f"Not tested, as they applied in no label that was searched: {_some(untested)}."
    unsure = (
        f"whether {name} needs {written(condition)}"
        for name in names
        for condition, _ in doubts.about_action(fit, name)
        if condition
    )
    if text := _some(unsure):
        yield f"Not tested: {text}."
    if hidden := sorted(fit.truth.hidden & reviser.original.changeable):
        yield f"Not tested, as labels never show them: {_some(hidden)}."


def _briefly(edit: Edit) -> str:
    if edit.section == "action" and edit.adds:
        return f"add an action that gives {' '.join(parts_of(edit.item)[':effect'])}"
    return str(edit)


def _some(items: Iterable[str], separator: str = ", ") -> str:
    listed = list(items)
    more = f" and {len(listed) - LISTED:,} more" if len(listed) > LISTED else ""
    return separator.join(listed[:LISTED]) + more
