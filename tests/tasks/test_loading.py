import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from shutil import rmtree

import pytest
from world_helpers import shortest

import planshape
from planshape import InputError, load_task
from planshape.tasks.scaffold import write_task
from planshape.worlds.optimal import optimal_value

PDDL = "mine/domain.pddl", "mine/problem.pddl"
CORRIDOR = """
from functools import cache

from parts.sizes import LENGTH


@cache
def goal():
    from parts import late

    return LENGTH + late.EXTRA


class Corridor:
    action_count = 1

    def __init__(self, prize=1):
        self.prize = prize

    def starts(self):
        return [0]

    def outcomes(self, state, action):
        return [(1, state + 1, self.prize * (state + 1 == goal()), state + 1 == goal())]

    def atoms(self, state):
        return []


made = Corridor()


def labeller(env, observation, info):
    return ["(holding key)"] if observation > 0 else []
"""
LAKE = """
import gymnasium as gym
from gymnasium.envs.toy_text import FrozenLakeEnv

gym.register("Strip-v0", entry_point="strip:Strip", max_episode_steps=7)
"""
STRIP = """
from gymnasium.envs.toy_text import FrozenLakeEnv

class Strip(FrozenLakeEnv):
    def __init__(self):
        super().__init__(desc=["SFG"], is_slippery=False)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A user's folder, with the task `mine` and a world spread over several modules."""
    home = tmp_path / "project"
    write_task(home / "mine")
    monkeypatch.chdir(home)
    Path("parts").mkdir()
    files = {"corridor": CORRIDOR, "parts/sizes": "LENGTH = 2", "parts/late": "EXTRA = 1"}
    for name, text in (files | {"lake": LAKE, "strip": STRIP}).items():
        Path(f"{name}.py").write_text(text)
    yield home
    for name in ("corridor", "parts", "parts.sizes", "parts.late"):
        sys.modules.pop(name, None)


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def value(task):
    return optimal_value(task.open(0), 0.5)


@pytest.mark.parametrize("source", ["mine", "mine/", "mine/task.toml", Path("mine")])
def test_a_folder_or_its_settings_name_a_task(source):
    task = load_task(source)
    assert (task.name, task.episode_steps, task.steps) == ("mine", 500, 100_000)
    assert len(shortest(task.open(0))) == 15


def test_pddl_is_its_own_world_however_it_is_given():
    plan = planshape.compile(*PDDL)
    plan.save("plan.json")
    Path("mine/task.toml").unlink()
    texts = [Path(file).read_text() for file in PDDL]
    for source in (PDDL, [PDDL], PDDL[::-1], texts, [plan], ["plan.json"], ["mine"]):
        task = load_task(*source)
        assert (task.gamma, task.episode_steps, value(task)) == (0.99, 2000, 0.5**2)


def test_other_pddl_can_be_the_world_and_brings_its_own_settings():
    Path("easy.pddl").write_text(Path(PDDL[1]).read_text().replace("(:init", "(:init (open door)"))
    task = load_task("mine", world=(PDDL[0], "easy.pddl"))
    assert (len(task.plan.plan), value(task), task.episode_steps) == (3, 1, 2000)


def test_keywords_override_the_tasks_settings():
    task = load_task("Office", gamma=1, slip=0.25, goal_reward=3, episode_steps=50)
    assert (task.gamma, task.slip, task.goal_reward, task.episode_steps) == (1, 0.25, 3, 50)
    assert load_task("minecraft-large", parameters={"size": 17}).open(0).world.shape == (19, 19)


def test_the_users_task_comes_before_a_bundled_one():
    Path("mine").rename("mario")
    assert len(load_task("mario").plan.plan) == 3
    Path("household").mkdir()
    assert len(load_task("household").plan.plan) == 7


@pytest.mark.parametrize("env", ["corridor:Corridor", "corridor:made", "corridor.py:Corridor"])
def test_a_world_is_found_from_the_current_directory(env):
    assert value(load_task(*PDDL, env=env)) == 0.5**2


def test_a_labeller_can_relabel_a_world():
    world = load_task(*PDDL, env="corridor:Corridor", labeller="corridor:labeller").open(0)
    assert (world.label(0), world.label(1)) == (set(), {"(holding key)"})


def test_paths_and_modules_can_be_taken_from_another_directory(project, monkeypatch):
    monkeypatch.chdir(project.parent)
    assert value(load_task(*PDDL, env="corridor:Corridor", directory=project)) == 0.5**2


def test_two_tasks_may_each_have_a_world_py():
    write_task("other")
    edit("other/world.py", 'float(symbol == "*")', '5.0 * (symbol == "*")')
    mine, other = load_task("mine"), load_task("other")
    assert [value(task) * 2**14 for task in (mine, other, mine)] == [1, 5, 1]


