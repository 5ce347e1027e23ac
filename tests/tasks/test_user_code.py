"""A task is the user's code as it is now, in whichever process it is opened."""

import json
import os
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from planshape import InputError, load_task
from planshape.tasks.scaffold import write_task
from planshape.worlds.optimal import optimal_value

MODEL = (
    "(define (domain d) (:predicates (out)) (:action leave :effect (out)))",
    "(define (problem p) (:domain d) (:goal (out)))",
)
RULES = """
PAY = 1.0

def pay():
    return PAY

def set_pay(value):
    global PAY
    PAY = value
"""
# Each line uses something that a plain cloudpickle loses, refuses or orders by chance.
MAZE = """
import threading
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache, singledispatch
from random import choice
from typing import NamedTuple

import rules

LOCK, NAMES = threading.Lock(), {"ann", "bob", "cy", "di"}
SIZES = {name: len(name) for name in NAMES}

class Move(Enum):
    LEFT, RIGHT = ("left", -1), ("right", 1)

    def __init__(self, word, step):
        self.step = step

@dataclass(frozen=True)
class Cell:
    x: int

    def is_wall(self):
        return self in WALLS

class Exit(NamedTuple):
    x: int

    def is_open(self):
        return self in EXITS

WALLS, EXITS = {Cell(-1)}, {Exit(2)}

@singledispatch
def step_of(move):
    return move.step

@lru_cache(maxsize=None)
def moved(cell, move):
    after = Cell(cell.x + step_of(move))
    return cell if after.is_wall() else after

class Maze:
    action_count = 2

    @cached_property
    def moves(self):
        return list(Move)

    def starts(self):
        return {(Cell(0), name) for name in NAMES if SIZES[name]}

    def outcomes(self, state, action):
        with LOCK:
            after = moved(state[0], self.moves[action])
        out = Exit(after.x).is_open()
        return [(0.25, (after, name), rules.pay() * out, out) for name in NAMES]

    def atoms(self, state):
        return {"(out)": state[0].x == 2}

    def render(self, state):
        return choice("ab")

class Doubled(Maze):
    def __init__(self):
        rules.PAY = 2.0
"""
CORRIDOR = """
import gymnasium as gym
import rules

class Corridor(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {"atoms": []}

    def step(self, action):
        return 1, rules.PAY, True, False, {"atoms": ["(out)"]}
"""
WORKER = """
import pickle, sys
from planshape.worlds.optimal import optimal_value
for task in map(pickle.loads, pickle.load(sys.stdin.buffer)):
    opened = task.open(0)
    if hasattr(opened, "outcomes"):
        print(optimal_value(opened, 0.5))
    else:
        opened.reset(0)
        print(float(opened.step(0)[1]))
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(home)
    for name, text in {"rules": RULES, "maze": MAZE, "hall": CORRIDOR}.items():
        Path(f"{name}.py").write_text(text)
    yield home
    for name in ("rules", "maze", "hall", "world"):
        sys.modules.pop(name, None)


def in_a_worker(*tasks):
    """What each task pays, in a process that can see none of the user's files."""
    parcels = pickle.dumps([pickle.dumps(task) for task in tasks])
    line = [sys.executable, "-P", "-c", WORKER]
    return list(map(float, subprocess.check_output(line, input=parcels, cwd="..").split()))


def test_a_worker_runs_the_code_as_it_is_in_memory(home, monkeypatch):
    named = [load_task(*MODEL, env=f"maze:{name}") for name in ("Maze", "Doubled")]
    monkeypatch.syspath_prepend(home)
    maze = import_module("maze")
    maze.rules.PAY = 6.0
    changed = [load_task(*MODEL, env=env) for env in (maze.Maze, maze.Maze(), "maze:Maze")]
    assert in_a_worker(*named, *changed) == [0.5, 1, 3, 3, 3]


def test_a_worker_knows_the_envs_that_only_the_caller_registered(home, monkeypatch):
    import gymnasium as gym
    import minigrid  # noqa: F401

    monkeypatch.syspath_prepend(home)
    monkeypatch.setitem(
        gym.registry, "Hall-v3", gym.envs.registration.EnvSpec("Hall-v3", "hall:Corridor")
    )
    import_module("rules").PAY, version = 7.0, 3

    class Holder(gym.Wrapper):
        def __init__(self):
            super().__init__(gym.make(f"Hall-v{version}"))

    tasks = [load_task(*MODEL, env=env) for env in ("Hall", lambda: gym.make("Hall-v3"), Holder)]
    grid = load_task(*MODEL, env=lambda: gym.make("MiniGrid-Empty-5x5-v0"), labeller=lambda *_: [])
    assert in_a_worker(*tasks, grid) == [7, 7, 7, 0]


