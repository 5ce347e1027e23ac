"""The tracker's rules, on the bundled models and on small ones."""

import copy
import pickle
from importlib.resources import files

import pytest
from planning.samples import DOMAIN, PROBLEM, edited, tiny

import planshape
from planshape.shaping.labels import LabelReader

to_label = LabelReader(None)
TWO_LAMPS = tiny(
    "(:predicates (on ?x)) (:action light :parameters (?x) :effect (on ?x))",
    "(and (on a) (on b))",
    objects="a b",
)
TWO_KEYS = edited(
    ("brass - key", "brass iron - key"),
    ("(fits brass vault)", "(fits brass vault) (fits iron vault) (lies iron shed)"),
)


def bundled(name, **options):
    folder = files("planshape.domains") / name
    return planshape.compile(folder / "domain.pddl", folder / "problem.pddl", **options)


def steps(plan, *labels):
    """The step at reset, and after each further label. Atoms are separated by commas."""
    first, *rest = [label.split(",") if label else [] for label in labels]
    tracker = plan.tracker()
    return [tracker.reset(first), *map(tracker.update, rest)]


@pytest.mark.parametrize("first", ["on a", "on b"])
def test_independent_subgoals_count_in_either_order(first):
    assert steps(planshape.compile(*TWO_LAMPS), "", first, "on a,on b") == [0, 1, 2]


def test_holding_on_to_a_key_is_not_the_second_key():
    labels = ["", "holding-key", "holding-key", "unlocked green", "unlocked green,holding-key"]
    assert steps(bundled("household"), *labels) == [0, 1, 1, 2, 3]


def test_entering_the_last_room_uncharged_earns_nothing():
    doors = "unlocked green,unlocked blue"
    assert steps(bundled("household"), "", doors, f"{doors},in-last-room") == [0, 4, 4]


def test_skipping_the_detour_credits_it():
    assert steps(bundled("household-overplanned"), "", "holding-key") == [0, 11]


def test_a_wooden_pickaxe_after_only_two_trees_is_step_ten():
    labels = ["", "has wood-1", "has plank-1", "has stick-1", "has stick-1,has wood-1"]
    labels += ["has stick-1,has plank-1", "has wooden-pickaxe"]
    assert steps(bundled("minecraft"), *labels)[-1] == 10


def test_rooms_that_late_steps_share_earn_those_steps_nothing():
    plan = bundled("flags")
    assert steps(plan, "at hall-a", "at room-d") == [0, 0]
    assert steps(plan, "at hall-a", "at hall-b", "at hall-a") == [0, 1, 1]


def test_a_subgoal_undone_and_redone_is_not_paid_twice():
    assert steps(planshape.compile(*TWO_LAMPS), "", "on a", "", "on a") == [0, 1, 1, 1]


def test_later_steps_wait_for_a_step_that_the_world_lacks():
    tracker = bundled("flags").tracker()
    tracker.reset(["(at hall-a)"])
    for room in ["hall-b", "room-b", "hall-b", "room-c", "room-e"]:
        tracker.update([("at", room)])
    assert tracker.step == 2
    assert "2 (take flag-b room-b): waits for (taken flag-b)\n" in tracker.explain()


def test_a_start_part_way_through_is_credited_at_reset():
    assert steps(planshape.compile(DOMAIN, PROBLEM), "at shed,holding brass") == [2]


def test_a_negative_condition_waits_for_its_atom_to_go():
    body = "(:predicates (shut)) (:action open :effect (not (shut)))"
    assert steps(planshape.compile(*tiny(body, "(not (shut))", "(shut)")), "shut", "") == [0, 1]


def test_atoms_may_be_spelt_any_way_and_unknown_ones_are_ignored():
    tracker = planshape.compile(*TWO_LAMPS).tracker()
    assert tracker.reset(iter([("weather", "fine")])) == 0
    assert tracker.update({"( ON  A )", "(on z)"}) == 1
    assert tracker.update((["On", "B"],)) == 2


@pytest.mark.parametrize("atoms", [["(on z)"], [["on", "z"]]])
def test_a_list_that_is_changed_in_place_is_read_again(atoms):
    atoms, tracker = copy.deepcopy(atoms), planshape.compile(*TWO_LAMPS).tracker()
    tracker.reset(atoms)
    if isinstance(atoms[0], list):
        atoms[0][1] = "a"
    else:
        atoms[0] = "(on a)"
    assert tracker.update(atoms) == 1


def test_reset_forgets_even_if_the_atoms_are_the_same():
    tracker = planshape.compile(*TWO_LAMPS).tracker()
    assert [tracker.reset(["(on a)"]), tracker.update([]), tracker.reset([])] == [1, 1, 0]


def test_explain_says_what_each_subgoal_waits_for():
    tracker = planshape.compile(DOMAIN, PROBLEM).tracker()
    tracker.reset(["(at shed)"])
    assert tracker.explain().splitlines()[:4] == [
        "step 1 of 5",
        "0 (walk hall shed): achieved",
        "1 (take brass shed): waits for (holding brass)",
        "2 (walk shed hall): waits for (at hall) and subgoal 1",
    ]


