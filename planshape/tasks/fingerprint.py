"""A digest of the code and values that a world is made from, the same in every process.

A pickle will not do: it lists a set's members in an order that differs between processes.
"""

import copyreg
import dis
import hashlib
import os
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, EnumType
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from planshape.tasks.user_modules import Modules, is_library, location, package_of, users_modules
from planshape.user_code import BUNDLED_TASKS, is_library_file

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_STATELESS = {"_thread", "_io", "_abc", "weakref"}
"""The modules of locks, streams and caches, whose contents do not shape a world."""
_UNCOUNTED = sys.stdlib_module_names | {"planshape", "__main__"}
_GENERATORS = {
    "random.Random",
    "numpy.random.mtrand.RandomState",
    "numpy.random._generator.Generator",
}
_GLOBAL_GENERATOR = random.getstate.__self__  # type: ignore[attr-defined]


class Fingerprint:
    """Describes values, following each of a user's functions to the globals that it uses.

    A library's code counts by its name and its file. With `from_files`, the values come from
    modules that were just imported. Their text then accounts for what can vary between imports:
    the order of a dict, the state of a random generator, and objects that cannot be looked into.
    """

    def __init__(self, from_files: bool) -> None:
        self.strings: set[str] = set()
        """Every string that was met."""
        self.late: Modules = {}
        """The user's modules that their functions import when called."""
        self.generators: list[Any] = []
        """The random generators that were met, other than the global ones."""
        self._from_files = from_files
        self._files: set[str] = set()
        self._digests: dict[int, tuple[object, str]] = {}
        self._definitions: list[Any] = []
        self._parts: list[str] = []

    def add(self, value: object) -> None:
        try:
            self._parts.append(self._digest(value))
            # Classes and modules refer to each other in cycles, so each is described on its own.
            described = []
            while self._definitions:
                described.append(self._digest(_definition(self._definitions.pop())))
            self._parts += sorted(described)
        except RecursionError:
            self._parts.append(_unique())

    def add_files(self, modules: Iterable[Any]) -> None:
        for module in modules:
            self._note_file(vars(module))

    def has_met(self, value: object) -> bool:
        return id(value) in self._digests

    def hexdigest(self) -> str:
        texts = sorted(_hash(Path(file).read_bytes().splitlines()) for file in self._files)
        return _hash([self._parts, texts])

    def _digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            if type(value) is str:
                self.strings.add(value)
            return repr(value)
        if id(value) not in self._digests:
            self._digests[id(value)] = value, "cycle"  # Holding the value keeps its ID its own.
            self._digests[id(value)] = value, _hash([type(value).__name__, self._describe(value)])
        return self._digests[id(value)][1]

    def _describe(self, value: Any) -> object:
        if type(value) in (list, tuple):
            return list(map(self._digest, value))
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        if type(value) in (dict, MappingProxyType):
            items = [(self._digest(key), self._digest(part)) for key, part in list(value.items())]
            return sorted(items) if self._from_files else items
        if isinstance(value, type | ModuleType):
            return self._name(value)
        return self._digest(self._contents(value))

    def _name(self, value: type | ModuleType) -> str:
        module = sys.modules.get(value.__module__) if isinstance(value, type) else value
        is_local = "<locals>" in (name := getattr(value, "__qualname__", ""))
        self._note_file(vars(module) if module else {})
        is_compiled = module and not location(vars(module)) and module.__name__ != "__main__"
        if module is None or is_local or not (is_compiled or is_library(vars(module))):
            self._definitions.append(value)
        return f"{value.__module__ if isinstance(value, type) else value.__name__}.{name}"

    def _note_file(self, namespace: dict[str, Any]) -> None:
        """Our own files and Python's are left out, as is the script that asks for the runs."""
        name, file = str(namespace.get("__name__")), str(namespace.get("__file__"))
        is_counted = package_of(name) not in _UNCOUNTED and not file.startswith(BUNDLED_TASKS)
        if is_counted and file.endswith(".py") and Path(file).is_file():
            self._files.add(file)

    def _contents(self, value: Any) -> object:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, Enum):
            return type(value), value.name, value.value
        home = str(type(value).__module__)
        if home in _STATELESS:
            return None
        if (
            home in sys.modules
            and is_library(vars(sys.modules[home]))
            and hasattr(value, "__wrapped__")
        ):
            return type(value), value.__wrapped__  # A cached or compiled function, or a method.
        if f"{home}.{type(value).__name__}" in _GENERATORS:
            if _is_global(value):
                return None
            self.generators.append(value)
            if self._from_files:
                return None
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            return None if self._from_files else _unique()
        if isinstance(value, set | frozenset):  # A subclass, which reduces to a list.
            return type(value), frozenset(value)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function(self, function: FunctionType) -> object:
        code, namespace = function.__code__, function.__globals__
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not set yet.
                closure.append(cell.cell_contents)
        self._note_file(namespace)
        if is_library(namespace):
            return function.__module__, function.__qualname__, closure
        used = {
            each.argval: namespace[each.argval]
            for each in _instructions(code)
            if each.opname in ("LOAD_GLOBAL", "LOAD_NAME") and each.argval in namespace
        }
        imported = _import_all(_imports(code, namespace.get("__package__")))
        self.late |= imported
        used.pop("__file__", None)
        defaults = function.__defaults__, function.__kwdefaults__
        return code, defaults, closure, used, vars(function), imported


def _definition(owner: Any) -> object:
    """What a class or module holds, less the entries that Python adds and changes as it runs."""
    written = {
        name: part
        for name, part in vars(owner).items()
        if isinstance(part, FunctionType) or not (name.startswith("_") and name.endswith("_"))
    }
    members: Any = owner.__members__.values() if isinstance(owner, EnumType) else ()
    return owner, getattr(owner, "__bases__", ()), written, [vars(each) for each in members]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imports(code: CodeType, package: str | None) -> Iterator[str]:
    """The names of the modules that `code` may import."""
    steps = [each for each in _instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, members, statement in zip(steps, steps[1:], steps[2:], strict=False):
        if statement.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = resolve_name("." * level.argval + statement.argval, package)
                yield from (name, *(f"{name}.{member}" for member in members.argval or ()))


def _import_all(names: Iterable[str]) -> Modules:
    """Those that are the user's, with their parent packages. A library is not imported."""
    found: Modules = {}
    for name in names:
        with suppress(Exception):  # The function may never run, or may expect the failure.
            package = package_of(name)
            spec = None if package in sys.modules else find_spec(package)
            homes = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
            if spec and any(is_library_file(home) for home in homes if home):
                continue
            if users_modules({package: import_module(package)}):
                import_module(name)
                found |= {n: m for n, m in sys.modules.items() if f"{name}.".startswith(f"{n}.")}
    return dict(sorted(found.items()))


def _is_global(generator: object) -> bool:
    """Whether this is the generator behind `random.random` or `numpy.random.random`."""
    numpys = getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None)
    return generator is _GLOBAL_GENERATOR or generator is numpys


def _unique() -> str:
    """What cannot be compared is never taken to be the same."""
    return os.urandom(16).hex()


def _hash(description: object) -> str:
    return hashlib.sha256(repr(description).encode(errors="backslashreplace")).hexdigest()
