"""Find all that a world is made from, and digest it, by pickling it as for a worker."""

import hashlib
import io
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from planshape.tasks.shipping import Shipper
from planshape.tasks.user_modules import Modules, UserModules, imported_by, package_of
from planshape.user_code import BUNDLED_TASKS
from planshape.worlds.observation import in_stable_order

_UNCOUNTED = sys.stdlib_module_names | {"planshape", "__main__"}


class Census(Shipper):
    """What `value` holds and its functions use. Code of the `named` modules counts by its name."""

    def __init__(self, value: object, named: Iterable[Any] = ()) -> None:
        super().__init__(stream := io.BytesIO())
        self.met: dict[int, Any] = {}
        self.strings: list[str] = []
        self.namespaces: list[dict[str, Any]] = []
        """The globals of each module that code came from."""
        self.late: Modules = {}
        """The user's modules that their functions import when called."""
        self._named = {id(vars(module)) for module in named}
        try:
            self.dump(value)
            while new := [each for each in self.late.values() if id(each) not in self.met]:
                self.dump(new)
        except Exception:
            self.unpicklable.append(value)
        self.digest = digest(stream.getvalue(), self.strings)

    def persistent_id(self, part: Any) -> object:
        """A stand-in for each part whose pickle would differ between processes."""
        if type(part) is str:  # Pickle writes equal strings once or twice, as chance has it.
            self.strings.append(part)
            return 0
        if part is self.unpicklable or id(part) in self._global_names:
            return 0
        if type(part) in (set, frozenset):
            return in_stable_order(part)
        if isinstance(part, CodeType):
            return part.co_code, part.co_consts, part.co_names
        self.met[id(part)] = part
        if isinstance(part, FunctionType | type | ModuleType):
            home = sys.modules.get(part.__module__, sys) if isinstance(part, type) else part
            namespace = part.__globals__ if isinstance(part, FunctionType) else vars(home)
            self.namespaces.append(namespace)
            if id(namespace) in self._named:
                return namespace["__name__"], getattr(part, "__qualname__", "")
            if isinstance(part, FunctionType):
                self.late |= imported_by(part.__code__, namespace)
        return None


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def fingerprint(value: object, modules: UserModules, census: Census) -> str:
    """A digest of `value`, which has this `census`, and of the text of the modules that it uses.

    The text stands for the code that the task imported itself, unless that code uses a module of
    the caller's, which may have been changed in memory. All else counts by its pickle.
    """
    own = [each for each in modules.modules.values() if _file_of(vars(each))]
    borrowed = modules.borrowed()
    files = set(map(_file_of, [*census.namespaces, *map(vars, own + borrowed)])) - {""}
    texts = sorted(Path(file).read_bytes().splitlines() for file in files)
    if own and not borrowed:
        census = Census(value, named=own)
    return digest(os.urandom(16) if census.unpicklable else census.digest, texts)


def _file_of(namespace: Mapping[str, Any]) -> str:
    """Empty for our files and Python's, and for the script that asks for the runs."""
    name, file = str(namespace.get("__name__")), str(namespace.get("__file__"))
    is_counted = package_of(name) not in _UNCOUNTED and not file.startswith(BUNDLED_TASKS)
    return file if is_counted and file.endswith(".py") and Path(file).is_file() else ""
