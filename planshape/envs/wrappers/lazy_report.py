"""A batch's `info["planshape"]`, whose costly entries are worked out only if they are read."""

from collections.abc import Iterator, Mapping
from typing import Any


def computed(entry: Any) -> Any:
    """An entry's value, which may be given as a function of no arguments."""
    return entry() if callable(entry) else entry


class LazyReport(dict[str, Any]):
    """A dict, as Gymnasium's wrappers demand, that reads all its values through `__getitem__`."""

    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]

    def __getitem__(self, key: str) -> Any:
        value = self[key] = computed(super().__getitem__(key))
        return value

    def __iter__(self) -> Iterator[str]:
        # With dict's own `__iter__`, `dict(report)` would copy the functions.
        return super().__iter__()

    def pop(self, key: str, *default: Any) -> Any:
        return computed(super().pop(key, *default))

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)
