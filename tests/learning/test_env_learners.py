"""Runs whose learner steps Gymnasium envs for itself: PPO, other algorithms, and users' classes."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import planshape
from planshape import InputError

DOMAIN = """(define (domain corridor) (:predicates (halfway) (out))
  (:action walk :parameters () :effect (halfway))
  (:action leave :parameters () :precondition (halfway) :effect (out)))"""
PROBLEM = "(define (problem p) (:domain corridor) (:init) (:goal (out)))"
SMALL_PPO = {"envs": 4, "n_steps": 32, "batch_size": 64}

LEARNER = """
from zlib import crc32
import numpy as np

class Q:
    def __init__(self, make_env, seed, gamma, rate=0.5):
        self.env, self.gamma, self.rate = make_env(), gamma, rate
        self.values = np.zeros((997, self.env.action_space.n))
        self.first, _ = self.env.reset()

    def learn(self, steps):
        seen, _ = self.env.reset()
        while True:
            action = self.env.action_space.sample()
            after, reward, terminated, truncated, _ = self.env.step(action)
            target = reward + (not terminated) * self.gamma * self.row(after).max()
            error = target - self.row(seen)[action]
            self.row(seen)[action] += self.rate * error
            seen = self.env.reset()[0] if terminated or truncated else after

    def act(self, observation):
        return self.row(observation).argmax()

    def row(self, observation):
        return self.values[crc32(observation) % 997]

    def state_dict(self):
        return {"values": self.values}

    def load_state_dict(self, state):
        self.values = state["values"]
