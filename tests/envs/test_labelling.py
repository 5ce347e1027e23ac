import warnings

import numpy as np
import pytest
from envs.corridor import RIGHT, STAY, plan, rewards, shaped

from planshape import PlanshapeError
from planshape.envs.labelling import Labelling


@pytest.mark.parametrize(
    "write",
    [
        lambda cell: [f"( AT  {cell.upper()} )"],
        lambda cell: {("At", cell)},
        lambda cell: [["at", cell]],
        lambda cell: iter([f"(at {cell})"]),
        lambda cell: {f"(at {cell})": 1}.keys(),
        lambda cell: {f"(at c{other})": f"c{other}" == cell for other in range(5)},
        lambda cell: np.array([f"(at {cell})", "(next c0 c1)"]),
    ],
)
def test_atoms_may_be_written_in_any_usual_way(write):
    env = shaped(labeller=lambda env, cell, info: write(f"c{cell}"))
    assert rewards(env, [RIGHT, STAY, RIGHT]) == [0.125, -0.125, 0]


@pytest.mark.parametrize("nested", [False, True])
def test_a_labeller_may_change_and_return_the_same_list(nested):
    atoms = [["at", "c0"]]

    def reusing(env, cell, info):
        if nested:
            atoms[0][1] = f"c{cell}"
        else:
            atoms[0] = f"(at c{cell})"
        return atoms

    assert rewards(shaped(labeller=reusing), [RIGHT, RIGHT]) == [0.125, 0]


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        (["(nxt c0 c1)"], "unknown predicate 'nxt'; did you mean 'next'"),
        (["(zebra)"], "the domain has at, next"),
        (["(at c0 c1)"], r"'at' takes 1 argument, not 2; write it as \(at \?x1\)"),
        ("(at c0)", "not a list of the atoms"),
        (None, "not a list of the atoms"),
        ({"(att c0)": False}, "unknown predicate 'att'"),
        ([7], "7 is not an atom"),
    ],
)
def test_a_wrong_label_is_an_error_at_once(atoms, message):
    with pytest.raises(PlanshapeError, match=message):
        shaped(labeller=lambda *_: atoms).reset()


def test_an_unknown_object_gets_one_warning_and_no_credit():
    env = shaped(labeller=lambda env, cell, info: [f"(at c{cell})", "(at c33)"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert rewards(env, [RIGHT, RIGHT]) == rewards(env, [RIGHT, RIGHT]) == [0.125, 0]
    (warning,) = caught
    assert "(at c33)" in str(warning.message) and "did you mean 'c3'" in str(warning.message)


def test_an_unknown_object_stays_in_the_label_for_revision():
    with pytest.warns(UserWarning, match="attic"):
        assert Labelling(lambda *_: ["(at attic)"], plan())(None, 0, {}) == {"(at attic)"}


def test_a_labeller_that_raises_is_named_with_its_line():
    def broken(env, observation, info):
        yield info["missing"]

    with pytest.raises(PlanshapeError, match=r"test_labelling.py:\d+: broken.*KeyError") as caught:
        shaped(labeller=broken).reset()
    assert isinstance(caught.value.__cause__, KeyError)


def test_an_env_without_atoms_is_told_to_bring_a_labeller():
    with pytest.raises(PlanshapeError, match="needs a labeller"):
        Labelling(None, plan())(None, 0, {})
