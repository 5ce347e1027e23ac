"""An experiment given as a dict, read as its file would be. It may hold Python objects."""

import re
from collections.abc import Mapping
from pathlib import Path
from pprint import pformat
from typing import Any

import numpy as np

from planshape.errors import InputError
from planshape.toml_file import TomlFile


class DictFile(TomlFile):
    def __init__(self, table: Mapping[str, Any], synonyms: Mapping[str, str]) -> None:
        self._table, self._synonyms, self.path = table, synonyms, Path("experiment")
        self.text = re.sub(" at 0x[0-9a-fA-F]+", "", pformat(table, sort_dicts=False))

    def parse(self) -> dict[str, Any]:
        return dict(_as_toml(self._table, keeps_tuples=False))

    def _error(self, message: str, line: int | None) -> InputError:
        return InputError(message)


def _as_toml(value: Any, keeps_tuples: bool) -> Any:
    """A range, an array or a tuple lists values, but a parameter's tuple is one value."""
    if isinstance(value, Mapping):
        return {
            str(key): _as_toml(part, keeps_tuples or key in ("set", "parameters"))
            for key, part in value.items()
        }
    if isinstance(value, list) or (isinstance(value, tuple) and not keeps_tuples):
        return [_as_toml(part, keeps_tuples) for part in value]
    if isinstance(value, range | np.ndarray | np.generic):
        return np.asarray(value).tolist()
    return str(value) if isinstance(value, Path) else value
