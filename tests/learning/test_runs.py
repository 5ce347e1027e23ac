"""What holds for a run whatever its learner."""

import subprocess
import sys
import weakref
from itertools import pairwise

import numpy as np
import pytest
from learning_helpers import Errands, Tabled, corridor, run, task_of

import planshape
from planshape.envs.blackbox import BlackBox
from planshape.learning.engine.table import TableCache
from planshape.learning.settings import AGENTS, Settings
from planshape.learning.trainer import LEARNERS, Trainer, checkpoints


def trace(found):
    summary = found.to_dict() | {"seconds": None}
    return summary, found.history.tobytes(), found.policy.choices.tobytes(), repr(found.curve)


@pytest.mark.parametrize("agent", AGENTS)
def test_every_learner_finds_the_end_of_a_corridor(agent):
    world = corridor(8)
    world.labels = {8: [1]}
    found = run(task_of(world, steps=1), agent, steps=20_000)
    assert (found.success, found.return_, found.length) == (1, 1, 8)
    assert found.discounted_return == pytest.approx(0.99**7) == found.optimal_value
    assert found.first_goal <= found.solved_at <= found.optimal_at < found.steps == 20_000


@pytest.mark.parametrize("agent", AGENTS)
def test_a_run_depends_on_its_seed_and_not_on_the_table_or_on_pauses(agent, monkeypatch):
    task, tables = planshape.load_task("mario", slip=0.1), TableCache()
    alone = run(task, agent, seed=3, steps=6_000)
    other = run(task, agent, seed=4, steps=6_000, tables=tables)
    monkeypatch.setattr(LEARNERS[agent], "stride", 7)
    assert trace(run(task, agent, seed=3, steps=6_000, tables=tables)) == trace(alone)
    assert trace(other)[1] != trace(alone)[1]


@pytest.mark.parametrize("agent", AGENTS)
def test_budgets_are_met_exactly(agent):
    assert [run("mario", agent, steps=steps).steps for steps in (1, 2, 765)] == [1, 2, 765]
    assert run("mario", agent, episodes=7).episodes == 7


@pytest.mark.parametrize("budget", [100, 101, 5_000, 500_000, 10**12])
def test_there_are_a_hundred_checkpoints_or_more(budget):
    stops = list(checkpoints(budget))
    assert 100 <= len(stops) < 1000
    assert stops[-1] == budget
    assert all(first < second for first, second in pairwise(stops))


def test_a_checkpoint_is_one_episode_unless_chance_plays_a_part():
    assert {point.evaluations for point in run("mario", steps=300).curve} == {1}
    slippery = planshape.load_task("mario", slip=0.1)
    assert {point.evaluations for point in run(slippery, steps=300).curve} == {100}


def test_outcomes_and_starts_come_with_their_probabilities():
    lottery = [(0.7, "end", 1.0, True), (0.2, "end", 10.0, True), (0.1, "end", 100.0, True)]
    world = Tabled({0: [lottery], 1: [[(1.0, "end", 0.0, True)]]}, starts={0: 0.75, 1: 0.25})
    rewards = run(task_of(world), "q", steps=40_000).history["reward"]
    shares = [np.mean(rewards == prize) for prize in (0, 1, 10, 100)]
    assert shares == pytest.approx([0.25, 0.525, 0.15, 0.075], abs=0.01)


def test_a_slip_is_any_of_the_state_s_own_actions():
    prizes = [[(1.0, "end", prize, True)] for prize in (1.0, 0.0)]
    world = Tabled({0: prizes, "unreachable": prizes * 4})
    found = run(task_of(world, slip=0.4), steps=5_000)
    assert np.mean([point.return_ for point in found.curve[-50:]]) == pytest.approx(0.8, abs=0.02)
    assert (found.optimal_value, found.regret) == (pytest.approx(0.8), 0)


