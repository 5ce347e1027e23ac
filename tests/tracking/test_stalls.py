"""The stall rule: explore more where episodes stop, and nowhere else."""

import numpy as np
import pytest

import planshape
from planshape.shaping.stalls import Stalls

CHORES = """(define (domain chores) (:predicates (key) (door) (water) (tea))
  (:action take :effect (key)) (:action open :precondition (key) :effect (door))
  (:action boil :effect (water)) (:action brew :precondition (water) :effect (tea)))
(define (problem both) (:domain chores) (:goal (and (door) (tea))))"""


def at(*steps):
    """What episodes at these plan steps have achieved, in a chain of 3 subgoals."""
    return np.array(steps)[:, None] > np.arange(3)


def after(rounds, ends, stalls=None, success=False):
    """The stalls after `rounds` batches of episodes that end at the plan steps `ends`."""
    stalls = stalls or Stalls.start(3)
    for _ in range(rounds):
        stalls = stalls.update(at(*ends), True, success)
    return stalls


def weights(stalls):
    return stalls.weight(at(0, 1, 2, 3))


def test_the_weight_is_high_only_where_episodes_stop():
    found = weights(after(15, [0] + [2] * 9))
    assert found[[0, 1, 3]].max() < 0.001 < 0.7 < found[2]


@pytest.mark.parametrize("progress", ["plan", "landmarks"])
def test_a_stall_in_one_branch_is_found_whatever_the_others_achieve(progress):
    plan = planshape.compile(CHORES, CHORES, progress=progress)
    tracker = plan.array_tracker()

    def achieved(*states):
        atoms = ("key", "door", "water", "tea")
        labels = {f"({atom})": np.array([atom in state for state in states]) for atom in atoms}
        return tracker.achieved(tracker.reset(labels))

    ends = achieved(*["key", "key water", "key water tea", "key water tea"] * 40)
    stalls = Stalls.start(plan).update(ends, True, False)
    assert stalls.weight(achieved("key", "key water tea")).min() > 0.7
    assert stalls.weight(achieved("", "water", "water tea", "key door")).max() < 0.02


def test_the_distance_measure_is_a_chain():
    plan = planshape.compile(CHORES, CHORES, progress="distance")
    np.testing.assert_equal(Stalls.start(plan), Stalls.start(4))


def test_a_few_failures_are_no_stall():
    assert weights(after(1, [1] * 5)).max() < 0.001


def test_episodes_under_way_are_not_counted():
    stalls = Stalls.start(3).update(np.tile(at(1), (50, 8, 1)), np.zeros((50, 8)), False)
    assert not weights(stalls).any()


def test_the_weight_moves_on_when_the_subgoal_is_learned():
    found = weights(after(15, [2] * 10, after(15, [1] * 10)))
    assert found[1] < 0.001 < 0.7 < found[2]


def test_a_success_is_no_stall_at_any_subgoal():
    assert weights(after(15, [1] * 10, after(15, [2] * 10), success=True)).max() < 0.001


@pytest.mark.parametrize("size", [0, 1, 3])
def test_a_finished_plan_that_does_not_bring_success_is_a_stall(size):
    finished = np.ones((150, size))
    assert Stalls.start(size).update(finished, True, False).weight(finished).min() > 0.7


@pytest.mark.parametrize("passes", [0, 1, 10])
def test_the_weight_fades_at_a_subgoal_that_stays_hard(passes):
    assert weights(after(100, [2] * (100 - passes) + [3] * passes))[2] < 0.05


def test_a_subgoal_that_is_learned_and_then_lost_gets_its_full_weight_again():
    learned = after(15, [3] * 10, after(100, [2] * 100))
    assert weights(after(15, [2] * 10, learned))[2] > 0.7


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_every_library_gives_numpys_weights(library):
    module = pytest.importorskip(library)
    random = np.random.default_rng(0)
    achieved = at(*random.integers(0, 3, 320)).reshape(40, 8, 3)
    rollout = achieved, random.random((40, 8)) < 0.5, random.random((40, 8)) < 0.05

    def learn(stalls, achieved, *ends):
        return stalls.update(achieved, *ends).update(achieved, *ends).weight(achieved)

    expected = learn(Stalls.start(3), *rollout)
    if library == "jax":
        found = module.jit(learn)(Stalls.start(3), *rollout)
    else:
        found = learn(Stalls.start(3), *map(module.tensor, rollout))
    assert expected.max() > 0.1
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Stalls.start(3).update(at(0, 1), np.ones((2, 1)), False), r"and ended \(2, 1\)"),
        (lambda: Stalls.start(3).weight((0, 1)), "a truth value for each of the 3 subgoals"),
        (lambda: Stalls.start(3).weight(2), "a truth value for each of the 3 subgoals"),
        (lambda: Stalls.start("plan.json"), "a compiled plan or a number of subgoals"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(planshape.InputError, match=message):
        call()
