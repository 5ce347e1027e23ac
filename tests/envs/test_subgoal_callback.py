import gymnasium as gym
import pytest
from envs.corridor import RIGHT, Corridor, plan, shaped

import planshape

sb3 = pytest.importorskip("stable_baselines3")
events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")


def two_steps_right():
    env = gym.wrappers.TransformAction(Corridor(), lambda _: RIGHT, None)
    return sb3.common.monitor.Monitor(gym.wrappers.TimeLimit(env, 2))


def curves(folder):
    (run,) = folder.iterdir()
    log = events.EventAccumulator(str(run)).Reload()
    tags = [tag for tag in log.Tags()["scalars"] if tag.startswith(("subgoals", "planshape"))]
    return {tag: log.Scalars(tag)[-1].value for tag in tags}


@pytest.mark.parametrize("as_batch", [False, True])
def test_each_subgoal_gets_a_curve_in_tensorboard(tmp_path, as_batch):
    batch = sb3.common.vec_env.DummyVecEnv([two_steps_right] * 2)
    env = (
        planshape.VecPlanShaping(batch, plan(), gamma=0.5)
        if as_batch
        else shaped(two_steps_right())
    )
    model = sb3.DQN("MlpPolicy", env, buffer_size=100, tensorboard_log=tmp_path)
    model.learn(40, planshape.SubgoalCallback())
    assert curves(tmp_path) == {
        "planshape/step": 2,
        "planshape/success": 0,
        "planshape/head_start": 0,
        **{f"subgoals/{n} (walk c{n} c{n + 1})": n < 2 for n in range(4)},
    }


def test_train_logs_them_too(tmp_path):
    options = {"tensorboard_log": str(tmp_path), "envs": 1, "n_steps": 8, "batch_size": 8}
    planshape.train(plan(), env=two_steps_right, agent="ppo", steps=16, set=options)
    assert curves(tmp_path)["subgoals/1 (walk c1 c2)"] == 1


def test_an_env_without_a_plan_is_refused():
    with pytest.raises(planshape.InputError, match="needs an env wrapped in PlanShaping"):
        sb3.DQN("MlpPolicy", Corridor(), buffer_size=100).learn(1, planshape.SubgoalCallback())
