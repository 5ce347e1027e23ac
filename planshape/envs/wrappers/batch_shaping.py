"""What `VectorPlanShaping` and `VecPlanShaping` share: all but the form of steps and infos."""

import math
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device
from gymnasium import spaces

from planshape.envs.labelling import Labeller, atoms_in_info, check_function
from planshape.envs.wrappers import outside_batch, separate_envs
from planshape.envs.wrappers.array_follower import ArrayFollower, Episodes, pay_batch, where
from planshape.envs.wrappers.followers import Standing, ask
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.inside import ResetNeededError
from planshape.envs.wrappers.layers import callers
from planshape.envs.wrappers.lazy_report import LazyReport
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError, PlanshapeError
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import flag_in


class BatchShaping:
    """The episodes of a batch of envs, and their one head start.

    `call(name, *arguments)` calls a method of every env, and is None unless the envs are separate.
    Infos are a dict of arrays, as Gymnasium has them, or a list of dicts.
    """

    standing: Standing
    _episodes: Episodes
    _before: Any
    _uncounted: Any
    """The episodes that have taken a step, and that the head start has not counted yet."""
    _starting: Any = None
    """The envs that will spend the next step on their reset, if that is how they are reset."""

    def __init__(
        self,
        name: str,
        envs: Any,
        call: Callable[..., Any] | None,
        plan: CompiledPlan,
        labeller: Labeller | None,
        per_env: bool | None,
        rule: RewardRule,
    ) -> None:
        check_function("the labeller", labeller)
        rule.levels(plan)
        if per_env is None and call and (labeller is None or rule.problem):
            per_env = True
        if per_env and not call:
            raise InputError(
                f"{type(envs.unwrapped).__name__} has no separate envs, so it needs a labeller of "
                "the whole batch: a function of (envs, observations, infos) that returns arrays"
            )
        self._name, self._envs, self._call, self._per_env = name, envs, call, per_env
        self._plan, self._labeller, self.rule = plan, labeller or _atoms_in_infos, rule
        if not call or per_env is False:
            self._per_env, self._arrays = False, ArrayFollower(plan, rule)
        self._separate: separate_envs.SeparateEnvs | None = None
        self._head_start = HeadStart(rule.head_start)
        self.has_begun = self._warned_of_monitor = False

    def state_dict(self) -> dict[str, Any]:
        head_start = replace(self._head_start)
        if self.has_begun:
            self._count(head_start, self._uncounted)
        elapsed, success_rate = int(head_start.elapsed), float(head_start.success_rate)
        return HeadStart(head_start.steps, elapsed, success_rate).state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._head_start.load_state_dict(state)
        if self.has_begun:
            self._uncounted = self._uncounted & False

    def prepare_reset(self) -> None:
        """Call before the envs are reset."""
        wrappers = callers("reset")
        outside_batch.check_batch_wrappers(wrappers, self._name, self.rule.truncation)
        if not self._warned_of_monitor:
            self._warned_of_monitor = outside_batch.warn_of_monitor(wrappers, self._name)
        if not self.has_begun and self._call and self._per_env is not False:
            self._separate = separate_envs.SeparateEnvs(self._call)

    def prepare_step(self) -> None:
        if not self.has_begun:
            raise ResetNeededError(f"call reset() on {self._name} before step()")

    def begin(self, observations: Any, infos: Any, mask: Any = None) -> dict[str, Any]:
        """Begin an episode in each env, or in those of the `mask`. Returns the report."""
        if not self.has_begun:
            standing = self._first_standing(observations, infos)
            self._xp = array_namespace(standing.level)
            self._before, self._uncounted, self.has_begun = standing.level, standing.step < 0, True
        else:
            mask = self.standing.step >= 0 if mask is None else _like(self._uncounted, mask)
            self._count(self._head_start, self._uncounted & mask)
            if self._separate:
                standing = self._separate.read(_column(infos, separate_envs.KEY))
            else:
                labels = self._labels(observations, infos)
                started = self._arrays.start(labels)
                self._episodes = where(mask, started, self._episodes)
                standing = where(mask, self._arrays.read(started, _copier(labels)), self.standing)
            self._before = where(mask, standing.level, self._before)
            self._uncounted = self._uncounted & ~mask
            self._starting = None if self._starting is None else self._starting & ~mask
        self.standing = standing
        nothing = standing.level * 0
        weight = nothing + self._head_start.weight
        return LazyReport(standing.report(standing.level, nothing, weight))

    def step(
        self,
        observations: Any,
        infos: Any,
        rewards: Any,
        terminated: Any,
        truncated: Any,
        resets_next_step: bool = False,
    ) -> tuple[Any, dict[str, Any]]:
        """The shaped rewards and the report."""
        before, given = self._before, rewards
        if type(rewards) is not type(before) or terminated.dtype != self._uncounted.dtype:
            rewards = _like(before, rewards)
            terminated, truncated = (_like(before, flags) != 0 for flags in (terminated, truncated))
        if rewards.shape != before.shape or not math.isfinite(rewards.dot(rewards)):
            raise InputError(f"the envs gave the rewards {rewards!r:.80}; each is a finite number")
        starting = self._starting
        stepped = True if starting is None else ~starting
        ended = terminated | truncated
        self._starting = ended if resets_next_step else None
        if self._separate:
            standing = self._separate.read(_column(infos, separate_envs.KEY))
        else:
            labels = self._labels(observations, infos)
            flag = self._arrays.flag(self._told(observations, infos), rewards, terminated)
            self._episodes = self._arrays.advance(self._episodes, labels, flag, starting)
            standing = self._arrays.read(self._episodes, _copier(labels))
        if self.rule.head_start:
            self._uncounted = ~ended & stepped
            if starting is not None:
                before = where(starting, standing.level, before)
        self.standing = standing
        shaped, self._before, report = pay_batch(
            self.rule, self._head_start, before, standing, rewards, terminated, truncated, stepped
        )
        if "float" in _name_of(rewards.dtype):
            shaped = self._xp.asarray(shaped, dtype=rewards.dtype)
        return shaped if rewards is given else _like(given, shaped), LazyReport(report)

    def _count(self, head_start: HeadStart, cut_short: Any) -> None:
        """Count the episodes that a reset ends."""
        head_start.count(cut_short.sum(), (cut_short & self.standing.success).sum())

    def _labels(self, observations: Any, infos: Any) -> Any:
        labels = ask(self._labeller, self._envs, observations, infos)
        if type(labels) is not dict and not isinstance(labels, Mapping):
            raise InputError(
                f"the labeller gave {labels!r:.80}, not a mapping from atoms to arrays, "
                "such as {'(lamp)': observations[:, 0] > 2}"
            )
        return labels

    def _told(self, observations: Any, infos: Any) -> Any:
        """What the `success` function says of each env, or else their own flags, if any."""
        if callable(self.rule.success):
            flag = ask(self.rule.success, self._envs, observations, infos)
        elif isinstance(infos, dict):
            flag = flag_in(infos)
        elif (flag := [flag_in(info) for info in infos]).count(None) == len(infos):
            return None
        else:
            flag = [*map(bool, flag)]
        return None if flag is None else _like(self._before, flag)

    def _first_standing(self, observations: Any, infos: Any) -> Standing:
        """Find out whether the labeller is of the batch or of one env, and begin to follow."""
        labels, fault = None, None
        if not self._per_env:
            try:
                labels = self._labels(observations, infos)
                _check_shapes(labels, self._envs.num_envs)
            except PlanshapeError as error:
                if not self._separate:
                    raise
                labels, fault = None, error
        if self._separate:
            if labels is None or _is_ambiguous(self._envs):
                try:
                    labeller = None if self._labeller is _atoms_in_infos else self._labeller
                    return self._separate.follow(self._plan, labeller, self.rule)
                except PlanshapeError as error:
                    if fault:
                        both = f"{error}\nAs a labeller of the whole batch: {fault}"
                        raise InputError(f"as a labeller of one env: {both}") from fault
                    if labels is None:
                        raise
            self._separate.release()
            self._separate, self._arrays = None, ArrayFollower(self._plan, self.rule)
        self._episodes = self._arrays.start(labels)
        return self._arrays.read(self._episodes, _copier(labels))

    def warn_if_state_is_read(self, observations: Any, infos: Any) -> None:
        """For envs that reset within the step that ends an episode."""
        if not self._separate:
            try:
                self._labeller(None, observations, infos)
            except Exception:
                warnings.warn(
                    f"the labeller uses `envs`, which {self._name} finds already reset when an "
                    "episode ends. To see its last state, read only the observations and infos, "
                    "or write a labeller of one env",
                    stacklevel=3,
                )


