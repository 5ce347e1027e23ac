"""Revision's logic, on episodes that are written out by hand."""

import pytest
from revision_helpers import CASTLE, Diary, castle, changes, roads

import planshape

LINE = roads("ab", "bc", "cd", "de")


def test_reaching_a_steps_condition_another_way_does_not_confirm_it():
    diary = Diary(CASTLE, castle(f"{LINE} (road a c)")).live("(at a)", "(at b)", "(at c)")
    assert diary.took("(walk b c)") and not diary.took("(walk a c)")


def test_one_step_can_confirm_two_actions():
    diary = Diary(CASTLE, castle(f"{LINE} (gem-in ruby b)")).live("(at a)", "(at b) (has ruby)")
    assert diary.took("(walk a b)") and diary.took("(mine ruby b)")
    assert not diary.revised.changes


def test_an_action_can_take_several_steps_through_a_place_with_no_atom():
    diary = Diary(CASTLE, castle(LINE)).live("(at a)", "", "(at b)")
    assert diary.took("(walk a b)") and not diary.took("(walk c b)")


def test_a_side_effect_that_the_world_lacks_blames_no_fact():
    diary = Diary(CASTLE, castle(f"{LINE} (key-at k a)"))
    diary.live("(at a) (key-at k a)", "(at a) (key-at k a) (holding k)")
    assert [*map(str, diary.reviser.reasons)] == [
        "remove the effect (not (key-at ?k ?r)) from pick"
    ]


def test_atoms_that_the_domain_cannot_state_are_ignored():
    odd = "(raining) (at a b) (has a) (has x;y) (has ?z)"
    diary = Diary(CASTLE, castle(LINE)).live("(at a)", f"(at b) {odd}", times=100)
    assert diary.took("(walk a b)") and not diary.revised.changes


def test_a_shortcut_is_a_new_road_and_not_two_known_ones():
    revised = Diary(CASTLE, castle(LINE)).live("(at a)", "(at c)").revised
    assert changes(revised) == {("expand", "(road a c)")}
    assert revised.plan == ("(walk a c)", "(walk c d)", "(walk d e)")


def test_a_new_way_is_a_road_though_a_key_was_at_hand():
    domain = CASTLE.replace("(:action walk", "(:action z-walk")
    diary = Diary(domain, castle(f"{LINE} (holding k)"))
    revised = diary.live("(at a) (holding k)", "(at c) (holding k)").revised
    assert changes(revised) == {("expand", "(road a c)")}


def test_a_new_room_is_declared_and_is_no_goal():
    revised = Diary(CASTLE, castle(LINE)).live("(at a)", "(at attic)").revised
    assert changes(revised) == {("expand", "attic - room"), ("expand", "(road a attic)")}


def gems():
    return Diary(CASTLE, castle(f"{LINE} (gem-in ruby a)", "(and (has ruby) (at e))"))


def test_a_new_gem_joins_the_goal_until_it_proves_to_earn_nothing():
    diary = gems().live("(at a)", "(at a) (has jade)")
    found = {"jade - gem", "(gem-in jade a)", "(has jade)"}
    assert changes(diary.revised) == {("expand", each) for each in found}
    diary.end("(at e) (has ruby)", pay=1.0).end("(at e) (has ruby) (has jade)", pay=2.0)
    assert "(mine jade a)" in diary.revised.plan
    diary.end("(at e) (has ruby)", pay=2.0)
    assert "(mine jade a)" not in diary.revised.plan and "(gem-in jade a)" in diary.revised.problem


def test_a_gem_that_the_user_knew_of_and_did_not_want_stays_out_of_the_goal():
    diary = Diary(CASTLE, castle(f"{LINE} (gem-in ruby a) (gem-in opal c)", "(has ruby)"))
    assert changes(diary.live("(at a)", "(at a) (has opal)").revised) == {
        ("expand", "(gem-in opal a)")
    }


def test_a_gem_found_on_entering_a_room_is_in_that_room():
    revised = gems().live("(at a)", "(at b) (has opal)").revised
    assert [each.atom for each in revised.revisions] == ["(gem-in opal b)"]


def test_rival_explanations_are_named_until_experience_tells_them_apart():
    domain = """(define (domain l) (:predicates (holding ?k) (fits ?k) (open))
      (:action take :parameters (?k) :effect (holding ?k))
      (:action turn :parameters (?k) :precondition (and (holding ?k) (fits ?k)) :effect (open)))"""
    objects = "(:objects x y z t)"
    problem = f"(define (problem p) (:domain l) {objects} (:init (fits z)) (:goal (open)))"
    diary = Diary(domain, problem).live("", "(holding t)")
    diary.live("", "(holding x) (holding y)", "(holding x) (holding y) (open)")
    (change,) = diary.revised.changes
    assert change.atom == "(fits x)" and "as well to add (fits y)" in change.evidence
    diary.live("", "(holding y)", "(holding y) (open)")
    assert diary.edits == {"add (fits y)"}


