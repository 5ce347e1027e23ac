"""Numeric fluents: their meaning, their costs, optimal plans, and why there may be none."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from planning.crafting import tech_tree
from planning.numeric_reference import RandomNumericTask
from planning.samples import tiny, written

import planshape
from planshape import InputError, LimitError, NoPlanError, limits
from planshape.limits import Deadline
from planshape.pddl.reader import read_model
from planshape.planning.counting import numeric_planner
from planshape.planning.grounding.grounder import ground
from planshape.planning.search import builtin
from planshape.planning.solve import plan_cost, solve


def task(actions, goal, init="(= (x) 0) (= (y) 0)", metric="", objects=""):
    names = "(:predicates (done) (tool) (stands ?t)) (:functions (x) (y) (spent) (toll ?t))"
    return tiny(f"{names} {actions}", goal, init, objects, metric and f"(:metric {metric})")


def step(effect, precondition="()", name="act"):
    return f"(:action {name} :precondition {precondition} :effect (and {effect}))"


CHOP = step("(increase (x) 1)", name="chop")
BUILD = step("(done) (decrease (x) 5)", "(>= (x) 5)", "build")


@pytest.mark.parametrize(
    ("effect", "init", "goal", "length"),
    [
        ("(increase (x) 0.1)", "(= (x) 0)", "(= (x) 0.3)", 3),
        ("(increase (x) (/ 1 3))", "(= (x) 0)", "(>= (x) 1)", 3),
        ("(decrease x 2)", "(= x -1)", "(< x (- 5))", 3),
        ("(scale-up (x) 1.5)", "(= (x) 8)", "(= (x) 27)", 3),
        ("(scale-down (x) 10)", "(= (x) 1)", "(= (* (x) 1000) 1)", 3),
        ("(assign (x) (y)) (assign (y) (x))", "(= (x) 1) (= (y) 2)", "(> (x) (y))", 1),
        ("(increase (x) 1) (increase (x) 2)", "(= (x) 0)", "(= (x) 6)", 2),
        ("(assign (x) 4)", "", "(not (< (x) 4))", 1),
        ("(increase (x) 1)", "(= (x) 0)", "(not (= (x) 0))", 1),
        ("(increase (x) 1)", "(= (x) 0) (= (unheard-of) 7)", "(= (* (x) (x)) 16)", 4),
    ],
)
def test_arithmetic_is_exact_and_reads_the_old_state(effect, init, goal, length):
    plan = planshape.compile(*task(step(effect), goal, init))
    assert (len(plan.plan), plan.optimal) == (length, True)


@pytest.mark.parametrize(
    ("metric", "plan", "cost"),
    [
        ("", ["(fly)"], 1),
        ("minimize (spent)", ["(walk)", "(arrive)"], 3),
        ("maximize (- 100 (spent))", ["(walk)", "(arrive)"], 3),
        ("minimize (+ (* 10 (total-time)) (* 0.5 (spent)))", ["(fly)"], 14.5),
    ],
)
@pytest.mark.parametrize("planner", ["builtin", "fast-downward"])
def test_a_counter_that_is_only_a_cost_leaves_a_task_classical(metric, plan, cost, planner):
    actions = step("(done) (increase (spent) 9) (increase (x) (y))", name="fly")
    actions += step("(tool) (assign (spent) (+ 1 (spent)))", name="walk")
    actions += step("(done) (decrease (spent) -2)", "(tool)", "arrive")
    texts = task(actions, "(done)", "", metric)
    assert not ground(read_model(*texts)).is_numeric
    found = planshape.compile(*texts, planner=planner)
    assert (list(found.plan), found.cost, found.optimal) == (plan, cost, True)


@pytest.mark.parametrize("planner", ["auto", "fast-downward", "kairos"])
def test_comparing_static_functions_leaves_a_task_classical(planner):
    actions = "(:action cross :parameters (?t) :precondition (< (toll ?t) 3) :effect (done))"
    texts = task(actions, "(done)", "(= (toll a) 3) (= (toll b) 2.5)", objects="a b c")
    assert planshape.compile(*texts, planner=planner).plan == ("(cross b)",)


def test_a_cost_may_depend_on_the_state():
    actions = step(
        "(increase (x) 1) (increase (spent) (x)) (when (not (tool)) (increase (spent) 2))"
    )
    actions += step("(tool) (increase (spent) 5)", name="buy")
    plan = planshape.compile(*task(actions, "(>= (x) 3)", metric="minimize (spent)"))
    assert (plan.plan[0], plan.cost, plan.optimal) == ("(buy)", 5 + 0 + 1 + 2, True)


@pytest.mark.parametrize(
    ("effect", "metric", "cost"),
    [
        ("(increase (x) 1)", "maximize (x)", -1),
        ("(increase (total-cost) -1.5)", "minimize (total-cost)", -1.5),
        ("(increase (x) 3) (increase (y) (x))", "maximize (y)", -2),
        ("", "maximize (total-time)", -1),
        ("(increase (x) 1) (increase (y) 1)", "minimize (* (x) (y))", 1),
        ("(assign (x) 1)", "minimize (x)", 1),
    ],
)
def test_a_metric_that_is_no_sum_of_costs_gives_a_plan_not_called_optimal(effect, metric, cost):
    plan = planshape.compile(*task(step(f"(done) {effect}"), "(done)", "(= x 2) (= y 0)", metric))
    assert (plan.plan, plan.cost, plan.optimal) == (("(act)",), cost, False)


@pytest.mark.parametrize("planner", ["builtin", "fast-downward", "kairos"])
def test_a_gain_that_the_goal_does_not_need_still_rules_out_a_proof(planner):
    texts = task(CHOP + step("(done)"), "(done)", metric="maximize (x)")
    plan = planshape.compile(*texts, planner=planner)
    assert (plan.plan[-1], plan.optimal) == ("(act)", False)


def test_a_plan_with_a_negative_cost_opens_again(tmp_path):
    texts = task(CHOP + BUILD.replace("(x) 5))", "(y) 5))"), "(done)", metric="maximize (x)")
    planshape.compile(*texts, output=tmp_path / "plan.json")
    assert planshape.load(tmp_path / "plan.json").cost == -5


def test_fast_downward_is_refused_for_numbers_that_change():
    with pytest.raises(InputError, match="cannot plan with numbers"):
        planshape.compile(*task(CHOP + BUILD, "(done)"), planner="fast-downward")


@pytest.mark.parametrize(
    ("actions", "init", "expected"),
    [
        (BUILD, "(= (x) 2)", "nothing provides (>= (x) 5): (x) is never below 0 or above 2"),
        (CHOP + BUILD, "", "(x) has no value in :init"),
        (step("(increase (x) 1)", "(< (x) 3)") + BUILD, "(= (x) 0)", "or above 3"),
        (
            step("(increase (x) 1)", "(stands a)") + BUILD,
            "(= (x) 0)",
            "nothing provides (stands a)",
        ),
        (step("(done)", "(> (toll a) 4)"), "(= (toll a) 4)", "(toll a) is always 4"),
        (
            step("(increase (x) 1) (decrease (y) 1)", "(> (y) 0)") + BUILD,
            "(= (x) 0) (= (y) 3)",
            "the goal needs at least (act) × 5, but (y) starts at 3",
        ),
        (
            step("(done) (increase (y) 1)", "(or (tool) (not (done)) (> (y) 9))"),
            "",
            "a value for (y)",
        ),
        (step("(done) (assign (x) (/ 1 (x)))", "(< (x) 9)"), "(= (x) 0)", "other than 0"),
    ],
)
def test_no_plan_names_the_number_that_stands_in_the_way(actions, init, expected):
    with pytest.raises(NoPlanError) as error:
        planshape.compile(*task(actions, "(done)", init, objects="a"))
    assert expected in str(error.value)


def test_counting_proves_that_there_is_no_plan_where_states_never_run_out():
    actions = step("(increase (x) 2)", name="up") + step("(decrease (x) 4)", name="down")
    with pytest.raises(NoPlanError):
        planshape.compile(*task(actions, "(= (x) 7)"))


@pytest.mark.parametrize("planner", ["auto", "builtin"])
def test_an_endless_search_ends_at_the_time_limit_and_says_why(planner):
    texts = task(CHOP + step("(increase (y) 1)"), "(= (* (x) (x)) (+ 2 (* 4 (y))))")
    with pytest.raises(LimitError, match=r"(?s)time limit of 0.5 s.*\(x\) has no known bound"):
        planshape.compile(*texts, planner=planner, time_limit=0.5)


@pytest.mark.parametrize(
    ("effect", "goal", "expected"),
    [
        ("(scale-up (x) (x))", "(< (x) 0)", "300 digits"),
        ("(increase (x) 1)", "(> (x) 1e12)", "longer than the limit of 20,000 actions"),
    ],
)
def test_huge_numbers_are_refused_at_once(effect, goal, expected):
    with pytest.raises(LimitError, match=expected):
        planshape.compile(*task(step(effect), goal, "(= (x) 2)"), planner="builtin")


def test_a_supplied_plan_says_which_number_falls_short():
    plan = planshape.compile(*task(CHOP + BUILD, "(done)"), plan=["chop"] * 4 + ["build"])
    assert plan.flaw == "step 5, (build), needs (>= (x) 5)"


@pytest.mark.parametrize("method", ["blind", "program", "search"])
def test_random_tasks_get_the_plans_that_a_naive_reading_finds(method, monkeypatch):
    monkeypatch.setattr(builtin, "SMALL_SEARCH", 40_000 if method == "blind" else -1)
    if method == "search":
        for name in "by_demand", "by_detours", "by_program":
            monkeypatch.setattr(numeric_planner._NumericPlanner, name, lambda *_: None)
    judged = 0
    for seed in range(40, 110):
        reference = RandomNumericTask(seed, counting=seed % 3 > 0)
        if (cheapest := reference.cheapest(states=150)) != "unknown":
            graph, plan, optimal, _ = solve(read_model(*reference.pddl), "builtin", Deadline())
            assert plan is None or reference.is_plan([action.name for action in plan]), seed
            assert (None if plan is None else plan_cost(graph.task, plan)) == cheapest, seed
            judged += optimal
    assert judged >= 50


@pytest.mark.parametrize(
    "options", [{}, {"cap": 9}, {"energy": 10}, {"choices": 6}, {"choices": 3, "better_tools": 2}]
)
def test_a_tech_tree_of_30_items_is_solved_optimally_in_process(options):
    plan = planshape.compile(*tech_tree(2, **options))
    assert (plan.optimal, plan.planner, plan.flaw) == (True, "builtin", None)
    assert len(plan.plan) > 150


def test_a_tree_with_walks_rests_and_a_small_pack_gets_one_plan_at_any_speed(
    monkeypatch,
):
    texts = tech_tree(3, items=12, places=3, cap=9, energy=20, choices=2)
    plan = planshape.compile(*texts, planner="builtin", time_limit=20)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: 0))
    assert plan.flaw is None
    assert planshape.compile(*texts, planner="builtin", time_limit=20) == plan


def test_an_item_is_not_used_up_while_a_later_recipe_needs_to_hold_it():
    actions = CHOP + step("(decrease (x) 1) (increase (y) 1)", "(>= (x) 1)", "burn")
    actions += step("(done)", "(and (>= (x) 1) (>= (spent) 900))", "stir")
    actions += step("(increase (spent) 1)", name="wait")
    texts = task(actions, "(and (done) (>= (y) 900))", "(= x 0) (= y 0) (= spent 0)")
    solver = numeric_planner._NumericPlanner(ground(read_model(*texts)))
    assert len(solver.by_demand(Deadline()).plan) == 3 * 900 + 1


def test_a_search_reaches_two_distant_targets_without_wandering():
    moves = [("increase", "x"), ("decrease", "x"), ("increase", "y"), ("decrease", "y")]
    actions = "".join(step(f"({how} ({axis}) (spent))", name=how + axis) for how, axis in moves)
    actions += step("(assign (spent) (- 3 (spent)))", name="change-gear")
    actions += step("(done)", "(and (= (x) 150) (= (y) 90))", "east")
    actions += step("(tool)", "(and (= (x) -200) (= (y) -70))", "west")
    texts = task(actions, "(and (done) (tool))", "(= x 0) (= y 0) (= spent 1)")
    plan = planshape.compile(*texts, planner="builtin", time_limit=10)
    assert len(plan.plan) <= (200 + 70) + (350 + 160) + 2  # The longer way round, in low gear.


def test_a_tool_does_not_help_to_make_itself():
    actions = CHOP + step("(increase (x) 10)", "(tool)", "fell")
    actions += step("(tool) (decrease (x) 300)", "(>= (x) 300)", "forge")
    plan = planshape.compile(*task(actions, "(>= (x) 5000)"))
    assert (plan.cost, plan.optimal) == (300 + 1 + 500, True)


def test_one_recipe_for_each_item_needs_no_numpy(tmp_path):
    script = "import sys, planshape; assert planshape.compile(*sys.argv[1:]).optimal\n"
    script += "assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, *written(tmp_path, tech_tree(1))], check=True)


def test_a_plan_that_holds_only_in_floating_point_is_not_taken(monkeypatch):
    monkeypatch.setattr(builtin, "SMALL_SEARCH", -1)
    texts = task(step("(scale-up (x) 1.000000000001)"), "(> (x) 1.0000000000025)", "(= (x) 1)")
    assert planshape.compile(*texts).cost == 3


def test_competition_tasks_get_the_costs_that_kairos_reaches(shared):
    costs = {"counters": 12, "expedition": 26, "farmland": 341, "mprime": 4, "sailing": 174}
    for name, cost in costs.items():
        folder = shared / "ipc-numeric" / name
        plan = planshape.compile(folder / "domain.pddl", folder / "pfile1.pddl")
        assert (plan.cost, plan.optimal) == (cost, True), name
