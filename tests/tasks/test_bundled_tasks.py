"""The experts' models, tracked through their worlds."""

import subprocess
import sys

import pytest
from world_helpers import shortest, tracked_steps

from planshape import load_task
from planshape.tasks.task_file import bundled_tasks
from planshape.worlds.enumeration import enumerate_world
from planshape.worlds.optimal import solve

PLAN_LENGTHS = {
    "crafter": 18,
    "doorkey": 6,
    "flags": 17,
    "flags-incomplete": 13,
    "flags-incorrect": 17,
    "household": 7,
    "household-overplanned": 17,
    "mario": 4,
    "minecraft": 16,
    "minecraft-large": 16,
    "montezuma": 19,
    "montezuma-room": 6,
    "office": 3,
    "taxi": 4,
    "warehouse": 3,
}


def test_each_plan_has_its_described_length():
    assert {name: len(load_task(name).plan.subgoals) for name in bundled_tasks()} == PLAN_LENGTHS


@pytest.mark.parametrize(
    ("name", "verbs"),
    [
        ("mario", "go-down take-key go-up open-door"),
        (
            "household",
            "take-key unlock-green take-key unlock-blue charge enter-last-room reach-destination",
        ),
        (
            "minecraft",
            "cut-first-tree cut-tree cut-tree cut-tree make-plank make-plank make-plank make-stick "
            "make-stick make-wooden-pickaxe mine-stone make-stone-pickaxe mine-ore smelt "
            "make-shears cut-grass",
        ),
    ],
)
def test_the_expert_fixes_one_order(name, verbs):
    subgoals = load_task(name).plan.subgoals
    assert [subgoal.action.strip("()").split()[0] for subgoal in subgoals] == verbs.split()
    assert [subgoal.after for subgoal in subgoals[1:]] == [(n,) for n in range(len(subgoals) - 1)]


@pytest.mark.parametrize(
    "name", ["mario", "household", "household-overplanned", "minecraft", "office"]
)
def test_the_shortest_solution_takes_the_plan_from_nothing_to_its_end(name):
    task = load_task(name)
    steps = tracked_steps(task, shortest(task.open(0)))
    assert (steps[0], steps[-1]) == (0, PLAN_LENGTHS[name])


def step_on_reaching(name, *present, absent=None):
    task = load_task(name)
    world = task.open(0)

    def wanted(state, reward):
        return set(present) <= world.label(state) and absent not in world.label(state)

    return tracked_steps(task, shortest(world, wanted))[-1]


def test_the_useless_key_is_step_one_and_holding_it_is_not_the_second_key():
    assert tracked_steps(load_task("household"), "UUULLRRDDDRR") == [0] * 5 + [1] * 8


def test_the_last_room_is_not_credited_uncharged():
    assert step_on_reaching("household", "(in-last-room)", absent="(charged)") == 4


def test_a_key_with_no_detour_is_step_11():
    assert tracked_steps(load_task("household-overplanned"), "UUULL") == [0] * 5 + [11]


def test_the_detour_is_paid_a_step_at_a_time():
    assert tracked_steps(load_task("household-overplanned"), "DDDLLUUUUUU") == list(range(12))


def test_a_wooden_pickaxe_from_two_trees_is_step_10():
    assert step_on_reaching("minecraft", "(has wooden-pickaxe)") == 10


def test_rooms_that_late_steps_share_earn_nothing_early():
    task = load_task("flags")
    assert tracked_steps(task, "DLLLDD")[-1] == 0
    assert tracked_steps(task, "RRLLRRLL")[-1] <= 1


def test_coffee_and_mail_count_in_either_order():
    assert step_on_reaching("office", "(holding coffee)", absent="(holding mail)") == 1
    assert step_on_reaching("office", "(holding mail)", absent="(holding coffee)") == 1


@pytest.mark.parametrize(
    ("name", "in_model", "in_world"),
    [("flags-incorrect", "abcdef", "acdf"), ("flags-incomplete", "abcd", "abcdef")],
)
def test_the_flag_models_are_wrong_as_described(name, in_model, in_world):
    task = load_task(name)
    assert {name[-1] for name in task.plan.objects if name.startswith("flag")} == set(in_model)
    assert set(task.open(0).world.flags) == set(in_world)


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("domain.pddl", "flags flags-incorrect flags-incomplete"),
        ("domain.pddl", "minecraft minecraft-large"),
        ("problem.pddl", "minecraft minecraft-large"),
        ("map.txt", "household household-overplanned"),
    ],
)
def test_variants_of_a_task_keep_their_common_files_alike(file, names):
    assert len({(bundled_tasks()[name] / file).read_text() for name in names.split()}) == 1


@pytest.mark.parametrize(
    "name",
    sorted(
        PLAN_LENGTHS.keys()
        - {"crafter", "montezuma", "montezuma-room", "flags", "flags-incomplete", "minecraft-large"}
    ),
)
def test_success_is_what_ends_an_episode_with_a_reward_as_in_the_papers(name):
    world = load_task(name, parameters={"size": 5} if name == "doorkey" else {}).open(0)
    table = enumerate_world(world)
    arrivals = zip(table.outcome_state, table.outcome_reward, table.outcome_ends, strict=True)
    judged = set()
    for number, reward, ends in set(arrivals):
        state = table.states[number]
        judged.add(
            (world.verdict(state, world.label(state), reward, ends).success, ends and reward > 0)
        )
    assert judged == {(True, True), (False, False)}


def test_the_warehouse_is_the_world_that_it_was_tidied_from(shared):
    tasks = load_task("warehouse"), load_task(shared / "tasks/warehouse")
    ours, original = (enumerate_world(task.open(0)) for task in tasks)
    assert set(ours.states) == set(original.states)
    assert solve(ours, 0.99).start_value == pytest.approx(solve(original, 0.99).start_value)


def test_a_task_brings_its_settings():
    office, flags, taxi = map(load_task, ["office", "flags", "taxi"])
    assert (office.gamma, office.episode_steps) == (0.9, 1000)
    assert (flags.gamma, flags.goal_reward, flags.episode_steps) == (0.99, 600, 2000)
    assert (taxi.goal_reward, taxi.episode_steps) == (20, 200)


def test_doorkey_has_a_layout_for_each_seed():
    task = load_task("doorkey")
    starts = [tuple(task.open(seed).starts()) for seed in (0, 0, 1)]
    assert task.varies_with_seed
    assert starts[0] == starts[1] != starts[2]


def test_a_plain_world_loads_no_heavy_library():
    code = (
        "import sys, planshape; planshape.load_task('office').open(0);"
        "print(*sys.modules.keys() & {'gymnasium', 'numpy', 'numba', 'matplotlib', 'PIL'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
