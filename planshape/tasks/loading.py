"""Load a task: find its files, compile its plan, and import and try out its world."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from planshape.errors import InputError, LimitError, NoPlanError
from planshape.files import StrPath, read_text
from planshape.options import checked
from planshape.pddl.reader import read_model
from planshape.pddl.source import Source, open_source
from planshape.shaping.compiler import compile
from planshape.shaping.plan import CompiledPlan
from planshape.shaping.success import check_success
from planshape.tasks.fingerprint import digest
from planshape.tasks.opener import Opener
from planshape.tasks.origin import Origin, find_origin, within
from planshape.tasks.task import EPISODE_STEPS, Task
from planshape.tasks.task_file import NUMBERS, TASK_SETTINGS, current_module
from planshape.tasks.user_modules import UserModules, is_dotted_name
from planshape.tasks.world_code import WorldCode
from planshape.worlds.pddl_world import PddlWorld

# Settings that describe a task's own world, and are dropped when the caller gives another.
_OF_THE_WORLD = {"env", "world", "files", "parameters", "varies_with_seed", "episode_steps"}
# Settings that still apply when the caller gives PDDL as the world.
_KEPT_FOR_PDDL = {"description", "progress", "steps"}
_NO_MODEL = "(define (domain none))", "(define (problem none) (:domain none) (:init) (:goal (and)))"
_ground_once = lru_cache(maxsize=1)(PddlWorld)


class PddlMaker(NamedTuple):
    """Makes a world of the text of a domain and a problem."""

    domain: str
    problem: str

    def __call__(self) -> PddlWorld:
        return _ground_once(Source("<domain>", self.domain), Source("<problem>", self.problem))


def load_task(
    *source: StrPath | CompiledPlan | Sequence[StrPath],
    env: Any = None,
    labeller: Any = None,
    state: Any = None,
    world: Any = None,
    success: Any = None,
    progress: str | None = None,
    slip: float | None = None,
    gamma: float | None = None,
    goal_reward: float | None = None,
    episode_steps: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    directory: StrPath = ".",
    planless: bool = False,
) -> Task:
    """Load a bundled task, a task folder, a compiled plan, or a domain and a problem.

    `env` is a Gymnasium ID, an env, a world, a function that makes one from `parameters`, or the
    "module:name" of any of those. `world` is the same, or a domain and a problem to act as the
    world. `labeller` and `state` are functions or their "module:name", and `success` is one too,
    or "goal" or "reward". Paths and modules are looked for from `directory`. A keyword that is not
    None overrides the task's own setting. With no source, the task has no model, which suits
    `shaping="none"`. With `planless`, a model that has no plan gets an empty one, to be revised.

    >>> load_task("minecraft-large", parameters={"size": 25}).gamma
    0.99
    """
    if env is not None and world is not None:
        raise InputError("give either an env or a world, not both")
    world = env if world is None else world
    if has_model := source not in ((), ([],)) or world is None:
        origin = find_origin(source, Path(directory))
    else:
        name = world if isinstance(world, str) else getattr(world, "__name__", "task")
        origin, labeller = Origin(name, _NO_MODEL), _no_atoms
    given = {"world": world, "labeller": labeller, "state": state, "success": success}
    settings = _own_settings(origin, world)
    numbers = zip(NUMBERS, (gamma, goal_reward, slip, episode_steps), strict=False)
    settings |= {name: checked(name, value) for name, value in numbers if value is not None}
    if parameters is not None:
        settings["parameters"] |= checked("parameters", parameters, TASK_SETTINGS["parameters"])
    modules = UserModules()
    here, there = [Path(directory)], [origin.folder] if origin.settings else []
    for role, value in given.items():
        if value is not None:
            settings[role] = _resolve(role, value, here + there, modules)
        elif role in settings:
            settings[role] = _resolve(role, settings[role], there + here, modules)
    plan = _plan(origin, settings.get("progress") if progress is None else progress, planless)
    code = _code(settings, plan, modules)
    varies = settings.get("varies_with_seed", False)
    opener = Opener(code, plan, varies, settings.get("episode_steps"))
    opener.has_model = has_model
    if code.is_users or "world" in settings:
        with _naming_the_file(origin, settings):
            rule, fingerprint = opener.try_out()
    else:  # The model is its own world. It has been checked, and grounding it can take long.
        rule = fingerprint = code.success or "flag"
    settings["episode_steps"] = opener.episode_steps or EPISODE_STEPS
    return Task(
        origin.name,
        plan,
        opener,
        # The world is judged by the plan's goal, and its numbers are reduced to the plan's.
        digest(fingerprint, varies, plan.domain, plan.problem, plan.plan, plan.progress),
        varies_with_seed=varies,
        parameters=settings["parameters"],
        has_user_code=code.is_users,
        success_rule=rule,
        has_model=has_model,
        **{name: settings[name] for name in NUMBERS if name in settings},
    )


def _no_atoms(env: object, observation: object, info: object) -> list[str]:
    return []


def task_of(source: Sequence[Any], options: Mapping[str, Any], planless: bool = False) -> Task:
    """As `load_task`, but `source` may also hold a task that is loaded already."""
    if len(source) != 1 or not isinstance(source[0], Task):
        return load_task(*source, **options, planless=planless)
    if options:
        raise InputError(f"this task is already loaded; give {', '.join(options)} to load_task")
    return source[0]


@contextmanager
def _naming_the_file(origin: Origin, settings: dict[str, Any]) -> Iterator[None]:
    """Add the file's name to a world's error about a line of it. A world sees only the text."""
    try:
        yield
    except InputError as error:
        if error.file or not error.line or len(settings.get("files", ())) != 1:
            raise
        file = origin.folder.joinpath(*settings["files"].values())
        raise InputError(f"{file}: {error}", str(file), error.line) from error


def _plan(origin: Origin, progress: str | None, planless: bool) -> CompiledPlan:
    if isinstance(origin.model, CompiledPlan):
        return origin.model if progress is None else origin.model.with_progress(progress)
    progress = "plan" if progress is None else progress
    try:
        return compile(*origin.model, progress=progress)
    except (NoPlanError, LimitError):  # A wrong model may take too long to prove planless.
        if not planless:
            raise
        return compile(*origin.model, plan=[], progress=progress)


def _own_settings(origin: Origin, other_world: object) -> dict[str, Any]:
    """The task's settings that still apply, with its files read into `parameters`."""
    settings = dict(origin.settings)
    if isinstance(other_world, tuple | list):
        settings = {name: settings[name] for name in settings.keys() & _KEPT_FOR_PDDL}
    elif other_world is not None:
        settings = {name: settings[name] for name in settings.keys() - _OF_THE_WORLD}
    if "env" in settings:
        settings["world"] = settings.pop("env")
    files = settings.get("files", {})
    texts = {name: read_text(origin.folder / file) for name, file in files.items()}
    return settings | {"parameters": settings.get("parameters", {}) | texts}


