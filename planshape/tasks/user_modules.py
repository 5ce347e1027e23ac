"""Import a task's own modules, and keep them apart from the caller's and from other tasks'.

Python has one module of each name, but two task folders may each have a `world.py`. So a task's
modules are in `sys.modules` only while it is being loaded or opened.
"""

import dis
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType
from typing import Any
from weakref import WeakSet

from planshape.errors import InputError, did_you_mean
from planshape.user_code import blame, is_library_file

Modules = dict[str, Any]

# Libraries wherever they are installed. A second copy of one would break `isinstance`.
_LIBRARIES = sys.stdlib_module_names | {"planshape", "gymnasium", "numpy"}
_SWAPPING = threading.RLock()
_PUBLISHED: WeakSet[Any] = WeakSet()
"""Tasks' modules that `UserModules.publish` has left in `sys.modules`."""


def package_of(name: str) -> str:
    return name.partition(".")[0]


def location(namespace: Mapping[str, Any]) -> str:
    """The file or folder of the module with these globals. Empty if it has neither."""
    return str(namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), ""))


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Whether the module with these globals is installed, so that any worker can import it."""
    name, file = str(namespace.get("__name__")), location(namespace)
    return package_of(name) in _LIBRARIES or (name != "__main__" and is_library_file(file))


def users_modules(modules: Mapping[str, Any]) -> Modules:
    """Those that a user wrote. A package with compiled parts is left out: it cannot be copied."""
    files = {
        name: location(namespace)
        for name, module in modules.items()
        if not is_library(namespace := getattr(module, "__dict__", {}))
    }
    suffixes = tuple(EXTENSION_SUFFIXES)
    skipped = {package_of(name) for name, file in files.items() if file.endswith(suffixes)}
    skipped |= {"__main__", "__mp_main__"}
    return {
        name: modules[name] for name in files if files[name] and package_of(name) not in skipped
    }


@dataclass
class UserModules:
    """The modules that one task has imported, and the folders that they are found in."""

    path: list[str] = field(default_factory=list)
    modules: Modules = field(default_factory=dict)
    late: Modules = field(default_factory=dict)
    """Modules that the user's functions import when they are called."""

    def find(self, module: str, name: str, folders: Sequence[Path]) -> Any:
        """`module.name`, or with no name the module itself. `folders` are searched first."""
        if module.endswith(".py"):
            file = folders[0] / module
            module, folders = file.stem, [file.parent]
        if not is_dotted_name(module):
            raise InputError(f"{module!r} cannot be imported: it is not a Python name")
        if module in sys.stdlib_module_names and (folders[0] / f"{module}.py").exists():
            raise InputError(f"rename {module}.py: Python has a module of that name")
        if package_of(module) != "planshape":
            self.path = list(
                dict.fromkeys([*(str(each.resolve()) for each in folders), *self.path])
            )
            invalidate_caches()
        with self.active():
            found = _import(module)
        try:
            return reduce(getattr, filter(None, name.split(".")), found)
        except AttributeError as error:
            hint = did_you_mean(name, dir(found))
            raise InputError(f"module '{module}' has no '{name}'{hint}") from error

    @contextmanager
    def active(self) -> Iterator[None]:
        """Context in which imports find this task's modules. The caller's return afterwards."""
        if not self.path:
            yield
            return
        with _SWAPPING, self._on_path():
            before = dict(sys.modules)
            known = users_modules(before) | self.modules
            stale = {package_of(name) for name in known if self._is_stale(name, known[name])}
            for name in known:
                if package_of(name) in stale:
                    sys.modules.pop(name, None)
                elif name in self.modules:
                    sys.modules[name] = known[name]
            try:
                yield
            finally:
                self._withdraw(before)
                sys.modules.update({name: before[name] for name in known if name in before})

    def borrowed(self) -> list[Any]:
        """The caller's own modules that the task's modules import. Ask while `active`."""
        found: Modules = {}
        for name, module in list(self.modules.items()):
            with suppress(AttributeError, ImportError):  # A namespace package has no code.
                found |= imported_by(module.__loader__.get_code(name), vars(module), load=False)
        return [module for name, module in found.items() if name not in self.modules]

    def publish(self) -> None:
        """Leave the `late` modules in `sys.modules`, as a run may import them at any step."""
        for name, module in self.late.items():
            other = sys.modules.get(name, module)
            if other not in _PUBLISHED and location(vars(other)) != location(vars(module)):
                raise InputError(
                    f"the task imports '{name}' inside a function, and this program has another "
                    "module of that name; move the import to the top of its file"
                )
            if name not in sys.modules or other is not module:
                _PUBLISHED.add(module)
                sys.modules[name] = module

    @contextmanager
    def _on_path(self) -> Iterator[None]:
        """The standard library stays first, so that a user's `queue.py` cannot break it."""
        callers, bytecode = list(sys.path), sys.dont_write_bytecode
        sys.path[:0] = [str(Path(os.__file__).parent), *self.path]
        # Python dates cached bytecode to the second, so it would miss a quick edit.
        sys.dont_write_bytecode = True
        given = set(sys.path)
        try:
            yield
        finally:
            self.path += [entry for entry in sys.path if entry not in given]
            sys.path[:], sys.dont_write_bytecode = callers, bytecode

    def _is_stale(self, name: str, module: Any) -> bool:
        """Whether `module` is another task's, or this task has a different file of its name."""
        if module in _PUBLISHED and name not in self.modules:
            return True
        stems = [os.path.join(folder, *name.split(".")) for folder in self.path]  # noqa: PTH118
        files = (stem + end for stem in stems for end in (f"{os.sep}__init__.py", ".py"))
        own = next(filter(os.path.isfile, files), None)
        return own is not None and Path(own).resolve() != Path(location(vars(module))).resolve()

    def _withdraw(self, before: Modules) -> None:
        """Move the packages that were imported since `before` out of `sys.modules`."""
        now = dict(sys.modules)
        new = {name: module for name, module in now.items() if before.get(name) is not module}
        for name, module in users_modules(new).items():
            if hasattr(module, "__path__"):  # A namespace package's would look up its parent.
                module.__path__ = list(module.__path__)
            if package_of(name) in new or package_of(name) in self.modules:
                self.modules[name] = module
        for name in new.keys() & self.modules:
            del sys.modules[name]


