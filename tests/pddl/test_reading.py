"""Files as people write them, and the corners of the language."""

import json
from pathlib import Path

import pytest
from planning.samples import DOMAIN, PLAN, PROBLEM, edited, tiny, written

import planshape
from planshape.pddl.reader import read_model

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/expect.json"))
BOTH_PLANNERS = pytest.mark.parametrize("planner", ["builtin", "fast-downward"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_reported_cases_give_their_expected_outcome(case, cli):
    expected = json.loads((case / "expect.json").read_text())
    result = cli("compile", case / "domain.pddl", case / "problem.pddl", "--json")
    assert result.status == {"plan": 0, "unsolvable": 1, "error": 2}[expected["outcome"]]
    assert result.json.get("cost") == expected.get("cost")
    assert all(word in result.err for word in expected.get("mentions", []))


SAVINGS = {
    "upper case": lambda text: text.upper(),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac line ends after comments": lambda text: text.replace("\n", " ; note\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "one line": lambda text: " ".join(text.split()),
    "no spare spaces": lambda text: text.replace(") (", ")(").replace(" ?", "?"),
    "type against its dash": lambda text: text.replace(" - ", " -"),
    "comments in any script": lambda text: text.replace("\n", " ;; (ключ 鍵 🔑\u2028x\n") + ";)",
    "a Lisp header": lambda text: '(in-package "PDDL")\n' + text + "\x1a",
    "commas": lambda text: text.replace("hall shed vault", "hall, shed, vault"),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_the_way_a_file_is_saved_does_not_matter(save, tmp_path):
    texts = save(DOMAIN), save(PROBLEM)
    assert planshape.compile(*written(tmp_path, texts)).plan == PLAN
    assert planshape.compile(*texts).plan == PLAN


def test_comments_may_be_in_a_legacy_encoding(tmp_path):
    texts = [f"; Tür\n{text}".encode("cp1252") for text in (DOMAIN, PROBLEM)]
    assert planshape.compile(*written(tmp_path, texts)).plan == PLAN


@pytest.mark.parametrize(
    "edit",
    [
        ("(:requirements :strips :typing :negative-preconditions)", ""),
        (":strips :typing :negative-preconditions", ""),
        (":strips", ":fluents :durative-actions :made-up"),
        ("(:types room key)", "(:types room) (:types key - object) (:constants) (:functions)"),
        ("(:types room key)", "(:types room key) (:constants hall - room)"),
        ("(:domain house)", ""),
        ("(:init (at hall)", "(:init (at hall) (at hall) (not (at shed))"),
        ("(:goal (open vault))", "(:goal (and (and (open vault)))) (:metric minimize total-time)"),
        ("(door ?a ?b - room)", "(door ?a ?a - room)"),
        ("(at ?r) (holding ?k)", "(at vault) (holding ?k)"),
    ],
    ids=lambda edit: edit[1] or f"no {edit[0]}",
)
def test_loose_but_clear_declarations_are_accepted(edit):
    assert planshape.compile(*edited(edit)).plan == PLAN


def test_the_files_may_come_in_either_order_or_as_one():
    assert planshape.compile(PROBLEM, DOMAIN) == planshape.compile(DOMAIN, PROBLEM)
    assert planshape.compile(DOMAIN + PROBLEM, DOMAIN + PROBLEM).plan == PLAN


def test_sections_may_come_in_any_order():
    body = "(:action go :effect (done ?x) :parameters (?x - t)) (:predicates (done ?x)) (:types t)"
    assert planshape.compile(*tiny(body, "(done a)", objects="a - t")).plan == ("(go a)",)


@BOTH_PLANNERS
@pytest.mark.parametrize("name", ["key", "take", "holding", "schlüssel", "1st", "a.b", "number"])
def test_an_object_may_have_any_name(name, planner):
    plan = planshape.compile(*edited(("brass", name)), planner=planner)
    assert plan.plan[1] == f"(take {name} shed)"


@BOTH_PLANNERS
def test_a_type_may_have_two_supertypes(planner):
    body = """(:types duck - swimmer duck - flier fish - swimmer)
        (:predicates (swam ?x) (flew ?x))
        (:action swim :parameters (?x - swimmer) :effect (swam ?x))
        (:action fly :parameters (?x - flier) :effect (flew ?x))"""
    goal = "(exists (?x) (and (swam ?x) (flew ?x)))"
    plan = planshape.compile(*tiny(body, goal, objects="cod - fish don - duck"), planner=planner)
    assert sorted(plan.plan) == ["(fly don)", "(swim don)"]


@BOTH_PLANNERS
@pytest.mark.parametrize(
    ("cost", "total"),
    [
        ("(increase (total-cost) 0.25)", 0.25),
        ("(increase total-cost (fare ?x))", 1.5),
        ("(increase (total-cost) 1) (increase (total-cost) (* 2 (fare ?x)))", 4),
        ("(increase (total-cost) (/ 3 (fare ?x)))", 0.75),
    ],
)
def test_costs_may_be_fractions_sums_and_products(cost, total, planner):
    body = f"""(:predicates (done)) (:functions (fare ?x) - number)
        (:action ride :parameters (?x) :effect (and (done) {cost}))"""
    init, metric = "(= (fare bus) 1.5) (= (fare cab) 4)", "(:metric minimize (total-cost))"
    plan = planshape.compile(*tiny(body, "(done)", init, "bus cab jet", metric), planner=planner)
    assert (plan.cost, plan.optimal) == (total, True)


def test_without_a_metric_each_action_costs_one():
    body = "(:predicates (done)) (:action go :effect (and (done) (increase (total-cost) 7)))"
    assert planshape.compile(*tiny(body, "(done)")).cost == 1


def test_a_predicate_may_be_named_like_a_numeric_keyword():
    body = "(:predicates (assign ?x) (increase)) (:action go :effect (and (assign a) (increase)))"
    assert planshape.compile(*tiny(body, "(and (assign a) (increase))", objects="a")).cost == 1


def test_conditions_name_the_atoms_behind_a_derived_goal():
    body = """(:predicates (wire ?a ?b) (closed ?a) (live ?a))
        (:derived (live ?b) (and (closed ?b)
            (or (= ?b n0) (exists (?a) (and (wire ?a ?b) (live ?a))))))
        (:action close :parameters (?a) :effect (closed ?a))"""
    plan = planshape.compile(*tiny(body, "(live n1)", "(wire n0 n1) (wire n1 n0)", "n0 n1 n2"))
    assert [(each.condition, each.after) for each in plan.subgoals] == [
        (("(closed n0)",), ()),
        (("(closed n1)",), ()),
    ]


def test_a_conditional_effect_orders_steps_only_if_the_plan_reads_it():
    body = """(:predicates (a) (b) (alarm))
        (:action first :effect (and (a) (when (b) (alarm)))) (:action second :effect (b))"""
    careless = planshape.compile(*tiny(body, "(and (a) (b))"))
    careful = planshape.compile(*tiny(body, "(and (a) (b) (not (alarm)))"))
    assert [each.after for each in careless.subgoals] == [(), ()]
    assert [(each.action, each.after) for each in careful.subgoals] == [
        ("(first)", ()),
        ("(second)", (0,)),
    ]


def test_the_model_knows_where_each_fact_is_written():
    model = read_model(DOMAIN, PROBLEM.replace("(at hall)", "( AT  hall )"))
    place = model.init["(at hall)"]
    assert model.problem.text[place.start : place.end] == "( AT  hall )"


def test_an_action_may_have_thousands_of_preconditions():
    flags = " ".join(f"(f{number})" for number in range(3000))
    body = f"""(:predicates (done) {flags})
        (:action all :effect (and {flags}))
        (:action end :precondition (and {flags}) :effect (done))"""
    assert planshape.compile(*tiny(body, "(done)")).plan == ("(all)", "(end)")
