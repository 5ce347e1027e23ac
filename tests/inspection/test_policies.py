import base64
import json
import pickle
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import planshape
from planshape import InputError

MODEL = (
    """(define (domain hall) (:predicates (open) (out))
      (:action open-door :effect (open)) (:action leave :precondition (open) :effect (out)))""",
    "(define (problem p) (:domain hall) (:goal (out)))",
)
WAIT, TOGGLE, WALK = range(3)


class Hall(gym.Env):
    """Open the door, and walk three steps. It notes the actions that it is given."""

    observation_space = gym.spaces.Box(0, 3, (2,))
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.is_open, self.place, self.time = False, 0, 0
        return self.observe(), {}

    def step(self, action):
        self.is_open ^= action == TOGGLE
        self.place += action == WALK and self.is_open
        self.time += 1
        return self.observe(), float(self.place == 3), self.place == 3, self.time == 8, {}

    def observe(self):
        return np.array([self.is_open, self.place], np.float32)


class PixelHall(Hall):
    observation_space = gym.spaces.Box(0, 255, (36, 40, 3), np.uint8)

    def observe(self):
        return np.random.default_rng(self.time).integers(0, 255, (36, 40, 3), np.uint8)


class SteeredHall(Hall):
    """The larger of two numbers says whether to toggle or to walk."""

    action_space = gym.spaces.Box(-1, 1, (2,))

    def step(self, action):
        return super().step(1 + int(action.argmax()))


def atoms(env, observation, info):
    return {"(open)": env.unwrapped.is_open, "(out)": env.unwrapped.place == 3}


PLAN = planshape.compile(*MODEL)


def check(policy, env=Hall, **options):
    return planshape.check(PLAN, env=env, labeller=atoms, policy=policy, episodes=4, **options)


def column(report, name):
    return [row[name] for row in report.to_dict()["subgoals"]]


def test_a_policy_that_wins_reaches_every_subgoal_and_has_no_finding():
    report = check(lambda seen: WALK if seen[0] else TOGGLE)
    assert (column(report, "reached"), report.findings) == ([4, 4], [])
    assert "4 episodes of the policy, 16 steps, 4 succeeded" in str(report)


def test_a_stall_is_named_with_the_actions_that_are_no_longer_tried():
    report = check(lambda seen: WAIT if seen[0] else TOGGLE)
    assert (column(report, "stalled"), column(report, "undone")) == ([0, 4], [0, 0])
    (finding,) = report.findings
    assert "stalls before 1 (leave) in 4 of 4 episodes" in finding and "takes only 0." in finding


def test_a_door_that_is_opened_and_shut_again_is_undone():
    report = check(lambda seen: TOGGLE)
    assert column(report, "undone") == [4, 0]
    assert "undoes 0 (open-door) in 4 of 4 episodes: (open) is lost" in report.findings[1]


def test_a_function_may_take_the_atoms_and_act_in_a_box():
    report = check(lambda seen, atoms: [0, 1] if "(open)" in atoms else [1, 0], SteeredHall)
    assert report.to_dict()["successes"] == 4
    played = planshape.play(PLAN, env=SteeredHall, labeller=atoms, actions="[1 0] [0, 0.5]")
    assert [(each["action"], each["step"]) for each in played.history[1:]] == [
        ("[1. 0.]", 1),
        ("[0.  0.5]", 1),
    ]


@pytest.mark.parametrize(
    ("action", "env"),
    [(3, Hall), (0.5, Hall), (None, Hall), ((1, None), Hall), ([np.nan, 0], SteeredHall)],
)
def test_what_is_no_action_is_refused(action, env):
    with pytest.raises(InputError, match="is not an action of the space"):
        check(lambda seen: action, env)


def test_a_policy_that_samples_repeats_with_the_seed_and_spares_the_callers_generator():
    np.random.seed(5)
    reports = [str(check(lambda seen: np.random.randint(3), seed=seed)) for seed in (1, 1, 2)]
    assert reports[0] == reports[1] != reports[2]
    assert np.random.random() == np.random.RandomState(5).random()


def test_the_command_names_a_function_or_code_that_makes_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "def up(seen): return 0\ndef load(): return up\ndef bad(seen): 1 / 0"
    )
    for name in "up", "load":
        report = cli("check", "mario", "--policy", f"mine:{name}", "--episodes", 1, "--json").json
        assert report["subgoals"][0]["stalled"] == 1
    assert "mine.py:3: the policy raised Zero" in cli("play", "mario", "--policy", "mine:bad").err


def shaped(env, **options):
    return planshape.PlanShaping(env, PLAN, atoms, gamma=0.5, **options)


def test_play_shows_the_reward_of_the_envs_own_wrapper_and_needs_no_labeller():
    played = planshape.play(PLAN, env=lambda: shaped(Hall(), goal_reward=8), actions="1 2 2 2")
    assert [each["shaped_reward"] for each in played.history] == [0, 2, -2, -2, 1 - 4]
    assert played.to_dict()["return"] == 1


@pytest.mark.parametrize("shaping", [None, "exponential"])
def test_play_shows_the_rewards_that_a_deep_learner_gets(shaping, tmp_path):
    class Scripted:
        def __init__(self, make_env, seed, gamma):
            self.env = make_env()

        def learn(self, steps):
            self.env.reset()
            rewards = [self.env.step(action)[1] for action in (1, 1, 1, 2, 2, 2)]
            (tmp_path / "rewards").write_text(json.dumps(rewards))
            self.learn = lambda steps: (self.env.reset(), self.env.step(0))

        def act(self, observation):
            return 0

    task = planshape.load_task(PLAN, env=Hall, labeller=atoms)
    planshape.train(task, agent=Scripted, shaping=shaping, steps=7, jobs=1)
    played = planshape.play(task, actions="1 1 1 2 2 2", agent="ppo", shaping=shaping)
    paid = json.loads((tmp_path / "rewards").read_text())
    assert [each["shaped_reward"] for each in played.history[1:]] == pytest.approx(paid)