def test_an_edit_to_an_imported_module_is_seen_by_the_next_load_only():
    before = load_task(*PDDL, env="corridor:Corridor")
    edit("parts/late.py", "1", "2")
    after = load_task(*PDDL, env="corridor:Corridor")
    assert (value(before), value(after)) == (0.5**2, 0.5**3)
    assert before.fingerprint != after.fingerprint


def test_the_fingerprint_follows_the_world_and_not_its_place():
    prints = [load_task("mine").fingerprint]
    for change in [("mine/map.txt", "#k.", "#.k"), ("mine/world.py", "1.0", "1")]:
        edit(*change)
        prints.append(load_task("mine").fingerprint)
    prints += [
        load_task(*PDDL, env="corridor:Corridor", parameters={"prize": prize}).fingerprint
        for prize in (1, 2)
    ]
    prints.append(load_task(*PDDL).fingerprint)
    edit(PDDL[1], "(:init", "(:init (open door)")
    prints.append(load_task(*PDDL).fingerprint)
    assert len(set(prints)) == 7
    edit(PDDL[1], "(:init (open door)", "(:init")
    Path("mine").rename("moved")
    assert load_task("moved").fingerprint == prints[2]


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_the_fingerprint_of_a_registered_env_follows_its_own_code_alone():
    def fingerprint():
        return load_task(*PDDL, env="lake:Strip-v0", labeller="corridor:labeller").fingerprint

    first = fingerprint()
    edit("mine/world.py", "1.0", "1")
    load_task("mine")
    assert fingerprint() == first
    edit("strip.py", "SFG", "SFFG")
    assert fingerprint() != first


def test_the_fingerprint_of_a_gymnasium_env_is_the_same_in_another_process():
    code = "import planshape; print(planshape.load_task('taxi').fingerprint)"
    elsewhere = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert elsewhere.strip() == load_task("taxi").fingerprint


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_tasks_travel_to_a_worker_that_has_none_of_the_files(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    tasks = [
        load_task("mine"),
        load_task(*PDDL, world=PDDL),
        load_task(*PDDL, env="corridor:Corridor"),
        load_task(*PDDL, env="lake:Strip-v0", labeller="corridor:labeller"),
    ]
    corridor = import_module("corridor")
    tasks += [load_task(*PDDL, env=env) for env in (corridor.made, lambda: corridor.Corridor(8))]
    parcels = pickle.dumps([pickle.dumps(task) for task in tasks])
    monkeypatch.chdir(project.parent)
    rmtree(project)
    worker = """if True:
        import pickle, sys
        from planshape.worlds.optimal import optimal_value
        for parcel in reversed(pickle.load(sys.stdin.buffer)):
            print(optimal_value(pickle.loads(parcel).open(0), 0.5))
    """
    values = subprocess.check_output([sys.executable, "-c", worker], input=parcels).split()
    assert list(map(float, reversed(values))) == [0.5**14, 0.25, 0.25, 0.5, 0.25, 2]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (["houshold"], {}, "unknown task 'houshold'; did you mean 'household'"),
        (["x" * 300], {}, "unknown task"),
        (["gone.json"], {}, "cannot read gone.json"),
        (["gone/task.toml"], {}, "cannot read"),
        (["parts"], {}, "parts has no task.toml"),
        ([PDDL[0]], {}, "give a domain and a problem"),
        (["corridor.py"], {}, "not a compiled plan"),
        ([], {}, "got nothing"),
        ([""], {}, "name one task"),
        ([3], {}, "name one task"),
        (["a", "b", "c"], {}, "name one task"),
        (["mine"], {"gamma": 0}, "gamma must be a number above 0"),
        (["mine"], {"gamma": float("nan")}, "gamma must be"),
        (["mine"], {"gamma": "0.9"}, "gamma must be"),
        (["mine"], {"slip": 1.5}, "slip must be a probability"),
        (["mine"], {"goal_reward": float("inf")}, "goal_reward must be a positive"),
        (["mine"], {"episode_steps": 0}, "episode_steps must be a whole number"),
        (["mine"], {"episode_steps": True}, "episode_steps must be a whole number"),
        (["mine"], {"progress": "landmark"}, "did you mean 'landmarks'"),
        (
            ["mine"],
            {"parameters": {"layot": ""}},
            "KeyAndDoor parameter 'layot'; did you mean 'layout'",
        ),
        (["mine"], {"state": len}, "a world has its own states"),
        (["mine"], {"env": "Taxi", "world": PDDL}, "not both"),
        (["mine"], {"world": (PDDL[0], "gone.pddl")}, "cannot read gone.pddl"),
        (["mine"], {"world": [PDDL[0]]}, "a domain and a problem"),
        (PDDL, {"labeller": "corridor:labeller"}, "PDDL world takes no labeller"),
        (PDDL, {"env": "FrozenLak-v1"}, "did you mean 'FrozenLake-v1'"),
        (PDDL, {"env": "FrozenLake-v1"}, "needs a labeller"),
        (PDDL, {"env": "FrozenLake-v1", "labeller": "corridor"}, "as module:name"),
        (PDDL, {"env": "FrozenLake-v1", "labeller": "corridor:LENGTH"}, "is a function"),
        (PDDL, {"env": "FrozenLake-v1", "parameters": {"ice": 1}}, "'ice'"),
        (PDDL, {"env": "corridor.py"}, "as module:name"),
        (PDDL, {"env": "gone:World"}, "no module 'gone'"),
        (PDDL, {"env": "corridor:Coridor"}, "did you mean 'Corridor'"),
        (PDDL, {"env": "corridor:LENGTH"}, "2 is not a world"),
        (PDDL, {"env": "corridor:goal"}, "neither a Gymnasium env nor a world"),
        (PDDL, {"env": "corridor:labeller"}, "missing a required argument: 'env'"),
        (PDDL, {"env": "corridor:made", "parameters": {"prize": 2}}, "already made"),
    ],
)
def test_a_mistake_is_named(source, options, message):
    with pytest.raises(InputError, match=message):
        load_task(*source, **options)


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "message"),
    [
        ("task.toml", "gamma =", "gama =", 7, "unknown setting 'gama'; did you mean 'gamma'"),
        ("task.toml", "0.99", "99", 7, "gamma must be"),
        ("task.toml", "0.99", "0,99", 7, "Expected newline"),
        ("task.toml", "goal_reward", "Gamma", 7, "gamma is set twice"),
        ("task.toml", "gamma = 0.99", 'env = "Taxi"', 7, "not both"),
        ("world.py", "MOVES = {", "MOVES = = {", 7, "invalid syntax"),
        ("world.py", "from typing", "from typng", 3, "No module named 'typng'"),
        ("world.py", "layout.splitlines()", "layout.splt()", 24, "raised AttributeError"),
    ],
)
def test_a_mistake_in_a_file_has_its_line(file, old, new, line, message):
    edit(f"mine/{file}", old, new)
    with pytest.raises(InputError, match=f"{file}:{line}: .*{message}") as caught:
        load_task("mine")
    assert (Path(caught.value.file).name, caught.value.line) == (file, line)


