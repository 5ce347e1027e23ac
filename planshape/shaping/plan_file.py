"""The compiled plan's file: JSON, checked field by field. docs/formats.md describes it."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from planshape import limits
from planshape.errors import InputError
from planshape.pddl.literals import atom_of
from planshape.pddl.numeric import Number, comparison_of
from planshape.shaping.subgoals import Ids, Landmark, Subgoal, shortened

FORMAT = 2
MEASURES = ("plan", "landmarks", "distance")

LONG_LIST = 32
"""A longer list of predecessors is written once. Two layers of n subgoals can have n² edges."""

_ATOM = r"\([^\s()]+( [^\s()]+)*\)"
_LITERAL = re.compile(rf"{_ATOM}|\(not {_ATOM}\)")
_HEX = re.compile("[0-9a-f]+")
_FRACTION = re.compile("-?[0-9]+/[1-9][0-9]*")
_ORDERS = ("after", "waits_for")
_OPTIONAL = ("except_for", "gathers", "consumes", "waits_for", "functions")
"""Fields that are left out when they have their default, as they always do in format 1."""

_Test = Callable[[Any], object]
_Rules = dict[str, tuple[str, _Test]]
"""For each field of a JSON object: what it must be, in words and as a test."""


def encode(plan: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `CompiledPlan`, as JSON data."""
    values = {**plan, "objects": sorted(plan["objects"])}
    values |= {"predicates": dict(plan["arities"]), "functions": dict(plan["function_arities"])}
    values["subgoals"] = _encode_nodes(plan["subgoals"], _NodeReader().subgoal_rules(FORMAT))
    values["landmarks"] = _encode_nodes(plan["landmarks"], _NodeReader().landmark_rules())
    return {"format": FORMAT} | {key: _lists(values[key]) for key in _rules(plan["progress"])}


def _encode_nodes(nodes: Iterable[Subgoal | Landmark], keys: _Rules) -> list[dict[str, Any]]:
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
            record[key] = _lists(value)
        records.append(record)
    return records


def _lists(value: Any) -> Any:
    if type(value) is Fraction:
        return int(value) if value.denominator == 1 else str(value)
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
    if not 1 <= (version := data["format"]) <= FORMAT:
        raise InputError(
            f"this plan is in format {version}, and this release reads formats 1 to {FORMAT}; "
            "upgrade planshape, or compile it again"
        )
    plan = _read(data, "the file", _rules(data.get("progress")))
    plan["arities"] = tuple(sorted(plan.pop("predicates").items()))
    plan["objects"] = frozenset(plan["objects"])
    plan["function_arities"] = tuple(sorted(plan.pop("functions", {}).items()))
    reader = _NodeReader()
    subgoals = reader.read(plan["subgoals"], "subgoal", reader.subgoal_rules(version))
    if version == 1:  # It held each `implies` in full, as a hexadecimal set of bits.
        short = shortened([int(each["implies"], 16) for each in subgoals])
        for each, (implies, except_for) in zip(subgoals, short, strict=True):
            each.update(implies=implies, except_for=except_for)
    plan["subgoals"] = tuple(Subgoal(**each) for each in subgoals)
    landmarks = reader.read(plan.get("landmarks", ()), "landmark", reader.landmark_rules())
    plan["landmarks"] = tuple(Landmark(**each) for each in landmarks)
    return plan