def test_a_key_in_another_room_shows_in_the_first_label():
    diary = Diary(CASTLE, castle(f"{LINE} (key-at k b)")).live("(at a) (key-at k c)", times=5)
    assert diary.reviser.wants_starts and not diary.revised.changes
    diary.live("(at a) (key-at k c)", times=20)
    assert changes(diary.revised) == {("contract", "(key-at k b)"), ("expand", "(key-at k c)")}


def test_a_random_start_is_no_mistake():
    diary = Diary(CASTLE, castle(f"{LINE} (key-at k b)"))
    for _ in range(50):
        diary.live("(at c) (key-at k d)", times=9).live("(at b) (key-at k d)")
    assert changes(diary.revised) == {("contract", "(key-at k b)"), ("expand", "(key-at k d)")}


def test_a_predicate_that_labels_never_show_is_believed_and_can_be_inferred():
    diary = Diary(CASTLE, castle(f"{LINE} (key-at k b)")).live("(at a)", times=100)
    assert not diary.revised.changes
    assert changes(diary.live("(at a)", "(at a) (holding k)").revised) == {
        ("expand", "(key-at k a)")
    }


UNTYPED = """(define (domain u) (:predicates (at ?p) (place ?p) (road ?a ?b) (flooded ?p))
  (:action go :parameters (?a ?b)
    :precondition (and (at ?a) (place ?a) (place ?b) (road ?a ?b) (not (flooded ?b)))
    :effect (and (at ?b) (not (at ?a)))))"""


def untyped(init):
    facts = f"(at a) (place a) (place b) (place c) {init}"
    return f"(define (problem p) (:domain u) (:objects a b c) (:init {facts}) (:goal (at c)))"


def test_the_fact_retracted_is_one_that_nothing_confirmed_rests_on():
    domain = UNTYPED.replace("(road ?a ?b) (not (flooded ?b))", "(road ?a ?b)")
    problem = untyped("(road a b) (road b c) (road a c)")
    diary = Diary(domain, problem).live("(at a)", "(at b)", "(at c)").search("(at a)")
    assert changes(diary.revised) == {("contract", "(road a c)")}
    assert diary.revised.plan == ("(go a b)", "(go b c)")


def test_passing_an_obstacle_retracts_it():
    diary = Diary(UNTYPED, untyped("(road a c) (road a b) (flooded b)")).live("(at a)", "(at b)")
    assert changes(diary.revised) == {("contract", "(flooded b)")}


def test_a_goal_out_of_reach_is_dropped_and_comes_back_with_its_fact():
    diary = gems().live("(at a)", "(at b)").search("(at a)")
    assert changes(diary.revised) == {("contract", "(gem-in ruby a)"), ("contract", "(has ruby)")}
    assert len(planshape.compile(CASTLE, diary.revised.problem).plan) == 4
    revised = diary.live("(at a)", "(at a) (has ruby)").revised
    assert revised.problem == revised.original and revised.diff == ""


def test_a_goal_that_cannot_be_had_with_the_rest_is_dropped():
    init = f"{roads('ab', 'ae')} (gem-in ruby b)"
    diary = Diary(CASTLE, castle(init, "(and (has ruby) (at e))")).end("(at e)", pay=1.0)
    diary.live("(at a)", "(at b)", "(at b) (has ruby)").search("(at b)", "(at b) (has ruby)")
    assert diary.revised.plan == ("(walk a e)",)


def test_a_goal_about_all_gems_loses_the_gem_that_does_not_exist():
    init = f"{LINE} (gem-in ruby a) (gem-in opal b)"
    diary = Diary(CASTLE, castle(init, "(forall (?g - gem) (has ?g))"))
    revised = diary.live("(at a)", "(at b)", "(at c)", "(at b)", "(at a)").search("(at b)").revised
    assert planshape.compile(CASTLE, revised.problem).plan == ("(mine ruby a)",)


def test_an_action_that_never_happens_is_removed_until_it_does():
    domain = """(define (domain d) (:predicates (half) (done))
      (:action leap :effect (done)) (:action climb :effect (half))
      (:action finish :precondition (half) :effect (done)))"""
    diary = Diary(domain, "(define (problem p) (:domain d) (:goal (done)))")
    diary.live("", "(half)").search("")
    assert not diary.edits  # It may only need (half).
    diary.live("", "(half)", "(half) (done)")
    assert diary.search("(half)").revised.plan[0] != "(leap)"
    assert diary.live("", "(done)").revised.plan == ("(leap)",)