def test_empty_settings_do_not_silently_make_the_model_the_world():
    Path("mine/task.toml").write_text("\n")
    with pytest.raises(InputError, match="the file is empty"):
        load_task("mine")


def test_a_mistake_in_a_map_names_its_file():
    write_task("plumber", like="mario")
    edit("plumber/map.txt", "#k#h", "#K#h")
    with pytest.raises(InputError, match=r"map\.txt: line 6 of the map has 'K'") as caught:
        load_task("plumber")
    assert (Path(caught.value.file), caught.value.line) == (Path("plumber/map.txt"), 6)


def test_files_saved_on_windows_give_the_same_task():
    clean = load_task("mine")
    edit("mine/task.toml", "episode_steps", "Episode-Steps")
    for file in Path("mine").iterdir():
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    saved = load_task("mine")
    assert (value(saved), saved.episode_steps) == (value(clean), 500)


def test_success_is_named_in_the_settings_or_on_the_command_line(cli):
    Path("mine/won.py").write_text("def won(world, state, info): return state.has_key")
    edit("mine/task.toml", "gamma =", 'success = "won:won"\ngamma =')
    play = ["play", "mine", "--actions", "down down down", "--json"]
    assert load_task("mine").success_rule == "function"
    assert cli(*play).json["success"]
    assert not cli(*play, "--success", "goal").json["success"]
    assert "did you mean 'reward'" in cli(*play, "--success", "rewrd").out


def test_a_pddl_world_is_judged_by_its_own_goal_and_not_the_models():
    Path("easy.pddl").write_text(
        Path(PDDL[1]).read_text().replace("holding treasure", "holding key")
    )
    task = load_task("mine", world=(PDDL[0], "easy.pddl"))
    world = task.open(0)
    (start,) = world.starts()
    ((_, state, *ending),) = world.outcomes(start, *world.actions(start))
    assert task.success_rule == "flag"
    assert world.verdict(state, world.label(state), *ending) == (True, False, True)


def test_a_worlds_numbers_are_reduced_to_what_matters_unless_asked_for_exactly():
    class Charger:
        action_count, starts = 1, (0,)

        def outcomes(self, charge, action):
            return [(1, charge + 1, 0, charge == 999)]

        def atoms(self, charge):
            return {"(charge)": charge / 10, "(out)": False}

    domain = """(define (domain d) (:predicates (out)) (:functions (charge))
      (:action plug :effect (assign (charge) 100))
      (:action leave :precondition (>= (charge) 50) :effect (out)))"""
    problem = "(define (problem p) (:domain d) (:init (= (charge) 0)) (:goal (out)))"
    task = load_task(domain, problem, env=Charger)
    reduced, exact = (each.open(0) for each in (task, task.with_exact_numbers()))
    assert len(set(map(exact.label, range(1000)))) == 1000
    assert len(set(map(reduced.label, range(1000)))) <= 4
    assert reduced.label(499) != reduced.label(500)
