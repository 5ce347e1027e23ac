"""Users' code, named as `module:name` or handed over as an object, with the source behind it."""

import io
import os
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from planshape.errors import InputError, did_you_mean
from planshape.tasks.modules import (
    IMPORTER,
    Sources,
    gather,
    is_dotted_name,
    locate,
    read_source,
    user_roots,
)
from planshape.worlds.checked import blame


@dataclass(frozen=True)
class Named:
    """The attribute `name` of `module`, or with no name the module itself."""

    module: str
    name: str
    sources: Sources

    @classmethod
    def find(cls, module: str, name: str, folders: Sequence[Path]) -> "Named":
        """Look for `module` in `folders` first. It may also be written as a file's path."""
        if module.endswith(".py"):
            file = folders[0] / module
            module, folders = file.stem, [file.parent]
        if not is_dotted_name(module):
            raise InputError(f"{module!r} cannot be imported: it is not a Python name")
        if module in sys.stdlib_module_names and (folders[0] / f"{module}.py").exists():
            raise InputError(f"rename {module}.py: Python has a module of that name")
        return cls(module, name, gather([module], partial(locate, roots=user_roots(folders))))

    def get(self) -> Any:
        IMPORTER.serve(self.sources)
        try:
            module = import_module(self.module)
        except Exception as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if missing and f"{self.module}.".startswith(f"{missing}."):
                message = f"no module '{self.module}' in the task's folder, here, or installed"
                raise InputError(message) from error
            raise blame(f"importing {self.module}", error) from error
        try:
            return reduce(getattr, filter(None, self.name.split(".")), module)
        except AttributeError as error:
            hint = did_you_mean(self.name, dir(module))
            raise InputError(f"module '{self.module}' has no '{self.name}'{hint}") from error

    def identity(self) -> object:
        """What this is made from. For an installed module, that is its one file."""
        self.get()
        file = getattr(sys.modules[self.module], "__file__", None)
        sources = self.sources or ({self.module: read_source(Path(file))} if file else {})
        return self.module, self.name, _texts(sources)


def _texts(sources: Sources) -> list[tuple[str, list[bytes]]]:
    return sorted((name, source.text.splitlines()) for name, source in sources.items())


@dataclass(frozen=True)
class Given:
    """An object from a Python caller. `modules` are any that it names only in strings."""

    value: Any
    modules: tuple[str, ...] = ()

    def get(self) -> Any:
        return self.value

    def identity(self) -> object:
        try:
            sources, pickled = self._pack()
        except InputError:
            return os.urandom(16)  # What cannot be compared is never taken to be the same.
        return _texts(sources), pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (*self._pack(), self.modules)

    def _pack(self) -> tuple[Sources, bytes]:
        import cloudpickle

        homes = set(self.modules)

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, part: object) -> Any:
                if isinstance(part, ModuleType):
                    homes.add(part.__name__)
                elif isinstance(part, type | FunctionType) or hasattr(part, "__wrapped__"):
                    homes.add(str(part.__module__))
                return super().reducer_override(part)

        try:
            Pickler(stream := io.BytesIO()).dump(self.value)
        except Exception as error:
            raise InputError(
                f"{self.value!r} cannot be sent to a worker ({error}); "
                "give a function that makes it, or run one job"
            ) from error
        names, roots = sorted(homes - {"__main__"}), user_roots()
        sources = gather(names, lambda name: IMPORTER.served(name) or locate(name, roots))
        return sources, stream.getvalue()


def _unpack(sources: Sources, pickled: bytes, modules: tuple[str, ...]) -> Given:
    IMPORTER.serve(sources)
    return Given(pickle.loads(pickled), modules)


Code = Named | Given
