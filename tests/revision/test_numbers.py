"""Revision of models with numbers."""

import gymnasium as gym
import numpy as np
import pytest
from revision_helpers import Diary, changes, train

import planshape

WORKSHOP = """(define (domain workshop) (:types place item stuff)
  (:predicates (at ?p - place) (road ?a ?b - place) (found ?s - stuff ?p - place)
    (bench ?p - place) (made ?i - item))
  (:functions (have ?s - stuff) (needs ?i - item ?s - stuff) (harvest ?s - stuff))
  (:action walk :parameters (?a ?b - place)
    :precondition (and (at ?a) (road ?a ?b)) :effect (and (at ?b) (not (at ?a))))
  (:action gather :parameters (?s - stuff ?p - place)
    :precondition (and (at ?p) (found ?s ?p)) :effect (increase (have ?s) (harvest ?s)))
  (:action make :parameters (?i - item ?p - place)
    :precondition (and (at ?p) (bench ?p) (not (made ?i))
                       (forall (?s - stuff) (>= (have ?s) (needs ?i ?s))))
    :effect (and (made ?i) (forall (?s - stuff) (decrease (have ?s) (needs ?i ?s))))))"""
TRUE = """(define (problem p) (:domain workshop)
  (:objects home lane wood quarry - place table axe - item log stone - stuff)
  (:init (at home) (bench home) (found log wood) (found stone quarry)
    (road home lane) (road lane home) (road lane wood) (road wood lane)
    (road lane quarry) (road quarry lane)
    (= (have log) 0) (= (have stone)   1)  ; a start
    (= (harvest log) 1) (= (harvest stone) 1)
    (= (needs table log) 3) (= (needs table stone) 0)
    (= (needs axe log) 1) (= (needs axe stone) 2))
  (:goal (and (made table) (made axe))))
"""
MAIN = ["explorer", "q", "sarsa"]


def workshop(*edits, **options):
    model = TRUE
    for old, new in edits:
        assert old in model
        model = model.replace(old, new)
    return planshape.load_task(WORKSHOP, model, world=(WORKSHOP, TRUE), episode_steps=60, **options)


@pytest.mark.parametrize(("agent", "slip"), [("explorer", 0.0), ("q", 0.1), ("sarsa", 0.1)])
def test_a_correct_model_is_left_alone(agent, slip):
    assert not train(workshop(slip=slip), agent, shaping="linear", steps=10_000).revised.lines()


@pytest.mark.parametrize(
    "edits",
    [
        [("(have log) 0", "(have log) 2")],
        [("(have stone)   1", "(have stone)   0")],
        [("(needs table log) 3", "(needs table log) 2")],
        [("(needs table log) 3", "(needs table log) 4.5")],
        [("(needs table stone) 0", "(needs table stone) 1")],
        [("(harvest log) 1", "(harvest log) 2")],
        [("(needs axe log) 1", "(needs axe log) 2"), ("axe stone) 2", "axe stone) 1")],
    ],
    ids=str,
)
def test_a_wrong_number_is_written_over_and_nothing_else_changes(edits):
    revised = train(workshop(*edits), "q", shaping="linear", steps=20_000).revised
    assert revised.problem == TRUE and len(revised.lines()) == 2 * len(edits)


@pytest.mark.parametrize("agent", MAIN)
def test_facts_behind_an_action_that_only_raises_a_number_are_revised(agent):
    task = workshop(("(found log wood)", "(found log lane)"))
    revised = train(task, agent, shaping="linear", steps=20_000).revised
    assert {each[2:4] for each in revised.revisions} == {
        ("contract", "(found log lane)"),
        ("expand", "(found log wood)"),
    }
    assert revised.plan.count("(gather log wood)") == 4


def test_a_false_road_is_retracted_though_the_numbers_have_no_bound():
    task = workshop(("(road home lane)", "(road home lane) (road home wood)"))
    assert train(task, steps=10_000).revised.problem == TRUE


FLIGHT = """(define (domain flight) (:predicates (at ?p) (route ?a ?b))
  (:functions (fuel) (distance ?a ?b) (rate))
  (:action fly :parameters (?a ?b)
    :precondition (and (at ?a) (route ?a ?b) (>= (fuel) (* (rate) (distance ?a ?b))))
    :effect (and (at ?b) (not (at ?a)) (decrease (fuel) (* (rate) (distance ?a ?b))))))"""
TRIP = """(define (problem p) (:domain flight) (:objects a b c)
  (:init (at a) (route a b) (route b c)
    (= (fuel) 100) (= (rate) 0.5) (= (distance a b) 10) (= (distance b c) 20)) (:goal (at c)))"""


def flown(*fuels):
    diary = Diary(FLIGHT, TRIP)
    for fuel in fuels:
        diary.live(*(f"(at {p}) (= (fuel) {n})" for p, n in zip("abc", fuel, strict=True)))
    return {atom for kind, atom in changes(diary.revised) if kind == "expand"}


def test_a_number_that_is_wrong_on_every_route_is_the_shared_one():
    assert flown(*[(100, 93, 79)] * 30) == {"(= (rate) 0.7)"}
    assert flown(*[(100, 95, 80)] * 30) == {"(= (distance b c) 30)"}


def test_a_random_amount_is_no_mistake():
    assert not flown(*[(100, 95, 84)] * 8, *[(100, 95, 86)] * 8, *[(100, 95, 84)] * 30)


def test_rounding_to_float32_is_no_mistake():
    assert not flown(*[(100.000001, 95.000004, 84.999998)] * 30)


class Rooms(gym.Env):
    """Rooms a, b and c are four cells long. Each step burns fuel, and not only each door."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.MultiDiscrete([9, 101])

    def reset(self, *, seed=None, options=None):
        self.cell, self.fuel = 0, 100
        return self.shown()

    def step(self, action):
        self.cell, self.fuel = max(0, self.cell + 2 * action - 1), self.fuel - 1
        observation, info = self.shown()
        return observation, float(self.cell == 8), self.cell == 8, False, info

    def shown(self):
        atoms = {f"(at {'abc'[self.cell // 4]})": True, "(fuel)": self.fuel}
        return np.array([self.cell, self.fuel]), {"atoms": atoms}


@pytest.mark.parametrize("agent", MAIN)
def test_a_number_that_drains_at_every_step_blames_no_fact_and_no_amount(agent):
    task = planshape.load_task(FLIGHT, TRIP, env=Rooms, episode_steps=30)
    revised = train(task, agent, steps=8000).revised
    assert not [each for each in revised.revisions if "(route b a)" not in each.atom]
