import random
import statistics

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learning_helpers import Tabled, corridor, run, task_of

import planshape
from planshape.learning.agents.q import QLearning
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer


def median_first_goal(task, steps, seeds=3, **options):
    tables = TableCache()
    runs = (
        run(task, seed=s, steps=steps, regret=False, tables=tables, **options) for s in range(seeds)
    )
    return statistics.median(found.first_goal or steps for found in runs)


@pytest.mark.parametrize(
    ("name", "shortest"),
    [("mario", 34), ("household", 79), ("household-overplanned", 79), ("office", 29)],
)
def test_it_goes_on_to_the_shortest_solution(name, shortest):
    found = run(name, steps=12_000)
    assert (found.length, found.regret) == (shortest, 0)


def test_it_does_not_settle_for_a_near_goal_worth_less():
    assert run(task_of(corridor(30, left_prize=0.5)), steps=2_000).return_ == 1
    assert run(task_of(corridor(30, left_prize=0.9)), steps=2_000).return_ == 0.9


@pytest.mark.parametrize("gamma", [0.9, 1.0])
def test_step_costs_do_not_keep_it_from_the_goal(gamma):
    assert run(task_of(corridor(12, cost=0.1), gamma=gamma), steps=1_000).length == 12


def test_a_goal_at_the_very_end_of_the_time_limit_is_found():
    assert run(task_of(corridor(40), episode_steps=40), steps=2_000).success == 1


def test_it_gives_up_a_dead_end_and_pays_a_step_for_the_reset():
    world = Tabled({0: [[(1.0, 1, 0.0, False)]] * 4, 1: [[(1.0, 1, 0.0, False)]]})
    history = run(task_of(world), steps=10).history
    assert history[["step", "length"]][:3].tolist() == [(2, 2), (4, 1), (6, 1)]


def test_a_long_lock_costs_no_more_than_the_walks_back_to_it():
    length = 150
    rules = {
        place: [[(1.0, -1, 0.0, True)], [(1.0, place + 1, float(place + 1 == length), False)]]
        for place in range(length)
    }
    assert run(task_of(Tabled(rules)), steps=20_000).first_goal <= length * (length + 1) / 2


class Lamps(planshape.World):
    """Ten lamps must all be lit, in any order. Each can be put out again, as can six others."""

    action_count = 16

    def __init__(self, reports=lambda lit: lit):
        self.reports = reports

    def starts(self):
        return [0]

    def outcomes(self, state, action):
        state ^= 1 << action
        return [(1.0, state, float(state & 1023 == 1023), state & 1023 == 1023)]

    def atoms(self, state):
        lit = self.reports(state)
        return [f"(done s{lamp + 1})" for lamp in range(10) if ~lit & (2 << lamp) - 1 == 0]


def test_a_plan_guides_it_where_subgoals_can_be_undone_and_most_actions_are_irrelevant():
    assert median_first_goal(task_of(Lamps(), steps=10), 3_000) < 600


def test_a_plan_that_points_away_from_the_goal_costs_little_more_than_none():
    """It wants the lamps out. With no plan, a random walk takes about 1,200 steps."""
    task = task_of(Lamps(reports=lambda lit: ~lit & 1022 | lit >> 10 & 1), steps=10)
    assert median_first_goal(task, 8_000, seeds=21) < 8_000


def test_the_plan_saves_most_of_the_steps_on_minecraft():
    task = planshape.load_task("minecraft")
    assert 5 * median_first_goal(task, 8_000) < median_first_goal(task, 40_000, shaping="none")


def random_world(seed):
    dice = random.Random(seed)
    size, actions, dense = dice.randint(3, 9), dice.randint(2, 3), dice.random() < 0.5

    def outcome(chance):
        ends = dice.random() < 0.2
        reward = dice.choice([-1, 0, 1, 3]) if ends else dense * dice.uniform(-1, 0.3)
        return chance, dice.randrange(size), reward, ends

    def outcomes():
        return [outcome(chance) for chance in dice.choice([[1], [0.3, 0.7], [0.1, 0.3, 0.6]])]

    return Tabled(
        {state: [outcomes() for _ in range(actions)] for state in range(size)},
        starts=dice.sample(range(size), dice.randint(1, 2)),
        labels={state: dice.sample([1, 2, 3], dice.randint(0, 2)) for state in range(size)},
    )


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_it_ends_at_the_optimal_value_of_a_random_world_whatever_the_plan(seed):
    task = task_of(random_world(seed), steps=3, gamma=0.9, episode_steps=200)
    found = run(task, seed=seed, steps=60_000)
    assert found.regret <= 0.01 * max(1, abs(found.optimal_value))


class Drifting(gym.Env):
    """Two levers, of which one pays. After 3,000 pulls in all, the other does."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)
    pulls = 0

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {"atoms": []}

    def step(self, action):
        if self.place:
            return 0, float(self.place == 1), True, False, {"atoms": []}
        self.pulls += 1
        self.place = 1 if action == (self.pulls > 3_000) else 2
        return self.place, 0.0, False, False, {"atoms": []}


def test_it_notices_when_the_world_changes():
    history = run(task_of(Drifting), episodes=4_000).history
    assert history["reward"][2_000:3_000].mean() > 0.9
    assert history["reward"][3_200:].mean() > 0.5


@pytest.mark.parametrize(
    ("env", "state", "is_hidden"),
    [("MiniGrid-DoorKey-5x5-v0", None, True), ("FrozenLake-v1", int, False)],
)
def test_it_hands_over_to_q_learning_where_state_is_hidden_and_not_for_mere_chance(
    env, state, is_hidden
):
    plan, labeller = planshape.ready_made("doorkey")
    labeller = labeller if is_hidden else lambda env, observation, info: []
    task = planshape.load_task(plan, env=env, labeller=labeller, state=state)
    session = Trainer(task, Settings(steps=4_000), 0, TableCache().open(task, 0, False))
    session.train()
    assert isinstance(session.agent, QLearning) == is_hidden