def test_undone_counts_the_subgoals_that_must_be_done_again():
    measure = planshape.compile(DOMAIN, PROBLEM).measure
    labels = [["at shed", "holding brass"], ["at shed"], []]
    state = measure.start(to_label(labels[0]))
    assert [len(measure.undone(state, to_label(label))) for label in labels] == [0, 1, 2]
    measure = bundled("minecraft").measure
    state = measure.start(to_label(["has shears"]))
    lost = [to_label(["has ingot"]), to_label(["has ore", "has wood-1"]), to_label(["has ore"])]
    assert [len(measure.undone(state, label)) for label in lost] == [1, 2, 3]


@pytest.mark.parametrize("progress", ["plan", "landmarks", "distance"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_plans_and_trackers_can_be_copied_mid_episode(progress, clone):
    plan = planshape.compile(*TWO_LAMPS, progress=progress)
    tracker = plan.tracker()
    tracker.reset(["(on a)"])
    assert (clone(tracker).update(["(on a)", "(on b)"]), tracker.step) == (2, 1)
    assert (clone(plan), hash(clone(plan))) == (plan, hash(plan))


def test_landmarks_let_the_flags_be_taken_in_any_order():
    plan = bundled("flags", progress="landmarks")
    labels = ["at hall-a", "at room-d", "at room-d,taken flag-d", "at hall-a,taken flag-d"]
    labels += ["at room-a,taken flag-d", "at room-a,taken flag-d,taken flag-a"]
    assert steps(plan, *labels) == [0, 1, 2, 2, 3, 4]


def test_landmarks_end_only_when_the_whole_goal_holds():
    flags = ",".join(f"taken flag-{name}" for name in "abcdef")
    plan = bundled("flags", progress="landmarks")
    assert steps(plan, f"at room-e,{flags}", f"at room-d,{flags}") == [plan.size - 1, plan.size]


@pytest.mark.parametrize("key", ["brass", "iron"])
def test_either_of_two_equal_keys_is_one_landmark(key):
    plan = planshape.compile(*TWO_KEYS, progress="landmarks")
    labels = ["at hall", "at shed", f"at shed,holding {key}", "holding brass,holding iron"]
    assert steps(plan, *labels) == [0, 1, 2, 2]


@pytest.mark.parametrize(
    "opening",
    [
        "(:action open :precondition (or (red) (blue)) :effect (done))",
        "(:action a :precondition (red) :effect (done))"
        "(:action b :precondition (blue) :effect (done))",
    ],
)
def test_either_landmarks_need_not_share_a_predicate(opening):
    body = f"""(:predicates (red) (blue) (done)) {opening}
        (:action get-red :effect (red)) (:action get-blue :effect (blue))"""
    plan = planshape.compile(*tiny(body, "(done)"), progress="landmarks")
    assert [each.name for each in plan.landmarks] == ["(blue) or (red)", "(done)"]


def test_distance_credits_any_route_falls_and_holds_at_a_dead_end():
    keys = "lies brass shed,lies iron shed"
    labels = [f"at hall,{keys}", f"at shed,{keys}", f"at hall,{keys}", "at shed,holding iron"]
    labels += ["at vault", "at vault,holding iron,open vault"]
    plan = planshape.compile(*TWO_KEYS, progress="distance")
    assert steps(plan, *labels) == [0, 1, 0, 2, 2, 5]


def test_distance_assumes_initial_facts_that_the_labeller_never_reports():
    plan = planshape.compile(DOMAIN, PROBLEM, progress="distance")
    assert steps(plan, "at hall", "at shed", "at shed,holding brass") == [0, 1, 2]


def test_distance_goes_on_from_a_place_that_the_model_cannot_reach():
    texts = edited(
        ("hall shed vault", "hall shed vault attic"), ("(at hall)", "(at hall) (door attic vault)")
    )
    plan = planshape.compile(*texts, progress="distance")
    assert steps(plan, "at hall,lies brass shed", "at attic,holding brass,at mars") == [0, 3]


def test_changing_the_measure_equals_compiling_with_it():
    plan = planshape.compile(*TWO_KEYS, progress="landmarks")
    for name in ("plan", "distance"):
        assert plan.with_progress(name) == planshape.compile(*TWO_KEYS, progress=name)
    with pytest.raises(planshape.InputError, match="did you mean 'landmarks'"):
        plan.with_progress("landmark")


def test_a_landmark_is_undone_only_if_the_goal_needs_it():
    measure = bundled("flags", progress="landmarks").measure
    state = measure.start(to_label(["at room-d", "taken flag-a"]))
    labels = [["at room-d", "taken flag-a"], ["at hall-a", "taken flag-a"], ["at hall-a"]]
    assert [len(measure.undone(state, to_label(label))) for label in labels] == [0, 1, 2]