@pytest.fixture(scope="module")
def sb3():
    return pytest.importorskip("stable_baselines3")


def batch(make, *wrappers):
    from stable_baselines3.common.vec_env import DummyVecEnv

    envs = DummyVecEnv([make] * 2)
    for wrap in wrappers:
        envs = wrap(envs)
    return envs


def wrappers_named(names):
    from stable_baselines3.common import vec_env

    known = {
        "normalise": lambda envs: vec_env.VecNormalize(envs, norm_reward=False),
        "stack": lambda envs: vec_env.VecFrameStack(envs, 3),
        "progress": lambda envs: planshape.VecPlanShaping(
            envs, PLAN, atoms, gamma=0.5, observe_progress=True
        ),
    }
    return [known[name] for name in names.split()]


@pytest.mark.parametrize(
    ("env", "inner", "outer", "policy"),
    [
        (Hall, None, "stack normalise", "MlpPolicy"),
        (Hall, None, "progress stack", "MlpPolicy"),
        (Hall, lambda env: shaped(env, observe_progress=True), "normalise", "MlpPolicy"),
        (PixelHall, gym.wrappers.FlattenObservation, "", "MlpPolicy"),
        (PixelHall, lambda env: shaped(env, observe_progress=True), "stack", "MultiInputPolicy"),
    ],
)
def test_a_model_is_shown_what_its_training_env_would_show_it(sb3, env, inner, outer, policy):
    envs = batch(lambda: inner(env()) if inner else env(), *wrappers_named(outer))
    model = sb3.A2C(policy, envs, seed=0).learn(20)
    envs, script, seen = model.get_env(), [WAIT, TOGGLE, WALK, WALK], []
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = False
    expected = [json.loads(json.dumps(envs.reset(), default=lambda part: part[0].tolist()))]
    for action in script:
        after = envs.step(np.array([action] * 2))[0]
        expected.append(json.loads(json.dumps(after, default=lambda part: part[0].tolist())))

    def predict(observation, **_):
        seen.append(json.loads(json.dumps(observation, default=np.ndarray.tolist)))
        return [*script, WALK][(len(seen) - 1) % 5], None

    model.predict = predict
    assert check(model, env).to_dict()["successes"] == 4
    assert seen == expected * 4


def test_a_recurrent_model_keeps_its_memory_within_an_episode_only(sb3):
    model = pytest.importorskip("sb3_contrib").RecurrentPPO("MlpLstmPolicy", Hall(), seed=0)
    calls, predict = [], model.predict

    def spy(observation, state, episode_start, deterministic):
        calls.append((state is None, episode_start.item()))
        return WAIT, predict(observation, state, episode_start, deterministic)[1]

    model.predict = spy
    check(model)
    assert calls == ([(True, True)] + [(False, False)] * 7) * 4


@pytest.mark.parametrize(
    ("algorithm", "env", "policy", "progress"),
    [
        ("PPO", Hall, "MlpPolicy", True),
        ("DQN", Hall, "MlpPolicy", False),
        ("SAC", SteeredHall, "MlpPolicy", False),
        ("PPO", PixelHall, "MultiInputPolicy", True),
    ],
)
def test_a_saved_model_plays_as_the_model_does(sb3, tmp_path, algorithm, env, policy, progress):
    import torch

    options = {"policy_kwargs": {"net_arch": [5, 4], "activation_fn": torch.nn.ELU}}
    options |= {} if algorithm == "PPO" else {"buffer_size": 9}
    envs = batch(lambda: shaped(env(), observe_progress=progress))
    model = getattr(sb3, algorithm)(policy, envs, seed=0, **options)
    model.save(tmp_path / "model.zip")
    first, second = (
        planshape.play(PLAN, env=env, labeller=atoms, policy=each).history
        for each in (model, tmp_path / "model.zip")
    )
    assert first == second and len(first) > 4


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_in_a_saved_model_is_run(sb3, tmp_path):
    sb3.PPO("MlpPolicy", Hall()).save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        data, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    touching = pickle.dumps(Touch(tmp_path / "ran"), protocol=2)
    for field in "policy_class", "observation_space", "action_space":
        data[field][":serialized:"] = base64.b64encode(touching).decode()

    def edited(data, weights):
        with zipfile.ZipFile(tmp_path / "edited.zip", "w") as archive:
            archive.writestr("data", json.dumps(data))
            archive.writestr("policy.pth", weights)
        return tmp_path / "edited.zip"

    assert check(edited(data, weights)).to_dict()["episodes"] == 4
    own_class = data | {"policy_kwargs": {"activation_fn": "<class 'mine.Layer'>"}}
    for parts in (data, touching), (own_class, weights):
        with pytest.raises(InputError, match="load it in a function of your own"):
            check(edited(*parts))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("outer", "cause"), [("normalise", "inside VecNormalize"), ("stack", "such as VecFrameStack")]
)
def test_a_model_without_the_wrappers_of_its_training_is_refused(sb3, tmp_path, outer, cause):
    sb3.A2C("MlpPolicy", batch(Hall, *wrappers_named(outer))).learn(10).save(tmp_path / "model.zip")
    for policy in tmp_path / "model.zip", sb3.A2C.load(tmp_path / "model.zip"):
        with pytest.raises(InputError, match=cause):
            check(policy)