def test_a_step_that_no_edit_rules_out_is_avoided_and_named():
    domain = """(define (domain d) (:predicates (at ?p))
      (:action go :parameters (?a ?b) :precondition (at ?a) :effect (and (at ?b) (not (at ?a)))))"""
    problem = "(define (problem p) (:domain d) (:objects a b c) (:init (at a)) (:goal (at c)))"
    diary = Diary(domain, problem).live("(at a)", "(at b)", "(at c)", "(at b)", "(at a)")
    revised = diary.search("(at a)").revised
    assert revised.plan == ("(go a b)", "(go b c)") and not revised.changes
    assert "(go a c) could not be done" in revised.lines()[0]


def test_a_new_road_gets_a_cost_so_that_it_can_be_planned_with():
    domain = """(define (domain c) (:predicates (at ?p) (road ?a ?b))
      (:functions (total-cost) (length ?a ?b))
      (:action go :parameters (?a ?b) :precondition (and (at ?a) (road ?a ?b))
        :effect (and (at ?b) (not (at ?a)) (increase (total-cost) (length ?a ?b)))))"""
    problem = """(define (problem p) (:domain c) (:objects a b c)
      (:init (at a) (road a b) (road b c) (= (length a b) 3) (= (length b c) 4))
      (:goal (at c)) (:metric minimize (total-cost)))"""
    revised = Diary(domain, problem).live("(at a)", "(at c)").revised
    assert planshape.compile(domain, revised.problem).cost == 4
    assert "guessed" in revised.changes[1].evidence


@pytest.mark.parametrize("mistake", ["false", "missing"])
def test_facts_are_found_behind_a_derived_predicate(mistake):
    domain = """(define (domain d) (:predicates (at ?p) (road ?a ?b) (near ?p))
      (:derived (near ?b) (exists (?a) (and (at ?a) (road ?a ?b))))
      (:action go :parameters (?a ?b) :precondition (and (at ?a) (near ?b))
        :effect (and (at ?b) (not (at ?a)))))"""
    init = f"(at a) (road a b) (road b c) {'(road a c)' * (mistake == 'false')}"
    diary = Diary(
        domain, f"(define (problem p) (:domain d) (:objects a b c) (:init {init}) (:goal (at c)))"
    )
    diary.live("(at a)", "(at b)" if mistake == "false" else "(at c)")
    if mistake == "false":
        diary.search("(at a)")
    assert [each.atom for each in diary.revised.changes] == ["(road a c)"]


def test_an_irrelevant_discovery_keeps_a_plan_that_is_as_good():
    diary = Diary(CASTLE, castle(roads("ac", "ce", "ab")))
    assert diary.live("(at a)", "(at b)", "(at e)").revised.plan == ("(walk a c)", "(walk c e)")


def test_the_diff_marks_a_last_line_that_has_no_end():
    diff = gems().live("(at a)", "(at b)").search("(at a)").revised.diff
    assert diff.endswith("+(:goal (and (at e))))\n\\ No newline at end of file\n")


def test_a_problem_left_with_no_plan_says_so_and_keeps_its_goal():
    diary = Diary(CASTLE, castle(LINE)).live("(at a)", "(at b)", "(at c)", "(at d)", "(at c)")
    revised = diary.search("(at d)").revised
    assert revised.plan is None and "has no plan" in revised.lines()[-1]
    assert (
        planshape.compile(CASTLE, revised.problem, plan=[]).flaw
        and "(road d e)" not in revised.problem
    )


def test_a_goal_that_can_be_undone_joins_once_every_success_has_shown_it():
    problem = castle(f"{LINE} (key-at k b)", "(and (key-at k b) (at e))")
    drop = "(:action drop :parameters (?k - key ?r - room) :effect (key-at ?k ?r))"
    diary = Diary(f"{CASTLE[:-1]} {drop})", problem)
    start = "(at a) (key-at k b) (key-at spare c)"
    diary.live(start, f"{start} (key-at spare d)", times=30)
    ending = "(at e) (key-at k b) (key-at spare d)"
    assert "(key-at spare d)" not in diary.end(ending, pay=1.0, times=9).reviser.beliefs.goals
    assert diary.end(ending, pay=1.0).reviser.beliefs.goals == ("(key-at spare d)",)
    assert diary.end("(at e) (key-at k b) (key-at spare a)", pay=1.0).reviser.beliefs.goals == ()
