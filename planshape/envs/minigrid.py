"""Ready-made labellers for MiniGrid, and a view of it that suits a small network.

The labellers read the env's state and not its observation, so they work under any wrapper. Each
labeller's model is in the folder of the same name under domains/.
"""

from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_PORTABLE = ("key", "ball", "box")

# MiniGrid's (object, state) codes: unseen, empty, wall, a door open, shut and locked, key, ball,
# box and goal.
_KINDS = [(0, 0), (1, 0), (2, 0), (4, 0), (4, 1), (4, 2), (5, 0), (6, 0), (7, 0), (8, 0)]
_ONE_HOT = np.zeros((11, 3, len(_KINDS)), np.float32)
_ONE_HOT[*zip(*_KINDS, strict=True), range(len(_KINDS))] = 1

_COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
_WORDS = (*_COLOURS, *_PORTABLE, "door")
# For each code of object, colour and state: the bits above, one for each of floor, lava and the
# four ways that the agent may face, and those of a floor's, door's or portable thing's colour.
_CELL_BITS = np.zeros((11, len(_COLOURS), 4, len(_KINDS) + 6 + len(_COLOURS)), np.float32)
for _bit, (_thing, _state) in enumerate([*_KINDS, (3, 0), (9, 0), *((10, d) for d in range(4))]):
    _CELL_BITS[_thing, :, _state, _bit] = 1
_CELL_BITS[3:8, :, :, -len(_COLOURS) :] = np.eye(len(_COLOURS))[:, None]
_STRIDES = np.array([len(_COLOURS) * 4, 4, 1])


def unlock(env: Any, observation: object, info: dict[str, Any]) -> list[str]:
    world = env.unwrapped
    return _basics(world, _only_door(world))


def unlock_pickup(env: Any, observation: object, info: dict[str, Any]) -> list[str]:
    world = env.unwrapped
    return _two_rooms(world, _only_door(world))


def doorkey(env: Any, observation: object, info: dict[str, Any]) -> list[str]:
    world = env.unwrapped
    atoms = _two_rooms(world, _only_door(world))
    underfoot = world.grid.get(*world.agent_pos)
    if underfoot and underfoot.type == "goal":
        atoms.append("(on goal)")
    return atoms


def blocked_unlock_pickup(env: Any, observation: object, info: dict[str, Any]) -> list[str]:
    world = env.unwrapped
    door = _only_door(world)
    atoms = _two_rooms(world, door)
    x, y = door.cur_pos
    obstacle = world.grid.get(x - 1, y)
    if "(holding ball)" not in atoms and not (obstacle and obstacle.type == "ball"):
        atoms.append("(aside ball)")
    return atoms


def key_corridor(env: Any, observation: object, info: dict[str, Any]) -> list[str]:
    world = env.unwrapped
    # A room's `locked` says how it was built, and its doors are listed right, down, left, up.
    door = next(row[-1].doors[2] for row in world.room_grid if row[-1].locked)
    return _basics(world, door)


def obstructed_maze(env: Any, observation: object, info: dict[str, Any]) -> list[str]:
    world = env.unwrapped
    room = world.room_from_pos(*world.obj.init_pos)
    side, door = next((side, door) for side, door in enumerate(room.doors) if door)
    obstacle = _beside(world, door.cur_pos, side)
    ball = obstacle or world.carrying

    def name(thing: Any) -> str:
        if thing is world.obj:
            return "target"
        if not thing or thing.type == "wall":
            return "nothing"
        is_ours = thing is ball if thing.type == "ball" else thing.color == door.color
        return str(thing.type) if is_ours or thing.type == "box" else "other"

    ahead = _beside(world, world.agent_pos, world.agent_dir)
    holds = {
        f"(facing {name(ahead)})": True,
        f"(holding {name(world.carrying)})": True,
        "(aside ball)": name(ball) != "ball",
        "(open door)": door.is_open,
        "(through door)": room.pos_inside(*world.agent_pos),
    }
    return [atom for atom, is_true in holds.items() if is_true]


def _beside(world: Any, cell: tuple[int, int], heading: int) -> Any:
    (x, y), (dx, dy) = cell, _HEADINGS[heading]
    return world.grid.get(x + dx, y + dy)


def _only_door(world: Any) -> Any:
    return next(thing for thing in world.grid.grid if thing and thing.type == "door")


def _basics(world: Any, door: Any) -> list[str]:
    """What the agent faces and holds, and whether `door` is open."""
    ahead = _beside(world, world.agent_pos, world.agent_dir)
    matters = ahead is door or (ahead and ahead.type in _PORTABLE)
    atoms = [
        f"(facing {ahead.type if matters else 'nothing'})",
        f"(holding {world.carrying.type if world.carrying else 'nothing'})",
    ]
    if door.is_open:
        atoms.append("(open door)")
    return atoms


def _two_rooms(world: Any, door: Any) -> list[str]:
    atoms = _basics(world, door)
    if world.agent_pos[0] > door.cur_pos[0]:
        atoms.append("(through door)")
    return atoms


def grid_bits(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    """MiniGrid's `image`, with a bit for each cell and each kind or colour of thing."""
    return np.ravel(_CELL_BITS.reshape(-1, _CELL_BITS.shape[-1]).take(image @ _STRIDES, axis=0))


@lru_cache(1024)
def mission_bits(mission: str) -> NDArray[np.float32]:
    """A bit for each colour and kind of thing that the mission names."""
    return np.array([word in mission.split() for word in _WORDS], np.float32)


class OneHotView(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    """The agent's view as a flat vector with one bit for each cell and kind of thing.

    It suits the tasks here, which have no lava, and whose only key fits the only locked door:
    lava and colours are left out.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        width, height, _ = env.observation_space["image"].shape  # type: ignore[index]
        self.observation_space = gym.spaces.Box(0, 1, (width * height * len(_KINDS),), np.float32)

    def observation(self, observation: dict[str, Any]) -> NDArray[np.float32]:
        image: NDArray[np.uint8] = observation["image"]
        return _ONE_HOT[image[..., 0], image[..., 2]].ravel()