@pytest.mark.parametrize(
    "make", ["random.Random", "np.random.default_rng", "np.random.RandomState"]
)
def test_a_modules_own_generator_starts_each_run_alike(make):
    Path("rules.py").write_text(f"import random, numpy as np\nDICE = {make}(5)")
    Path("hall.py").write_text(CORRIDOR.replace("rules.PAY", "rules.DICE.random()"))

    def first_reward(task):
        box = task.open(0)
        box.reset(0)
        return box.step(0)[1]

    task = load_task(*MODEL, env="hall:Corridor")
    assert (
        first_reward(task) == first_reward(task) == first_reward(pickle.loads(pickle.dumps(task)))
    )


def test_unpickling_a_task_leaves_the_original_classes_alone(home, monkeypatch):
    monkeypatch.syspath_prepend(home)
    maze = import_module("maze")
    copy = pickle.loads(pickle.dumps(load_task(*MODEL, env=maze.Maze)))
    maze.rules.set_pay(4.0)
    assert (optimal_value(maze.Maze(), 0.5), optimal_value(copy.open(0), 0.5)) == (2, 0.5)


def test_an_error_in_a_worker_still_has_the_users_line():
    Path("rules.py").write_text(RULES.replace("return PAY", "return PAY / 0"))
    copy = pickle.loads(pickle.dumps(load_task(*MODEL, env="maze:Maze")))
    with pytest.raises(InputError, match=r"rules\.py:5: .*ZeroDivisionError"):
        optimal_value(copy.open(0), 0.5)


def test_what_cannot_be_sent_says_so_and_can_still_be_resumed():
    Path("rules.py").write_text(RULES + "STREAM = (n for n in range(3))")
    first, second = (load_task(*MODEL, env="maze:Maze") for _ in range(2))
    assert first.fingerprint == second.fingerprint
    with pytest.raises(InputError, match=r"cannot be sent to a worker.*generator"):
        pickle.dumps(first)


def test_loading_leaves_the_callers_modules_and_path_alone(home, monkeypatch):
    write_task("vault")
    Path("world.py").write_text("MINE = True")
    monkeypatch.syspath_prepend(home)
    mine, path = import_module("world"), list(sys.path)
    tasks = load_task("vault"), load_task(*MODEL, env="maze:Maze")
    assert [optimal_value(task.open(0), 1.0) for task in tasks] == pytest.approx([1, 1])
    assert (sys.modules["world"], sys.path) == (mine, path)
    assert not {"maze", "rules"} & sys.modules.keys()


