import pickle

import gymnasium as gym
import pytest
from envs import corridor
from envs.corridor import RIGHT, rewards, shaped

import planshape
from planshape.envs import taxi


def from_here(env, cell, info):
    return corridor.problem(start=cell)


def test_each_episode_is_shaped_by_its_own_plan():
    env = pickle.loads(pickle.dumps(shaped(problem=from_here)))
    assert rewards(env, [RIGHT] * 2, cell=2) == [0.25, 2.5 - 0.5]
    assert rewards(env, [RIGHT] * 2, cell=0) == [0.125, 0]


def test_equal_problems_share_one_plan_however_they_are_written():
    plain = corridor.problem().replace("(at c4)", "(and (at c4) (next c0 c1))")
    reworded = """; the same again
      (DEFINE (PROBLEM other) (:domain corridor) (:objects c4 c3 c2 c1 c0)
      (:init (next c3 c4) (next c2 c3) (next c1 c2) (next c0 c1) (AT c0))
      (:goal (and (next c0 c1) (at c4))))"""
    nearer = plain.replace("(at c4)", "(at c3)")
    envs = [shaped(problem=lambda *_, text=text: text) for text in (plain, reworded, nearer)]
    for env in envs:
        env.reset()
    assert envs[0].plan is envs[1].plan
    assert len(envs[2].plan.plan) == 3


def test_taxi_plans_each_distinct_trip_once():
    plan, _ = planshape.ready_made("taxi")
    env = planshape.PlanShaping(
        gym.make("Taxi-v4"),
        plan,
        taxi.stand_labeller,
        gamma=0.99,
        problem=taxi.problem,
        observe_progress=True,
    )
    plans = []
    for seed in range(300):
        observation, _ = env.reset(seed=seed)
        assert observation in env.observation_space
        *_, destination = env.unwrapped.decode(observation["observation"])
        assert env.plan.plan[-1] == f"(drop-off {taxi.STANDS[destination]})"
        plans.append(env.plan)
    # Twelve trips, begun in the street or at one of four stands.
    assert 12 <= len(set(map(id, plans))) == len(set(plans)) <= 60


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "text of a PDDL problem"), (corridor.problem().replace("(at c0)", "(att c0)"), "att")],
)
def test_a_bad_problem_is_reported(text, message):
    with pytest.raises(planshape.PlanshapeError, match=message):
        shaped(problem=lambda *_: text).reset()


def test_observed_progress_is_a_fraction_of_the_current_episodes_plan():
    lengths = iter([4, 2])
    env = planshape.PlanShaping(
        corridor.Corridor(),
        corridor.plan().with_progress("landmarks"),
        gamma=0.5,
        observe_progress=True,
        problem=lambda *_: corridor.problem(next(lengths)),
    )
    seen = [env.reset(options={"cell": 1})[0]["progress"].tolist() for _ in range(2)]
    assert seen == [[1 / 4], [1 / 2]]


def test_problems_that_differ_in_a_second_goal_section_get_their_own_plans():
    texts = (corridor.problem()[:-1] + f" (:goal {goal}))" for goal in ("(at c4)", "(at c0)"))
    env = shaped(problem=lambda *_: next(texts))
    env.reset()
    with pytest.raises(planshape.NoPlanError):
        env.reset()


def test_each_episode_is_planned_from_its_own_numbers():
    domain = """(define (domain camp) (:predicates (fire)) (:functions (wood))
      (:action chop :effect (increase (wood) 1))
      (:action light :precondition (>= (wood) 3) :effect (fire)))"""

    def problem(env, cell, info):
        return f"(define (problem p) (:domain camp) (:init (= (wood) {cell})) (:goal (fire)))"

    plan = planshape.compile(domain, problem(None, 0, {}))
    env = planshape.PlanShaping(
        corridor.Corridor(),
        plan,
        lambda env, cell, info: {"(wood)": cell},
        gamma=1,
        problem=problem,
    )
    assert rewards(env, [RIGHT] * 3, cell=0) == [0.25] * 3
    assert rewards(env, [RIGHT], cell=2) == [0.5]