def _resolve(role: str, value: Any, folders: list[Path], modules: UserModules) -> Any:
    """The object that a setting names."""
    if role == "world" and isinstance(value, tuple | list):
        if len(value) != 2:
            raise InputError(f"a PDDL world is a domain and a problem, not {value!r:.80}")
        domain, problem = (within(folders[0], part) for part in value)
        sources = open_source(domain, "domain"), open_source(problem, "problem")
        read_model(*sources)  # Now, while an error can name its file.
        return PddlMaker(*(source.text for source in sources))
    if not isinstance(value, str | os.PathLike):
        return value
    if role == "success" and ":" not in str(value):
        check_success(value)
        return value
    module, _, name = str(value).strip().rpartition(":")
    if module and is_dotted_name(name):
        return modules.find(current_module(module), name, folders)
    if role != "world" or str(value).endswith((".py", ".pddl")):
        raise InputError(f"write the {role} as module:name, such as my_task:{role}, not '{value}'")
    from planshape.tasks.gymnasium_envs import RegisteredEnv

    if module:  # Gymnasium's own form: a module that registers envs, and an ID.
        modules.find(module, "", folders)
    with modules.active():
        return RegisteredEnv(name)


def _code(settings: dict[str, Any], plan: CompiledPlan, modules: UserModules) -> WorldCode:
    maker = settings.get("world", PddlMaker(plan.domain, plan.problem))
    unused = [name for name in ("parameters", "labeller", "state") if settings.get(name)]
    if isinstance(maker, PddlMaker) and unused:
        raise InputError(f"a PDDL world takes no {unused[0]}; name your env with --env")
    functions: Any = {role: settings.get(role) for role in ("labeller", "state", "success")}
    return WorldCode(maker, modules, settings["parameters"], **functions)
