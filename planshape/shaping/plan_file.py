"""The compiled plan's file: JSON, checked field by field. docs/formats.md describes it."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar

from planshape import limits
from planshape.errors import InputError
from planshape.pddl.literals import atom_of
from planshape.pddl.numeric import Number, comparison_of
from planshape.shaping import MEASURES
from planshape.shaping.subgoals import Ids, Landmark, Subgoal, shortened

FORMAT = 2

LONG_LIST = 32
"""A longer list of predecessors is written once. Two layers of n subgoals can have n² edges."""

_ATOM = r"\([^\s()]+(?: [^\s()]+)*\)"
_LITERAL = re.compile(rf"{_ATOM}|\(not {_ATOM}\)")
_ORDERS = ("after", "waits_for")
_OPTIONAL = {"except_for", "gathers", "consumes", "raises", "waits_for", "functions"}
"""Fields that are left out when they have their default, as they always do in format 1."""

_Value = TypeVar("_Value")
_Reader = Callable[[Any], Any]
"""It turns a JSON value into a field's, or raises ValueError or TypeError."""
_Fields = dict[str, tuple[str, _Reader]]
"""For each field of a JSON object: what it must be, in words, and its reader."""


def encode(plan: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `CompiledPlan`, as JSON data."""
    values = {**plan, "objects": sorted(plan["objects"])}
    values |= {"predicates": dict(plan["arities"]), "functions": dict(plan["function_arities"])}
    values["subgoals"] = _encode_nodes(plan["subgoals"], _NodeReader().subgoal_fields(FORMAT))
    values["landmarks"] = _encode_nodes(plan["landmarks"], _NodeReader().landmark_fields())
    return {"format": FORMAT} | {key: _plain(values[key]) for key in _fields(plan["progress"])}


def _encode_nodes(nodes: Iterable[Subgoal | Landmark], keys: _Fields) -> list[dict[str, Any]]:
    records = []
    first_with: dict[tuple[str, Ids], int] = {}
    for node in nodes:
        record = {}
        for key in keys:
            value = getattr(node, key)
            if key in _OPTIONAL and value == (node.after if key in _ORDERS else ()):
                continue
            if key in _ORDERS and len(value) > LONG_LIST:
                first = first_with.setdefault((key, value), node.id)
                value = value if first == node.id else first
            record[key] = _plain(value)
        records.append(record)
    return records


def _plain(value: Any) -> Any:
    if type(value) is Fraction:
        return int(value) if value.denominator == 1 else str(value)
    return [*map(_plain, value)] if type(value) is tuple else value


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
    if not 1 <= (version := data["format"]) <= FORMAT:
        raise InputError(
            f"this plan is in format {version}, and this release reads formats 1 to {FORMAT}; "
            "upgrade planshape, or compile it again"
        )
    plan = _read(data, "the file", _fields(data.get("progress")))
    plan["arities"], plan["function_arities"] = plan.pop("predicates"), plan.pop("functions", ())
    reader = _NodeReader()
    subgoals = reader.read(plan["subgoals"], "subgoal", reader.subgoal_fields(version))
    if version == 1:  # It held each `implies` in full.
        short = shortened([each["implies"] for each in subgoals])
        for each, (implies, except_for) in zip(subgoals, short, strict=True):
            each.update(implies=implies, except_for=except_for)
    plan["subgoals"] = tuple(Subgoal(**each) for each in subgoals)
    for each in plan["subgoals"] if any("raises" in each for each in subgoals) else ():
        if dict(each.gathers).keys() - {resource for resource, _, _ in each.raises}:
            raise _damaged(f"subgoal {each.id} gathers a resource that is not in its 'raises'")
    landmarks = reader.read(plan.get("landmarks", ()), "landmark", reader.landmark_fields())
    plan["landmarks"] = tuple(Landmark(**each) for each in landmarks)
    return plan


def _fields(progress: object) -> _Fields:
    actions, text = ("a list of actions", _list_of(_atom)), ("text", _of_type(str))
    arities, nodes = ("a table of arities", _arities), ("a list", _of_type(list))
    return {
        "plan": actions,
        "cost": ("a cost", lambda n: _checked(n, type(n) in (int, float) and abs(n) < math.inf)),
        "optimal": ("true or false", _of_type(bool)),
        "planner": text,
        "flaw": ("text or null", _of_type(str, type(None))),
        "progress": (f"one of {', '.join(MEASURES)}", lambda one: _checked(one, one in MEASURES)),
        "subgoals": nodes,
        **({"landmarks": nodes} if progress == "landmarks" else {}),
        **({"shortest": actions} if progress == "distance" else {}),
        "predicates": arities,
        "functions": arities,
        "objects": ("a list of names", lambda names: frozenset(_list_of(_of_type(str))(names))),
        "domain": text,
        "problem": text,
    }


class _NodeReader:
    """Reads a list of subgoals or landmarks. Which ids are valid depends on the node in hand."""

    def read(self, records: Sequence[object], kind: str, fields: _Fields) -> list[dict[str, Any]]:
        self._nodes: list[dict[str, Any]] = []
        self._count = len(records)
        for number, record in enumerate(records):
            node = _read(record, name := f"{kind} {number}", fields)
            if not (node.get("gathers") or all(node.get("options") or [node.get("condition")])):
                raise _damaged(f"{name} has no literals and gathers nothing")
            self._nodes.append(node)
        return self._nodes

    def subgoal_fields(self, version: int) -> _Fields:
        earlier = "a list of earlier ids", _list_of(self._earlier)
        return {
            "id": ("its place in the list", self._own),
            "action": ("an action", _atom),
            "condition": ("a list of literals", _list_of(_literal)),
            "after": self._predecessors("after"),
            "supplies": ("a list of links to later ids", _list_of(self._link)),
            "skippable": ("true or false", _of_type(bool)),
            "implies": ("a set of earlier ids", self._mask) if version == 1 else earlier,
            "except_for": earlier,
            "gathers": _amounts(1),
            "consumes": _amounts(1),
            "waits_for": self._predecessors("waits_for"),
            "raises": _amounts(2),
        }

    def landmark_fields(self) -> _Fields:
        options = _list_of(_list_of(_literal))
        return {
            "id": ("its place in the list", self._own),
            "options": ("lists of literals", lambda each: options(_checked(each, each))),
            "after": self._predecessors("after"),
            "in_goal": ("true or false", _of_type(bool)),
            "gathers": _amounts(1),
            "consumes": _amounts(1),
        }

    def _own(self, value: object) -> object:
        return _checked(value, type(value) is int and value == len(self._nodes))

    def _earlier(self, value: Any) -> Any:
        return _checked(value, type(value) is int and 0 <= value < len(self._nodes))

    def _predecessors(self, key: str) -> tuple[str, _Reader]:
        def read(ids: object) -> object:
            if type(ids) is list:
                return tuple(map(self._earlier, ids))
            same = self._nodes[self._earlier(ids)]
            return same.get(key, same["after"])

        return "a list of earlier ids", read

    def _link(self, link: Any) -> object:
        literal, to = link
        is_later = to is None or (type(to) is int and len(self._nodes) < to < self._count)
        return _checked((_literal(literal), to), is_later)

    def _mask(self, text: str) -> int:
        mask = int(text, 16)
        return _checked(mask, not mask >> len(self._nodes))


def _read(data: object, name: str, fields: _Fields) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise _damaged(f"{name} is not an object")
    values = {}
    for key, (expected, read) in fields.items():
        if key in data:
            try:
                values[key] = read(data[key])
            except (ValueError, TypeError, InputError):
                raise _damaged(f"'{key}' of {name} is not {expected}") from None
        elif key not in _OPTIONAL:
            raise _damaged(f"{name} has no '{key}'")
    return values


def _damaged(detail: str) -> InputError:
    return InputError(f"damaged plan: {detail}; write it again with 'planshape compile'")


def _checked(value: _Value, is_valid: object) -> _Value:
    if not is_valid:
        raise ValueError(value)
    return value


def _of_type(*types: type) -> _Reader:
    return lambda value: _checked(value, type(value) in types)


def _list_of(read: _Reader) -> _Reader:
    return lambda values: tuple(map(read, _checked(values, type(values) is list)))


def _atom(text: str) -> str:
    return _checked(text, _LITERAL.fullmatch(text) and text == text.lower())


def _literal(text: str) -> str:
    is_valid = _LITERAL.fullmatch(text) or comparison_of(atom_of(text))
    return _checked(text, is_valid and text == text.lower())


def _arities(table: Any) -> object:
    pairs = tuple(sorted(dict.items(table)))
    return _checked(pairs, all(type(n) is int and 0 <= n < limits.FILE_BYTES for _, n in pairs))


def _amounts(count: int) -> tuple[str, _Reader]:
    """A field that lists resources, each with `count` numbers."""

    def read(row: Any) -> object:
        resource, *numbers = _checked(row, len(row) == 1 + count)
        return _atom(resource), *map(_number, numbers)

    return "a list of amounts", _list_of(read)


def _number(value: Any) -> Number:
    if type(value) is int:
        return value
    return Fraction(_checked(value, re.fullmatch("-?[0-9]+/[1-9][0-9]*", value)))
