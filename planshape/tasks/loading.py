"""From what a user names to a task that is ready to run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath, read_text
from planshape.options import checked
from planshape.pddl.source import Source, open_source
from planshape.shaping.compiler import compile as compile_plan
from planshape.shaping.plan import CompiledPlan
from planshape.tasks.code import Code, Given, Named
from planshape.tasks.modules import is_dotted_name
from planshape.tasks.origin import Origin, find_origin, within
from planshape.tasks.recipe import PddlRecipe, WorldRecipe, is_env
from planshape.tasks.task import Task
from planshape.tasks.task_file import NUMBERS, TASK_SETTINGS, current_module

# What a task's settings say of its own world, and not of one that replaces it.
_OF_THE_WORLD = {"env", "world", "files", "parameters", "varies_with_seed", "episode_steps"}
_FOR_PYTHON_WORLDS = ("parameters", "labeller", "state")
_KEPT_FOR_PDDL = {"description", "progress", "steps"}


def load_task(
    *source: StrPath | CompiledPlan | Sequence[StrPath],
    env: Any = None,
    labeller: Any = None,
    state: Any = None,
    world: Any = None,
    progress: str | None = None,
    slip: float | None = None,
    gamma: float | None = None,
    goal_reward: float | None = None,
    episode_steps: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    directory: StrPath = ".",
    tabular: bool = True,
) -> Task:
    """Load a bundled task, a task folder, a compiled plan, or a domain and a problem.

    `env` is a Gymnasium ID, an env, a world, a function that makes one from `parameters`, or the
    "module:name" of any of those. `world` is the same, or a domain and a problem to act as the
    world. `labeller` and `state` are functions or their "module:name". Paths and modules are
    looked for from `directory`. A keyword that is not None overrides the task's own setting.
    Continuous observations need `state`, unless the task is not for a `tabular` learner.

    >>> load_task("minecraft-large", parameters={"size": 25}).gamma
    0.99
    """
    if env is not None and world is not None:
        raise InputError("give either an env or a world, not both")
    asked = {
        "slip": slip,
        "gamma": gamma,
        "goal_reward": goal_reward,
        "episode_steps": episode_steps,
    }
    numbers = {name: checked(name, value) for name, value in asked.items() if value is not None}
    origin = find_origin(source, Path(directory))
    given = {"world": env if world is None else world, "labeller": labeller, "state": state}
    settings = _merge(origin, given, Path(directory)) | numbers
    if parameters is not None:
        settings["parameters"] |= checked("parameters", parameters, TASK_SETTINGS["parameters"])
    plan = _plan(origin, settings.get("progress") if progress is None else progress)
    with _blaming_the_file(origin, settings):
        recipe = _recipe(settings, plan, tabular)
    return Task(
        origin.name,
        plan,
        recipe,
        recipe.fingerprint(),
        varies_with_seed=settings.get("varies_with_seed", False),
        **{name: settings[name] for name in NUMBERS if name in settings},
    )


@contextmanager
def _blaming_the_file(origin: Origin, settings: dict[str, Any]) -> Iterator[None]:
    """A world is given a file's text and not its name, so its complaints have only a line."""
    try:
        yield
    except InputError as error:
        if error.file or not error.line or len(settings.get("files", ())) != 1:
            raise
        file = origin.folder.joinpath(*settings["files"].values())
        raise InputError(f"{file}: {error}", str(file), error.line) from error


def _plan(origin: Origin, progress: str | None) -> CompiledPlan:
    if isinstance(origin.model, CompiledPlan):
        return origin.model if progress is None else origin.model.with_progress(progress)
    return compile_plan(*origin.model, progress="plan" if progress is None else progress)


def _merge(origin: Origin, given: dict[str, Any], directory: Path) -> dict[str, Any]:
    """The task's settings under the caller's, with files read and code found."""
    settings = dict(origin.settings)
    if isinstance(given["world"], tuple | list):
        settings = {name: settings[name] for name in settings.keys() & _KEPT_FOR_PDDL}
    elif given["world"] is not None:
        settings = {name: settings[name] for name in settings.keys() - _OF_THE_WORLD}
    if "env" in settings:
        settings["world"] = settings.pop("env")
    for role, value in given.items():
        if value is not None:
            folders = [directory, origin.folder] if origin.settings else [directory]
            settings[role] = _resolve(role, value, folders)
        elif role in settings:
            settings[role] = _resolve(role, settings[role], [origin.folder, directory])
    files = settings.get("files", {})
    texts = {name: read_text(origin.folder / file) for name, file in files.items()}
    return settings | {"parameters": settings.get("parameters", {}) | texts}


def _resolve(role: str, value: Any, folders: list[Path]) -> Code | PddlRecipe:
    if role == "world" and isinstance(value, tuple | list):
        if len(value) != 2:
            raise InputError(f"a PDDL world is a domain and a problem, not {value!r:.80}")
        domain, problem = (within(folders[0], part) for part in value)
        return PddlRecipe(open_source(domain, "domain"), open_source(problem, "problem"))
    if not isinstance(value, str | os.PathLike):
        return Given(value)
    module, _, name = str(value).strip().rpartition(":")
    if module and is_dotted_name(name):
        return Named.find(current_module(module), name, folders)
    if role != "world" or str(value).endswith((".py", ".pddl")):
        raise InputError(f"write the {role} as module:name, such as my_task:{role}, not '{value}'")
    from planshape.tasks.gymnasium_envs import registered

    if module:  # Gymnasium's own form: a module that registers envs, and an ID.
        Named.find(module, "", folders).get()
    return registered(name)


def _recipe(
    settings: dict[str, Any], plan: CompiledPlan, tabular: bool
) -> WorldRecipe | PddlRecipe:
    """A recipe that has been tried once. An env's time limit is noted in `settings`."""
    own = PddlRecipe(Source("<domain>", plan.domain), Source("<problem>", plan.problem))
    maker = settings.get("world", own)
    extras = {name: settings[name] for name in _FOR_PYTHON_WORLDS if name in settings}
    if isinstance(maker, PddlRecipe):
        if unused := [name for name, value in extras.items() if value]:
            raise InputError(f"a PDDL world takes no {unused[0]}; name your env with --env")
        if maker is not own:
            maker(0)
        return maker
    varies = settings.get("varies_with_seed", False)
    recipe = WorldRecipe(maker, plan, varies_with_seed=varies, tabular=tabular, **extras)
    made = recipe.make(0)
    if is_env(made):
        from planshape.tasks.gymnasium_envs import time_limit

        settings.setdefault("episode_steps", time_limit(made) or Task.episode_steps)
        recipe = replace(recipe, episode_steps=settings["episode_steps"])
    recipe.try_out(made)
    return recipe
