"""The first room of Montezuma's Revenge, read from the console's RAM."""

import gymnasium as gym

from planshape.errors import require

ROOM, X, Y, DYING, LIVES, INVENTORY, ROOM_ITEMS = 3, 42, 43, 55, 58, 65, 66


class FirstRoom(gym.Wrapper):
    """Leaving the room pays 1, and losing a life ends the episode."""

    def step(self, action):
        ram, _, _, truncated, info = self.env.step(action)
        out, dead = ram[ROOM] != 1, ram[LIVES] < 5 or ram[DYING] != 0
        return ram, float(out), bool(out or dead), truncated, info


def make():
    require("ale_py", "Montezuma's Revenge", "ale-py")
    game = gym.make("ALE/MontezumaRevenge-v5", obs_type="ram", repeat_action_probability=0.0)
    return gym.wrappers.TimeLimit(FirstRoom(game), 1000)


def state(ram):
    ram = ram.tolist()
    return ram[ROOM], ram[X] // 8, ram[Y] // 8, ram[INVENTORY], ram[ROOM_ITEMS]


def labeller(env, ram, info):
    x, y = int(ram[X]), int(ram[Y])
    return {
        "(on-belt)": y == 192 and 60 < x < 95,
        "(on-right-ledge)": y == 192 and x > 120,
        "(on-floor)": y == 148,
        "(past-skull)": y == 148 and x < 30,
        "(has-key)": bool(ram[INVENTORY]),
        "(left-room)": bool(ram[ROOM] != 1),
    }