def _atoms_in_infos(envs: object, observations: object, infos: Any) -> Any:
    """The default labeller. Gymnasium puts a mask, `_name`, beside each entry of an info."""
    if not isinstance(infos, Mapping):
        atoms = [atoms_in_info(envs, observations, info) for info in infos]
        names = {name for each in atoms for name in each}
        return {name: np.array([each.get(name, 0) for each in atoms]) for name in names}
    atoms = atoms_in_info(envs, observations, dict(infos))
    return {name: value for name, value in atoms.items() if not name.startswith("_")}


def _check_shapes(labels: dict[Any, Any], envs: int) -> None:
    shapes = {name: tuple(getattr(value, "shape", ())) for name, value in labels.items()}
    for name, shape in shapes.items():
        if shape not in ((envs,), ()) or (envs,) not in shapes.values():
            raise InputError(f"the labeller gave {name} the shape {shape}, and not ({envs},)")


def _is_ambiguous(envs: Any) -> bool:
    """Whether `observation[0]` has one value for each env, as a batch's labels do."""
    space = getattr(envs, "single_observation_space", envs.observation_space)
    parts = space.spaces.values() if isinstance(space, spaces.Dict) else [space]
    return any(envs.num_envs in (part.shape or ()) for part in parts)


def _copier(labels: Any) -> Callable[[], Any]:
    """A function that gives the labels as they are now, whatever the env does to its arrays."""
    names, values = [*labels], [*labels.values()]
    if values and type(values[0]) is np.ndarray:
        try:  # One copy of them all takes a third of the time.
            if (rows := np.array(values)).dtype == bool:
                return lambda: dict(zip(names, rows, strict=True))
        except ValueError:
            pass
    copies = [value.copy() if type(value) is np.ndarray else deepcopy(value) for value in values]
    return lambda: dict(zip(names, copies, strict=True))


def _column(infos: Any, key: str) -> Any:
    """One entry of each env's info."""
    return infos[key] if isinstance(infos, dict) else [info.pop(key, None) for info in infos]


def _like(model: Any, values: Any) -> Any:
    """`values` in the array library of `model`, and on its device."""
    if type(values) is type(model):
        return values
    return array_namespace(model).asarray(values, device=device(model))


_name_of = cache(str)
