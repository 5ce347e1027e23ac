import json
from pathlib import Path

import pytest
from world_helpers import shortest, walk

from planshape import InputError, LimitError, load_task
from planshape.worlds.bundled.flags import FlagMaze
from planshape.worlds.bundled.household import Household
from planshape.worlds.bundled.mario import Mario
from planshape.worlds.bundled.minecraft import LargeMinecraft, Minecraft
from planshape.worlds.enumeration import enumerate_world


@pytest.mark.parametrize(("name", "world"), [("household", Household()), ("mario", Mario())])
def test_episodes_recorded_from_the_original_replay_exactly(name, world):
    lines = (Path(__file__).parent / "recorded" / f"{name}-episodes.jsonl").read_text().splitlines()
    assert len(lines) == 40
    for episode in map(json.loads, lines):
        *before, last = steps = walk(world, episode["actions"])
        cells = ["{},{}".format(*world.cell(state)) for state, _, _ in steps]
        assert cells == episode["cells"].split()
        assert last[1:] == (episode["reward"], episode["terminated"])
        assert {step[1:] for step in before} == {(0.0, False)}


@pytest.mark.parametrize(
    ("name", "length"), [("mario", 34), ("household", 79), ("minecraft", 78), ("office", 29)]
)
def test_the_shortest_solution_is_the_published_one(name, length):
    assert len(shortest(load_task(name).open(0))) == length


def test_all_six_flags_take_95_moves():
    assert len(shortest(FlagMaze(), lambda state, reward: reward == 600)) == 95


def test_the_maze_pays_100_for_each_flag_held():
    world = FlagMaze({"d": (8, 3), "x": (5, 3)})
    assert walk(world, "DLLLDDDDD")[-1][1:] == (0, True)
    state, reward, terminated = walk(world, "LDLLDDRRLLDDD")[-1]
    assert (reward, terminated) == (200, True)
    assert sorted(world.atoms(state)) == ["(at room-d)", "(taken flag-d)", "(taken flag-x)"]


@pytest.mark.parametrize("place", [(13, 0), (5, 4), [1], "a1", 7, None])
def test_a_flag_must_be_in_the_maze_and_off_the_start(place):
    with pytest.raises(InputError, match="flag 'a' needs a"):
        FlagMaze({"a": place})


def test_household_has_the_states_that_its_rules_allow():
    # Doors locked: 36 + 3 × 37. Green open: 89 + 2 × 90. Both open, with or without the orange
    # key: 98 + 99 + 2 × 25 uncharged, and 99 + 100 + 2 × 26 charged.
    assert len(enumerate_world(Household()).states) == 147 + 269 + 247 + 251


def crafted(row, moves, **options):
    """What is held after `moves` on a one-row map, with the last reward and termination."""
    world = Minecraft(row, **options)
    state, reward, terminated = walk(world, moves)[-1]
    return {atom[5:-1] for atom in world.atoms(state)}, reward, terminated


def test_a_tree_is_not_cut_while_wood_is_held():
    assert crafted("@WWBWG", "RRRL")[0] == {"plank-1", "wood-1"}


def test_a_tree_gives_wood_once_unless_trees_are_endless():
    assert crafted("@WB.WG", "RRL")[0] == {"plank-1"}
    assert crafted("@WB.WG", "RRL", endless_trees=True)[0] == {"plank-1", "wood-1"}


def test_a_station_does_nothing_while_its_product_is_held():
    assert crafted("@WBWBWG", "RRRR")[0] == {"plank-1", "wood-1"}


def test_using_up_the_last_wood_ends_the_episode():
    assert crafted("@WBG", "R") == ({"wood-1"}, 0, False)
    assert crafted("@WBG", "RR") == ({"plank-1"}, 0, True)


def test_lava_ends_the_episode():
    assert crafted("@LG", "R") == (set(), 0, True)


@pytest.mark.parametrize("symbol", "SIG")
def test_a_resource_blocks_without_its_tool(symbol):
    world = Minecraft(f"@{symbol}G")
    assert world.cell(walk(world, "R")[0][0]) == (0, 0)


def test_the_whole_crafting_chain_wins():
    row = "@WBTWBASWBTAIWFAG"
    assert crafted(row, "R" * 16) == (
        {"wooden-pickaxe", "stone-pickaxe", "shears", "grass"},
        1,
        True,
    )


def test_large_minecraft_has_over_a_million_states():
    """Counted without the useless items, each of which doubles the states off its own cell."""
    layout = LargeMinecraft().render(LargeMinecraft().starts()[0])
    bare = Minecraft(layout.replace("?", "#"), endless_trees=True)
    assert layout.count("?") == 6
    assert len(enumerate_world(bare).states) * 2**6 > 1_000_000
    with pytest.raises(LimitError, match="more than 30,000 states"):
        enumerate_world(LargeMinecraft(), limit=30_000)


@pytest.mark.parametrize("seed", range(5))
def test_every_large_map_can_be_solved(seed):
    layout = "\n".join(LargeMinecraft(17, seed).layout.rows)
    assert len(layout.split()) == 19
    assert shortest(Minecraft(layout.replace("?", "."), endless_trees=True))


def test_a_map_seed_always_gives_the_same_map():
    maps = [tuple(LargeMinecraft(map_seed=seed).layout.rows) for seed in (0, 0, 1)]
    assert maps[0] == maps[1] != maps[2]
    assert maps[0][17] == "#....?.........@....#"


@pytest.mark.parametrize("given", [{"size": 5}, {"size": 10**6}, {"size": "19"}, {"map_seed": -1}])
def test_large_minecraft_refuses_other_parameters(given):
    with pytest.raises(InputError, match=f"{next(iter(given))} must be a whole number"):
        LargeMinecraft(**given)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("@.*\n..", "line 2 of the map is 2 cells wide"),
        ("\n@.*\n.x.", "line 3 of the map has 'x'"),
        ("..*", "needs one start"),
        ("", "needs one start"),
        ("@..", r"no '\*'"),
    ],
)
def test_a_wrong_map_is_refused_with_its_line(layout, message):
    with pytest.raises(InputError, match=message):
        Household(layout)


def test_a_map_may_be_indented_padded_and_saved_on_windows():
    assert Household("\r\n  @.g \r\n\t.C*\r\n\r\n").layout.rows == ["@.g", ".C*"]


def test_the_text_shows_what_has_changed():
    world = Mario()
    state = walk(world, "RRRRDDDDDLLLLU")[-1][0]
    assert world.render(state).split()[2:6] == ["#####x#T###"] * 3 + ["#@#h#x#T###"]