def test_a_users_file_does_not_hide_the_standard_library(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    Path("colorsys.py").write_text("1 / 0")
    Path("rules.py").write_text(f"import colorsys\n{RULES}")
    assert optimal_value(load_task(*MODEL, env="maze:Maze").open(0), 0.5) == 0.5


def test_an_edit_to_a_module_found_by_a_path_trick_changes_the_fingerprint(home):
    rules = Path("rules.py").rename(home.parent / "rules.py")
    Path("maze.py").write_text(f"import sys\nsys.path.append({str(home.parent)!r})\n{MAZE}")
    tasks = []
    for text in (RULES, RULES, RULES.replace("1.0", "8.0"), RULES + "# A note."):
        rules.write_text(text)
        tasks.append(load_task(*MODEL, env="maze:Maze"))
    assert [tasks[0].fingerprint == task.fingerprint for task in tasks] == [1, 1, 0, 0]
    assert [optimal_value(task.open(0), 0.5) for task in tasks] == [0.5, 0.5, 4, 0.5]


@pytest.mark.parametrize("by_name", [False, True])
def test_a_change_in_memory_changes_the_fingerprint(home, monkeypatch, by_name):
    monkeypatch.syspath_prepend(home)
    maze, prints = import_module("maze"), []
    for change in [
        lambda: None,
        lambda: maze.rules.set_pay(3.0),
        lambda: maze.WALLS.add(maze.Cell(9)),
        lambda: setattr(maze.Move.LEFT, "step", -2),
        lambda: setattr(maze.Maze, "atoms", lambda self, state: []),
        lambda: None,
    ]:
        change()
        prints.append(load_task(*MODEL, env="maze:Maze" if by_name else maze.Maze).fingerprint)
    assert (len(set(prints)), prints[-2]) == (5, prints[-1])


def test_the_success_rule_and_a_closures_values_are_in_the_fingerprint():
    def beyond(x):
        return lambda world, state, info: state[0].x > x

    rules = [None, "reward", beyond(0), beyond(1), beyond(1)]
    tasks = [load_task(*MODEL, env="maze:Maze", success=rule) for rule in rules]
    assert len({task.fingerprint for task in tasks}) == 4
    assert [task.success_rule for task in tasks[:3]] == ["goal", "reward", "function"]


def test_runs_and_fingerprints_do_not_depend_on_the_hash_seed():
    Path("script.py").write_text(f"""if True:
        import json, planshape
        named = planshape.load_task(*{MODEL}, env="maze:Maze")
        import maze
        maze.SIZES = dict(sorted(maze.SIZES.items()))
        given = planshape.load_task(*{MODEL}, env=maze.Maze())
        world = given.open(0)
        starts = list(world.starts())
        order = repr([starts, world.outcomes(starts[0], 1)])
        print(json.dumps([named.fingerprint, given.fingerprint, order]))
    """)
    first, second = (
        subprocess.check_output(
            [sys.executable, "script.py"], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert json.loads(first) == json.loads(second)


def test_a_constant_copied_from_one_of_the_callers_modules_is_in_the_fingerprint(home, monkeypatch):
    Path("hall.py").write_text(
        CORRIDOR.replace("import rules", "from rules import PAY").replace("rules.", "")
    )
    monkeypatch.syspath_prepend(home)
    rules, prints = import_module("rules"), []
    for rules.PAY in (1.0, 2.0, 1.0):
        prints.append(load_task(*MODEL, env="hall:Corridor").fingerprint)
    assert prints[0] == prints[2] != prints[1]


COUNTING = """
from enum import Enum
import gymnasium as gym
import rules

Side, steps, seen = Enum("Side", "IN OUT"), 0, []
OPEN_FILE = (line for line in ())

def by_global(env, cell, info):
    global steps
    steps += 1
    return {"(out)": steps > 2}

def by_module(env, cell, info):
    rules.set_pay(rules.PAY + 1)
    return {"(out)": rules.PAY > 3}

def closure():
    seen = []
    return lambda env, cell, info: seen.append(cell) or {"(out)": len(seen) > 2}

by_closure = closure()

def by_import(env, cell, info):
    import counting
    assert counting.__spec__.origin == __file__
    counting.seen.append(cell)
    return {"(out)": len(seen) > 2 and env.side is counting.Side.IN}

def by_name(env, cell, info):
    return globals()["by_" + "global"](env, cell, info)

class Hall(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    side = Side.IN

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 0, False, False, {}
"""


@pytest.mark.parametrize("kind", ["global", "module", "closure", "import", "name"])
def test_no_two_envs_share_a_labellers_memory(kind):
    """Each labeller reports the goal from its third call on. Loading the task makes the first."""
    Path("counting.py").write_text(COUNTING)
    task = load_task(*MODEL, env="counting:Hall", labeller=f"counting:by_{kind}")
    for _ in range(2):
        boxes = [box := task.open(0), box.copy(), box.copy()]
        assert [box.reset(0).label for box in boxes] == [set()] * 3
        assert [box.step(0)[0].label for box in boxes] == [{"(out)"}] * 3
    sys.modules.pop("counting", None)


def test_the_first_env_runs_the_callers_own_objects(home, monkeypatch):
    monkeypatch.syspath_prepend(home)
    corridor, seen = import_module("hall").Corridor, []
    box = load_task(*MODEL, env=corridor, labeller=lambda *given: seen.append(given[1]) or []).open(
        0
    )
    box.step(0), box.copy().step(0)
    assert (type(box.env), seen) == (corridor, [0, 1])


@pytest.mark.parametrize("module", ["random", "numpy.random"])
def test_a_function_imported_from_a_global_generator_follows_its_seed_in_a_copy(module):
    Path("hall.py").write_text(
        f"from {module} import random\n" + CORRIDOR.replace("rules.PAY", "random()")
    )
    task, rewards = load_task(*MODEL, env="hall:Corridor"), set()
    for box in (task.open(0), task.open(0), pickle.loads(pickle.dumps(task)).open(0)):
        import_module(module).seed(3)
        rewards.add(box.step(0)[1])
    assert len(rewards) == 1


@pytest.mark.parametrize("module", ["random", "numpy.random"])
def test_an_env_that_draws_its_map_has_the_same_one_in_evaluation(module):
    draws = f"    def __init__(self):\n        self.map = random()\nfrom {module} import random"
    Path("hall.py").write_text(CORRIDOR + draws)
    box = load_task(*MODEL, env="hall:Corridor").open(0)
    import_module(module).random()
    assert box.copy().env.map == box.env.map


def test_a_module_that_reset_imports_by_a_computed_name_reaches_a_worker():
    Path("level_1.py").write_text("PAY = 4")
    loads = "global rules; rules = __import__(f'level_{1}'); return 0,"
    Path("hall.py").write_text(CORRIDOR.replace("return 0,", loads))
    assert in_a_worker(load_task(*MODEL, env="hall:Corridor")) == [4]


def test_a_module_that_exits_is_named_with_its_line():
    Path("rules.py").write_text("import sys\nsys.exit('usage: rules FILE')")
    with pytest.raises(InputError, match=r"rules\.py:2: importing maze raised SystemExit: usage"):
        load_task(*MODEL, env="maze:Maze")
