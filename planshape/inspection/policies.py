"""Follow a policy in any form that a user has it: a function, a model, a file or a name."""

import inspect
import os
import random
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from planshape.errors import InputError, require
from planshape.inspection.episode import Episode, Stepped, spaces_of
from planshape.learning.policy import SavedPolicy, load_policy
from planshape.learning.settings import Settings
from planshape.options import whole
from planshape.tasks.task import Task
from planshape.tasks.user_modules import UserModules, is_dotted_name
from planshape.user_code import blame

SEED = whole(0, 2**63 - 1)


def ready_to_follow(
    given: Any, task: Task, stepped: Stepped, deterministic: bool, agent: Any
) -> Any:
    """`given` is a policy, a model with `predict`, a file of either, or the "module:name" of one.

    A function of no arguments stands for what it returns, so the user's own code can load a model.
    `agent` is the learner that saved the policy, which plays it if it is the user's own.
    """
    if given is None:
        return None
    if isinstance(given, str | os.PathLike):
        module, _, name = str(given).rpartition(":")
        if module and is_dotted_name(name) and not os.path.exists(given):  # noqa: PTH110
            given = UserModules().find(module, name, [Path()])
        elif _is_saved_model(given):
            require("stable_baselines3", str(given), "stable-baselines3")
            from planshape.inspection.saved_models import read_model

            given = read_model(given, task.plan, stepped)
        else:
            given = load_policy(given)
    if callable(given) and _parameters(given) == []:
        given = _ask(given)
    if hasattr(given, "predict") and hasattr(given, "observation_space"):
        from planshape.inspection.networks import Network

        return Network(given, task.plan, stepped, deterministic)
    if not callable(given):
        raise InputError(
            "a policy is a function of the observation, a Stable-Baselines3 model, a saved "
            f"policy's file, or the module:name of one, not {given!r:.80}"
        )
    if hasattr(given, "using") and agent and (learner := Settings.of(agent=agent).learner):
        given = given.using(learner.unpack())
    if hasattr(given, "reset"):
        _ask(given.reset)  # Now, so that any library that it loads is there to be `seeded`.
    return given


def is_network(policy: object) -> bool:
    return getattr(policy, "kind", None) == "network"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Context in which a policy that samples repeats itself. The caller's generators are kept."""
    torch, states = sys.modules.get("torch"), (random.getstate(), np.random.get_state())
    with torch.random.fork_rng([]) if torch else nullcontext():
        random.seed(seed)
        np.random.seed(divmod(seed, 2**32))
        if torch:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def follow(policy: Any, episode: Episode) -> Iterator[Any]:
    """The actions of `policy(observation)`, which may also take `atoms` and `action_mask`."""
    stepped, parameters = episode.stepped, _parameters(policy) or ()
    space = spaces_of(stepped)[1]
    is_keyed = isinstance(policy, SavedPolicy) and not is_network(policy)  # As `--state` gives it.
    if hasattr(policy, "reset"):
        _ask(policy.reset)
    while True:
        key, label, offered = episode.now.percept
        extras: dict[str, Any] = {"atoms": label} if "atoms" in parameters else {}
        if "action_mask" in parameters and len(offered) < stepped.action_count:
            extras["action_mask"] = np.isin(range(stepped.action_count), offered)
        yield as_action(_ask(policy, key if is_keyed else stepped.observation, **extras), space)


def _is_saved_model(path: Any) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "policy.pth" in archive.namelist()
    return False


def _parameters(function: Callable[..., Any]) -> list[str] | None:
    with suppress(ValueError):  # Compiled code may have no signature to read.
        return list(inspect.signature(function).parameters)
    return None


def _ask(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        raise blame("the policy", error) from error


def as_action(action: Any, space: Any) -> Any:
    """An env's action as `Episode.step` takes it. It may pass a Box's bounds, as envs clip."""
    with suppress(TypeError, ValueError):
        if space.shape is None and action in space:  # A Dict or a Tuple.
            return action
        given = np.reshape(action.tolist() if hasattr(action, "tolist") else action, space.shape)
        if np.isfinite(given).all() and not isinstance(space, Discrete):
            return given.astype(space.dtype)
        if given == int(given) and int(given) in space:
            return int(given) - int(space.start)
    raise InputError(f"{action!r:.80} is not an action of the space {space}")