def test_regret_is_exact_without_a_discount_too():
    found = run(planshape.load_task("taxi", gamma=1), steps=10_000)
    assert {point.regret for point in found.curve[-30:]} == {0}
    circling = run(task_of(corridor(30), gamma=1, episode_steps=50), steps=5)
    assert (circling.optimal_value, circling.regret) == (1, 1)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_state_with_no_action_is_terminal(agent):
    found = run(task_of(Tabled({0: [[(1.0, 1, 1.0, False)]]}), success="reward"), agent, steps=50)
    assert (found.success, found.length) == (1, 1)


def test_a_world_that_ends_at_its_start_is_refused():
    world = Tabled({0: [], 1: [[(1.0, 1, 0.0, False)]]})
    with pytest.raises(planshape.InputError, match="no action in any of its start states"):
        run(task_of(world), steps=50)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_start_with_no_action_is_an_episode_of_no_steps(agent):
    world = Tabled({0: [], 1: [[(1.0, 2, 1.0, True)]]}, starts=[0, 1])
    history = run(task_of(world), agent, steps=400).history
    assert set(history[["length", "reward"]].tolist()) >= {(0, 0.0), (1, 1.0)}


def test_learners_ask_only_about_what_they_try():
    asked = []

    class Endless(planshape.World):
        action_count = 50

        def starts(self):
            return [()]

        def outcomes(self, state, action):
            asked.append(action)
            return [(1.0, (*state, action), 0.0, len(state) == 3)]

        def atoms(self, state):
            return []

    task = task_of(Endless())
    asked.clear()
    found = run(task, "q", steps=200, regret=False)
    assert len(asked) <= 200 + 4 * len(found.curve)


def test_without_shaping_the_plan_makes_no_difference():
    plain, overplanned = (
        run(name, shaping="none", steps=4_000) for name in ("household", "household-overplanned")
    )
    assert plain.history.tobytes() == overplanned.history.tobytes()


def test_subgoals_are_dated_by_training_alone():
    found = run(task_of(corridor(4)), "q", steps=2_000)
    halfway, end = found.first_reached.values()
    assert 2 <= halfway < end == found.first_goal


def test_a_run_stops_at_its_memory_limit_and_keeps_its_results():
    run("mario", steps=10)  # Loading the kernels takes memory too.
    found = run("minecraft-large", shaping="none", steps=10**8, regret=False, memory_limit=0.01)
    assert "memory limit of 0.01 GB" in found.stopped
    assert 0 < found.steps < 10**7
    assert len(found.policy.observations) > 1000


def test_a_finished_run_s_arrays_do_not_wait_for_the_garbage_collector():
    task = planshape.load_task("mario")
    trainer = Trainer(task, Settings("q", steps=100), 0, TableCache().open(task, 0, False))
    trainer.train()
    simulation = weakref.ref(trainer.simulation)
    del trainer
    assert simulation() is None


def test_evaluating_a_black_box_costs_less_than_training_it(monkeypatch):
    steps, step = [], BlackBox.step
    monkeypatch.setattr(BlackBox, "step", lambda box, a: steps.append(a) or step(box, a))
    task = task_of(Errands, steps=3, episode_steps=100)
    steps.clear()
    found = run(task, "q", steps=3_000)
    assert 3_000 < len(steps) <= 6_000
    assert len(found.curve) > 10


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"agent": "sarza"}, "did you mean 'sarsa'"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"steps": 1.5}, "steps must be a whole number"),
        ({"steps": 5, "episodes": 5}, "not both"),
        ({"agent": "q", "parameters": {"epsilon": float("nan")}}, "epsilon must be a number"),
        ({"agent": "q", "parameters": {"epsilom": 0.1}}, "did you mean 'epsilon'"),
    ],
)
def test_bad_settings_are_named(settings, complaint):
    with pytest.raises(planshape.InputError, match=complaint):
        Settings(**settings)


def test_a_second_process_compiles_nothing():
    run("mario", "q", steps=100)
    script = (
        "import logging, planshape; logging.basicConfig(level=logging.INFO);"
        "planshape.train('mario', agent='q', steps=100)"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"Compiling" not in finished.stderr
