"""PPO on MiniGrid's DoorKey, with a head start from the plan. Takes about half a minute.

python examples/minigrid_ppo.py [STEPS]
"""

import sys

import gymnasium as gym

import planshape
from planshape.envs.minigrid import OneHotView

try:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
except ImportError:
    sys.exit("This example needs two packages: pip install stable-baselines3 minigrid")

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
ENVS, GAMMA = 16, 0.99

plan, labeller = planshape.ready_made("doorkey")

# make_vec_env puts each env's Monitor inside the wrapper, so the true return is logged.
envs = make_vec_env(
    lambda: OneHotView(gym.make("MiniGrid-DoorKey-8x8-v0")),
    ENVS,
    wrapper_class=lambda env: planshape.PlanShaping(
        env, plan, labeller, gamma=GAMMA, head_start=True, observe_progress=True
    ),
)
settings = {"n_steps": 64, "batch_size": 256, "n_epochs": 4, "learning_rate": 2e-3}
model = PPO("MlpPolicy", envs, gamma=GAMMA, ent_coef=0.01, seed=0, **settings).learn(STEPS)

wins = [episode["r"] > 0 for episode in model.ep_info_buffer]
print(f"{sum(wins)} of the last {len(wins)} episodes reached the goal")
