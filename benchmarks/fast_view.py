"""MiniGrid with its agent's view built by Numba, so that the PPO benchmark takes half as long.

MiniGrid still makes the layouts and applies the rules. tests/envs/test_benchmarks.py checks that
the observations are identical.
"""

import gymnasium as gym
import numpy as np
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
from numba import njit

WALL, DOOR, GREY = OBJECT_TO_IDX["wall"], OBJECT_TO_IDX["door"], COLOR_TO_IDX["grey"]
EMPTY = (OBJECT_TO_IDX["empty"], 0, 0)
HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))
SIDE = 7


@njit
def window(grid, x, y, dx, dy):
    """The cells ahead, turned so that the agent is at the bottom centre, looking up."""
    view = np.zeros((SIDE, SIDE, 3), np.uint8)
    for i in range(SIDE):
        for j in range(SIDE):
            ahead, right = SIDE - 1 - j, i - SIDE // 2
            u, v = x + dx * ahead - dy * right, y + dy * ahead + dx * right
            inside = 0 <= u < grid.shape[0] and 0 <= v < grid.shape[1]
            for channel in range(3):
                view[i, j, channel] = grid[u, v, channel] if inside else (WALL, GREY, 0)[channel]
    return view


@njit
def hide_unseen(view):
    """Light spreads sideways and up from the agent, and stops at walls and shut doors."""
    lit = np.zeros((SIDE, SIDE), np.bool_)
    lit[SIDE // 2, SIDE - 1] = True
    for j in range(SIDE - 1, -1, -1):
        for first, last, side in ((0, SIDE - 1, 1), (SIDE - 1, 0, -1)):
            for i in range(first, last, side):
                opaque = view[i, j, 0] == WALL or (view[i, j, 0] == DOOR and view[i, j, 2] != 0)
                if lit[i, j] and not opaque:
                    lit[i + side, j] = True
                    if j > 0:
                        lit[i + side, j - 1] = lit[i, j - 1] = True
        for i in range(SIDE):
            if not lit[i, j]:
                view[i, j] = 0
    return view


class FastView(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env.unwrapped)
        self.env.gen_obs = self.observe

    def step(self, action):
        # MiniGrid compares the action with each member of an enum, which is slow for numpy's ints.
        return self.env.step(int(action))

    def observe(self):
        world = self.env
        x, y = map(int, world.agent_pos)
        dx, dy = HEADINGS[world.agent_dir]
        if world.step_count == 0:
            self.grid = world.grid.encode()
        # An action can change only the cell ahead.
        self.grid[x + dx, y + dy] = encode(world.grid.get(x + dx, y + dy))
        image = hide_unseen(window(self.grid, x, y, dx, dy))
        image[SIDE // 2, SIDE - 1] = encode(world.carrying)
        return {"image": image, "direction": world.agent_dir, "mission": world.mission}


def encode(thing):
    return thing.encode() if thing else EMPTY
