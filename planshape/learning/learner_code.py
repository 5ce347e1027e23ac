"""A user's learner, found by its name, in a form that travels to workers."""

import inspect
from pathlib import Path
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.tasks.fingerprint import Census, fingerprint
from planshape.tasks.shipping import Parcel
from planshape.tasks.user_modules import UserModules


class LearnerCode:
    """`agent` is a class, or its "module:name", which is looked for from `directory`."""

    def __init__(self, agent: str | type, directory: StrPath = ".") -> None:
        modules = UserModules()
        if isinstance(agent, str):
            module, _, name = agent.strip().rpartition(":")
            kind, self.name = modules.find(module, name, [Path(directory)]), agent.strip()
        else:
            kind, self.name = agent, f"{agent.__module__}:{agent.__name__}"
        is_sb3 = hasattr(kind, "policy_aliases")
        if not (is_sb3 or (hasattr(kind, "learn") and hasattr(kind, "act"))):
            raise InputError(
                f"{self.name} is neither a Stable-Baselines3 algorithm, "
                "nor a class with the methods learn(steps) and act(observation)"
            )
        with modules.active():
            self._parcel = Parcel(kind)
            self.fingerprint = fingerprint(kind, modules, Census(kind))
        taken = list(inspect.signature(kind).parameters.values())
        own = {each.name for each in taken[0 if is_sb3 else 3 :]} - {"env", "seed", "gamma"}
        self.keywords: set[str] | None = own | {"envs"} if is_sb3 else own
        """What `set` may name. None if the class takes any keyword."""
        if any(each.kind is each.VAR_KEYWORD for each in taken):
            self.keywords = None

    def unpack(self) -> Any:
        """A copy of the class, so that no run leaves anything in it for the next."""
        return self._parcel.unpack()
