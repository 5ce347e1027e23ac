"""The wrappers of whole batches give what `PlanShaping` gives around each env."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from envs import corridor
from envs.corridor import LEFT, QUIT, RIGHT, STAY, Corridor, labeller, plan, shaped
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import PPO
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_vec_env

import planshape
from planshape import InputError, VecPlanShaping, VectorPlanShaping

ENVS = 3
PLANS = {name: plan().with_progress(name) for name in ("plan", "landmarks", "distance")}
FOREVER = 10**15


def batched(envs, cells, infos):
    return {f"(at c{cell})": cells == cell for cell in range(5)}


class Scattered(Corridor):
    """Starts anywhere short of the end, so that an episode's first label matters."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return super().reset(options={"cell": int(self.np_random.integers(3))})


def make():
    return wrappers.TimeLimit(Scattered(), 4)


def vector(envs=None, labeller=batched, **options):
    envs = envs or SyncVectorEnv([Corridor] * 2)
    return VectorPlanShaping(envs, plan(), labeller, gamma=0.5, **options)


def as_ids(report, index):
    """One env's part of a batch's report, in the form that `PlanShaping` gives."""
    own = {key: values[index] for key, values in report.items() if not key.startswith("_")}
    for key in "achieved", "undone":
        if isinstance(own[key], np.ndarray):
            own[key] = tuple(np.flatnonzero(own[key]))
    return own


def assert_same_reports(infos, expected):
    assert infos.keys() == expected.keys()
    for index in np.flatnonzero(expected["_planshape"]):
        assert as_ids(infos["planshape"], index) == as_ids(expected["planshape"], index)
    if "final_info" in expected:
        assert_same_reports(infos["final_info"], expected["final_info"])
        np.testing.assert_equal(list(infos["final_obs"]), list(expected["final_obs"]))


def assert_like_each_env_shaped(kind, mode, labeller, plan, options, script):
    def each():
        return planshape.PlanShaping(make(), plan, corridor.labeller, gamma=0.9, **options)

    expected = SyncVectorEnv([each] * ENVS, autoreset_mode=mode)
    envs = VectorPlanShaping(
        kind([make] * ENVS, autoreset_mode=mode), plan, labeller, gamma=0.9, **options
    )

    def compare(method, arguments):
        *results, infos = getattr(envs, method)(**arguments())
        *wanted, wanted_infos = getattr(expected, method)(**arguments())
        np.testing.assert_equal(results, wanted)
        assert_same_reports(infos, wanted_infos)
        return results

    compare("reset", lambda: {"seed": 0})
    for actions, resets in script:
        *_, terminated, truncated = compare("step", lambda actions=actions: {"actions": actions})
        mask = np.array(resets) | ((terminated | truncated) & (mode is AutoresetMode.DISABLED))
        if mask.any():
            compare("reset", lambda mask=mask: {"options": {"reset_mask": mask}})
    envs.close()


def rows(elements):
    return st.lists(elements, min_size=ENVS, max_size=ENVS)


ACTIONS = rows(st.sampled_from([RIGHT, RIGHT, RIGHT, LEFT, STAY, QUIT]))
SCRIPTS = st.lists(st.tuples(ACTIONS, rows(st.sampled_from([False] * 9 + [True]))), min_size=12)
OPTIONS = st.fixed_dictionaries(
    {
        "potential": st.sampled_from(["linear", "exponential"]),
        "truncation": st.sampled_from(["keep", "terminal"]),
        "observe_progress": st.booleans(),
        "success": st.sampled_from([None, "reward", lambda env, cell, info: cell == 3]),
    }
)
LONG_SCRIPT = [
    (actions, [time % 7 == 3, False, False])
    for time, actions in enumerate(np.random.default_rng(0).choice([1, 1, 1, 0, 3], (40, ENVS)))
]


