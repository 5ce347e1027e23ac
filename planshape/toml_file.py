"""Task and experiment files: their TOML, with errors that give the file and the line."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from planshape.errors import InputError, PlanshapeError
from planshape.files import read_text
from planshape.options import Allowed, check_choice

TEXT = Allowed("text in quotes", lambda value: isinstance(value, str))
SWITCH = Allowed("true or false", lambda value: isinstance(value, bool))
KEY_VALUE_TABLE = Allowed("a table", lambda value: isinstance(value, Mapping), dict)


class TomlFile:
    def __init__(self, path: Path, synonyms: Mapping[str, str] = {}) -> None:
        self.path, self.text, self._synonyms = path, read_text(path), synonyms

    def parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            place = re.search(r"at line (\d+)", str(error))
            raise self._error(str(error), int(place[1]) if place else None) from None

    def starts(self, name: str) -> list[int]:
        """The offset of each `[name...]` or `[[name]]` header."""
        header = rf"^[ \t]*\[\[[ \t]*{name}s?[ \t]*\]\]|^[ \t]*\[[ \t]*{name}s?\."
        headers = re.finditer(header, self.text, re.MULTILINE | re.IGNORECASE)
        return [found.start() for found in headers if "[[" in found[0] or name == "figure"]

    def keys_of(self, table: object, known: Collection[str], start: int = 0) -> dict[str, Any]:
        """`table` with its keys checked, and spelt one way whatever their case or dashes."""
        if not isinstance(table, dict):
            with self.errors_at("", start):
                raise InputError(f"expected a table of settings, not {table!r}")
        keyed: dict[str, Any] = {}
        for written, value in table.items():
            name = self._spelt(written)
            with self.errors_at(name, start):
                check_choice("setting", name, known)
                if name in keyed:
                    raise InputError(f"{name} is set twice")
            keyed[name] = value
        return keyed

    @contextmanager
    def errors_at(self, key: str, start: int = 0) -> Iterator[None]:
        """Context that gives errors the line of `key`, in the table at `start` or at the top."""
        try:
            yield
        except PlanshapeError as error:
            if error.file == str(self.path) or error.line or not isinstance(error, InputError):
                raise
            raise self._error(str(error), self._line(key, start)) from error

    def _line(self, key: str, start: int) -> int | None:
        first = self.text.count("\n", 0, start) + 1
        lines = self.text.split("\n")
        for begin in (first, 1):
            for number, line in enumerate(lines[begin - 1 :], begin):
                if number > begin and re.match(r"\s*\[\[\s*grid", line, re.IGNORECASE):
                    break
                written = re.findall(r"""([\w-]+)["']?\s*[=.\]]""", line.partition("#")[0])
                if key in map(self._spelt, written):
                    return number
        return first if start else None

    def _error(self, message: str, line: int | None) -> InputError:
        place = f"{self.path}:{line}" if line else self.path
        return InputError(f"{place}: {message}", str(self.path), line)

    def _spelt(self, key: str) -> str:
        name = key.lower().replace("-", "_")
        return self._synonyms.get(name, name)
