"""Crafter (Hafner 2022) as a Gymnasium env, and labellers for it and for Craftax-Classic.

Their model is in domains/crafter, and a longer one in domains/craftax-survival.
"""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from planshape.envs.world_env import Info
from planshape.errors import InputError, require
from planshape.options import check_choice

_COUNTED = ("wood", "stone", "coal", "iron", "diamond")
_TOOLS = ("wood_pickaxe", "stone_pickaxe", "iron_pickaxe")
_CRAFTAX_PLACE_TABLE, _CRAFTAX_PLACE_FURNACE = 1, 16
"""Their places in Craftax-Classic's array of achievements."""
_CRAFTAX_DIAMOND, _CRAFTAX_TABLE, _CRAFTAX_FURNACE = 10, 11, 12
"""Their channels in its symbolic view."""
_CRAFTAX_VIEW = 7, 9, 21
_ROWS, _COLUMNS = np.mgrid[-3:4, -4:5].reshape(2, -1)
"""Of each tile in that view, counted from the player's."""
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
_KINDS_OF_TILE = 19
_ZOOM = 6


def labeller(env: object, observation: object, info: Info) -> dict[str, Any]:
    """Crafter's label, from the `info` that the game gives. With none, an episode is starting."""
    inventory = info.get("inventory") or dict.fromkeys(_COUNTED + _TOOLS, 0)
    done = info.get("achievements", {})
    return _label(inventory, done.get("place_table", 0) > 0, done.get("place_furnace", 0) > 0)


def craftax_labeller(state: Any, observation: object = None, info: object = None) -> dict[str, Any]:
    """Craftax-Classic's label, as arrays. `state` is the game's, or a batch of them."""
    done = state.achievements
    table, furnace = done[..., _CRAFTAX_PLACE_TABLE], done[..., _CRAFTAX_PLACE_FURNACE]
    return _label(vars(state.inventory), table, furnace)


def survival_labeller(state: Any, observation: Any, info: object = None) -> dict[str, Any]:
    """`craftax_labeller` for the longer model. It reads the map from the symbolic observation."""
    *batch, length = observation.shape
    rows, columns, channels = _CRAFTAX_VIEW
    if length < (size := rows * columns * channels):
        raise InputError(
            "this labeller needs the observation of Craftax-Classic-Symbolic, not one of shape "
            f"{tuple(observation.shape)}"
        )
    view = observation[..., :size].reshape(*batch, rows * columns, channels) > 0

    def sees(channel: int, where: Any = True) -> Any:
        return (view[..., channel] & where).any(axis=-1)

    held, clock, heading = state.inventory, state.timestep, state.player_direction[..., None]
    left, right, up, down = (1 * (heading == move) for move in range(1, 5))
    ahead = (down - up == _ROWS) & (right - left == _COLUMNS)
    in_reach, near = np.maximum(abs(_ROWS), abs(_COLUMNS)) <= 1, abs(_ROWS) + abs(_COLUMNS) <= 2
    packed = (held.wood > 0) & (held.coal > 0) & (held.iron > 0)
    at_table = packed & sees(_CRAFTAX_TABLE, in_reach)
    # Without the pickaxe, the sight of a diamond would credit all that the model puts before it.
    equipped = held.iron_pickaxe > 0
    return craftax_labeller(state) | {
        "(wood-sword)": held.wood_sword > 0,
        "(stone-sword)": held.stone_sword > 0,
        "(iron-sword)": held.iron_sword > 0,
        "(packed)": packed,
        "(at-table)": at_table,
        "(at-forge)": at_table & sees(_CRAFTAX_FURNACE, in_reach),
        "(ore)": equipped * (held.coal + held.iron),
        "(diamond-in-view)": equipped & sees(_CRAFTAX_DIAMOND),
        "(diamond-near)": equipped & sees(_CRAFTAX_DIAMOND, near),
        "(facing-diamond)": equipped & sees(_CRAFTAX_DIAMOND, ahead),
        # What is left, plus what a player who is awake has used up by now.
        "(water)": state.player_drink + clock // 21,
        "(food)": state.player_food + clock // 26,
        "(rest)": state.player_energy + clock // 31,
    }


def _label(inventory: Mapping[str, Any], table: Any, furnace: Any) -> dict[str, Any]:
    counts = {f"({name})": inventory[name] for name in _COUNTED}
    tools = {f"({name.replace('_', '-')})": inventory[name] > 0 for name in _TOOLS}
    return counts | tools | {"(table)": table, "(furnace)": furnace}


class CrafterEnv(gym.Env[NDArray[Any], int]):
    """The `crafter` package's game, with Gymnasium's API. Other keywords go to `crafter.Env`.

    With `view="nearby"`, an observation is small enough for a tabular learner: the kind of tile
    ahead of the player and on each side, and whether a table and a furnace are within reach.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(
        self, view: str = "pixels", render_mode: str | None = None, **options: Any
    ) -> None:
        check_choice("view", view, ["pixels", "nearby"])
        self.game = game = require("crafter", "Crafter").Env(**options)
        self.view, self.render_mode, self.max_steps = view, render_mode, game._length
        self.action_space = gym.spaces.Discrete(len(game.action_names))  # type: ignore[assignment]
        self.observation_space = (
            gym.spaces.Box(0, 255, game.observation_space.shape, np.uint8)
            if view == "pixels"
            else gym.spaces.MultiDiscrete([_KINDS_OF_TILE] * (1 + len(_SIDES)) + [2, 2])
        )
        game._balance_chunk = self._balance_chunk
        if view == "nearby":  # Drawing takes two thirds of a step.
            game._obs = type(None)  # It returns None, and unlike a lambda it can be pickled.

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[NDArray[Any], Info]:
        super().reset(seed=seed)
        self.game._seed, self.game._episode = int(self.np_random.integers(2**31 - 1)), 0
        self._frame = self.game.reset()
        player = self.game._player
        info = {"inventory": dict(player.inventory), "achievements": dict(player.achievements)}
        return self._observe(self.game._sem_view()), info

    def step(self, action: int) -> tuple[NDArray[Any], float, bool, bool, Info]:
        self._frame, reward, over, info = self.game.step(action)
        info["player_pos"] = info["player_pos"].copy()
        died = info["discount"] == 0
        return self._observe(info["semantic"]), reward, died, bool(over) and not died, info

    def render(self) -> Any:
        """The last frame, enlarged. Drawing it must not use up the game's random numbers."""
        dice = self.game._world.random
        state = dice.get_state()
        frame = self.game.render() if self._frame is None else self._frame
        dice.set_state(state)
        return frame.repeat(_ZOOM, 0).repeat(_ZOOM, 1)

    def action_name(self, action: int) -> str:
        return str(self.game.action_names[action])

    def _observe(self, tiles: NDArray[np.uint8]) -> Any:
        if self.view == "pixels":
            return self._frame
        player, bordered = self.game._player, np.pad(tiles, 1)
        x, y = player.pos + 1
        around = [bordered[x + right, y + down] for right, down in (player.facing, *_SIDES)]
        in_reach, _ = self.game._world.nearby(player.pos, 1)
        return np.array([*around, "table" in in_reach, "furnace" in in_reach], np.int64)

    def _balance_chunk(self, chunk: object, creatures: set[Any]) -> None:
        """The game removes creatures in the order of a set, so a seed would not repeat."""
        in_order = sorted(creatures, key=lambda creature: tuple(creature.pos))
        type(self.game)._balance_chunk(self.game, chunk, in_order)