@settings(max_examples=8)
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("labeller", [batched, labeller])
@given(plan=st.sampled_from(list(PLANS.values())), options=OPTIONS, script=SCRIPTS)
def test_a_vector_env_is_shaped_as_its_envs_would_be(mode, labeller, plan, options, script):
    assert_like_each_env_shaped(SyncVectorEnv, mode, labeller, plan, options, script)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_labeller_of_one_env_runs_in_an_async_env_s_workers(mode):
    def own(env, observation, info):
        yield f"(at c{env.unwrapped.cell})"

    assert_like_each_env_shaped(AsyncVectorEnv, mode, own, plan(), {}, LONG_SCRIPT)


def test_each_env_may_have_its_own_problem():
    options = {
        "problem": lambda env, cell, info: corridor.problem(start=cell),
        "observe_progress": True,
    }
    mode = AutoresetMode.SAME_STEP
    assert_like_each_env_shaped(SyncVectorEnv, mode, None, plan(2), options, LONG_SCRIPT)


def assert_like_each_vec_env_shaped(kind, labeller, options, script):
    expected = vec_env.DummyVecEnv([lambda: shaped(make(), **options)] * ENVS)
    envs = VecPlanShaping(kind([make] * ENVS), plan(), labeller, gamma=0.5, **options)
    envs.seed(0), expected.seed(0)
    np.testing.assert_equal(
        envs.reset(), dict(first) if isinstance(first := expected.reset(), dict) else first
    )
    for actions, _ in script:
        *results, infos = envs.step(np.array(actions))
        *wanted, wanted_infos = expected.step(np.array(actions))
        np.testing.assert_equal([*results, infos], [*wanted, wanted_infos])
        assert envs.reset_infos == expected.reset_infos
    envs.close()


@settings(max_examples=8)
@pytest.mark.parametrize("labeller", [batched, labeller])
@given(options=OPTIONS, script=SCRIPTS)
def test_a_vec_env_is_shaped_as_its_envs_would_be(labeller, options, script):
    assert_like_each_vec_env_shaped(vec_env.DummyVecEnv, labeller, options, script)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_labeller_of_one_env_runs_in_a_subprocess():
    def kind(makers):
        return vec_env.SubprocVecEnv(makers, "fork")

    assert_like_each_vec_env_shaped(kind, labeller, {}, LONG_SCRIPT)


