"""The explorer on coarse and continuous states: taking over, routes, reacting, and restoring."""

import itertools
import json
import math
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from learning_helpers import run

import planshape
from planshape import InputError, load_policy, load_task
from planshape.envs.snapshots import Snapshots

MODEL = (
    """(define (domain d) (:predicates (loaded) (home) (lured))
      (:action load :effect (loaded)) (:action return :precondition (loaded) :effect (home)))""",
    "(define (problem p) (:domain d) (:init) (:goal (home)))",
)


class Cart(gym.Env):
    """Roll to 4 for a load, and then back past 0. It takes many pushes to move one unit."""

    observation_space = gym.spaces.Box(-9, 9, (3,), np.float64)

    def __init__(self, jitter=0.0, throttle=False, first=0):
        self.jitter, self.throttle, self.first = jitter, throttle, first
        pushes = gym.spaces.Discrete(3, start=first)
        self.action_space = gym.spaces.Box(-1, 1, (1,)) if throttle else pushes

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0.5 + self.jitter * self.np_random.uniform(-1, 1)
        self.speed, self.cargo = 0.0, []
        return self.observe(), {"atoms": []}

    def step(self, action):
        assert action in self.action_space
        self.speed = 0.9 * self.speed + 0.02 * (
            action[0] if self.throttle else action - self.first - 1
        )
        self.place = float(np.clip(self.place + self.speed, -2, 5))
        if self.place > 4 and not self.cargo:
            self.cargo.append("load")
        wins = bool(self.cargo) and self.place < 0
        atoms = {"(loaded)": bool(self.cargo), "(home)": wins, "(lured)": self.place < -1}
        return self.observe(), float(wins), wins, False, {"atoms": atoms}

    def observe(self):
        return np.array([self.place, self.speed, len(self.cargo)])


def whole_units(observation):
    return math.floor(observation[0]), int(observation[2])


def cart(env=Cart, state=None, model=MODEL, **parameters):
    return load_task(*model, env=env, state=state, parameters=parameters, episode_steps=300)


def wins(policy, env, seed, state=lambda observation: observation):
    """Whether the policy wins an episode of the bare env, shown nothing but observations."""
    observation, _ = env.reset(seed=seed)
    policy.reset()
    for _ in range(300):
        action = policy(state(observation))
        action = action.astype(np.float32) if env.throttle else action
        observation, _, terminated, _, _ = env.step(action)
        if terminated:
            return True
    return False


def reloaded(policy, folder):
    policy.save(folder / "policy.npz")
    return load_policy(folder / "policy.npz")


@pytest.mark.parametrize("shaping", ["exponential", "none"])
def test_a_coarse_state_gets_a_short_route_that_wins_when_loaded(shaping, tmp_path):
    found = run(cart(state=whole_units, first=-1), steps=15_000, shaping=shaping)
    assert (found.took_over["agent"], found.policy_kind, found.success) == ("archive", "replays", 1)
    assert found.length < 75  # Full push each way takes 62 steps.
    assert wins(reloaded(found.policy, tmp_path), Cart(first=-1), 7, whole_units)


class Rounded(gym.ObservationWrapper):
    """The env itself hides what the state function would."""

    def __init__(self, width):
        super().__init__(Cart())
        self.width, self.observation_space = width, gym.spaces.MultiDiscrete([9, 2], start=[-3, 0])

    def observation(self, observation):
        return np.array([round((observation[0] - 0.5) / self.width), observation[2]], int)


@pytest.mark.parametrize("width", [1, 6])
def test_it_takes_over_though_one_action_never_leaves_a_cell(width):
    assert run(cart(Rounded, width=width), steps=20_000).success == 1


@pytest.mark.parametrize("options", [{"slip": 0.01}, {"slip": 0.3}, {"parameters": {"slip": 0.1}}])
def test_chance_on_exact_states_leaves_the_graph_in_charge(options):
    task = load_task("mario", env="planshape/Mario-v0", state=tuple, **options)
    found = run(task, steps=3_000)
    assert (found.took_over, found.steps) == (None, 3_000)


@pytest.mark.parametrize(("throttle", "restore"), [(False, False), (True, False), (True, True)])
def test_random_starts_get_a_policy_that_reacts_to_continuous_observations(
    throttle, restore, tmp_path
):
    found = run(cart(jitter=0.45, throttle=throttle), steps=15_000, restore=restore)
    assert found.success >= 0.9
    assert (found.policy_kind, found.took_over) == ("reacts", None)
    policy, env = reloaded(found.policy, tmp_path), Cart(0.45, throttle)
    assert sum(wins(policy, env, seed) for seed in range(10)) >= 9


def test_with_slip_on_a_coarse_state_it_does_as_well_as_q():
    task = load_task(*MODEL, env=Cart, state=whole_units, episode_steps=300, slip=0.1)
    assert run(task, steps=15_000).success >= max(0.9, run(task, "q", steps=15_000).success)


def test_a_plan_that_lures_the_wrong_way_only_delays_it():
    domain = MODEL[0].replace(
        "(:action load ", "(:action lure :effect (lured)) (:action load :precondition (lured) "
    )
    assert run(cart(state=whole_units, model=(domain, MODEL[1])), steps=20_000).success == 1


