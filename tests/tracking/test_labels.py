"""Reading labels: lists and mappings, exact decimals, and numbers reduced to what matters."""

import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from planning.samples import tiny
from shaping.numeric_tasks import CRAFTER
from tracking.random_graphs import goal_task, random_labels, random_plan

import planshape
from planshape.shaping.labels import LabelReader
from planshape.shaping.scale import Scale
from planshape.shaping.success import Judge

CRAFTING = planshape.compile(*CRAFTER)


def exactly(report):
    return LabelReader(CRAFTING.signature, exact=True)(report)


@pytest.mark.parametrize(
    "report",
    [
        {"(table)": True, "(wood)": 3, "(furnace)": False, "(stone)": 0},
        {"Table": np.True_, ("wood",): np.uint8(3), "furnace": None, "(iron)": -0.0},
        {"(table)": 1, "(wood)": np.array(3.0), "(furnace)": np.int64(0)},
        {"(table)": np.float32(1), "(wood)": Decimal("3.00"), "(coal)": False},
        ["(table)", "(= (wood) 3)", "(= (stone) 0)"],
        ["(table)", " ( = ( WOOD ) 3.0 ) ", "(=(wood)3)"],
        [["table"], ("=", "(wood)", np.int64(3))],
    ],
)
def test_every_way_to_write_a_label_reads_the_same(report):
    assert exactly(report) == {"(table)", "(= (wood) 3)"}


@pytest.mark.parametrize(
    ("value", "spelt"),
    [
        (0.1 + 0.2, "0.3"),
        (0.7 + 0.1, "0.8"),
        (np.float32(0.7), "0.7"),
        (float(np.float32(100.1)), "100.1"),
        (np.float32(12345.67), "12345.67"),
        (0.2999999, "0.2999999"),
        (1 / 128, "0.0078125"),
        (Fraction(-1, 3), "(/ -1 3)"),
        (10**30 + 1, "1000000000000000000000000000001"),
        (True, "1"),
    ],
)
def test_a_float_is_the_decimal_that_it_stands_for(value, spelt):
    label = exactly({"(wood)": value})
    assert label == exactly(label) == {f"(= (wood) {spelt})"}


def test_what_is_left_of_a_sum_of_floats_is_nothing():
    assert exactly({"(wood)": 0.1 + 0.2 - 0.3}) == set()


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"(wod)": 3}, "unknown function 'wod'; did you mean 'wood'"),
        ({"(tabel)": False}, "unknown predicate 'tabel'; did you mean 'table'"),
        ({"(wood oak)": 3}, "'wood' takes 0 arguments"),
        (["(wood)"], r"needs a number, as in \(= \(wood\) 1\)"),
        (["(= (table) 1)"], "'table' is a predicate"),
        (["(= (wood) many)"], "'many' for .wood., not a finite number"),
        (["(= (wood) 1)", "(= (wood) 2)"], "two values"),
        (["(>= (wood) 2)"], r"write it as .*\(= \(wood\) 3\)"),
        ({"(wood)": float("nan")}, "not a finite number"),
        ({"(wood)": np.inf}, "not a finite number"),
        ({"(wood)": "3"}, "not a finite number"),
        ({"(wood)": np.ones(2)}, "not a finite number"),
        ({"(table)": "False"}, "not True or False"),
        ({"(table)": np.ones(2)}, "not True or False"),
        ("(table)", "not a list"),
        (None, "not a list"),
    ],
)
def test_a_wrong_report_is_an_error_that_names_the_cause(report, message):
    with pytest.raises(planshape.InputError, match=message):
        exactly(report)


def test_a_mapping_that_is_changed_in_place_is_read_again():
    wood, tracker = np.array(1), CRAFTING.tracker()
    report = {"(wood)": wood}
    assert tracker.reset(report) == 1
    wood += 1
    assert tracker.update(report) == 2


def test_a_value_that_changes_at_every_step_gives_few_labels():
    body = """(:predicates (flown)) (:functions (charge) (x))
        (:action plug :effect (assign (charge) 80))
        (:action fly :precondition (>= (charge) 50) :effect (flown))"""
    read = LabelReader(planshape.compile(*tiny(body, "(flown)", "(= (charge) 0)")).signature)
    labels = [read({"(charge)": each, "(x)": each}) for each in np.linspace(0.01, 100, 2000)]
    assert len(set(map(id, labels))) == 2
    read = LabelReader(CRAFTING.signature)
    assert len({read({"(wood)": each}) for each in range(1000)}) == 7


@pytest.mark.parametrize("seed", range(12))
def test_reduced_labels_give_the_same_answers_as_exact_ones(seed):
    plan = random_plan(seed, 25, ["plan", "landmarks"][seed % 2])
    labels = random_labels(plan, seed, shape=(60,))
    read, reduced, whole = LabelReader(plan.signature), plan.tracker(), plan.tracker()
    for time in range(60):
        report = {name: each[time] * (1.3 if time % 3 else 1) for name, each in labels.items()}
        call = "update" if time % 6 else "reset"
        getattr(reduced, call)(read(report)), getattr(whole, call)(report)
        assert (reduced.achieved, reduced.undone) == (whole.achieved, whole.undone)


def test_a_reduced_label_is_unchanged_by_a_second_reading():
    signature = planshape.compile(*goal_task("sum")).signature
    for coins in 4, 4.5, 5:
        label = LabelReader(signature)({"(coins)": coins, "(fuel)": 9})
        assert LabelReader(signature)(label) == LabelReader(signature, exact=True)(label) == label


def test_a_comparison_that_divides_by_zero_is_false():
    body = """(:functions (x) (y)) (:action up :effect (increase (x) 1))
        (:action down :effect (decrease (y) 1))"""
    texts = tiny(body, "(>= (/ (x) (y)) 1)", "(= (x) 0) (= (y) 1)")
    plan = planshape.compile(*texts, plan=["(up)"])
    read = LabelReader(plan.signature)
    labels = [read({"(x)": 7, "(y)": y}) for y in (0, 8, 7)]
    assert [plan.tracker().reset(label) for label in labels] == [0, 0, 1]
    assert [Judge(None, plan).reset(read(label)) for label in labels] == [False, False, True]


@pytest.mark.parametrize("progress", ["plan", "distance"])
def test_a_scale_can_be_stored(progress):
    scale = planshape.compile(*goal_task("sum"), progress=progress).signature.scale
    assert scale.rulers
    assert Scale.from_dict(json.loads(json.dumps(scale.to_dict()))) == scale
