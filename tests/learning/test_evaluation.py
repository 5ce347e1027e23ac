"""The numbers that a run reports are true, and finding them keeps to the run's limits."""

import time

import psutil
import pytest
from learning_helpers import Tabled, corridor, run, task_of

import planshape
from planshape.learning import regret


def reaching(goal):
    return lambda env, cell, info: ["(done s1)"] if cell == goal else []


def test_a_goal_that_pays_minus_one_is_a_success():
    task = task_of("CliffWalking-v1", steps=1, labeller=reaching(47))
    found = run(task, steps=20_000)
    assert (found.return_, found.success, found.success_rule) == (-13, 1, "goal")
    assert found.goal_only == found.history["success"].sum() > 0 == found.reward_only


def test_a_prize_that_ends_the_episode_short_of_the_goal_is_no_success():
    world = corridor(6, left_prize=2.0)
    found = run(task_of(world), steps=2_000)
    assert (found.return_, found.regret, found.success, found.solved_at) == (2, 0, 0, None)
    assert found.reward_only > 0
    assert run(task_of(world, success="reward"), steps=2_000).success == 1


def test_a_goal_that_held_on_the_way_is_a_success():
    world = corridor(6)
    world.labels = {3: [1, 2]}
    found = run(task_of(world), steps=500)
    assert (found.success, found.length) == (1, 6)
    assert found.first_goal == found.first_reached["1. (reach s1 s2)"]


def test_an_optimal_policy_is_solved_though_it_cannot_always_win():
    gamble = [(0.6, "won", 1.0, True), (0.4, "lost", 0.0, True)]
    world = Tabled({0: [[(1.0, "lost", 0.0, True)], gamble]}, labels={"won": [1, 2]})
    found = run(task_of(world), steps=500)
    assert found.success < 0.9
    assert found.solved_at == found.optimal_at is not None


def test_sampling_error_does_not_unsolve_a_policy():
    """Among 100 episodes that each succeed 94 times in 100, one checkpoint in 25 has under 90."""
    gamble = [(0.94, "won", 1.0, True), (0.06, "lost", 0.0, True)]
    task = task_of(Tabled({0: [gamble]}, labels={"won": [1, 2]}))
    runs = [run(task, "q", seed, steps=100, regret=False) for seed in range(10)]
    assert sum(each.solved_at == 1 for each in runs) >= 8


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("limit", [3, 6, 7, 40])
@pytest.mark.parametrize("steps", [1, 15, 3_000])
def test_regret_is_the_optimum_less_the_return_under_any_time_limit(gamma, limit, steps):
    found = run(task_of(corridor(6, cost=0.05), gamma=gamma, episode_steps=limit), "q", steps=steps)
    costs = -0.05 * sum(gamma**time for time in range(min(limit, 5)))
    assert found.optimal_value == pytest.approx(costs + gamma**5 * (limit >= 6))
    assert found.regret == pytest.approx(found.optimal_value - found.discounted_return, abs=1e-9)


def test_regret_is_unbiased_where_chance_meets_a_time_limit():
    """Each step moves on with probability 1/2, and action 0, the untrained one, with 1/4."""
    rules = {
        place: [
            [(p, place + 1, float(place == 2), place == 2), (1 - p, place, 0.0, False)]
            for p in (0.25, 0.5)
        ]
        for place in range(3)
    }
    task = task_of(Tabled(rules), gamma=1, episode_steps=4)
    runs = [run(task, "q", seed, steps=1, shaping="none") for seed in range(30)]
    assert runs[0].optimal_value == pytest.approx(5 / 16)
    assert sum(each.regret for each in runs) / 30 == pytest.approx(5 / 16 - 13 / 256, abs=0.02)


class Drift(planshape.World):
    """An endless random walk, on which every step meets a new state."""

    action_count = 2

    def __init__(self, ballast=0, seconds=0.0):
        self.ballast, self.seconds, self.calls = ballast, seconds, 0

    def starts(self):
        return [(0, 0, b"")]

    def outcomes(self, state, action):
        self.calls += 1
        if self.seconds:
            time.sleep(self.seconds)
        age, path, _ = state
        onward = ((5 * path + 2 * action + luck) % 10**9 for luck in (0, 1))
        return [(0.5, (age + 1, each, b"x" * self.ballast), 0.0, False) for each in onward]

    def observe(self, state):
        return state[:2]

    def atoms(self, state):
        return []


def test_evaluation_follows_the_budget_and_not_the_episode_limit():
    world = Drift()
    found = run(task_of(world, episode_steps=2 * 10**9), "q", steps=20, regret=False)
    assert found.steps == 20
    assert 10_000 < world.calls < 150_000


def test_evaluation_keeps_to_the_memory_limit():
    task, process = task_of(Drift(ballast=5_000), episode_steps=10**6), psutil.Process()
    before, peak = process.memory_info().rss, 0
    outcomes = Drift.outcomes

    def watched(self, state, action):
        nonlocal peak
        peak = max(peak, process.memory_info().rss) if self.calls % 500 == 0 else peak
        return outcomes(self, state, action)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Drift, "outcomes", watched)
        found = run(task, "q", steps=5_000, regret=False, memory_limit=0.05)
    assert "memory limit" in found.stopped
    assert peak - before < 0.15e9


def test_a_slow_world_goes_without_regret(monkeypatch):
    monkeypatch.setattr(regret, "SECONDS", 0.05)
    world = Drift(seconds=0.001)
    assert run(task_of(world, episode_steps=2), "q", steps=2).regret is None
    assert world.calls < 200


def test_one_stall_does_not_cost_a_quick_world_its_regret(monkeypatch):
    monkeypatch.setattr(regret, "SECONDS", 0.5)
    stalls, listing = [0.6], regret.enumerate_world

    def stalled(world, deadline):
        time.sleep(stalls.pop())
        return listing(world, deadline=deadline)

    monkeypatch.setattr(regret, "enumerate_world", stalled)
    assert run("mario", "q", steps=2).optimal_value is not None
    assert not stalls


def test_a_run_says_when_another_learner_took_over():
    plan, labeller = planshape.ready_made("doorkey")
    task = planshape.load_task(plan, env="MiniGrid-DoorKey-5x5-v0", labeller=labeller)
    took_over = run(task, steps=4_000)["took_over"]
    assert took_over["agent"] == "q"
    assert 0 < took_over["step"] < 4_000
    assert run("mario", steps=500).took_over is None