@pytest.mark.parametrize("restore", [False, True])
def test_every_step_of_training_is_counted_and_a_seed_repeats(restore, monkeypatch):
    # Only the last checkpoint is left: ten episodes of the route.
    monkeypatch.setattr("planshape.learning.env_trainer.EVALUATION_SHARE", -1)
    calls, step = itertools.count(), planshape.envs.blackbox.BlackBox.step
    counted = lambda box, action: (next(calls), step(box, action))[1]  # noqa: E731
    monkeypatch.setattr(planshape.envs.blackbox.BlackBox, "step", counted)
    found = run(cart(), steps=6_000, restore=restore)
    assert next(calls) == found.steps + found.curve[-1].evaluations * found.length
    assert (found.restores > 0, found.success) == (restore, 1)
    assert run(cart(), steps=6_000, restore=restore).history.tolist() == found.history.tolist()


def test_ways_whose_saved_states_are_dropped_are_replayed(monkeypatch):
    monkeypatch.setattr("planshape.learning.archive.tuning.MOST_SNAPSHOT_BYTES", 2_000)
    assert run(cart(), steps=10_000, restore=True).success == 1


class Remote(Cart):
    """Its place is kept in a closure, as it might be in another process."""

    def __init__(self):
        super().__init__()
        places = [0.0]
        self.read, self.write = lambda: places[0], lambda place: places.__setitem__(0, place)

    place = property(lambda self: self.read(), lambda self, place: self.write(place))


class Locked(Cart):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class SavesRemote(gym.Wrapper):
    def clone_state(self):
        return self.env.place, self.env.speed, list(self.env.cargo)

    def restore_state(self, state):
        self.env.place, self.env.speed, self.env.cargo = state[0], state[1], list(state[2])


@pytest.mark.parametrize(("env", "cause"), [(Remote, "does not repeat"), (Locked, "be copied")])
def test_a_state_that_cannot_be_restored_is_refused_until_the_user_saves_it(env, cause):
    with pytest.raises(InputError, match=f"{cause}.*clone_state"):
        run(cart(env), steps=6_000, restore=True)
    assert run(cart(lambda: SavesRemote(env())), steps=6_000, restore=True).success == 1


@pytest.mark.parametrize(
    ("package", "env"),
    [("ale_py", "ALE/Freeway-v5"), ("mujoco", "Hopper-v5"), ("gymnasium", "Acrobot-v1")],
)
def test_a_simulator_repeats_after_a_restore(package, env):
    pytest.importorskip(package)
    parameters = {"obs_type": "ram", "repeat_action_probability": 0.0} if "ALE" in env else {}
    box = load_task(*MODEL, env=env, labeller=lambda *_: [], parameters=parameters).open_box(0)
    box.reset(0)
    box.space.seed(0)
    first, *actions = (box.sample() for _ in range(12))
    box.step(first)
    snapshots = Snapshots(box)
    saved, seen = snapshots.take(), [box.step(action)[0].key for action in actions]
    box.reset(1)
    snapshots.restore(saved)
    assert [box.step(action)[0].key for action in actions] == seen
    assert len(set(seen)) > 1


class Gusty(Cart):
    def step(self, action):
        self.speed += self.np_random.normal(0, 0.01)
        return super().step(action)


def test_a_restore_brings_back_the_generator_that_a_reset_replaced():
    box = cart(Gusty).open_box(0)
    box.reset(0)
    snapshots = Snapshots(box)
    saved, seen = snapshots.take(), [box.step(1)[0].key for _ in range(3)]
    for _ in range(2):
        box.reset(1)
        snapshots.restore(saved)
        assert [box.step(1)[0].key for _ in range(3)] == seen


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "continuous observations.*--state"), ({"throttle": True}, "Discrete")],
)
def test_learners_that_need_a_table_say_so(options, cause):
    with pytest.raises(InputError, match=cause):
        run(cart(**options), "q", steps=100)


@pytest.mark.parametrize(("name", "reached"), [("montezuma-room", 2), ("montezuma", 0)])
def test_montezuma_trains_and_its_route_plays(name, reached, cli, tmp_path):
    pytest.importorskip("ale_py")
    found = run(name, steps=1_500, restore=True)
    assert sum(step is not None for step in found.first_reached.values()) >= reached
    found.policy.save(file := tmp_path / "route.npz")
    played = json.loads(cli("play", name, "--policy", file, "--json").out)
    assert played["length"] == found.length


def test_mountain_car_gets_a_quick_policy_from_its_continuous_observations():
    found = run(
        load_task(*MODEL, env="MountainCar-v0", labeller=lambda *_: [], success=at_the_flag),
        steps=30_000,
    )
    assert found.success == 1 and found.return_ > -120


def at_the_flag(env, observation, info):
    return bool(observation[0] >= 0.5)


def test_an_atari_run_ends_without_complaints(tmp_path):
    pytest.importorskip("ale_py")
    command = [
        sys.executable,
        "-m",
        "planshape",
        "train",
        "montezuma",
        "--restore",
        "--steps",
        "50",
    ]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "leaked" not in finished.stderr
