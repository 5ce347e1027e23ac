"""What `VectorPlanShaping` and `VecPlanShaping` share: all but the form of steps and infos."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NoReturn

import numpy as np
from array_api_compat import array_namespace
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from planshape.envs.labelling import Labeller, ask, atoms_in_info, check_function
from planshape.envs.wrappers.batch_tracker import BatchTracker, like, pay_batch, progress_of, tally
from planshape.envs.wrappers.env_tracker import Status
from planshape.envs.wrappers.head_start import HeadStart
from planshape.envs.wrappers.layers import callers
from planshape.envs.wrappers.lazy_report import LazyReport
from planshape.envs.wrappers.numpy_pay import pay_numpy
from planshape.envs.wrappers.order import outer_batch
from planshape.envs.wrappers.per_env_trackers import PerEnvTrackers
from planshape.envs.wrappers.progress_view import ProgressView
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError, PlanshapeError
from planshape.shaping.plan import CompiledPlan

NEXT_STEP, SAME_STEP = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP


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
        mode: AutoresetMode,
    ) -> None:
        check_function("the labeller", labeller)
        rule.levels(plan)
        if (per_env or rule.problem) and not call:
            raise InputError(
                f"{type(envs.unwrapped).__name__} has no separate envs, which a labeller of one "
                "env and a problem for each episode both need"
            )
        self.plan, self.gamma, self.subgoal_names = plan, rule.gamma, rule.subgoal_names(plan)
        self._envs, self._labeller, self._rule = envs, labeller, rule
        self._call = None if per_env is False else call
        self._per_env = self._call and (per_env or labeller is None or rule.problem)
        self._space = getattr(envs, "single_observation_space", envs.observation_space)
        self._view = ProgressView(self._space, rule.bits(plan)) if rule.observe_progress else None
        self._head_start = HeadStart(rule.head_start)
        self._warned_of_monitor = False
        self._use_mode(mode)
        self._status: Status = {}
        """Empty until the first reset."""
        self._uncounted: Any = False
        """The episodes that have taken a step, and that the head start has not counted yet."""

    def state_dict(self) -> dict[str, Any]:
        """The head start's state, in plain numbers. Episodes under way count as ended."""
        under_way = tally(self._rule, self._status, self._uncounted) if self._status else (0, 0, 0)
        return self._head_start.state_dict(*under_way)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from what `state_dict` returned."""
        self._head_start.load_state_dict(state)
        self._uncounted = self._uncounted & False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_status": dict(LazyReport(self._status))}

    def _use_mode(self, mode: AutoresetMode) -> None:
        self._mode = mode
        self._shown_envs = _Stateless(self._envs) if mode is SAME_STEP else self._envs
        self._starting: Any = None
        """The envs that will spend the next step on their reset, if that is how they are reset."""

    def _prepare_reset(self) -> None:
        wrappers, name = callers("reset"), type(self).__name__
        outer_batch.check_batch_wrappers(wrappers, name, self._rule.truncation)
        if not self._warned_of_monitor:
            self._warned_of_monitor = outer_batch.warn_of_monitor(wrappers, name)
        if not self._status:
            self._in_each_env = PerEnvTrackers(self._call) if self._call else None

    def _begin(self, observations: Any, infos: Any, mask: Any = None) -> dict[str, Any]:
        """Begin an episode in each env, or in those of the `mask`. Returns the report."""
        arguments = self._shown_envs, observations, infos
        if not self._status:
            self._tracker = self._choose_tracker(arguments)
            self._memory, self._status = self._tracker.start(arguments)
            self._before, self._uncounted = self._status["potential"], self._status["step"] < 0
        else:
            mask = self._uncounted | True if mask is None else like(self._before, mask)
            self._head_start.count(*tally(self._rule, self._status, self._uncounted & mask))
            self._memory, self._status = self._tracker.start(arguments, self._memory, mask)
            self._before = array_namespace(mask).where(
                mask, self._status["potential"], self._before
            )
            self._uncounted = self._uncounted & ~mask
            self._starting = None if self._starting is None else self._starting & ~mask
        zeros = self._before * 0
        return LazyReport(self._status, reward=zeros, head_start=zeros + self._head_start.weight)

    def _pay(
        self, observations: Any, infos: Any, given: Any, terminated: Any, truncated: Any
    ) -> tuple[Any, dict[str, Any]]:
        """The shaped rewards for the `given` ones, and the report."""
        rule, before, starting, rewards = self._rule, self._before, self._starting, given
        if type(given) is not type(before) or terminated.dtype != self._uncounted.dtype:
            rewards = like(before, given)
            terminated, truncated = (like(before, flags) != 0 for flags in (terminated, truncated))
        if not (
            rewards.shape == terminated.shape == before.shape
            and math.isfinite(rewards.dot(rewards))
        ):
            raise InputError(
                f"the envs gave the rewards {rewards!r:.80} and the flags {terminated!r:.80}; "
                "each env has one finite number, and one flag"
            )
        arguments = self._shown_envs, observations, infos
        self._memory, status = self._tracker.step(
            self._memory, arguments, rewards, terminated, starting
        )
        self._status, ended = status, terminated | truncated
        self._starting = ended if self._mode is NEXT_STEP else None
        if (
            type(given) is type(before) is np.ndarray
            and given.dtype.char in "fd"
            and not rule.head_start
        ):
            return self._pay_numpy(given, rule.is_final(terminated, truncated), starting)
        stepped = True if starting is None else ~starting
        if rule.head_start:
            self._uncounted = ~ended & stepped
            if starting is not None:
                before = array_namespace(before).where(starting, status["potential"], before)
        shaped, self._before, report = pay_batch(
            rule, self._head_start, before, status, rewards, terminated, truncated, stepped
        )
        if _is_float(dtype := rewards.dtype):
            shaped = shaped.astype(dtype) if hasattr(shaped, "astype") else shaped.to(dtype)
        return shaped if rewards is given else like(given, shaped), report

    def _pay_numpy(self, rewards: Any, is_final: Any, starting: Any) -> tuple[Any, LazyReport]:
        before, reached = self._before, self._status["potential"]
        shaped, after = pay_numpy(self.gamma, before, reached, rewards, is_final, starting)
        self._before = after
        return shaped, LazyReport(
            self._status, potential=after, reward=rewards, head_start=lambda: 0 * after
        )

    def _observed(self, observations: Any) -> Any:
        if not self._view:
            return observations
        progress = progress_of(self._status, self._tracker.size, self._view.bits)
        return self._view.joined(observations, progress)

    def _choose_tracker(self, arguments: tuple[Any, Any, Any]) -> Any:
        """Try the labeller on the batch and on one env, and go by the first way that works."""
        in_each_env, labeller = self._in_each_env, self._labeller or _atoms_in_infos

        def of_batch() -> BatchTracker:
            _check_shapes(ask(labeller, *arguments), self._envs.num_envs)
            tracker = BatchTracker(self.plan, labeller, self._rule)
            if in_each_env:
                in_each_env.release()
            return tracker

        def of_one() -> Any:
            return in_each_env and in_each_env.begin(self.plan, self._labeller, self._rule)

        if self._per_env or not in_each_env:
            return of_one() or of_batch()
        ways, faults = [("the whole batch", of_batch), ("one env", of_one)], []
        for kind, way in (
            reversed(ways) if _is_ambiguous(self._space, self._envs.num_envs) else ways
        ):
            try:
                return way()
            except PlanshapeError as error:
                faults.append(f"as a labeller of {kind}: {error}")
                cause = error
        raise InputError("\n".join(faults)) from cause


class _Stateless:
    """What a labeller gets for `envs` where they reset within the step that ends an episode."""

    def __init__(self, envs: Any) -> None:
        fixed = "num_envs", "spec", "metadata", "observation_space", "action_space"
        for name in *fixed, "single_observation_space", "single_action_space":
            setattr(self, name, getattr(envs, name) if name in dir(envs) else None)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise InputError(
            f"envs.{name} cannot show an episode's last state, as these envs are already reset by "
            "then. Read only the observations and infos, or write a labeller of one env"
        )


@cache
def _is_float(dtype: object) -> bool:
    return "float" in str(dtype)


def _atoms_in_infos(envs: object, observations: object, infos: Any) -> Any:
    """The default labeller. Gymnasium puts a mask, `_name`, beside each entry of an info."""
    atoms = atoms_in_info(envs, observations, infos)
    return {name: value for name, value in atoms.items() if not name.startswith("_")}


def _check_shapes(labels: Any, envs: int) -> None:
    """Check for a mapping to one value for each env, or to one value for all."""
    if not isinstance(labels, Mapping):
        raise InputError(
            f"the labeller gave {labels!r:.80}, not a mapping from atoms to arrays, "
            "such as {'(lamp)': observations[:, 0] > 2}"
        )
    shapes = {name: tuple(np.shape(value)) for name, value in labels.items()}
    if {*shapes.values()} - {()} != {(envs,)}:
        raise InputError(f"the labeller gave the shapes {shapes!r:.200}, and not ({envs},)")


def _is_ambiguous(space: Any, envs: int) -> bool:
    """Whether `observations[0]` has one value for each env, as a batch's labels do."""
    parts = space.spaces.values() if isinstance(space, spaces.Dict) else [space]
    return any(envs in (part.shape or ()) for part in parts)
