"""Pickle a user's code as it is in memory, for a worker that has none of their files.

cloudpickle does the work. The pickler here covers what it would lose or refuse in a typical world.
"""

import io
import marshal
import pickle
import sys
import threading
from collections.abc import Callable
from enum import EnumType
from functools import _lru_cache_wrapper, lru_cache
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from planshape.errors import InputError
from planshape.tasks.user_modules import is_library, users_modules

_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_IMPORT_MACHINERY = {"__builtins__", "__loader__", "__spec__"}
# A class's methods may use a set of its own instances, which cannot be rebuilt without these.
_NEEDED_FIRST = ("__new__", "__hash__", "__eq__")


def ship(value: object) -> bytes:
    """A pickle of `value`, with the user's classes, functions and modules inside it."""
    try:
        Shipper(stream := io.BytesIO()).dump(value)
        pickle.loads(stream.getvalue())  # Fail here, where the caller can still do the run itself.
    except Exception as error:
        raise InputError(f"the task cannot be sent to a worker: {error}") from error
    return stream.getvalue()


class Shipper(cloudpickle.Pickler):  # type: ignore[misc]
    def dump(self, value: object) -> None:
        names = (
            users_modules(dict(sys.modules)).keys() - cloudpickle.list_registry_pickle_by_value()
        )
        modules = [sys.modules[name] for name in names]
        modules = [m for m in set(modules) if isinstance(m, ModuleType) and m.__name__ in names]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            super().dump(value)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, CodeType):  # With its file's name, for errors to point at.
            return marshal.loads, (marshal.dumps(part),)
        if type(part) in _LOCKS:
            return _LOCKS[type(part)], ()
        if isinstance(part, _lru_cache_wrapper):
            if not is_library(getattr(part.__wrapped__, "__globals__", {})):
                return _cached, (part.__wrapped__, part.cache_parameters())
        elif isinstance(part, ModuleType) and users_modules({part.__name__: part}):
            return self._module(part)
        reduced = super().reducer_override(part)
        if isinstance(part, type) and isinstance(reduced, tuple) and len(reduced) > 2:
            return _class(part, *reduced)
        return reduced

    def _module(self, module: ModuleType) -> Any:
        """The copy shares its globals with the copies of its functions, as the original does."""
        shared = self.globals_ref.setdefault(id(vars(module)), {})
        state = {name: part for name, part in vars(module).items() if name not in _IMPORT_MACHINERY}
        return _Module, (shared,), state


class _Module:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


class _Call:
    """Unpickling this calls the function."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.call


def _class(kind: type, make: Any, arguments: Any, state: Any, *rest: Any) -> tuple[Any, ...]:
    """cloudpickle's recipe for a class, amended."""
    own = vars(kind)
    if isinstance(kind, EnumType):  # cloudpickle makes members without calling `__init__`.
        members: Any = kind.__members__.values()
        calls = [_Call(_set_attributes, member, vars(member)) for member in members]
    else:
        calls = [_Call(setattr, kind, name, own[name]) for name in _NEEDED_FIRST if name in own]
    # With cloudpickle's ID for the class, loading a copy would overwrite the original's methods.
    anonymous = (*arguments[:-2], None, None)
    return make, anonymous, (calls, rest[-1], state), None, None, _finish_class


def _finish_class(kind: type, state: tuple[object, Callable[[type, Any], None], Any]) -> None:
    _, finish, attributes = state
    finish(kind, attributes)


def _set_attributes(target: object, attributes: dict[str, Any]) -> None:
    vars(target).update(attributes)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)
