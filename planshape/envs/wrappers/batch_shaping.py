"""What `VectorPlanShaping` and `VecPlanShaping` share: all but the form of steps and infos."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from array_api_compat import array_namespace, device
from gymnasium import spaces

from planshape.envs.labelling import Labeller, atoms_in_info, check_function
from planshape.envs.wrappers import outside_batch, separate_envs
from planshape.envs.wrappers.array_follower import ArrayFollower, pay_batch, progress_of, where
from planshape.envs.wrappers.followers import Standing, ask
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.inside import ResetNeededError
from planshape.envs.wrappers.layers import callers
from planshape.envs.wrappers.lazy_report import LazyReport
from planshape.envs.wrappers.progress_view import ProgressView
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError, PlanshapeError
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import flag_in

_name_of = cache(str)
"""The name of a dtype of any library, which is slow to spell out."""


class BatchShaping:
    """The episodes of a batch of envs, and their one head start.

    `call(name, *arguments)` calls a method of every env, and is None unless the envs are separate.
    Infos are a dict of arrays, as Gymnasium has them, or a list of dicts.
    """

    def __init__(
        self,
        envs: Any,
        call: Callable[..., Any] | None,
        plan: CompiledPlan,
        labeller: Labeller | None,
        per_env: bool | None,
        rule: RewardRule,
    ) -> None:
        check_function("the labeller", labeller)
        rule.levels(plan)
        if (per_env or rule.problem) and not call:
            raise InputError(
                f"{type(envs.unwrapped).__name__} has no separate envs, which a labeller of one "
                "env and a problem for each episode both need"
            )
        self.plan, self.gamma = plan, rule.gamma
        self._envs, self._labeller, self._rule = envs, labeller, rule
        self._name, self._call = type(self).__name__, None if per_env is False else call
        self._per_env = self._call and (per_env or labeller is None or rule.problem)
        self._separate: separate_envs.SeparateEnvs | None = None
        self._space = getattr(envs, "single_observation_space", envs.observation_space)
        self._view = ProgressView(self._space, rule.bits(plan)) if rule.observe_progress else None
        self._head_start = HeadStart(rule.head_start)
        self._warned_of_monitor = False
        self._standing: Any = None
        self._episodes: Any = None
        self._uncounted: Any = None
        """The episodes that have taken a step, and that the head start has not counted yet."""
        self._starting: Any = None
        """The envs that will spend the next step on their reset, if that is how they are reset."""

    def state_dict(self) -> dict[str, Any]:
        """The head start's state, in plain numbers. Episodes under way count as ended."""
        head_start = replace(self._head_start)
        if self._standing:
            self._count(head_start, self._uncounted)
        return HeadStart(0, int(head_start.elapsed), float(head_start.success_rate)).state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from what `state_dict` returned."""
        self._head_start.load_state_dict(state)
        if self._standing:
            self._uncounted = self._uncounted & False

    def _prepare_reset(self) -> None:
        wrappers = callers("reset")
        outside_batch.check_batch_wrappers(wrappers, self._name, self._rule.truncation)
        if not self._warned_of_monitor:
            self._warned_of_monitor = outside_batch.warn_of_monitor(wrappers, self._name)
        if self._call and not self._standing:
            self._separate = separate_envs.SeparateEnvs(self._call)

    def _prepare_step(self) -> None:
        if not self._standing:
            raise ResetNeededError(f"call reset() on {self._name} before step()")

    def _begin(self, observations: Any, infos: Any, mask: Any = None) -> dict[str, Any]:
        """Begin an episode in each env, or in those of the `mask`. Returns the report."""
        if not self._standing:
            standing = self._begin_following(observations, infos)
            self._before, self._uncounted = standing.level, standing.step < 0
        else:
            mask = self._uncounted | True if mask is None else _like(self._before, mask)
            self._count(self._head_start, self._uncounted & mask)
            if self._separate:
                standing = self._separate.read(infos)
            else:
                started = self._arrays.start(self._labels(observations, infos))
                self._episodes = where(mask, started[0], self._episodes)
                standing = where(mask, started[1], self._standing)
            self._before = where(mask, standing.level, self._before)
            self._uncounted = self._uncounted & ~mask
            self._starting = None if self._starting is None else self._starting & ~mask
        self._standing, zeros = standing, standing.level * 0
        return LazyReport(standing.report(standing.level, zeros, zeros + self._head_start.weight))

    def _pay(
        self,
        observations: Any,
        infos: Any,
        given: Any,
        terminated: Any,
        truncated: Any,
        resets_next_step: bool = False,
    ) -> tuple[Any, dict[str, Any]]:
        """The shaped rewards for the `given` ones, and the report."""
        rule, before, starting, rewards = self._rule, self._before, self._starting, given
        if type(given) is not type(before) or terminated.dtype != self._uncounted.dtype:
            rewards = _like(before, given)
            terminated, truncated = (_like(before, flags) != 0 for flags in (terminated, truncated))
        if rewards.shape != before.shape or not math.isfinite(rewards.dot(rewards)):
            raise InputError(f"the envs gave the rewards {rewards!r:.80}; each is a finite number")
        if self._separate:
            standing = self._separate.read(infos)
        else:
            labels, told = self._labels(observations, infos), self._told(observations, infos)
            self._episodes, standing = self._arrays.step(
                self._episodes, labels, told, rewards, terminated, starting
            )
        stepped, ended = True if starting is None else ~starting, terminated | truncated
        self._standing, self._starting = standing, ended if resets_next_step else None
        if rule.head_start:
            self._uncounted = ~ended & stepped
            before = before if starting is None else where(starting, standing.level, before)
        shaped, self._before, report = pay_batch(
            rule, self._head_start, before, standing, rewards, terminated, truncated, stepped
        )
        if shaped.dtype != rewards.dtype and "float" in _name_of(rewards.dtype):
            is_torch = hasattr(shaped, "to")
            shaped = shaped.to(rewards.dtype) if is_torch else shaped.astype(rewards.dtype)
        return shaped if rewards is given else _like(given, shaped), LazyReport(report)

    def _observed(self, observations: Any) -> Any:
        if not self._view:
            return observations
        return self._view.joined(observations, progress_of(self._standing, self._view.bits))

    def _count(self, head_start: HeadStart, cut_short: Any) -> None:
        """Count the episodes that a reset ends."""
        head_start.count(cut_short.sum(), (cut_short & self._standing.success).sum())

    def _labels(self, observations: Any, infos: Any) -> Any:
        return ask(self._labeller or _atoms_in_infos, self._envs, observations, infos)

    def _told(self, observations: Any, infos: Any) -> Any:
        """What the `success` function says of each env, or else their own flags, if any."""
        if callable(self._rule.success):
            flags = ask(self._rule.success, self._envs, observations, infos)
        elif isinstance(infos, dict):
            flags = flag_in(infos)
        else:
            flags = [flag_in(info) for info in infos]
            flags = None if flags.count(None) == len(flags) else [*map(bool, flags)]
        return None if flags is None else _like(self._before, flags)

    def _begin_following(self, observations: Any, infos: Any) -> Standing:
        """Find out whether the labeller is of the batch or of one env, and call it as that."""
        labels, fault = None, None
        if not self._per_env:
            try:
                labels = _of_batch(self._labels(observations, infos), self._envs.num_envs)
            except PlanshapeError as error:
                if not self._separate:
                    raise
                fault = error
        if self._separate:
            if labels is None or _is_ambiguous(self._space, self._envs.num_envs):
                try:
                    return self._separate.follow(self.plan, self._labeller, self._rule)
                except PlanshapeError as error:
                    if fault:
                        both = f"{error}\nAs a labeller of the whole batch: {fault}"
                        raise InputError(f"as a labeller of one env: {both}") from fault
                    if labels is None:
                        raise
            self._separate.release()
        self._separate, self._arrays = None, ArrayFollower(self.plan, self._rule)
        self._episodes, standing = self._arrays.start(labels)
        return standing

    def _warn_if_state_is_read(self, observations: Any, infos: Any) -> None:
        """For envs that reset within the step that ends an episode."""
        try:
            if self._labeller and not self._separate:
                self._labeller(None, observations, infos)
        except Exception:
            warnings.warn(
                f"the labeller uses `envs`, which {self._name} finds already reset when an episode "
                "ends. To see its last state, read only the observations and infos, or write a "
                "labeller of one env",
                stacklevel=3,
            )


def _atoms_in_infos(envs: object, observations: object, infos: Any) -> Any:
    """The default labeller. Gymnasium puts a mask, `_name`, beside each entry of an info."""
    atoms = atoms_in_info(envs, observations, infos)
    return {name: value for name, value in atoms.items() if not name.startswith("_")}


def _of_batch(labels: Any, envs: int) -> Any:
    """The labels, if they are a mapping to one value for each env, or to one value for all."""
    if not isinstance(labels, Mapping):
        raise InputError(
            f"the labeller gave {labels!r:.80}, not a mapping from atoms to arrays, "
            "such as {'(lamp)': observations[:, 0] > 2}"
        )
    shapes = {name: tuple(getattr(value, "shape", ())) for name, value in labels.items()}
    if {*shapes.values()} - {()} != {(envs,)}:
        raise InputError(f"the labeller gave the shapes {shapes!r:.200}, and not ({envs},)")
    return labels


def _is_ambiguous(space: Any, envs: int) -> bool:
    """Whether `observations[0]` has one value for each env, as a batch's labels do."""
    parts = space.spaces.values() if isinstance(space, spaces.Dict) else [space]
    return any(envs in (part.shape or ()) for part in parts)


def _like(model: Any, values: Any) -> Any:
    """`values` in the array library of `model`, and on its device."""
    if type(values) is type(model):
        return values
    return array_namespace(model).asarray(values, device=device(model))
