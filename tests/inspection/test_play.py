import io
from pathlib import Path

import pytest
from PIL import Image

import planshape

SOLUTION = "down D 1, up " + "r " * 10 + "down"


@pytest.fixture(autouse=True)
def mine(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("new", "mine").status == 0


def test_play_shows_steps_and_shaped_rewards(cli):
    played = cli("play", "mine", "--actions", SOLUTION, "--shaping", "linear", "--json").json
    history = played["history"]
    assert (played["success"], played["length"], played["return"]) == (True, 15, 1)
    assert [moment["step"] for moment in history] == [0] * 3 + [1] * 6 + [2] * 6 + [3]
    assert history[3]["atoms"] == ["(holding key)"]
    shaped = [history[time]["shaped_reward"] for time in (3, 4, 15)]
    assert shaped == pytest.approx([0.99 / 3, -0.01 / 3, 1 - 2 / 3])


def test_the_potential_is_kept_when_the_episode_is_cut_off(cli):
    options = "--episode-steps", 3, "--shaping", "linear", "--json"
    played = cli("play", "mine", "--actions", SOLUTION, *options).json
    assert (played["truncated"], played["history"][-1]["potential"]) == (True, pytest.approx(1 / 3))


def test_the_text_has_the_world_and_what_the_plan_waits_for(cli):
    last = cli("play", "mine", "--actions", "d d d").out.split("\n\n")[-2:]
    assert "#@....#....*#" in last[0]
    assert "time 3: down    step 1 of 3" in last[0]
    assert "1 (open-door): waits for (open door)" in last[0]
    assert last[1] == "stopped after 3 steps, with a return of 0\n"


def test_a_plan_file_can_be_piped_into_a_pddl_world(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("(TAKE-KEY)\nopen-door ; next\n(take-treasure)"))
    assert cli("play", "mine/domain.pddl", "mine/problem.pddl", "--json").json["success"]


def test_the_keyboard_takes_arrows_forgives_slips_and_quits(cli, monkeypatch):
    keys = iter(["\x1b[B", "x", "\xe0M", "1", "q"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.getchar", lambda: next(keys))
    finished = cli("play", "mine", "--json")
    assert [moment["action"] for moment in finished.json["history"]] == [
        None,
        "down",
        "right",
        "down",
    ]
    assert "'x' is not an action" in finished.err


def test_an_unknown_action_is_an_error_and_leaves_no_gif(cli):
    finished = cli("play", "mine", "--actions", "down rihgt", "--gif", "out.gif")
    assert (finished.status, Path("out.gif").exists()) == (2, False)
    assert "at time 1; did you mean 'right'?" in finished.err


@pytest.mark.parametrize(
    ("task", "actions", "frames"),
    [
        (["mine"], SOLUTION, 16),
        (["mine/domain.pddl", "mine/problem.pddl"], "take-key open-door", 3),
        (
            [
                "doorkey",
                "--env=MiniGrid-DoorKey-5x5-v0",
                "--labeller=planshape.envs.minigrid:doorkey",
            ],
            "left forward",
            3,
        ),
    ],
)
def test_a_gif_has_a_frame_for_each_moment(cli, task, actions, frames):
    assert cli("play", *task, "--actions", actions, "--gif", "out.gif").status == 0
    with Image.open("out.gif") as gif:
        assert gif.n_frames == frames


def test_a_long_gif_is_thinned_and_keeps_its_end(cli, monkeypatch):
    monkeypatch.setattr("planshape.inspection.gif.MOST_FRAMES", 5)
    cli("play", "mine", "--actions", SOLUTION, "--gif", "out.gif")
    with Image.open("out.gif") as gif:
        assert gif.n_frames == len([0, 4, 8, 12, 15])


def test_parameters_are_read_as_values(cli):
    out = cli("play", "minecraft-large", "--parameter", "size=17", "--actions", "").out
    assert out.startswith("#" * 19 + "\n")
    assert "NAME=VALUE" in cli("play", "minecraft-large", "--parameter", "size").err


def test_a_saved_policy_plays_its_task_and_is_doubted_on_another(cli):
    (run,) = planshape.train("mine", steps=20_000, seeds=1, jobs=1, quiet=True)
    run.policy.save("policy.npz")
    played = cli("play", "mine", "--policy", "policy.npz", "--json")
    assert (played.json["success"], played.json["length"], played.err) == (True, 15, "")
    elsewhere = cli("play", "mario", "--policy", "policy.npz", "--episode-steps", 3)
    assert "never met this start" in elsewhere.err
