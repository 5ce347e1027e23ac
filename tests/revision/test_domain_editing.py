"""Edits to a domain's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planshape.pddl.domain_editing import edited_domain
from planshape.pddl.model import LiftedLiteral, Parameter
from planshape.pddl.reader import read_model
from planshape.revision.repair.edits import Edit, action_edit, applied, edits_between, part_edit

DOMAIN = """; Mine.
(define (domain d) (:requirements :typing) (:types room)
  (:predicates (at ?r) (lit ?r) (dark) (wet))
  (:action GO ; on foot
    :parameters (?a ?b)
    :precondition (and
      (at ?a)  ; here
      (not (or (dark) (wet))))
    :effect (and (at ?b) (not (AT ?a))))
  (:action rain :effect (wet))
  (:action dry :parameters () :precondition () :effect (not (wet)))) ; The end.
"""
PROBLEM = "(define (problem p) (:domain d) (:objects x - room) (:goal (at x)))"
MODEL = read_model(DOMAIN, PROBLEM)


def literal(text, positive=True):
    predicate, *arguments = text.split()
    return LiftedLiteral(predicate, tuple(arguments), positive)


def change(section, adds, text, action, positive=True):
    return part_edit(section, adds, literal(text, positive), action)


def text_after(*edits):
    return edited_domain(MODEL, applied(MODEL, edits).schemas, {})


CHANGES = [
    (change("precondition", True, "lit ?b", "go"), "(wet))))\n", "(wet)))\n      (lit ?b))\n"),
    (change("precondition", False, "dark", "go", False), "(not (or (dark) (wet)))", "(not (wet))"),
    (change("effect", False, "at ?a", "go", False), " (not (AT ?a))", ""),
    (change("effect", True, "dark", "rain"), ":effect (wet)", ":effect (and (wet) (dark))"),
    (change("precondition", True, "dark", "rain"), "rain :", "rain :precondition (dark) :"),
    (change("precondition", True, "wet", "dry"), ":precondition ()", ":precondition (wet)"),
    (
        part_edit("parameter", True, Parameter("?c", ("room",)), "go"),
        "(?a ?b)",
        "(?a ?b - object ?c - room)",
    ),
    (change("effect", False, "wet", "dry", False), ":effect (not (wet))", ":effect (and)"),
]


@pytest.mark.parametrize(("edit", "old", "new"), CHANGES, ids=str)
def test_an_edit_changes_only_its_own_place(edit, old, new):
    assert text_after(edit) == DOMAIN.replace(old, new)


def test_actions_come_and_go_by_whole_lines():
    text = text_after(Edit("action", False, "rain", "rain"))
    assert text == DOMAIN.replace("  (:action rain :effect (wet))\n", "")
    text = text_after(action_edit(MODEL.schemas["rain"]._replace(name="pour")))
    assert "(not (wet)))\n  (:action pour\n    :parameters ()\n" in text and "; The end." in text


def test_a_new_kind_of_condition_is_required():
    text = text_after(change("precondition", True, "= ?a ?b", "go", False))
    assert "(:requirements :typing :equality)" in text


@given(st.sets(st.sampled_from([each[0] for each in CHANGES])))
def test_the_edited_text_reads_as_the_edited_model(edits):
    model = applied(MODEL, edits)
    assert not edits_between(model, read_model(edited_domain(MODEL, model.schemas, {}), PROBLEM))
