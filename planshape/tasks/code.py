"""Users' code, named as `module:name` or handed over as an object.

The modules behind it are read as source, with every module of the user's that they import. So a
task can travel to a worker that has none of the files, and an edit changes its fingerprint.
"""

import ast
import io
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from planshape.errors import InputError, did_you_mean
from planshape.files import reporting
from planshape.worlds.checked import blame


class Source(NamedTuple):
    file: str
    text: bytes


Sources = dict[str, Source]


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """Imports users' modules from their text, as it was when the task was loaded."""

    def __init__(self) -> None:
        self.sources: Sources = {}

    def serve(self, sources: Sources) -> None:
        if sources and self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        if any(self._is_stale(name, source) for name, source in sources.items()):
            for name in sources:
                sys.modules.pop(name, None)
        self.sources |= sources

    def _is_stale(self, name: str, source: Source) -> bool:
        """Whether the module of this name is another task's, or an earlier draft."""
        module = sys.modules.get(name)
        if getattr(module, "__loader__", None) is self:
            return bool(self.sources[name] != source)
        file = getattr(module, "__file__", None)
        return file is not None and Path(file).resolve() != Path(source.file).resolve()

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname not in self.sources:
            return None
        return spec_from_file_location(fullname, self.get_filename(fullname), loader=self)

    def get_filename(self, fullname: str) -> str:
        return self.sources[fullname].file

    def get_data(self, path: str) -> bytes:
        known = dict(self.sources.values())
        return known[path] if path in known else Path(path).read_bytes()


_IMPORTER = _Importer()


def _roots(first: Sequence[Path] = ()) -> list[Path]:
    """Where users' modules live: `first`, then the part of the path that pip does not fill."""
    library = Path(sysconfig.get_path("stdlib"))
    entries = [Path(entry).resolve() for entry in sys.path]
    installed = {"site-packages", "dist-packages"}
    own = [e for e in entries if not (e.is_relative_to(library) or installed & set(e.parts))]
    return [*(folder.resolve() for folder in first), *own]


def _locate(name: str, roots: list[Path]) -> Sources:
    """The user's module of this name with its parent packages, or nothing."""
    parts = name.split(".")
    if parts[0] == "planshape" or parts[0] in sys.stdlib_module_names:
        return {}
    for root in roots:
        stem = root.joinpath(*parts)
        for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if os.path.isfile(file):  # noqa: PTH113 (unlike Path's, it never raises)
                parents = {
                    ".".join(parts[:depth]): _read(root.joinpath(*parts[:depth], "__init__.py"))
                    for depth in range(1, len(parts))
                }
                return parents | {name: _read(file)}
    return {}


def _read(file: Path) -> Source:
    with reporting("read", file):
        return Source(str(file), file.read_bytes() if file.exists() else b"")


def _imported_by(name: str, source: Source) -> Iterator[str]:
    """Names that the module may import, those of Gymnasium's "module:Class" strings included."""
    package = name if source.file.endswith("__init__.py") else name.rpartition(".")[0]
    try:
        tree = ast.parse(source.text, source.file)
    except SyntaxError as error:
        message = f"{source.file}:{error.lineno}: {error.msg}"
        raise InputError(message, source.file, error.lineno) from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.keyword) and node.arg == "entry_point":
            yield str(getattr(node.value, "value", "")).partition(":")[0]


def _gather(names: Iterable[str], roots: list[Path]) -> Sources:
    sources: Sources = {}
    waiting = list(names)
    for name in waiting:
        if name not in sources and is_dotted_name(name):
            for found, source in _locate(name, roots).items():
                if sources.setdefault(found, source) is source:
                    waiting.extend(_imported_by(found, source))
    return sources


def is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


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
        return cls(module, name, _gather([module], _roots(folders)))

    def get(self) -> Any:
        _IMPORTER.serve(self.sources)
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
        sources = self.sources or ({self.module: _read(Path(file))} if file else {})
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
        sources = _gather(sorted(homes - {"__main__"}), _roots())
        served = _IMPORTER.sources if homes & _IMPORTER.sources.keys() else {}
        return served | sources, stream.getvalue()


def _unpack(sources: Sources, pickled: bytes, modules: tuple[str, ...]) -> Given:
    _IMPORTER.serve(sources)
    return Given(pickle.loads(pickled), modules)


Code = Named | Given
