"""Refuse a JAX wrapper that changes the shaped reward, and warn of one that logs it.

Traced rewards have no values to compare. So a copy of each outer wrapper is put around a dummy
env, and is run on trial rewards.
"""

from contextlib import suppress
from typing import Any

from planshape.envs.wrappers.layers import jax_layers, rewrapped, running_calls
from planshape.envs.wrappers.order.outer import TRIAL_REWARDS, check_sum
from planshape.envs.wrappers.order.outer_batch import warn_of_monitor

_NAME = "GymnaxPlanShaping"


class OuterJaxCheck:
    """Call it in the shaping's `step`. It tries each wrapper around that once."""

    def __init__(self, shaping: object, jax: Any) -> None:
        self._shaping, self._jax = shaping, jax
        self._passed: list[object] = [shaping]
        self._is_trying = False

    def __call__(self) -> None:
        for wrapper, *arguments in () if self._is_trying else running_calls("step"):
            if wrapper not in self._passed and self._shaping in jax_layers(wrapper):
                for reward, answers in zip(
                    TRIAL_REWARDS, self._try(wrapper, arguments), strict=False
                ):
                    check_sum(wrapper, [reward], answers.flat[0], _NAME)
                warn_of_monitor([wrapper], _NAME)
                self._passed.append(wrapper)

    def _try(self, wrapper: Any, arguments: list[Any]) -> list[Any]:
        """What the wrapper makes of each trial reward; nothing if it cannot be tried."""
        jax, answers, self._is_trying = self._jax, [], True
        dummy = _Dummy(jax_layers(wrapper)[1], jax)

        def handed_on(reward: Any) -> Any:
            dummy.reward = reward
            return rewrapped(wrapper, dummy).step(*dummy.zeros(arguments))[2]

        # JAX will not trace a function within its own trace, unless under other settings.
        with suppress(Exception), jax.default_matmul_precision("highest"):
            traced = jax.jit(handed_on).lower(0.0)
            if dummy.was_stepped:
                answers = jax.device_get([*map(traced.compile(), TRIAL_REWARDS)])
        self._is_trying = False
        return answers


class _Dummy:
    """Stands in for an env. Its steps are zeros of the right shapes, but for the `reward`."""

    def __init__(self, env: Any, jax: Any) -> None:
        self._real, self._jax, self.reward, self.was_stepped = env, jax, 0.0, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def step(self, *arguments: Any, **keywords: Any) -> Any:
        shapes = self._jax.eval_shape(lambda: self._real.step(*arguments, **keywords))
        observation, state, reward, *rest = self.zeros(shapes)
        self.was_stepped = True
        return observation, state, reward + self.reward, *rest

    def zeros(self, tree: Any) -> Any:
        zeros = self._jax.numpy.zeros
        return self._jax.tree.map(
            lambda x: zeros(x.shape, x.dtype) if hasattr(x, "shape") else x, tree
        )
