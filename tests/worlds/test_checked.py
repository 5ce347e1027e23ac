import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from planshape import InputError
from planshape.shaping.labels import Signature
from planshape.worlds.checked import CheckedWorld


def world(**changes):
    """A world that subclasses nothing."""
    parts = {
        "action_count": 2,
        "starts": lambda: [0],
        "outcomes": lambda state, action: [(1, 1, 0, 0)],
        "atoms": lambda state: [],
    }
    return CheckedWorld(SimpleNamespace(**parts | changes))


def test_answers_come_in_their_plainest_form():
    plain = world(
        starts=["a", "b", "a", "a"],
        actions=lambda state: np.array([1, 0, 1]),
        outcomes=lambda s, a: iter([(np.float32(1), "c", np.int8(2), np.True_), (0, "d", 0, 0)]),
        atoms=lambda state: (atom for atom in ["( Holding  KEY)", ["at", 3]]),
    )
    assert plain.starts() == {"a": 0.75, "b": 0.25}
    assert plain.actions("a") == (0, 1)
    assert plain.outcomes("a", 0) == [(1.0, "c", 2.0, True)]
    assert plain.label("a") == {"(holding key)", "(at 3)"}


def test_optional_methods_have_defaults():
    plain = world()
    assert (plain.actions(5), plain.observe(5), plain.cell(5)) == (range(2), 5, None)
    assert (plain.render(5), plain.action_name(1)) == ("5", "1")


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.5, 1, 0, False), (0.4, 2, 0, False)], "sum to 0.9, not 1"),
        ([(0.5, 1, 0, False)], "sum to 0.5, not 1"),
        ([(math.nan, 1, 0, False)], "sum to nan"),
        ([(1.5, 1, 0, False), (-0.5, 2, 0, False)], "negative probability"),
        ([(1, 1, math.nan, False)], "reward nan"),
        ([(1, 1, math.inf, False)], "reward inf"),
        ([(1, 1, None, False)], "reward None"),
        ([(1, [1], 0, False)], "unhashable state"),
        ([(1, 0, False)], r"not a list of \(probability"),
        ((1.0, 1, 0.0, False), r"not a list of \(probability"),
        (None, r"not a list of \(probability"),
        ([], "gave nothing"),
    ],
)
def test_wrong_outcomes_are_named(outcomes, message):
    with pytest.raises(InputError, match=rf"outcomes\(7, 1\).*{message}"):
        world(outcomes=lambda state, action: outcomes).outcomes(7, 1)


class Cell(NamedTuple):
    row: int
    column: int


@pytest.mark.parametrize(
    ("starts", "message"),
    [
        ([], "gave nothing"),
        ({0: 1, 1: 1}, "sum to 2"),
        (Cell(0, 0), "put it in a list"),
        (3, "put it in a list"),
        ([[0]], "unhashable"),
    ],
)
def test_wrong_starts_are_named(starts, message):
    with pytest.raises(InputError, match=message):
        world(starts=lambda: starts).starts()


@pytest.mark.parametrize("actions", [[2], [-1], ["up"], [0.5], None, range(3)])
def test_actions_must_be_in_range(actions):
    with pytest.raises(InputError, match="whole numbers from 0 to 1"):
        world(actions=lambda state: actions).actions(0)


@pytest.mark.parametrize("atoms", ["(holding key)", None])
def test_atoms_must_be_a_list_or_a_mapping(atoms):
    with pytest.raises(InputError, match="not a list"):
        world(atoms=lambda state: atoms).label(0)


def test_an_exception_points_at_the_users_line():
    def outcomes(state, action):
        yield {}[state]

    with pytest.raises(InputError, match=r"outcomes\('x', 0\) raised KeyError") as caught:
        world(outcomes=outcomes).outcomes("x", 0)
    assert (caught.value.file, caught.value.line) == (
        __file__,
        outcomes.__code__.co_firstlineno + 1,
    )


def test_a_missing_part_is_named():
    with pytest.raises(InputError, match="no `action_count`"):
        CheckedWorld(SimpleNamespace(outcomes=None))


def test_a_predicate_that_the_model_lacks_is_warned_of_once():
    signature = Signature({"holding": 1}, ())
    misspelt = CheckedWorld(world(atoms=lambda state: [("holdng", state)]).world, signature)
    with pytest.warns(UserWarning, match="did you mean 'holding'") as warned:
        labels = [misspelt.label(state) for state in "ab"]
    assert len(warned) == 1
    assert labels == [{"(holdng a)"}, {"(holdng b)"}]
