import random
import statistics

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learning_helpers import Tabled, corridor, run, task_of

import planshape
from planshape.learning.engine.simulation import FOREVER
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import Settings
from planshape.learning.trainer import Trainer


def median_first_goal(task, steps, seeds=3, **options):
    """Each run stops at its first goal, or else counts as `steps`."""
    tables, firsts = TableCache(), []
    for seed in range(seeds):
        trainer = Trainer(task, Settings(**options), seed, tables.open(task, seed, False))
        while trainer.spent < steps and not trainer.simulation.clock["first_goal"]:
            trainer.advance(min(steps, trainer.spent + 200), FOREVER)
        firsts.append(trainer.simulation.clock["first_goal"] or steps)
    return statistics.median(firsts)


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
    found = run(task_of(Tabled(rules), success="reward"), steps=20_000)
    assert found.first_goal <= length * (length + 1) / 2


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


@pytest.mark.parametrize(
    "reports",
    [
        pytest.param(lambda lit: ~lit & 1022 | lit >> 10 & 1, id="wants the lamps out"),
        pytest.param(lambda lit: lit >> 10 | (~lit & 15) << 6, id="wants the other six lit"),
    ],
)
def test_a_plan_built_to_mislead_takes_at_most_two_and_a_half_times_the_steps_of_none(reports):
    task = task_of(Lamps(reports), steps=10, success="reward")
    misled = median_first_goal(task, 20_000, seeds=41)
    assert misled <= 2.5 * median_first_goal(task, 8_000, seeds=41, shaping="none") < 20_000


class LampsAndCellar(Lamps):
    """Action 16, three times in a row, drops into a cellar with no way out, as the plan wants."""

    action_count = 17

    def starts(self):
        return [(0, 0)]

    def outcomes(self, state, action):
        lit, depth = state
        if action == 16 or depth == 3:
            return [(1.0, (lit ^ 1 << action & 65535, min(depth + 1, 3)), 0.0, False)]
        ((_, lit, reward, won),) = super().outcomes(lit, action)
        return [(1.0, (lit, 0), reward, won)]

    def atoms(self, state):
        return [f"(done s{step + 1})" for step in range(state[1])]


def test_hedging_leaves_a_trap_that_the_plan_has_led_into():
    task = task_of(LampsAndCellar(), steps=4, success="reward")
    misled = median_first_goal(task, 20_000, seeds=101)
    assert misled <= 2.5 * median_first_goal(task, 8_000, seeds=101, shaping="none") < 20_000


def test_it_backs_out_of_a_dead_end_at_the_top_rank(shared):
    """In trucks, most states far along the plan have missed a deadline."""
    folder = shared / "ipc" / "trucks"
    task = planshape.load_task(folder / "domain.pddl", folder / "p1.pddl")
    assert median_first_goal(task, 15_000, seeds=5) < 15_000


def test_a_failed_action_is_tried_again_though_some_states_lie_beyond_the_time_limit():
    world = corridor(30)
    world.rules[0][0] = [(0.9, -1, 0.0, True), (0.1, 30, 1.0, True)]
    assert run(task_of(world, episode_steps=10), steps=3_000).first_goal


def test_a_goal_that_pays_nothing_is_still_preferred_to_wandering():
    world = corridor(12)
    world.rules[11][1] = [(1.0, 12, 0.0, True)]
    assert run(task_of(world), steps=500).success == 1


def test_a_goal_that_neither_pays_nor_ends_the_episode_is_reached():
    world = corridor(12)
    world.rules[11][1] = world.rules[11][0]
    world.labels = {4: [1], 11: [2]}
    assert run(task_of(world, episode_steps=40), steps=1_000).success == 1


def test_the_plan_saves_most_of_the_steps_on_minecraft():
    task = planshape.load_task("minecraft")
    assert 5 * median_first_goal(task, 8_000) < median_first_goal(task, 40_000, shaping="none")


def test_a_correct_plan_does_not_hurt_among_hazards():
    """The best policy succeeds 0.91 of the time. Ending the episode early is often tempting."""
    task, tables = planshape.load_task("warehouse"), TableCache()
    runs = [run(task, seed=seed, steps=300_000, regret=False, tables=tables) for seed in range(2)]
    assert statistics.mean(found.success for found in runs) >= 0.85


def test_it_does_not_settle_for_a_good_route_across_a_frozen_lake():
    """An action whose first tries were unlucky must be tried again. Such a route loses 5%."""
    lake = gym.make("FrozenLake8x8-v1").unwrapped.P
    rules = {cell: list(outcomes.values()) for cell, outcomes in lake.items()}
    task, tables = task_of(Tabled(rules), episode_steps=200, success="reward"), TableCache()
    runs = [run(task, seed=seed, steps=300_000, tables=tables) for seed in range(4)]
    assert max(found.regret / found.optimal_value for found in runs) < 0.02


def test_a_plan_still_saves_most_of_the_steps_when_moves_slip():
    task = planshape.load_task("minecraft", slip=0.1)
    assert 3 * median_first_goal(task, 8_000) < median_first_goal(task, 24_000, shaping="none")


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
    took_over = run(task, steps=4_000).took_over
    assert bool(took_over) == is_hidden
    if is_hidden:
        assert took_over["agent"] == "q" and "hides state" in took_over["reason"]
