import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPECTED = {
    "array_jax.py": r"each plan step: \[ *\d+ +[1-9]\d* +[1-9]\d*\]",
    "array_numpy.py": r"\[2 2 3 3\]",
    "gymnax_rollout.py": r"[1-9]\d* of \d+ random episodes arrived",
    "minigrid_ppo.py": r"\d+ of the last \d+ episodes reached the goal",
    "own_env.py": r"shaping linear: success 1\.0\nshaping none: success 0\.0",
    "taxi_per_episode.py": r"\(drop-off (red|green|yellow|blue)\)",
    "vector_cartpole.py": r"\(roll\) in [1-9]\d*% of \d+ random episodes",
    "tracker_alone.py": r"(?s)step 1 of 3.*step 2 of 3.*step 3 of 3",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_an_example_runs(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "1024"])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert re.search(EXPECTED[name], capsys.readouterr().out)


def test_the_ppo_example_names_the_package_that_it_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(SystemExit, match="pip install stable-baselines3"):
        runpy.run_path(str(EXAMPLES / "minigrid_ppo.py"))
