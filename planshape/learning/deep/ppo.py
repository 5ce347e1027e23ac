"""Stable-Baselines3's PPO, as `--agent ppo` sets it up."""

from typing import Any

from stable_baselines3 import PPO


class Ppo(PPO):
    def __init__(self, width: int, **keywords: Any) -> None:
        network = {"net_arch": [width, width], "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
        super().__init__(policy_kwargs=network, **keywords)
