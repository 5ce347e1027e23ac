"""A world as a Gymnasium environment."""

from collections.abc import Hashable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from numpy.typing import NDArray

from planshape.errors import InputError
from planshape.options import checked
from planshape.worlds.checked import CheckedWorld
from planshape.worlds.observation import numbers_in
from planshape.worlds.walk import sample_start, sample_step, slipped
from planshape.worlds.world import World

Observation = NDArray[Any]
Info = dict[str, Any]


class WorldEnv(gym.Env[Observation, int]):
    """An unshaped env that gives `info["atoms"]`, and `info["is_success"]` if the world can.

    `world` is a world, or the "module:name" of its class, which is given `parameters`. Its
    observations are numbers: a `MultiDiscrete` if it has `observation_sizes`, and else a `Box`. If
    it has an `actions` method, the env gives `info["action_mask"]`, and other actions do nothing.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self, world: Any, slip: float = 0.0, render_mode: str | None = None, **parameters: Any
    ) -> None:
        world = load_env_creator(world)(**parameters) if isinstance(world, str) else world
        self.world = CheckedWorld.of(world)
        plain = self.world.world
        self._starts = self.world.starts()
        self.state: Hashable = next(iter(self._starts))
        if hasattr(plain, "observation_sizes"):
            self.observation_space = gym.spaces.MultiDiscrete(plain.observation_sizes)
        elif _is_numeric(first := self.world.observe(self.state)):
            self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(numbers_in(first)),))
        else:
            raise InputError(
                f"{self.world.name} observes {first!r:.80}, and to be a Gymnasium env it needs an "
                "`observe` that gives numbers. If they are whole, `observation_sizes` may say how "
                "many values each can take, such as (12, 9, 2)"
            )
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode must be 'ansi' or 'rgb_array', not {render_mode!r}")
        self.slip = checked("slip", slip)
        self.render_mode = render_mode
        self.action_space = gym.spaces.Discrete(self.world.action_count)  # type: ignore[assignment]
        self._actions_vary = getattr(type(plain), "actions", World.actions) is not World.actions

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        return self.place(sample_start(self._starts, self.np_random))

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Info]:
        if not 0 <= action < self.world.action_count or action != int(action):
            raise InputError(f"{action!r} is not in the action space, {self.action_space}")
        offered = self.world.actions(self.state)
        state, reward, terminated = self.state, 0.0, not offered
        if int(action) in offered:
            action = slipped(int(action), offered, self.slip, self.np_random)
            state, reward, terminated = sample_step(self.world, state, action, self.np_random)
        observation, info = self.place(state)
        return observation, reward, terminated, False, info

    def place(self, state: Hashable) -> tuple[Observation, Info]:
        """Put the world in `state`, and return its observation and info."""
        self.state = state
        info: Info = {"atoms": sorted(self.world.label(state))}
        if (flag := self.world.flag(state)) is not None:
            info["is_success"] = flag
        if self._actions_vary:
            info["action_mask"] = np.zeros(self.world.action_count, np.int8)
            info["action_mask"][list(self.world.actions(state))] = 1
        return np.array(numbers_in(self.world.observe(state)), self.observation_space.dtype), info

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            from planshape.worlds.picture import picture

            return np.array(picture(self.world, self.state))
        return self.world.render(self.state) if self.render_mode else None


def _is_numeric(observation: object) -> bool:
    if isinstance(observation, tuple | list):
        return bool(observation) and all(map(_is_numeric, observation))
    return np.asarray(observation).dtype.kind in "biuf"
