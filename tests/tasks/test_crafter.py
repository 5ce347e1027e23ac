"""The bundled model of Crafter, held against the real game."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import planshape
from planshape.envs.crafter import CrafterEnv, survival_labeller
from planshape.shaping.labels import LabelReader
from planshape.worlds.pddl_world import PddlWorld

pytest.importorskip("crafter")

PLAN = planshape.ready_made("crafter")[0]
MINED = {"chop": "tree"} | {f"mine-{ore}": ore for ore in ("stone", "coal", "iron", "diamond")}


def read(report):
    return LabelReader(PLAN.signature, exact=True)(report)


def perform(env, deed):
    """Take the game's own action for a model action, with what it needs put beside the player."""
    game, name = env.game, deed.strip("()")
    player, world = game._player, game._world
    for creature in set(world.objects) - {player}:
        world.remove(creature)
    player.inventory.update(health=9, food=9, drink=9)
    x, y = player.pos
    world[x, y + 1] = MINED.get(name, "grass")
    for side, station in [(-1, "table"), (1, "furnace")]:
        world[x + side, y] = station if player.achievements[f"place_{station}"] else "grass"
    return env.step(game.action_names.index("do" if name in MINED else name.replace("-", "_")))


def test_each_action_of_the_plan_is_one_plan_step_in_the_game():
    plan, labeller = planshape.ready_made("crafter")
    env = CrafterEnv()
    tracker, (seen, info) = plan.tracker(), env.reset(seed=0)
    steps = [tracker.reset(labeller(env, seen, info))]
    for deed in plan.plan:
        seen, *_, info = perform(env, deed)
        steps.append(tracker.update(labeller(env, seen, info)))
    assert (steps, info["inventory"]["diamond"]) == (list(range(19)), 1)


@pytest.mark.parametrize("seed", range(3))
def test_the_model_predicts_what_any_action_does_and_when_it_fails(seed):
    plan, labeller = planshape.ready_made("crafter")
    model, env, dice = PddlWorld(plan.domain, plan.problem), CrafterEnv(), Random(seed)
    (state,), done = model.starts(), False
    info = env.reset(seed=seed)[1]
    while not done:
        deed = model.action_name(action := dice.randrange(model.action_count))
        if info["inventory"].get(deed.strip("()").replace("chop", "wood").split("mine-")[-1]) == 9:
            continue  # The game holds at most nine of a kind, which no plan comes near.
        if action in model.actions(state):
            ((_, state, _, done),) = model.outcomes(state, action)
        seen, *_, info = perform(env, deed)
        assert read(labeller(env, seen, info)) == read(model.atoms(state))


@pytest.mark.parametrize("view", ["pixels", "nearby"])
def test_it_is_a_gymnasium_env(view):
    check_env(CrafterEnv(view), skip_render_check=True)


@pytest.mark.parametrize("view", ["pixels", "nearby"])
def test_a_seed_repeats_its_episode_whether_or_not_it_is_watched(view):
    def episode(watched):
        env = CrafterEnv(view)
        env.reset(seed=1)
        for _ in range(300):
            env.game._player.health = 9
            yield env.step(0)[4]["semantic"].tobytes()
            if watched:
                env.render()

    assert list(episode(False)) == list(episode(True))


def test_death_terminates_and_the_games_own_limit_truncates():
    env = CrafterEnv(length=2)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]
    env.reset(seed=0)
    env.game._player.health = 0
    assert env.step(0)[2:4] == (True, False)


