"""The compiled plan's file: JSON, checked field by field. docs/formats.md describes it."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from planshape import limits
from planshape.errors import InputError
from planshape.shaping.subgoals import Landmark, Subgoal

FORMAT = 1
MEASURES = ("plan", "landmarks", "distance")

_ATOM = r"\([^\s()]+( [^\s()]+)*\)"
_LITERAL = re.compile(rf"{_ATOM}|\(not {_ATOM}\)")
_HEX = re.compile("[0-9a-f]+")

_Test = Callable[[Any], object]
_Rules = dict[str, tuple[str, _Test]]
"""For each field of a JSON object: what it must be, in words and as a test."""


def encode(plan: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `CompiledPlan`, as JSON data."""
    values = {**plan, "predicates": dict(plan["arities"]), "objects": sorted(plan["objects"])}
    values["subgoals"] = [
        _fields(each, _subgoal_rules(0, 0)) | {"implies": f"{each.implies:x}"}
        for each in plan["subgoals"]
    ]
    values["landmarks"] = [_fields(each, _landmark_rules(0)) for each in plan["landmarks"]]
    return {"format": FORMAT} | {key: _lists(values[key]) for key in _rules(plan["progress"])}


def _fields(node: Subgoal | Landmark, keys: Iterable[str]) -> dict[str, Any]:
    return {key: _lists(getattr(node, key)) for key in keys}


def _lists(value: Any) -> Any:
    return [*map(_lists, value)] if isinstance(value, tuple) else value


def _tuples(value: Any) -> Any:
    return (*map(_tuples, value),) if isinstance(value, list) else value


def dumps(data: Mapping[str, Any]) -> str:
    """The data as JSON text. It has one subgoal to a line, for people to read and compare."""

    def spell(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(each)}" for each in value) + "\n  ]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'  "{key}": {spell(value)}' for key, value in data.items()) + "\n}\n"


def decode(data: object) -> dict[str, Any]:
    """JSON data, as the fields of a `CompiledPlan`."""
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise InputError("not a compiled plan: it has no 'format' number")
    if data["format"] != FORMAT:
        raise InputError(
            f"this plan is in format {data['format']}, and this release reads format {FORMAT}; "
            "upgrade planshape, or compile it again"
        )
    plan = _read(data, "the file", _rules(data.get("progress")))
    plan["arities"] = tuple(sorted(plan.pop("predicates").items()))
    plan["objects"] = frozenset(plan["objects"])
    subgoals = [
        _read(each, f"subgoal {number}", _subgoal_rules(number, len(data["subgoals"])))
        for number, each in enumerate(data["subgoals"])
    ]
    for each in subgoals:
        each["implies"] = int(each["implies"], 16)
    plan["subgoals"] = tuple(Subgoal(**each) for each in subgoals)
    plan["landmarks"] = tuple(
        Landmark(**_read(each, f"landmark {number}", _landmark_rules(number)))
        for number, each in enumerate(plan.get("landmarks", ()))
    )
    return plan


def _read(data: object, name: str, rules: _Rules) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise _damaged(f"{name} is not an object")
    for key, (expected, test) in rules.items():
        if key not in data:
            raise _damaged(f"{name} has no '{key}'")
        if not test(data[key]):
            raise _damaged(f"'{key}' of {name} is not {expected}")
    return {key: _tuples(data[key]) for key in rules}


def _damaged(detail: str) -> InputError:
    return InputError(f"damaged plan: {detail}; write it again with 'planshape compile'")


def _rules(progress: object) -> _Rules:
    actions, text = ("a list of actions", _list_of(_is_literal)), ("text", _is(str))
    is_arity = _within(0, limits.FILE_BYTES)
    return {
        "plan": actions,
        "cost": ("a cost", lambda cost: type(cost) in (int, float) and 0 <= cost < math.inf),
        "optimal": ("true or false", _is(bool)),
        "planner": text,
        "flaw": ("text or null", lambda flaw: isinstance(flaw, str | None)),
        "progress": (f"one of {', '.join(MEASURES)}", lambda name: name in MEASURES),
        "subgoals": ("a list", _is(list)),
        **({"landmarks": ("a list", _is(list))} if progress == "landmarks" else {}),
        **({"shortest": actions} if progress == "distance" else {}),
        "predicates": (
            "a table of arities",
            lambda table: isinstance(table, dict) and all(map(is_arity, table.values())),
        ),
        "objects": ("a list of names", _list_of(_is(str))),
        "domain": text,
        "problem": text,
    }


def _subgoal_rules(number: int, count: int) -> _Rules:
    def is_link(link: Any) -> object:
        is_pair = isinstance(link, list) and len(link) == 2 and _is_literal(link[0])
        return is_pair and (link[1] is None or _within(number + 1, count)(link[1]))

    def is_mask(text: object) -> object:
        return isinstance(text, str) and _HEX.fullmatch(text) and not int(text, 16) >> number

    return {
        "id": (str(number), _within(number, number + 1)),
        "action": ("an action", _is_literal),
        "condition": ("a list of literals", _are_literals),
        "after": ("a list of earlier ids", _list_of(_within(0, number))),
        "supplies": ("a list of links to later ids", _list_of(is_link)),
        "skippable": ("true or false", _is(bool)),
        "implies": ("a set of earlier ids", is_mask),
    }


def _landmark_rules(number: int) -> _Rules:
    return {
        "id": (str(number), _within(number, number + 1)),
        "options": ("lists of literals", lambda each: each and _list_of(_are_literals)(each)),
        "after": ("a list of earlier ids", _list_of(_within(0, number))),
        "in_goal": ("true or false", _is(bool)),
    }


def _is(kind: type) -> _Test:
    return lambda value: type(value) is kind


def _list_of(test: _Test) -> _Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _within(low: int, high: int) -> _Test:
    return lambda value: type(value) is int and low <= value < high


def _is_literal(value: object) -> bool:
    return isinstance(value, str) and value == value.lower() and bool(_LITERAL.fullmatch(value))


def _are_literals(value: object) -> object:
    return value and _list_of(_is_literal)(value)
