"""A Stable-Baselines3 model as a policy, shown each observation as it was shown in training."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from planshape.atoms import Label
from planshape.envs.wrappers.progress_view import ProgressView
from planshape.errors import InputError
from planshape.inspection.episode import Stepped, spaces_of
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.tracker import Tracker

View = Callable[[Any], Any]
"""Does to an observation what one wrapper did to it in training."""

OWN_CODE = "load it in a function of your own, and give that function's module:name as the policy"
NO_STATISTICS = (
    f"the model was trained inside VecNormalize, whose statistics it lacks; {OWN_CODE}. "
    "It can return PPO.load(file, env=VecNormalize.load(statistics, envs))"
)
AS_TRAINED = (
    "as the env, give a function that makes it with the Gymnasium wrappers of training. "
    "For VecEnv wrappers, such as VecFrameStack, give the model its env: PPO.load(file, env=envs)"
)


class Network:
    """Applies the VecEnv wrappers of the model's own env again, without stepping that env."""

    kind = "network"

    def __init__(
        self, model: Any, plan: CompiledPlan, stepped: Stepped, deterministic: bool
    ) -> None:
        # As in training: an actor-critic, which has such values, samples its actions.
        samples = hasattr(getattr(model, "policy", model), "predict_values") and not deterministic
        self._tracker, self._predict = (
            plan.tracker(),
            partial(model.predict, deterministic=not samples),
        )
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._own_mask = None
        with suppress(AttributeError):  # Where sb3-contrib's maskable learners look for one.
            self._own_mask = getattr(stepped, "env").get_wrapper_attr("action_masks")  # noqa: B009
        observation_space, action_space = spaces_of(stepped)
        if model.action_space != action_space:
            raise InputError(
                f"the model acts in {model.action_space}, and not in {action_space}; {AS_TRAINED}"
            )
        was_normalised = getattr(model, "_last_original_obs", None) is not None
        if was_normalised and not model.get_vec_normalize_env():
            raise InputError(NO_STATISTICS)
        self._views: list[View] = []
        layer: Any = getattr(model, "env", None) or model
        while hasattr(layer, "venv"):
            self._views[:0] = self._views_of(layer)
            layer = layer.venv
        self._views[:0] = self._fitting(observation_space, layer.observation_space)

    def reset(self) -> None:
        self._is_start, self._memory = True, None

    def __call__(self, observation: Any, atoms: Label, action_mask: Any = None) -> Any:
        (self._tracker.reset if self._is_start else self._tracker.update)(atoms)
        for view in self._views:
            observation = view(observation)
        extras = {"state": self._memory, "episode_start": np.array([self._is_start])}
        if self._takes_masks:
            extras["action_masks"] = self._own_mask() if self._own_mask else action_mask
        action, self._memory = self._predict(observation, **extras)
        self._is_start = False
        return action

    def _views_of(self, layer: Any) -> list[View]:
        # The class is asked, as a VecEnv wrapper also has the attributes of those inside it.
        for method in "normalize_obs", "transpose_observations":
            if hasattr(type(layer), method):
                return [getattr(layer, method)]
        if "stacked_obs" in vars(layer):
            return [partial(self._stacked, deepcopy(layer.stacked_obs))]
        if not type(layer).__module__.startswith(("stable_baselines3.", "planshape.")):
            name = type(layer).__name__
            warnings.warn(f"whatever {name} does to observations is left out", stacklevel=1)
        return self._fitting(layer.venv.observation_space, layer.observation_space)

    def _stacked(self, stack: Any, observation: Any) -> Any:
        batch = for_each_part(lambda part: np.asarray(part)[None], observation)
        batch = stack.reset(batch) if self._is_start else stack.update(batch, [], [])[0]
        return for_each_part(lambda part: part[0], batch)

    def _fitting(self, space: Any, wanted: Any) -> list[View]:
        for seen, views in readings(space, self._tracker):
            if _form(seen) == _form(wanted):
                return views
        raise InputError(
            f"the model observes {wanted!s:.200}, and the env gives {space!s:.200}; {AS_TRAINED}"
        )


def readings(space: Any, tracker: Tracker) -> Iterator[tuple[Any, list[View]]]:
    """The spaces that a model may have seen: this one, flattened, and either with progress."""

    def with_progress(view: ProgressView, observation: Any) -> Any:
        status = {"step": tracker.step, "achieved": tracker.achieved}
        return view.of_one(observation, status, tracker.size)

    plain: list[tuple[Any, list[View]]] = [(space, [])]
    with suppress(NotImplementedError, ValueError):
        plain.append((spaces.flatten_space(space), [partial(spaces.flatten, space)]))
    yield from plain
    for inner, views in plain:
        with suppress(InputError):  # It has its progress already.
            view = ProgressView(inner, len(tracker.measure.names))
            yield view.space, [*views, partial(with_progress, view)]


def _form(space: Any) -> object:
    """What a network depends on. It moves an image's channels to the front by itself."""
    if isinstance(space, spaces.Dict):
        return for_each_part(_form, space.spaces)
    return sorted(space.shape) if isinstance(space, spaces.Box) else space


def for_each_part(function: View, whole: Any) -> Any:
    if isinstance(whole, dict):
        return {key: function(part) for key, part in whole.items()}
    return function(whole)
