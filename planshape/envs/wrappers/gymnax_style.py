"""The wrapper that shapes a JAX env with gymnax's protocol, such as gymnax's own and Craftax."""

import copy
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from planshape.envs.wrappers.batch_tracker import BatchTracker, pay_batch, progress_of
from planshape.envs.wrappers.env_kinds import wrapper_for, wrong_kind_error
from planshape.envs.wrappers.env_tracker import Status
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.layers import jax_layers, rewrapped
from planshape.envs.wrappers.order.inner import shaped_twice_error
from planshape.envs.wrappers.order.outer_jax import OuterJaxCheck
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError, require
from planshape.shaping.plan import CompiledPlan

_NAME = "GymnaxPlanShaping"
_LAST = "planshape_last"
"""The entry of the info that carries the game's observation and state past its automatic reset."""


class ShapedState(NamedTuple):
    """The env's state, and the shaping's."""

    env_state: Any
    memory: Any
    """The tracker's."""
    best: Any
    """With a head start, the episode's highest potential."""
    head_start: tuple[Any, ...]
    """The steps elapsed, the success rate, and the rest of `HeadStart.state`."""


class GymnaxPlanShaping:
    """`PlanShaping` for an env whose `reset` and `step` are pure functions of an explicit state.

    `labeller(state, observation, info)` is given the game's own state, and returns a mapping to
    JAX values. The wrapper runs under `jit`, `vmap` and `scan`. See docs/batched-jax.md.
    """

    def __init__(
        self,
        env: Any,
        plan: CompiledPlan,
        labeller: Callable[[Any, Any, dict[str, Any]], Any],
        *,
        gamma: float,
        **options: Any,
    ) -> None:
        if wrapper_for(env) not in (_NAME, None) or not hasattr(env, "step"):
            raise wrong_kind_error(_NAME, "an env with gymnax's protocol", env)
        if any(isinstance(layer, GymnaxPlanShaping) for layer in jax_layers(env)):
            raise shaped_twice_error(_NAME)
        if not callable(labeller):
            raise InputError(
                f"the labeller is a function of (state, observation, info), not {labeller!r:.80}"
            )
        jax = require("jax", _NAME)
        self._env, self._jnp = env, jax.numpy
        self._rule = RewardRule(gamma=gamma, **options)
        self.plan, self.gamma = plan, self._rule.gamma
        self._tracker = BatchTracker(plan, labeller, self._rule)
        self._tapped, self._check_outer = _Tapped(env, jax), OuterJaxCheck(self, jax)
        self.reset = jax.jit(self._reset)
        # As a call of its own, the step makes XLA repeat parts of a large env's reset.
        self._jitted_step = jax.jit(self._step, inline=True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_env":
            raise AttributeError(name)
        return getattr(self._env, name)

    def observation_space(self, params: Any = None) -> Any:
        space = self._env.observation_space(params or self._env.default_params)
        if not self._rule.observe_progress:
            return space
        jnp, width = self._jnp, 1 + self._rule.bits(self.plan)
        spaces = sys.modules[type(space).__module__]  # gymnax and Craftax each have their own.
        if len(getattr(space, "shape", ())) != 1:
            progress = spaces.Box(0.0, 1.0, (width,), jnp.float32)
            return spaces.Dict({"observation": space, "progress": progress})
        low = jnp.append(jnp.broadcast_to(space.low, space.shape), jnp.zeros(width))
        high = jnp.append(jnp.broadcast_to(space.high, space.shape), jnp.ones(width))
        return spaces.Box(low, high, low.shape, low.dtype)

    def step(self, key: Any, state: ShapedState, action: Any, params: Any = None) -> Any:
        self._check_outer()
        return self._jitted_step(key, state, action, params)

    def _reset(self, key: Any, params: Any = None) -> tuple[Any, ShapedState]:
        observation, env_state = self._env.reset(key, params)
        memory, status = self._tracker.start((_game_state(env_state), observation, {}))
        head_start = self._jnp.int32(0), *map(self._jnp.float32, HeadStart(0).state[1:])
        state = ShapedState(env_state, memory, status["potential"], head_start)
        return self._observed(observation, status), state

    def _step(self, key: Any, state: ShapedState, action: Any, params: Any) -> Any:
        jnp, rule, tracker = self._jnp, self._rule, self._tracker
        observation, env_state, reward, *ends, info = self._tapped.env.step(
            key, state.env_state, action, params
        )
        # With one flag, the learner looks no further than a time limit, so neither does Φ.
        terminated, truncated = (jnp.asarray(end, bool) for end in (ends[0], ends[-1]))
        reward, game_state, info = jnp.asarray(reward), _game_state(env_state), dict(info)
        last_observation, last_state = info.pop(_LAST, (observation, game_state))
        if self._tapped.is_wrapped:
            last_observation = observation  # A wrapper may have changed it.
        last = last_state, info.get("final_observation", last_observation), info
        memory, status = tracker.step(state.memory, last, reward, terminated)
        head_start = HeadStart(rule.head_start, *state.head_start)
        before = state.best if rule.head_start else tracker.potential(state.memory)
        shaped, best, report = pay_batch(
            rule, head_start, before, status, reward, terminated, truncated
        )
        info["planshape"] = dict(report)
        if "final_observation" in info:
            info["final_observation"] = self._observed(info["final_observation"], status)
        # Where an episode has ended, the next begins from the state that the env returned.
        ended = terminated | truncated
        memory, restarted = tracker.start((game_state, observation, {}), memory, ended)
        best = jnp.where(ended, restarted["potential"], best) if rule.head_start else state.best
        if self._tapped.may_reset:
            status = restarted
        elif rule.head_start:
            raise InputError(
                f"{type(self._env).__name__} does not reset itself, and a reset from outside "
                f"would begin the head start again. Put the wrapper that resets it inside {_NAME}"
            )
        state = ShapedState(env_state, memory, best, head_start.state)
        return self._observed(observation, status), state, shaped, *ends, info

    def _observed(self, observation: Any, status: Status) -> Any:
        if not self._rule.observe_progress:
            return observation
        progress = progress_of(status, self._tracker.size, self._rule.bits(self.plan))
        if getattr(observation, "ndim", None) == progress.ndim:
            return self._jnp.concatenate([observation, progress], axis=-1)
        return {"observation": observation, "progress": progress}


class _Tapped:
    """A copy of an env and its wrappers, whose game adds its state to the info before any reset.

    The env's own `step` still runs, so random keys are used just as they are without shaping.
    """

    def __init__(self, env: Any, jax: Any) -> None:
        self._barrier = jax.lax.optimization_barrier
        *wrappers, game = jax_layers(env)
        self.is_wrapped = bool(wrappers)
        self.may_reset = self.is_wrapped or not hasattr(game, "step_env")
        """For a bare game, this turns true when tracing its `step` calls its `reset_env`."""
        self._game, self.env = game, copy.copy(game)
        if hasattr(game, "step_env"):
            vars(self.env).update(step_env=self._step_env, reset_env=self._reset_env)
        for wrapper in reversed(wrappers):
            self.env = rewrapped(wrapper, self.env)

    def _step_env(self, *arguments: Any, **keywords: Any) -> Any:
        observation, state, *rest, info = self._game.step_env(*arguments, **keywords)
        # Without this, XLA computes the game's step again for each use of a label.
        observation, state = self._barrier((observation, state))
        return observation, state, *rest, {**info, _LAST: (observation, state)}

    def _reset_env(self, *arguments: Any, **keywords: Any) -> Any:
        self.may_reset = True
        return self._game.reset_env(*arguments, **keywords)


def _game_state(state: Any) -> Any:
    """The game's own state, which each wrapper that has a state keeps as `env_state`."""
    return _game_state(state.env_state) if hasattr(state, "env_state") else state
