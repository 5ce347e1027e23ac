"""A resource is credited by what has been gathered in all."""

import random

import pytest
from planning.samples import tiny
from shaping.numeric_tasks import CRAFTER, crafting, label_of

import planshape

PLAN = planshape.compile(*CRAFTER)
BAKERY = tiny(
    """(:functions (flour) (dough) (loaves)) (:action mill :effect (increase (flour) 1))
    (:action knead :precondition (>= (flour) 2)
      :effect (and (decrease (flour) 2) (increase (dough) 1)))
    (:action bake :precondition (>= (dough) 1)
      :effect (and (decrease (dough) 1) (increase (loaves) 1)))""",
    "(>= (loaves) 2)",
    "(= (flour) 0) (= (dough) 0) (= (loaves) 0)",
)


def after(plan, first, *rest):
    tracker = plan.tracker()
    tracker.reset(first)
    for label in rest:
        tracker.update(label)
    return tracker


@pytest.mark.parametrize("progress", ["plan", "landmarks"])
@pytest.mark.parametrize(
    ("labels", "step"),
    [
        ([{}, {"wood": 1}, {"wood": 2}, {"table": True}], 3),
        ([{}, {"wood": 9}], 5),
        ([{}, {"wood": 2}, {}, {"wood": 2}], 2),
        ([{"stone-pickaxe": True}], 8),
        ([{"wood-pickaxe": True, "stone": 4}, {"furnace": True}], 10),
        ([{"wood": 1.99}], 1),
    ],
)
def test_crafter_s_situations(labels, step, progress):
    assert after(PLAN.with_progress(progress), *labels).step == step


@pytest.mark.parametrize("seed", range(25))
def test_every_valid_order_counts_one_at_a_time_and_undoes_nothing(seed):
    task, generator = crafting(seed), random.Random(seed)
    plan = planshape.compile(*task.pddl)
    orders = [plan.plan, *(task.valid_order(plan.plan, generator) for _ in range(4))]
    for order in filter(None, orders):
        tracker = plan.tracker()
        seen = [(tracker.update(label_of(each)), tracker.undone) for each in task.states_of(order)]
        assert seen == [(step, set()) for step in range(len(order) + 1)]


def test_products_that_are_consumed_in_turn_credit_what_went_into_them():
    plan = planshape.compile(*BAKERY)
    labels = [{"dough": 1}, {"loaves": 1, "flour": 1}, {"loaves": 1, "dough": 1}, {"loaves": 7}]
    assert [after(plan, label).step for label in labels] == [3, 5, 7, 8]


def test_explain_says_how_much_more():
    lines = after(PLAN, {"wood": 3}).explain().splitlines()
    assert "wood, 5 in all: waits for 2 more wood (3 of 5 subgoals achieved)" in lines[1]
    assert "(place-table): waits for 2 more wood and (table)" in after(PLAN, {}).explain()
    assert "waits for 2 more wood" in after(PLAN.with_progress("landmarks"), {"wood": 3}).explain()


def test_what_is_lost_is_undone_and_what_is_used_is_not():
    def undone(*labels):
        return sorted(PLAN.subgoals[each].action for each in after(PLAN, *labels).undone)

    assert undone({"wood": 2}, {"table": True}) == []
    assert undone({"wood": 3}, {"wood": 1}) == ["(chop)"] * 2
    assert undone({"wood": 9}, {"wood": 5}) == []
    assert undone({"table": True}, {}) == ["(chop)", "(chop)", "(place-table)"]


def test_distance_counts_actions_from_any_numbers():
    tracker = planshape.compile(*BAKERY, progress="distance").tracker()
    labels = [{}, {"flour": 2.5}, {"dough": 1, "flour": 50}, {"flour": 1}, {"loaves": 2}]
    assert [tracker.update(label) for label in labels] == [0, 2, 5, 1, 8]


def test_a_number_that_is_no_resource_keeps_the_plan_s_order():
    body = """(:predicates (seen)) (:functions (x))
        (:action east :effect (increase (x) 0.1)) (:action west :effect (decrease (x) 0.1))
        (:action look :precondition (>= (x) 0.3) :effect (seen))"""
    tracker = planshape.compile(*tiny(body, "(and (seen) (<= (x) 0))", "(= (x) 0)")).tracker()
    x, steps = 0.0, []
    for time, move in enumerate([0, 0.1, 0.1, 0.1, 0, -0.1, -0.1, -0.1]):
        x += move
        steps.append(tracker.update({"(x)": x, "(seen)": time > 3}))
    assert steps == list(range(8))