def imported_by(code: CodeType, namespace: Mapping[str, Any], load: bool = True) -> Modules:
    """The user's modules that `code` imports, with their packages. Libraries are not loaded."""
    found: Modules = {}
    for name in () if is_library(namespace) else _imports(code, namespace.get("__package__")):
        with suppress(Exception, SystemExit):  # The statement may never run, or may expect to fail.
            spec = find_spec(package := package_of(name)) if load else None
            if spec and package not in _LIBRARIES and not is_library_file(spec.origin or ""):
                import_module(name)
        parts = name.split(".")
        names = (".".join(parts[: depth + 1]) for depth in range(len(parts)))
        found |= users_modules({each: sys.modules[each] for each in names if each in sys.modules})
    return found


def _imports(code: CodeType, package: str | None) -> Iterator[str]:
    """The full name of each module that the code, or code inside it, may import."""
    has_import = dis.opmap["IMPORT_NAME"] in code.co_code[::2]  # Disassembling is slow.
    listing = dis.get_instructions(code) if has_import else ()
    lines = [each for each in listing if each.opname != "EXTENDED_ARG"]
    for level, members, statement in zip(lines, lines[1:], lines[2:], strict=False):
        if statement.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = resolve_name("." * level.argval + statement.argval, package)
                yield from (name, *(f"{name}.{member}" for member in members.argval or ()))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant, package)


def _import(module: str) -> Any:
    try:
        return import_module(module)
    except SyntaxError as error:
        message = f"{error.filename}:{error.lineno}: {error.msg}"
        raise InputError(message, error.filename, error.lineno) from error
    except (Exception, SystemExit) as error:  # A script may exit on reading our arguments.
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{module}.".startswith(f"{missing}."):
            message = f"no module '{module}' in the task's folder, here, or installed"
            raise InputError(message) from error
        raise blame(f"importing {module}", error) from error


def is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))
