import json
from dataclasses import dataclass, make_dataclass
from enum import Enum, IntEnum, StrEnum
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planshape import InputError
from planshape.worlds.observation import observation_key


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Bag:
    place: Point
    items: frozenset


@pytest.mark.parametrize(
    ("observation", "key"),
    [
        (np.int64(3), 3),
        (np.array(3.0), 3),
        (np.array([1, 2], np.uint8), (1, 2)),
        (np.array([[1.0], [0.5]], np.float32), ((1,), (0.5,))),
        (Point(np.int32(1), 2), (1, 2)),
        (Bag(Point(1, 2), frozenset({"b", "a", 1})), ("<Bag>", (1, 2), ("a", "b", 1))),
        ({"b": [1], "a": None}, (("a", None), ("b", (1,)))),
        (Enum("Door", "OPEN SHUT").SHUT, "Door.SHUT"),
        (IntEnum("Door", "OPEN SHUT").SHUT, 2),
        (StrEnum("Door", "OPEN SHUT").SHUT, "shut"),
        (float("nan"), "nan"),
        (b"\x01\xff", "01ff"),
    ],
)
def test_keys_are_plain(observation, key):
    assert repr(observation_key(observation)) == repr(key)


def test_states_that_differ_only_in_type_have_different_keys_and_the_old_keys_remain():
    walking, driving = (make_dataclass(name, ["cell"])(0) for name in ("Walking", "Driving"))
    door, window = (Enum(name, "OPEN").OPEN for name in ("Door", "Window"))
    states = [(walking, door), (driving, door), (walking, window)]
    assert len(set(map(observation_key, states))) == 3
    assert {observation_key(state, typed=False) for state in states} == {((0,), "OPEN")}


def test_images_are_told_apart_by_one_pixel_and_not_by_their_layout_in_memory():
    image = np.arange(147, dtype=np.uint8).reshape(7, 7, 3)
    changed = image.copy()
    changed[3, 3, 1] += 1
    assert observation_key(image) == observation_key(np.asfortranarray(image))
    assert observation_key(image) != observation_key(changed)


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
observations = st.recursive(
    leaves | st.frozensets(leaves, max_size=3),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.text(max_size=2), parts),
    max_leaves=8,
)


@given(observations)
def test_a_key_survives_json(observation):
    key = observation_key(observation)
    assert {key: 1}[observation_key(json.loads(json.dumps(key, allow_nan=False)))] == 1


def test_an_opaque_object_is_refused():
    with pytest.raises(InputError, match="cannot look up a policy"):
        observation_key(object())