class _NodeReader:
    """Checks a list of subgoals or landmarks. Which ids are valid depends on the node in hand."""

    number = count = 0

    def read(self, records: Sequence[object], kind: str, rules: _Rules) -> list[dict[str, Any]]:
        nodes: list[dict[str, Any]] = []
        self.count = len(records)
        for number, record in enumerate(records):
            self.number = number
            node = _read(record, name := f"{kind} {self.number}", rules)
            for key in _ORDERS:
                if type(shared := node.get(key)) is int:
                    node[key] = nodes[shared].get(key, nodes[shared]["after"])
            for key in _AMOUNTS:
                if key in node:
                    node[key] = tuple((fluent, _number(amount)) for fluent, amount in node[key])
            if not node.get("gathers") and not all(node.get("options") or [node["condition"]]):
                raise _damaged(f"{name} has no literals and gathers nothing")
            nodes.append(node)
        return nodes

    def subgoal_rules(self, version: int) -> _Rules:
        earlier = "a list of earlier ids", _list_of(self._is_earlier)
        return {
            "id": ("its place in the list", self._is_own),
            "action": ("an action", _is_atom),
            "condition": ("a list of literals", _list_of(_is_literal)),
            "after": (earlier[0], self._are_predecessors),
            "supplies": ("a list of links to later ids", _list_of(self._is_link)),
            "skippable": ("true or false", _is(bool)),
            "implies": ("a set of earlier ids", self._is_mask) if version == 1 else earlier,
            "except_for": earlier,
            **_AMOUNTS,
            "waits_for": (earlier[0], self._are_predecessors),
        }

    def landmark_rules(self) -> _Rules:
        are_options = _list_of(_list_of(_is_literal))
        return {
            "id": ("its place in the list", self._is_own),
            "options": ("lists of literals", lambda each: each and are_options(each)),
            "after": ("a list of earlier ids", self._are_predecessors),
            "in_goal": ("true or false", _is(bool)),
            **_AMOUNTS,
        }

    def _is_own(self, value: object) -> bool:
        return type(value) is int and value == self.number

    def _is_earlier(self, value: object) -> bool:
        return type(value) is int and 0 <= value < self.number

    def _are_predecessors(self, ids: object) -> bool:
        return all(map(self._is_earlier, ids if isinstance(ids, list) else [ids]))

    def _is_link(self, link: Any) -> bool:
        if not (isinstance(link, list) and len(link) == 2 and _is_literal(link[0])):
            return False
        return link[1] is None or (type(link[1]) is int and self.number < link[1] < self.count)

    def _is_mask(self, text: object) -> object:
        return isinstance(text, str) and _HEX.fullmatch(text) and not int(text, 16) >> self.number


def _number(stored: int | str) -> Number:
    return Fraction(stored) if isinstance(stored, str) else stored


def _read(data: object, name: str, rules: _Rules) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise _damaged(f"{name} is not an object")
    fields = {}
    for key, (expected, test) in rules.items():
        if key in data:
            if not test(value := data[key]):
                raise _damaged(f"'{key}' of {name} is not {expected}")
            fields[key] = _tuples(value)
        elif key not in _OPTIONAL:
            raise _damaged(f"{name} has no '{key}'")
    return fields


def _damaged(detail: str) -> InputError:
    return InputError(f"damaged plan: {detail}; write it again with 'planshape compile'")


def _rules(progress: object) -> _Rules:
    actions, text = ("a list of actions", _list_of(_is_atom)), ("text", _is(str))
    arities = "a table of arities", _are_arities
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
        "predicates": arities,
        "functions": arities,
        "objects": ("a list of names", _list_of(_is(str))),
        "domain": text,
        "problem": text,
    }


def _is(kind: type) -> _Test:
    return lambda value: type(value) is kind


def _list_of(test: _Test) -> _Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _is_atom(value: object) -> bool:
    return isinstance(value, str) and value == value.lower() and bool(_LITERAL.fullmatch(value))


def _is_literal(value: Any) -> bool:
    try:
        return _is_atom(value) or (type(value) is str and comparison_of(atom_of(value)) is not None)
    except InputError:
        return False


def _are_arities(table: object) -> bool:
    return isinstance(table, dict) and all(
        type(arity) is int and 0 <= arity < limits.FILE_BYTES for arity in table.values()
    )


def _is_amount(pair: Any) -> object:
    is_pair = isinstance(pair, list) and len(pair) == 2 and _is_atom(pair[0])
    return is_pair and (type(pair[1]) is int or _FRACTION.fullmatch(str(pair[1])))


_AMOUNTS = dict.fromkeys(("gathers", "consumes"), ("a list of amounts", _list_of(_is_amount)))
