"""Users' modules as source: found on disk with those that they import, and imported from memory.

So a task can travel to a worker that has none of the files, and an edit changes its fingerprint.
"""

import ast
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from typing import NamedTuple

from planshape.errors import InputError
from planshape.files import reporting


class ModuleSource(NamedTuple):
    file: str
    text: bytes


Sources = dict[str, ModuleSource]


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

    def _is_stale(self, name: str, source: ModuleSource) -> bool:
        """Whether the module of this name is another task's, or an earlier draft."""
        module = sys.modules.get(name)
        if getattr(module, "__loader__", None) is self:
            return bool(self.sources[name] != source)
        file = getattr(module, "__file__", None)
        return file is not None and Path(file).resolve() != Path(source.file).resolve()

    def served(self, name: str) -> Sources:
        """The module of this name with its parent packages, if it is one of these."""
        if name not in self.sources or self._is_stale(name, self.sources[name]):
            return {}
        return {
            each: self.sources[each] for each in self.sources if f"{name}.".startswith(f"{each}.")
        }

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname not in self.sources:
            return None
        return spec_from_file_location(fullname, self.get_filename(fullname), loader=self)

    def get_filename(self, fullname: str) -> str:
        return self.sources[fullname].file

    def get_data(self, path: str) -> bytes:
        known = dict(self.sources.values())
        return known[path] if path in known else Path(path).read_bytes()


IMPORTER = _Importer()


def user_roots(first: Sequence[Path] = ()) -> list[Path]:
    """Where users' modules live: `first`, then the part of the path that pip does not fill."""
    library = Path(sysconfig.get_path("stdlib"))
    entries = [Path(entry).resolve() for entry in sys.path]
    installed = {"site-packages", "dist-packages"}
    own = [e for e in entries if not (e.is_relative_to(library) or installed & set(e.parts))]
    return [*(folder.resolve() for folder in first), *own]


def locate(name: str, roots: list[Path]) -> Sources:
    """The user's module of this name with its parent packages, or nothing."""
    parts = name.split(".")
    if parts[0] == "planshape" or parts[0] in sys.stdlib_module_names:
        return {}
    for root in roots:
        stem = root.joinpath(*parts)
        for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if os.path.isfile(file):  # noqa: PTH113 (unlike Path's, it never raises)
                parents = {
                    ".".join(parts[:depth]): read_source(
                        root.joinpath(*parts[:depth], "__init__.py")
                    )
                    for depth in range(1, len(parts))
                }
                return parents | {name: read_source(file)}
    return {}


def read_source(file: Path) -> ModuleSource:
    with reporting("read", file):
        return ModuleSource(str(file), file.read_bytes() if file.exists() else b"")


def _imported_by(name: str, source: ModuleSource) -> Iterator[str]:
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


def gather(names: Iterable[str], find: Callable[[str], Sources]) -> Sources:
    sources: Sources = {}
    waiting = list(names)
    for name in waiting:
        if name not in sources and is_dotted_name(name):
            for found, source in find(name).items():
                if sources.setdefault(found, source) is source:
                    waiting.extend(_imported_by(found, source))
    return sources


def is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))
