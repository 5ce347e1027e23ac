"""The first level of Montezuma's Revenge, read from the console's RAM."""

import gymnasium as gym

from planshape.errors import require

ROOM, X, Y, DYING, LEVEL, LIVES, INVENTORY, ROOM_ITEMS = 3, 42, 43, 55, 57, 58, 65, 66
KEYS = 0b11110
"""The inventory's bits that are keys."""


class FirstLevel(gym.Wrapper):
    """Finishing the level pays 1, and losing a life ends the episode."""

    def step(self, action):
        ram, _, _, truncated, info = self.env.step(action)
        out, dead = ram[LEVEL] > 0, ram[LIVES] < 5 or ram[DYING] != 0
        return ram, float(out), bool(out or dead), truncated, info


def make():
    require("ale_py", "Montezuma's Revenge", "ale-py")
    game = gym.make("ALE/MontezumaRevenge-v5", obs_type="ram", repeat_action_probability=0.0)
    return gym.wrappers.TimeLimit(FirstLevel(game), 6000)


def state(ram):
    ram = ram.tolist()
    return ram[ROOM], ram[X] // 8, ram[Y] // 8, ram[INVENTORY], ram[ROOM_ITEMS]


def labeller(env, ram, info):
    return {
        f"(at room-{ram[ROOM]})": True,
        "(keys)": int(ram[INVENTORY] & KEYS).bit_count(),
        "(finished)": bool(ram[LEVEL]),
    }
