"""Gymnasium: worlds as environments, the shaping wrapper and ready-made labellers.

Importing this package registers the bundled worlds, as `planshape/Household-v0` and so on.
"""

import gymnasium as gym

_WORLDS = {
    "Household": "household:Household",
    "Mario": "mario:Mario",
    "Minecraft": "minecraft:Minecraft",
    "MinecraftLarge": "minecraft:LargeMinecraft",
    "Flags": "flags:FlagMaze",
}

for _name, _world in _WORLDS.items():
    gym.register(
        f"planshape/{_name}-v0",
        entry_point="planshape.envs.world_env:WorldEnv",
        max_episode_steps=2000,
        kwargs={"world": f"planshape.worlds.bundled.{_world}"},
    )