@pytest.mark.filterwarnings("error:.*outside")
def test_ppo_trains_on_normalised_envs_and_logs_the_true_return():
    envs = make_vec_env(Corridor, 2, wrapper_class=wrappers.FlattenObservation)
    envs = VecPlanShaping(
        vec_env.VecNormalize(envs), plan(), labeller, gamma=0.99, observe_progress=True
    )
    model = PPO("MultiInputPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(256)
    assert {episode["r"] for episode in model.ep_info_buffer} == {0, 2.5}


def test_a_labeller_may_read_the_infos_of_the_last_step():
    class Telling(gym.Wrapper):
        def reset(self, **options):
            return self.env.reset(**options)[0], {"atoms": {"(at c0)": True}}

        def step(self, action):
            cell, *rest, _ = self.env.step(action)
            return cell, *rest, {"atoms": {f"(at c{cell})": True}}

    makers = [lambda: Telling(wrappers.TimeLimit(Corridor(), 2))] * 2
    envs = vector(SyncVectorEnv(makers, autoreset_mode="SameStep"), None, per_env=False)
    envs.reset()
    assert [envs.step([RIGHT, QUIT])[1][0] for _ in range(4)] == [0.125, 0] * 2


def test_a_labeller_of_one_env_is_known_when_its_first_value_has_one_entry_for_each_env():
    def one_hot(env, bits, info):
        return {f"(at c{cell})": bits[cell] == 1 for cell in range(5)}

    envs = vector(SyncVectorEnv([lambda: wrappers.FlattenObservation(Corridor())] * 5), one_hot)
    envs.reset()
    assert envs.step([RIGHT, *[STAY] * 4])[1].tolist() == [0.125, 0, 0, 0, 0]


def test_a_labeller_of_the_batch_may_not_read_states_that_are_already_reset():
    def reading(envs, observations, infos):
        return batched(envs, np.array(envs.get_attr("cell")), infos)

    def sizing(envs, cells, infos):
        return batched(envs, cells.reshape(envs.num_envs), infos)

    same_step = SyncVectorEnv([Corridor] * 2, autoreset_mode="SameStep")
    for envs in vector(labeller=reading), vector(same_step, sizing):
        envs.reset()
        assert envs.step([RIGHT, STAY])[1].tolist() == [0.125, 0]
    stable = VecPlanShaping(vec_env.DummyVecEnv([Corridor] * 2), plan(), reading, gamma=0.5)
    for envs in vector(same_step, reading), stable:
        with pytest.raises(InputError, match=r"envs\.get_attr.*already reset"):
            envs.reset()


def test_a_labeller_may_give_a_list_for_each_atom_or_nothing():
    def listing(envs, cells, infos):
        return {f"(at c{seen})": [cell == seen for cell in cells] for seen in set(cells) - {2}}

    envs = vector(labeller=listing, per_env=False)
    envs.reset()
    assert envs.step([RIGHT, STAY])[1].tolist() == [0.125, 0]
    assert envs.reset(options={"cell": 2})[1]["planshape"]["step"].tolist() == [0, 0]


def test_a_batch_pickles_in_the_middle_of_its_episodes():
    envs = vector(per_env=False)
    envs.reset(), envs.step([RIGHT, RIGHT])
    assert pickle.loads(pickle.dumps(envs)).step([RIGHT, QUIT])[1].tolist() == [0, -0.25]


def test_the_batch_has_one_head_start():
    envs = vector(head_start=100)
    envs.reset()
    paid = [envs.step([RIGHT, STAY])[1][0] for _ in range(4)]
    assert paid == pytest.approx([0.25, 0.25 * 0.98, 0.25 * 0.96, 2.5])
    # The first env has won once, and spends this step on its reset.
    _, rewards, _, _, infos = envs.step([RIGHT, RIGHT])
    assert rewards == pytest.approx([0, 0.25 * 0.9 * 0.92])
    assert infos["planshape"]["head_start"] == pytest.approx([0.9 * 0.92] * 2)
    assert envs.step([RIGHT, STAY])[1] == pytest.approx([0.25 * 0.9 * 0.91, 0])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_batch_of_one_has_the_head_start_of_one_env(mode):
    expected = SyncVectorEnv([lambda: shaped(make(), head_start=60)], autoreset_mode=mode)
    envs = vector(SyncVectorEnv([make], autoreset_mode=mode), head_start=60)
    for time, (actions, _) in enumerate(LONG_SCRIPT * 2):
        if time % 11 == 0:
            envs.reset(seed=time), expected.reset(seed=time)
        assert envs.step(actions[:1])[1] == pytest.approx(expected.step(actions[:1])[1])
        assert envs.state_dict() == pytest.approx(expected.envs[0].state_dict())


def test_a_resumed_head_start_pays_as_an_unbroken_one():
    unbroken, resumed = vector(head_start=100), vector(head_start=100)
    unbroken.reset()
    for _ in range(7):
        unbroken.step([RIGHT, STAY])
    resumed.load_state_dict(json.loads(json.dumps(unbroken.state_dict())))
    resumed.reset(), unbroken.reset()
    assert resumed.step([RIGHT] * 2)[1][0] == unbroken.step([RIGHT] * 2)[1][0] < 0.22


def cart_poles(**options):
    def quarters(envs, observations, infos):
        return {f"(at c{cell})": abs(observations[:, 3]) // 0.3 == cell for cell in range(5)}

    envs = options.pop("wrapper", lambda envs: envs)(gym.make_vec("CartPole-v1", 8))
    return VectorPlanShaping(envs, plan(), quarters, gamma=1, **options)


@pytest.mark.parametrize("library", [np, torch])
def test_a_native_env_s_episodes_keep_their_return(library):
    options = {"wrapper": wrappers.vector.NumpyToTorch} if library is torch else {}
    envs = cart_poles(observe_progress=True, **options)
    observations, _ = envs.reset(seed=0)
    assert (observations.shape, observations.dtype) == ((8, 9), library.float32)
    gain, episodes, highest = library.zeros(8), 0, 0
    for _ in range(40):
        _, rewards, terminated, _, infos = envs.step(library.ones(8, dtype=library.int64))
        assert rewards.dtype == library.float32
        gain += rewards - infos["planshape"]["reward"]
        assert gain[terminated].tolist() == [0] * int(terminated.sum())
        episodes, highest = episodes + terminated.sum(), max(highest, gain.max())
    assert episodes >= 16 and highest == 1


def test_an_env_that_ignores_a_reset_mask_begins_every_episode_again():
    envs = cart_poles()
    envs.reset(seed=0)
    assert [envs.step(np.ones(8, int))[4]["planshape"]["step"] for _ in range(3)][-1].all()
    _, infos = envs.reset(options={"reset_mask": np.arange(8) == 0})
    assert not infos["planshape"]["step"].any()


def test_infos_can_be_made_a_list():
    envs = wrappers.vector.DictInfoToList(vector())
    envs.reset()
    assert [info["planshape"]["step"] for info in envs.step([RIGHT, STAY])[4]] == [1, 0]


def test_a_wrapper_outside_may_not_change_the_rewards():
    envs = wrappers.vector.ClipReward(vector(), max_reward=0.1)
    envs.reset()
    with pytest.raises(InputError, match=r"inside: VectorPlanShaping\(ClipReward\(envs\), ...\)$"):
        envs.step([RIGHT, STAY])


def test_a_logger_outside_is_told_where_to_go():
    with pytest.warns(UserWarning, match=r"VectorPlanShaping\(RecordEpisodeStatistics"):
        wrappers.vector.RecordEpisodeStatistics(vector()).reset()


def cart_pole_pair():
    return gym.make_vec("CartPole-v1", 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: vector(Corridor()), r"use planshape\.PlanShaping"),
        (lambda: vector(vec_env.DummyVecEnv([Corridor])), r"use planshape\.VecPlanShaping"),
        (lambda: vector(SyncVectorEnv([shaped])), "another PlanShaping"),
        (lambda: vector(vector()), "another PlanShaping"),
        (lambda: vector(labeller=lambda _, cells, i: {"(att c0)": cells == 0}), "mean 'at'"),
        (lambda: vector(labeller=lambda *_: ["(att c0)"]), "mean 'at'"),
        (lambda: vector(labeller=lambda *_: 1 / 0), "ZeroDivisionError"),
        (lambda: vector(cart_pole_pair(), lambda *_: ["(at c0)"]), "not a mapping"),
        (lambda: vector(cart_pole_pair(), batched), r"\(2, 4\)}, and not \(2,\)"),
        (lambda: vector(cart_pole_pair(), per_env=True), "no separate envs"),
        (lambda: vector(cart_pole_pair(), problem=corridor.problem), "no separate envs"),
        (lambda: vector(truncation="zero"), "truncation"),
    ],
)
def test_a_mistake_is_named_by_the_first_reset(build, message):
    with pytest.raises(InputError, match=message):
        build().reset()


def test_a_reward_that_is_no_number_is_refused():
    envs = vector(SyncVectorEnv([lambda: wrappers.TransformReward(Corridor(), lambda _: np.nan)]))
    envs.reset()
    with pytest.raises(InputError, match="finite number"):
        envs.step([RIGHT])


def test_a_step_before_the_first_reset_is_refused():
    with pytest.raises(gym.error.ResetNeeded):
        vector().step([RIGHT, RIGHT])


def test_a_report_that_is_read_late_is_of_its_own_step():
    here = np.zeros((5, 2), bool)

    def reusing(envs, cells, infos):
        here[:] = np.arange(5)[:, None] == cells
        return {f"(at c{cell})": here[cell] for cell in range(5)}

    envs = vector(labeller=reusing)
    envs.reset()
    reports = [envs.step([action, STAY])[4]["planshape"] for action in (RIGHT, LEFT, RIGHT)]
    for copy in dict, lambda report: pickle.loads(pickle.dumps(report)), lambda report: report:
        assert [copy(report).get("undone")[0, 0] for report in reports] == [False, True, False]
