import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planshape.pddl.editing import Edit, edited
from planshape.pddl.model import conjuncts
from planshape.pddl.reader import read_model

DOMAIN = """(define (domain d) (:types room gem)
  (:predicates (at ?r) (road ?a ?b) (has ?g) (lit))
  (:action go :parameters (?a ?b) :precondition (road ?a ?b) :effect (and (at ?b) (has ?b))))"""


def edit(problem, init=(), goal=(), objects=None):
    return edited(read_model(DOMAIN, problem), Edit(*init), Edit(*goal), objects or {}, {})


PROBLEM = """; My map.
(define (problem p) (:domain d)
\t(:objects a b c - room)
\t(:init
\t\t(AT a)  ; the start
\t\t(road a b) (road b a)
\t\t(Road  b
\t\t       c)
\t\t(road a c) ; I think
\t\t(lit))
\t(:goal (at c)))
"""


def test_nothing_to_do_changes_nothing():
    assert edit(PROBLEM) == PROBLEM


@pytest.mark.parametrize(
    ("atom", "old", "new"),
    [
        ("(road a b)", "(road a b) (road b a)", "(road b a)"),
        ("(road b a)", "(road a b) (road b a)", "(road a b)"),
        ("(road b c)", "\t\t(Road  b\n\t\t       c)\n", ""),
        ("(road a c)", "(road a c) ; I think", "; I think"),
        ("(lit)", "(lit))", ")"),
    ],
)
def test_a_removed_fact_takes_only_its_own_space(atom, old, new):
    assert edit(PROBLEM, init=([], [atom])) == PROBLEM.replace(old, new)


def test_a_new_fact_follows_its_kind_and_their_comment():
    expected = PROBLEM.replace("; I think\n", "; I think\n\t\t(road c a)\n\t\t(road c b)\n")
    assert edit(PROBLEM, init=(["(road c a)", "(road c b)"], [])) == expected


def test_a_single_goal_becomes_a_conjunction():
    assert "(:goal (and (at c) (has b)))" in edit(PROBLEM, goal=(["(has b)"], []))
    assert "(:goal (and))" in edit(PROBLEM, goal=([], ["(at c)"]))


def test_objects_join_their_type_and_leave_untyped_ones_untyped():
    problem = PROBLEM.replace("a b c - room", "a b - room c")
    text = edit(problem, objects={"d": "room", "ruby": "gem", "e": "object"})
    assert "(:objects ruby - gem a b d - room c e)" in text


def test_the_last_object_of_a_type_takes_the_type_with_it():
    problem = PROBLEM.replace("a b c - room", "ruby - gem a b c - room")
    assert edit(problem, objects={"ruby": None}) == PROBLEM


def test_missing_sections_are_made():
    bare = "(define (problem p) (:domain d) (:goal (and)))"
    model = read_model(DOMAIN, edit(bare, (["(at a)"], []), objects={"a": "object", "b": "room"}))
    assert set(model.init) == {"(at a)"}
    assert model.objects == {"a": {"object"}, "b": {"room", "object"}}


def test_every_mention_goes_and_a_denial_gives_way():
    problem = PROBLEM.replace("(lit)", "(and (lit) (not (at b))) (lit)")
    model = read_model(DOMAIN, edit(problem, init=(["(at b)"], ["(lit)"])))
    assert "(lit)" not in model.init and "(at b)" in model.init


ATOMS = [f"(road {a} {b})" for a in "ab" for b in "ab"] + ["(at a)", "(at b)", "(lit)"]
SETS = st.lists(st.sampled_from(ATOMS), unique=True)
GAPS = st.lists(st.sampled_from(["", " ", "\n", "\n\t", " ; (x)\n  ", "\n;;\n\n"]), min_size=20)


@given(SETS, SETS, SETS, SETS, GAPS)
def test_any_layout_gets_the_right_facts_and_keeps_its_comments(init, facts, goal, goals, gaps):
    def laid_out(atoms):
        return "".join(gaps.pop() + atom for atom in atoms) + gaps.pop()

    def between(old, new):
        return [atom for atom in new if atom not in old], [atom for atom in old if atom not in new]

    sections = f"(:init{laid_out(init)}){gaps.pop()}(:goal (and{laid_out(goal)}))"
    problem = f"(define (problem p) (:domain d) (:objects a b) {sections})"
    text = edit(problem, between(init, facts), between(goal, goals))
    model = read_model(DOMAIN, text)
    assert set(model.init) == set(facts)
    assert {part.atom({}) for part in conjuncts(model.goal)} == set(goals)
    assert re.findall(";.*", text) == re.findall(";.*", problem)
