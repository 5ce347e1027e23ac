"""Q-learning, SARSA(λ), the paper's learner and ASGRL."""

import pytest
from learning_helpers import Errands, Tabled, corridor, run, task_of

import planshape
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer

ONE_WAY = Tabled(
    {place: [[(1.0, place + 1, float(place == 2), place == 2)]] for place in range(3)},
    labels={1: [1], 2: [1], 3: [2]},
)


def learner_after(steps, task, agent, **settings):
    trainer = Trainer(task, Settings(agent, **settings), 0, TableCache().open(task, 0, False))
    while trainer.spent < steps:
        trainer.advance(steps, FOREVER)
    return trainer.agent.arrays


def test_q_values_are_the_true_ones_less_the_potential():
    q = learner_after(300, task_of(ONE_WAY, gamma=0.5), "q", shaping="linear")
    assert q.values[1:4] == pytest.approx([0.25 - 0, 0.5 - 0.5, 1 - 0.5])


def test_a_time_limit_keeps_the_potential_and_is_bootstrapped_through():
    circle = Tabled({0: [[(1.0, 0, 0.0, False)]]}, labels={0: [1]})
    q = learner_after(300, task_of(circle, gamma=0.5, episode_steps=3), "q", shaping="linear")
    assert q.values[1] == pytest.approx(-0.5)


def test_an_optimistic_start_makes_q_search():
    task = task_of(corridor(60), episode_steps=200)
    settings = {"shaping": "none", "steps": 40_000}
    assert run(task, "q", parameters={"initial_value": 1.0, "epsilon": 0.0}, **settings).success
    assert not run(task, "q", **settings).success


def test_q_feels_the_default_potential_beside_a_step_cost():
    """The best policy succeeds 0.91 of the time, and `q` at base 32 less than 0.3."""
    (found,) = planshape.train("warehouse", agent="q", regret=False)
    assert found.success >= 0.8


@pytest.mark.parametrize("agent", ["q", "sarsa", "asgrl"])
def test_a_corridor_is_walked_with_no_discount(agent):
    assert run(task_of(corridor(9), gamma=1), agent, steps=20_000).length == 9


@pytest.mark.parametrize("agent", ["q", "sarsa"])
@pytest.mark.parametrize("prize", [1e-2, 1e-9])
def test_a_goal_that_pays_far_less_than_the_potential_is_not_avoided(agent, prize):
    world = corridor(9)
    world.rules[8][1] = [(1.0, 9, prize, True)]
    assert run(task_of(world), agent, steps=5_000).length == 9


def test_sarsa_passes_the_error_back_along_its_trace():
    sarsa = learner_after(3, task_of(ONE_WAY), "sarsa", shaping="none")
    assert sarsa.values[1:4] == pytest.approx([0.1 * 0.396**2, 0.1 * 0.396, 0.1])


@pytest.mark.parametrize("agent", ["q", "sarsa", "explorer"])
def test_the_tracker_supplies_the_history_that_the_observation_lacks(agent):
    task = task_of(Errands, steps=3, episode_steps=200)
    assert run(task, agent, steps=15_000, shaping="linear").success == 1
    assert run(task, agent, steps=5_000, shaping="none").success == 0


def test_the_paper_s_learner_anneals_at_each_goal_and_probes_every_fifth_episode():
    skill = learner_after(3 * 10, task_of(ONE_WAY), "paper").records[0]
    assert (skill["epsilon"], skill["learning_rate"]) == pytest.approx((0.95**10, 0.95**10))
    skill = learner_after(3 * 100, task_of(ONE_WAY), "paper").records[0]
    assert (skill["epsilon"], skill["learning_rate"]) == (0.05, 0.1)
    probes = run(task_of(ONE_WAY), "paper", episodes=10).history["probe"]
    assert probes.tolist() == [False, False, False, False, True] * 2


def test_the_paper_s_learner_anneals_once_in_an_episode_that_succeeds_and_goes_on():
    circle = Tabled({place: [[(1.0, (place + 1) % 3, 0.0, False)]] for place in range(3)})
    circle.labels = {1: [1, 2]}
    skill = learner_after(6 * 10, task_of(circle, episode_steps=6), "paper").records[0]
    assert skill["epsilon"] == pytest.approx(0.95**10)


def test_the_paper_s_learner_solves_household_with_exponential_shaping():
    assert run("household", "paper", steps=300_000, regret=False).success == 1


def test_asgrl_never_skips_a_subgoal():
    world = corridor(6)
    world.labels = {6: [2]}
    assert run(task_of(world), "asgrl", steps=3_000).first_reached == {
        "0. (reach s0 s1)": None,
        "1. (reach s1 s2)": None,
    }


def test_asgrl_s_skills_spread_out_over_the_ways_to_reach_a_subgoal():
    """Of three keys, the two that are nearer open nothing."""
    keys = {"near": 0, "middle": 1, "far": 2}
    rules = {
        place: [[(1.0, key, 0.0, False)], [(1.0, min(place + 1, 2), 0.0, False)]]
        for key, place in keys.items()
    } | {key: [[(1.0, "door", float(key == "far"), True)]] for key in keys}
    task = task_of(
        Tabled(rules, labels={key: [1] for key in keys} | {"door": [1, 2]}), success="reward"
    )
    diverse, alike = (
        sum(run(task, "asgrl", seed, steps=4_000, parameters=chosen).success for seed in range(8))
        for chosen in ({}, {"diversity": 0.0})
    )
    assert diverse >= 7 > 3 >= alike


class Woodshop(planshape.World):
    """Five cells, with a tree at the left and a bench at the right. A state is (cell, wood)."""

    action_count = 3

    def starts(self):
        return [(2, 0)]

    def outcomes(self, state, action):
        cell, wood = state
        if action < 2:
            return [(1.0, (min(max(cell + 2 * action - 1, 0), 4), wood), 0.0, False)]
        if cell == 4 and wood >= 3:
            return [(1.0, "table", 1.0, True)]
        return [(1.0, (cell, min(wood + (cell == 0), 9)), 0.0, False)]

    def atoms(self, state):
        return {"(table)": True} if state == "table" else {"(wood)": state[1]}


def test_asgrl_learns_a_skill_for_each_unit_of_a_counted_subgoal():
    plan = planshape.compile(
        """(define (domain shop) (:predicates (table)) (:functions (wood))
             (:action chop :effect (increase (wood) 1))
             (:action build :precondition (>= (wood) 3) :effect (and (table) (decrease (wood) 3))))
        """,
        "(define (problem table) (:domain shop) (:init (= (wood) 0)) (:goal (table)))",
    )
    found = run(planshape.load_task(plan, env=Woodshop()), "asgrl", steps=10_000)
    first, second, third, table = found.first_reached.values()
    assert first < second < third < table
    assert found.success == 1


def test_asgrl_needs_a_subgoal():
    with pytest.raises(planshape.InputError, match="this plan has none"):
        run(task_of(corridor(3), steps=0), "asgrl", steps=10)