def test_the_craftax_labeller_reads_the_games_state_under_jit_and_in_a_batch():
    jax = pytest.importorskip("jax")
    states = pytest.importorskip("craftax.craftax_classic.envs.craftax_state")
    from craftax.craftax_classic.constants import Achievement

    done = np.zeros((2, len(Achievement)), bool)
    done[0, Achievement.PLACE_TABLE.value] = done[1, Achievement.PLACE_FURNACE.value] = True
    held = dict.fromkeys(states.Inventory.__dataclass_fields__, np.zeros(2, int))
    held |= {"wood": np.array([3, 0]), "stone_pickaxe": np.array([0, 2])}
    parts = dict.fromkeys(states.EnvState.__dataclass_fields__)
    batch = states.EnvState(**parts | {"inventory": states.Inventory(**held), "achievements": done})
    labeller = planshape.ready_made("craftax")[1]
    for labels in (labeller(batch, None, {}), jax.jit(jax.vmap(labeller))(batch)):
        assert [read({name: part[n].item() for name, part in labels.items()}) for n in (0, 1)] == [
            {"(table)", "(= (wood) 3)"},
            {"(furnace)", "(stone-pickaxe)"},
        ]


@pytest.fixture(scope="module")
def survival_label():
    """The survival label of a Craftax game, as it renders. Tiles are placed from the player's."""
    jax = pytest.importorskip("jax")
    craftax = pytest.importorskip("craftax.craftax_env")
    from craftax.craftax_classic.constants import Action, BlockType

    game = craftax.make_craftax_env_from_name("Craftax-Classic-Symbolic-v1", auto_reset=False)
    shapes = jax.eval_shape(game.reset, jax.random.PRNGKey(0))[1]
    blank = jax.tree.map(lambda part: np.zeros(part.shape, part.dtype), shapes)
    labeller = jax.jit(lambda state: survival_labeller(state, game.get_obs(state)))

    def label(held, heading="UP", **tiles):
        grid = np.full((64, 64), BlockType.GRASS.value)
        for kind, (down, right) in tiles.items():
            grid[30 + down, 30 + right] = BlockType[kind].value
        state = blank.replace(
            map=grid,
            player_position=np.array([30, 30]),
            player_direction=Action[heading].value,
            inventory=blank.inventory.replace(**dict.fromkeys(held.split(), np.int32(1))),
        )
        return {name.strip("()") for name, value in labeller(state).items() if value}

    return label


@pytest.mark.parametrize(
    ("heading", "place", "expected"),
    [
        ("UP", (4, 0), []),
        ("UP", (0, -5), []),
        ("UP", (3, -4), ["diamond-in-view"]),
        ("UP", (1, 0), ["diamond-in-view", "diamond-near"]),
        ("LEFT", (0, -2), ["diamond-in-view", "diamond-near"]),
        *[
            (heading, place, ["diamond-in-view", "diamond-near", "facing-diamond"])
            for heading, place in [("UP", (-1, 0)), ("DOWN", (1, 0)), ("RIGHT", (0, 1))]
        ],
    ],
)
def test_a_diamond_counts_only_in_view_and_with_the_pickaxe(
    survival_label, heading, place, expected
):
    assert survival_label("iron_pickaxe", heading, DIAMOND=place) == {"iron-pickaxe", *expected}
    assert survival_label("", heading, DIAMOND=place) == set()


def test_the_forge_is_a_table_and_a_furnace_in_reach_of_a_packed_player(survival_label):
    def at(held, table, furnace):
        return survival_label(held, CRAFTING_TABLE=table, FURNACE=furnace) - {*held.split()}

    assert at("wood coal iron", (1, 1), (-1, 0)) == {"packed", "at-table", "at-forge"}
    assert at("wood coal iron", (1, 1), (-2, 0)) == {"packed", "at-table"}
    assert at("wood coal iron", (0, 2), (-1, 0)) == {"packed"}
    assert at("wood coal", (1, 1), (-1, 0)) == set()


def test_the_survival_plan_has_every_action_of_the_crafter_plan():
    survival = planshape.ready_made("craftax-survival")[0]
    assert (survival.size, Counter(PLAN.plan) - Counter(survival.plan)) == (63, Counter())


def test_the_survival_labeller_refuses_pixels():
    with pytest.raises(planshape.InputError, match="Craftax-Classic-Symbolic"):
        survival_labeller(None, np.zeros((63, 63, 3)))