"""


class Corridor(gym.Env):
    """Action 2 goes right, and the way out is at 4. `view` shows the place in another space."""

    def __init__(self, space=None, view=int, continuous=False):
        self.observation_space, self.view = space or gym.spaces.Discrete(5), view
        moves = gym.spaces.Box(-1, 1, (1,)) if continuous else gym.spaces.Discrete(2, start=1)
        self.action_space, self.border, self.max_steps = moves, 0 if continuous else 1, 20

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.view(0), {"atoms": []}

    def step(self, action):
        assert self.action_space.contains(action)
        self.place = max(0, self.place + (1 if action > self.border else -1))
        atoms, is_out = ["(halfway)", "(out)"][: self.place // 2], self.place == 4
        return self.view(self.place), float(is_out), is_out, False, {"atoms": atoms}


def train(env=Corridor, **options):
    return planshape.train(DOMAIN, PROBLEM, env=env, quiet=True, **{"jobs": 1} | options)


def wins(policy, env):
    observation, info = env.reset()
    policy.reset()
    for _ in range(env.max_steps):
        observation, _, terminated, _, info = env.step(policy(observation, info["atoms"]))
        if terminated:
            return True
    return False


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(LEARNER)
    return "mine:Q"


class Walker:
    """Takes `actions` over and over, in training and in evaluation."""

    def __init__(self, make_env, seed, gamma, actions=(1,)):
        self.env, self.actions = make_env(), actions

    def learn(self, steps):
        self.env.reset()
        for action in self.actions * 20:
            if any(self.env.step(action)[2:4]):
                return

    def begin_episode(self):
        self.next = iter(self.actions * 20)

    def act(self, observation):
        return next(self.next)


def test_every_step_and_episode_is_counted_and_dated():
    (run,) = train(agent=Walker, steps=102)
    assert (run.steps, run.episodes, run.first_goal, run.success, run.length) == (102, 25, 4, 1, 4)
    assert run.first_reached == {"0. (walk)": 2, "1. (leave)": 4}
    assert run.history["step"].tolist() == list(range(4, 101, 4))
    assert run.return_ == 1  # The env's own, with no bonus.
    assert run.discounted_return == pytest.approx(0.99**3)
    assert run.policy is None


def test_a_budget_may_be_in_episodes():
    (run,) = train(agent=Walker, episodes=7)
    assert (run.steps, run.episodes) == (28, 7)


def test_subgoal_rates_show_where_a_policy_stops_and_are_stored(tmp_path):
    (run,) = train(agent=Walker, set={"actions": (1, 1, 0, 0)}, steps=500, out=tmp_path)
    expected = {"0. (walk)": [1] * len(run.curve), "1. (leave)": [0] * len(run.curve)}
    assert {name: rates.tolist() for name, rates in run.subgoal_rates.items()} == expected
    (file,) = tmp_path.glob("runs/*/*/episodes.npz")
    assert np.load(file)["subgoal_rates"].tolist() == list(expected.values())


def test_a_tabular_learners_last_subgoal_has_the_rate_of_success():
    (run,) = planshape.train("mario", steps=3000)
    assert run.subgoal_rates["3. (open-door)"].tolist() == [point.success for point in run.curve]
    assert {point.success for point in run.curve} == {0, 1}


def test_slip_applies_to_the_learners_steps():
    (run,) = train(agent=Walker, steps=2000, slip=0.5)
    assert 5 < run.history["length"].mean() < 9


def test_a_users_class_learns_and_its_saved_policy_needs_the_class(own):
    (run,) = train(agent=own, steps=1500, gamma=0.7, set={"rate": 0.3})
    assert run.success == 1 and wins(run.policy, Corridor())
    run.policy.save("policy.npz")
    with pytest.raises(InputError, match=r"weights of mine:Q.*using\(YourLearner\)"):
        wins(planshape.load_policy("policy.npz"), Corridor())
    assert wins(planshape.load_policy("policy.npz").using(run.policy.learner), Corridor())


def test_a_users_class_gives_the_same_run_in_a_worker(own):
    Path("grid.toml").write_text(f'task = "taxi"\nagent = "{own}"\nsteps = 450\nseeds = 2')
    planshape.run("grid.toml", out="out", jobs=1, quiet=True)  # Only workers do its runs.
    (run,) = planshape.train("taxi", agent=own, steps=450, seed=1)
    (file,) = Path().glob("out/runs/*/seed-1/policy.npz")
    assert (
        planshape.load_policy(file).weights["values"].tolist()
        == run.policy.weights["values"].tolist()
    )


def test_a_grid_resumes_until_the_learners_code_changes(own):
    Path("grid.toml").write_text(
        f'task = "taxi"\nagent = ["{own}", "q"]\nshaping = ["linear", "none"]\nsteps = 50\n'
        "set = {rate = 0.1, epsilon = 0.2}"
    )

    def folders():
        planshape.run("grid.toml", out="out", jobs=1, quiet=True)
        return {
            file.parts[2]: file.stat().st_mtime_ns for file in Path().glob("out/runs/*/*/run.json")
        }

    first = folders()
    assert len(first) == 4 and folders() == first
    Path("mine.py").write_text(LEARNER.replace("rate=0.5", "rate=0.25"))
    assert [name[:11] for name in folders().keys() - first.keys()] == ["taxi-mine-q"] * 2


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (LEARNER, {"set": {"rat": 1}}, "unknown parameter of mine:Q 'rat'; did you mean 'rate'"),
        ("class Q: pass", {}, "mine:Q is neither a Stable-Baselines3 algorithm"),
        (LEARNER.replace("while True", "while False"), {}, r"learn\(\) took no step"),
        (LEARNER.replace("self.rate * error", "1 / 0"), {}, r"mine.py:18: .* ZeroDivisionError"),
        (LEARNER.replace("if terminated or truncated", "if False"), {}, r"call reset\(\)"),
    ],
)
def test_a_faulty_learner_is_named(own, source, options, message):
    Path("mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        train(agent=own, steps=100, **options)


@pytest.mark.parametrize("agent", ["q", Walker])
def test_no_model_is_needed_without_shaping(agent):
    (run,) = planshape.train(env=Corridor, agent=agent, shaping="none", steps=3000)
    assert (run.success, run.success_rule, run.reward_only) == (1, "reward", 0)
    with pytest.raises(InputError, match="only --shaping none needs none"):
        planshape.train(env=Corridor, agent=agent)


@pytest.mark.parametrize("task", ["doorkey", "warehouse", "household-overplanned", "office"])
def test_bundled_worlds_are_envs_for_such_a_learner(own, task):
    (run,) = planshape.train(task, agent=own, steps=30, episode_steps=10)
    assert run.episodes >= 3


@pytest.mark.parametrize("continuous", [False, True])
def test_ppo_learns_and_its_saved_policy_wins(tmp_path, continuous):
    pytest.importorskip("stable_baselines3")
    options = {"parameters": {"continuous": continuous}, "set": SMALL_PPO}
    (run,) = train(agent="ppo", steps=1500, **options)
    assert run.success == 1 and run.length < 6
    run.policy.save(tmp_path / "policy.npz")
    assert wins(planshape.load_policy(tmp_path / "policy.npz"), Corridor(continuous=continuous))


def test_continuous_actions_stay_finite_while_no_reward_comes():
    pytest.importorskip("stable_baselines3")
    hasty = {"envs": 1, "n_steps": 2, "batch_size": 2, "n_epochs": 1, "learning_rate": 0.5}
    (run,) = train(
        lambda: gym.wrappers.TransformReward(Corridor(continuous=True), lambda _: 0),
        agent="ppo",
        shaping="none",
        steps=500,
        set=hasty | {"ent_coef": 1},
    )
    assert run.steps == 500


def test_a_ppo_run_depends_on_its_seed_and_not_on_its_checkpoints():
    pytest.importorskip("stable_baselines3")
    runs = [(400, 1), (600, 1), (400, 2)]
    short, long, other = (
        train(agent="ppo", steps=steps, seed=seed, set=SMALL_PPO)[0].history.tolist()
        for steps, seed in runs
    )
    assert short == long[: len(short)] != other


def picture(place):
    return np.full((36, 40, 3), 50 * place, np.uint8)


PICTURES = gym.spaces.Box(0, 255, (36, 40, 3), np.uint8)
NESTED = gym.spaces.Dict(
    camera=PICTURES, more=gym.spaces.Tuple([gym.spaces.Discrete(5, start=3), gym.spaces.Box(0, 4)])
)


@pytest.mark.parametrize(
    ("agent", "shaping", "keywords"),
    [
        ("ppo", "none", {"space": PICTURES, "view": picture}),
        (
            "ppo",
            None,
            {"space": NESTED, "view": lambda x: {"camera": picture(x), "more": (x + 3, [x])}},
        ),
        ("stable_baselines3:DQN", None, {}),
        ("stable_baselines3:SAC", "linear", {"continuous": True}),
    ],
)
def test_a_saved_network_acts_as_the_trained_one(tmp_path, agent, shaping, keywords):
    pytest.importorskip("stable_baselines3")
    small = {"batch_size": 8} | (
        {"envs": 2, "n_steps": 8} if agent == "ppo" else {"learning_starts": 9}
    )
    (run,) = train(lambda: Corridor(**keywords), agent=agent, shaping=shaping, steps=20, set=small)
    run.policy.save(tmp_path / "policy.npz")
    loaded, env = planshape.load_policy(tmp_path / "policy.npz"), Corridor(**keywords)
    for place in range(4):
        action = loaded(env.view(place), [])
        assert action == run.policy(env.view(place), []) and env.action_space.contains(action)


def test_a_policy_file_can_name_only_known_layers(tmp_path):
    pytest.importorskip("stable_baselines3")
    (run,) = train(agent="stable_baselines3:DQN", steps=5)
    run.policy.header["network"]["policy"] = {"class": "builtins:print"}
    run.policy.save(tmp_path / "policy.npz")
    with pytest.raises(InputError, match=r"builtins:print.* may name only the layers"):
        planshape.load_policy(tmp_path / "policy.npz")(0, [])


@pytest.mark.parametrize("progress", ["landmarks", "distance"])
def test_ppo_takes_any_measure_of_progress(progress):
    pytest.importorskip("stable_baselines3")
    options = {"progress": progress, "episode_steps": 20, "set": SMALL_PPO}
    (run,) = planshape.train("household", agent="ppo", steps=130, **options)
    assert run.episodes >= 4


def test_new_units_for_values_leave_the_values_as_they_were():
    torch = pytest.importorskip("torch")
    from planshape.learning.deep.layers import Value

    value, inputs = Value(3), torch.eye(3)
    value.weight.data += torch.tensor([1.0, 2.0, 3.0])
    value.observe(np.array([-110.0, -90.0]))
    assert (value.mean, value.spread) == pytest.approx((-100, 10))
    assert value(inputs).flatten().tolist() == pytest.approx([1, 2, 3], abs=1e-4)


def test_standardised_inputs_do_not_depend_on_their_units():
    torch = pytest.importorskip("torch")
    from planshape.learning.deep.layers import Standardise

    layer, inputs = Standardise(2), torch.tensor([[0, 1000], [0.01, 3000]])
    layer.observe(inputs[:1])
    layer.observe(inputs[1:])
    assert layer(inputs)[1].tolist() == pytest.approx([0.5 / 0.35**0.5] * 2)
