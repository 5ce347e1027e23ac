"""Pickle a user's code as it is in memory, for a worker, or to give an env a copy of its own.

cloudpickle does the work. The pickler here covers what it would lose or refuse in a typical world.
"""

import io
import marshal
import pickle
import sys
import threading
import weakref
from collections.abc import Callable
from enum import EnumType
from functools import _lru_cache_wrapper, lru_cache
from importlib.util import spec_from_file_location
from pkgutil import resolve_name
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from planshape.tasks.user_modules import is_library, users_modules

_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_GLOBAL_GENERATORS = ("random:_inst", "numpy.random.mtrand:_rand")
_IMPORT_MACHINERY = {"__builtins__", "__loader__", "__spec__"}
# A class's methods may use a set of its own instances, which cannot be rebuilt without these.
_NEEDED_FIRST = ("__new__", "__hash__", "__eq__")


class Parcel:
    """A pickle of `value`, with the user's classes, functions and modules inside it."""

    def __init__(self, value: object) -> None:
        shipper = Shipper(stream := io.BytesIO())
        shipper.dump(value)
        self.data, self.unpicklable = stream.getvalue(), shipper.unpicklable

    def unpack(self) -> Any:
        """A new copy of the value. It shares with the original only what could not be pickled."""
        unpicklable = self.unpicklable

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, _: object) -> object:
                return unpicklable

        return Unpickler(io.BytesIO(self.data)).load()


def global_generators() -> dict[str, Any]:
    """Those behind `random.choice` and `numpy.random.choice`, by name, if they are loaded."""
    loaded = (name for name in _GLOBAL_GENERATORS if name.partition(":")[0] in sys.modules)
    return {name: resolve_name(name) for name in loaded}


class Shipper(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.unpicklable: list[object] = []
        """Such as an open connection. The pickle refers to each by its place here."""
        self._global_names = {id(each): name for name, each in global_generators().items()}

    def dump(self, value: object) -> None:
        users = users_modules(dict(sys.modules))
        names = users.keys() - cloudpickle.list_registry_pickle_by_value()
        modules = [m for m in users.values() if isinstance(m, ModuleType) and m.__name__ in names]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            super().dump(value)
        finally:
            for module in set(modules):
                cloudpickle.unregister_pickle_by_value(module)

    def persistent_id(self, part: object) -> object:
        return 0 if part is self.unpicklable else None

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, FunctionType | type):
            return _amended(part, super().reducer_override(part))
        if isinstance(part, CodeType):  # With its file's name, for errors to point at.
            return marshal.loads, (marshal.dumps(part),)
        if isinstance(part, ModuleType) and users_modules({part.__name__: part}):
            # The copy shares its globals with the copies of its functions, as the original does.
            shared = self.globals_ref.setdefault(id(vars(part)), {})
            spec = spec_from_file_location(part.__name__, vars(part).get("__file__"))
            return _Module, (shared,), _contents(vars(part)) | {"__spec__": spec}
        if isinstance(part, _lru_cache_wrapper) and _is_users(part.__wrapped__):
            return _cached, (part.__wrapped__, part.cache_parameters())
        if type(part) in _LOCKS:
            return _LOCKS[type(part)], ()
        if type(part) is weakref.ref and part() is not None:
            return weakref.ref, (part(),)
        if name := self._global_names.get(id(part)):  # A run seeds these, and not copies of them.
            return resolve_name, (name,)
        try:
            reduce = self.dispatch_table.get(type(part))
            return reduce(part) if reduce else part.__reduce_ex__(4)
        except Exception:
            self.unpicklable.append(part)
            return list.__getitem__, (self.unpicklable, len(self.unpicklable) - 1)


class _Module:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


class Call:
    """Unpickling this calls the function."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.call


def _is_users(function: object) -> bool:
    return not is_library(getattr(function, "__globals__", {}))


def _contents(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in namespace.items() if name not in _IMPORT_MACHINERY}


def _amended(part: Any, reduced: Any) -> Any:
    """`reduced` is how cloudpickle would rebuild the function or class."""
    if not isinstance(reduced, tuple) or len(reduced) <= 2:  # It goes by name.
        return reduced
    make, arguments, state, *_, finish = reduced
    if isinstance(part, FunctionType):
        if {"globals", "eval"} & set(part.__code__.co_names) and _is_users(part):
            state[1]["__globals__"] = _contents(part.__globals__)  # It may use any of them.
        return reduced
    if isinstance(part, EnumType):  # cloudpickle makes members without calling `__init__`.
        members: Any = part.__members__.values()
        calls = [Call(_set_attributes, member, vars(member)) for member in members]
    else:
        own = vars(part)
        calls = [Call(setattr, part, name, own[name]) for name in _NEEDED_FIRST if name in own]
    # With cloudpickle's ID for the class, loading a copy would overwrite the original's methods.
    anonymous = (*arguments[:-2], None, None)
    return make, anonymous, (calls, finish, state), None, None, _finish_class


def _finish_class(kind: type, state: tuple[object, Callable[[type, Any], None], Any]) -> None:
    _, finish, attributes = state
    finish(kind, attributes)


def _set_attributes(target: object, attributes: dict[str, Any]) -> None:
    vars(target).update(attributes)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)
