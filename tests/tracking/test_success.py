"""The one success rule."""

import copy
from pathlib import Path

import numpy as np
import pytest
from planning.samples import tiny
from tracking.random_graphs import goal_task

import planshape
from planshape.shaping.labels import LabelReader
from planshape.shaping.success import Judge, disagreement

OUT = planshape.compile(*tiny("(:predicates (out)) (:action leave :effect (out))", "(out)"))
INSIDE, OUTSIDE = frozenset(), frozenset({"(out)"})


def successes(plan, *reports):
    """Success so far, at reset and after each further report. Atoms are separated by commas."""
    judge, read = Judge(None, plan), LabelReader(plan.signature)
    first, *rest = [read(each.split(",") if each else []) for each in reports]
    return [int(judge.reset(first)), *(int(judge.step(each, 0.0, False)) for each in rest)]


@pytest.mark.parametrize(
    ("goal", "reports", "expected"),
    [
        ("static", ["", "out", ""], [0, 1, 1]),
        ("either", ["", "lit a", "lit a,lit b"], [0, 0, 1]),
        ("every", ["", "lit b", "lit a"], [0, 0, 1]),
        ("some", ["", "out", "lit c"], [0, 0, 1]),
        ("derived", ["", "out", "lit a"], [0, 0, 1]),
        ("derived", ["", "warm c"], [0, 1]),
        ("not derived", ["", "out,lit c", "out"], [0, 0, 1]),
        ("negative", ["alive", "alive,out", ""], [0, 0, 1]),
        ("at the start", ["alive", ""], [1, 1]),
        ("untouched", ["", "out"], [0, 1]),
        ("untouched", ["alive", "out", "out,alive"], [0, 0, 1]),
        ("number", ["", "out,(= (coins) 1)", "out,(= (coins) 70)"], [0, 0, 1]),
        ("number", ["(= (fuel) 5)", "out,(= (coins) 2),(= (fuel) 1)"], [0, 0]),
        ("number", ["(= (fuel) 5)", "out,(= (coins) 2),(= (fuel) 1.01)"], [0, 1]),
        ("sum", ["(= (coins) 1),(= (fuel) 9)", "out,(= (coins) 5),(= (fuel) 9)"], [0, 0]),
        ("sum", ["(= (coins) 1),(= (fuel) 9)", "out,(= (coins) 4.5),(= (fuel) 9)"], [0, 1]),
        ("thrift", ["", "out,(= (coins) 4)", "out,(= (coins) 3)"], [0, 0, 1]),
        ("sum", ["(= (fuel) 5)", "out,(= (coins) 3),(= (fuel) 5)"], [0, 0]),
    ],
)
def test_the_whole_goal_is_judged_on_what_is_reported(goal, reports, expected):
    assert successes(planshape.compile(*goal_task(goal)), *reports) == expected


def test_a_goal_atom_that_the_last_condition_leaves_out_need_not_be_reported():
    body = """(:predicates (free) (held) (placed))
        (:action lift :precondition (free) :effect (and (held) (not (free))))
        (:action put :precondition (held) :effect (and (placed) (free) (not (held))))"""
    plan = planshape.compile(*tiny(body, "(and (placed) (free))", "(free)"))
    assert [each.condition for each in plan.subgoals] == [("(held)",), ("(placed)",)]
    assert successes(plan, "", "held", "placed") == [0, 0, 1]
    assert successes(plan, "free", "held", "placed", "placed,free") == [0, 0, 0, 1]


def test_a_fact_that_the_plan_deletes_is_not_assumed():
    body = """(:predicates (fresh) (cut) (cooked))
        (:action cut :effect (and (cut) (not (fresh))))
        (:action cook :precondition (cut) :effect (cooked))"""
    plan = planshape.compile(*tiny(body, "(or (cooked) (and (cut) (fresh)))", "(fresh)"))
    assert successes(plan, "", "cut", "cooked") == [0, 0, 1]


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("stored/plan-1*.json")))
def test_a_plan_of_format_one_has_a_goal(path):
    plan = planshape.load(path)
    needed = ",".join(each for s in plan.subgoals for each, to in s.supplies if to is None)
    assert successes(plan, "", needed) == [0, 1]


@pytest.mark.parametrize(
    ("success", "plan", "rule", "expected"),
    [
        (None, OUT, "goal", [True, False]),
        ("goal", OUT, "goal", [True, False]),
        ("reward", OUT, "reward", [False, True]),
        (None, None, "reward", [False, True]),
    ],
)
def test_a_goal_that_costs_against_a_coin_that_ends_the_episode(success, plan, rule, expected):
    judge, found = Judge(success, plan), []
    for label, reward in (OUTSIDE, -1.0), (INSIDE, 1.0):
        judge.reset(INSIDE)
        assert judge.transition(label, reward, True).success == judge.step(label, reward, True)
        found.append(judge.verdict.success)
    assert (found, judge.rule) == (expected, rule)


@pytest.mark.parametrize("key", ["is_success", "success"])
def test_a_flag_on_the_last_step_alone_overrules_the_goal_from_then_on(key):
    judge = Judge(None, OUT)
    judge.reset(INSIDE)
    assert judge.step(OUTSIDE, 0.0, False, judge.flag(None, None, {}))
    assert not judge.step(OUTSIDE, 1.0, True, judge.flag(None, None, {key: np.float32(0)}))
    assert (judge.rule, judge.verdict) == ("flag", (False, True, True))
    assert not judge.reset(OUTSIDE)
    assert judge.step(INSIDE, 0.0, False, judge.flag(None, None, {key: np.True_})) is True
    assert copy.deepcopy(judge).step(INSIDE, 0.0, True, False)


def test_a_named_rule_ignores_the_flag_and_a_function_decides_alone():
    info = {"is_success": True, "score": 3}
    by_goal, by_score = Judge("goal", OUT), Judge(lambda _, __, info: info["score"] > 3, OUT)
    assert not by_goal.step(INSIDE, 1.0, True, by_goal.flag(None, None, info))
    assert not by_score.step(OUTSIDE, 1.0, True, by_score.flag(None, None, info))
    assert by_score.step(INSIDE, 0.0, False, by_score.flag(None, None, {"score": 4}))


@pytest.mark.parametrize(
    ("success", "plan", "message"),
    [("gaol", OUT, "did you mean 'goal'"), (True, OUT, "choose from"), ("goal", None, "a model")],
)
def test_a_rule_that_cannot_be_applied_is_refused(success, plan, message):
    with pytest.raises(planshape.InputError, match=message):
        Judge(success, plan)


def test_disagreement_is_told_only_where_the_goal_or_the_reward_decides():
    assert disagreement("goal", 50, 0, 0) is disagreement("flag", 50, 3, 4) is None
    sentence = disagreement("goal", 50, 0, 4)
    assert "of 50 episodes, 4 terminated on a positive reward without reaching the goal" in sentence
    assert "success='reward'" in sentence
