"""The compiled plan's file: JSON, checked field by field. docs/formats.md describes it."""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from planshape import limits
from planshape.errors import InputError
from planshape.shaping.subgoals import Landmark, Subgoal

FORMAT = 1
MEASURES = ("plan", "landmarks", "distance")

_ATOM = r"\([^\s()]+( [^\s()]+)*\)"
_LITERAL = re.compile(rf"{_ATOM}|\(not {_ATOM}\)")
_HEX = re.compile("[0-9a-f]+")

Check = Callable[[Any], object]


def encode(plan: Mapping[str, Any]) -> dict[str, Any]:
    data = {
        "format": FORMAT,
        "plan": list(plan["plan"]),
        **{key: plan[key] for key in ("cost", "optimal", "planner", "flaw", "progress")},
        "subgoals": [_encode_subgoal(subgoal) for subgoal in plan["subgoals"]],
    }
    if plan["progress"] == "landmarks":
        data["landmarks"] = [_encode_landmark(landmark) for landmark in plan["landmarks"]]
    if plan["progress"] == "distance":
        data["shortest"] = list(plan["shortest"])
    return data | {
        "predicates": dict(plan["arities"]),
        "objects": sorted(plan["objects"]),
        "domain": plan["domain"],
        "problem": plan["problem"],
    }


def _encode_subgoal(subgoal: Subgoal) -> dict[str, Any]:
    return {
        "id": subgoal.id,
        "action": subgoal.action,
        "condition": list(subgoal.condition),
        "after": list(subgoal.after),
        "supplies": [list(link) for link in subgoal.supplies],
        "skippable": subgoal.skippable,
        "implies": f"{subgoal.implies:x}",
    }


def _encode_landmark(landmark: Landmark) -> dict[str, Any]:
    return {
        "id": landmark.id,
        "options": [list(option) for option in landmark.options],
        "after": list(landmark.after),
        "in_goal": landmark.in_goal,
    }


def dumps(data: Mapping[str, Any]) -> str:
    """One subgoal to a line, so that people can read it and compare two."""

    def spell(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(each)}" for each in value) + "\n  ]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'  "{key}": {spell(value)}' for key, value in data.items()) + "\n}\n"


class _Record:
    def __init__(self, data: object, name: str) -> None:
        if not isinstance(data, dict):
            raise _damaged(f"{name} is not an object")
        self._data = data
        self._name = name

    def take(self, key: str, expected: str, check: Check) -> Any:
        if key not in self._data:
            raise _damaged(f"{self._name} has no '{key}'")
        if not check(self._data[key]):
            raise _damaged(f"'{key}' of {self._name} is not {expected}")
        return self._data[key]

    def take_all(self, key: str, expected: str, check: Check) -> tuple[Any, ...]:
        return tuple(self.take(key, f"a list of {expected}", _list_of(check)))


def _damaged(detail: str) -> InputError:
    return InputError(f"damaged plan: {detail}; write it again with 'planshape compile'")


def _is(kind: type) -> Check:
    return lambda value: type(value) is kind


def _list_of(check: Check) -> Check:
    return lambda value: isinstance(value, list) and all(map(check, value))


def _within(low: int, high: int) -> Check:
    return lambda value: type(value) is int and low <= value < high


def _is_literal(value: object) -> bool:
    return isinstance(value, str) and value == value.lower() and bool(_LITERAL.fullmatch(value))


def _are_literals(value: object) -> object:
    return value and _list_of(_is_literal)(value)


def _is_cost(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _are_arities(value: object) -> bool:
    return isinstance(value, dict) and all(map(_within(0, limits.FILE_BYTES), value.values()))


def decode(data: object) -> dict[str, Any]:
    """The fields of a `CompiledPlan`."""
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise InputError("not a compiled plan: it has no 'format' number")
    if data["format"] != FORMAT:
        raise InputError(
            f"this plan is in format {data['format']}, and this release reads format {FORMAT}; "
            "upgrade planshape, or compile it again"
        )
    file = _Record(data, "the file")
    progress = file.take("progress", f"one of {', '.join(MEASURES)}", lambda name: name in MEASURES)
    subgoals = file.take("subgoals", "a list", _is(list))
    fields = {
        "plan": file.take_all("plan", "actions", _is_literal),
        "cost": file.take("cost", "a cost", _is_cost),
        "optimal": file.take("optimal", "true or false", _is(bool)),
        "planner": file.take("planner", "text", _is(str)),
        "flaw": file.take("flaw", "text or null", lambda flaw: isinstance(flaw, str | None)),
        "progress": progress,
        "subgoals": tuple(_subgoal(each, n, len(subgoals)) for n, each in enumerate(subgoals)),
        "arities": tuple(
            sorted(file.take("predicates", "a table of arities", _are_arities).items())
        ),
        "objects": frozenset(file.take_all("objects", "names", _is(str))),
        "domain": file.take("domain", "text", _is(str)),
        "problem": file.take("problem", "text", _is(str)),
    }
    if progress == "landmarks":
        landmarks = file.take("landmarks", "a list", _is(list))
        fields["landmarks"] = tuple(_landmark(each, n) for n, each in enumerate(landmarks))
    if progress == "distance":
        fields["shortest"] = file.take_all("shortest", "actions", _is_literal)
    return fields


def _subgoal(data: object, number: int, count: int) -> Subgoal:
    def is_link(link: Any) -> object:
        is_pair = isinstance(link, list) and len(link) == 2 and _is_literal(link[0])
        return is_pair and (link[1] is None or _within(number + 1, count)(link[1]))

    def is_mask(text: object) -> object:
        return isinstance(text, str) and _HEX.fullmatch(text) and not int(text, 16) >> number

    record = _Record(data, f"subgoal {number}")
    return Subgoal(
        id=record.take("id", str(number), _within(number, number + 1)),
        action=record.take("action", "an action", _is_literal),
        condition=tuple(record.take("condition", "a list of literals", _are_literals)),
        after=record.take_all("after", "earlier ids", _within(0, number)),
        supplies=tuple(map(tuple, record.take_all("supplies", "links to later ids", is_link))),
        skippable=record.take("skippable", "true or false", _is(bool)),
        implies=int(record.take("implies", "a set of earlier ids", is_mask), 16),
    )


def _landmark(data: object, number: int) -> Landmark:
    record = _Record(data, f"landmark {number}")
    options = record.take(
        "options", "lists of literals", lambda v: v and _list_of(_are_literals)(v)
    )
    return Landmark(
        id=record.take("id", str(number), _within(number, number + 1)),
        options=tuple(map(tuple, options)),
        after=record.take_all("after", "earlier ids", _within(0, number)),
        in_goal=record.take("in_goal", "true or false", _is(bool)),
    )
