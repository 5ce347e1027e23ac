"""Compile functions with Numba, cache them on disk, and call them from Python."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from planshape.shaping.potential import shaping_term

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which would cost more than a step.
_njit: Any = partial(numba.njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)


def inline(function: F) -> F:
    """Compile a small function into each of its callers."""
    return cast(F, _njit(function, forceinline=True, no_cpython_wrapper=True))


def routine(function: F) -> F:
    """Compile a large function once for all its callers."""
    return cast(F, _njit(function, no_cpython_wrapper=True))


@inline
def at(array: Any, index: int) -> Any:
    """`array[index]` for the hottest loops, without the test for a negative index."""
    return array[np.uint64(index)]


class Kernel:
    """A compiled function that Python calls, always with arguments of the same types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Numba names a cache file after its function, and overlooks callees in other files.
        function.__qualname__ += f"_{_digest_of_sources()}"
        self._dispatcher = _njit(function)
        with suppress(RuntimeError):  # No folder is writable: compile in each process.
            self._dispatcher.enable_caching()
        self._entry: Callable[..., Any] | None = None

    def compiled_for(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code itself. Calling it skips Numba's dispatch, 4 µs a call."""
        if self._entry is None:
            started = time.perf_counter()
            with event.install_listener("numba:compile", _COMPILER):
                self._entry = self._dispatcher.compile(tuple(map(numba.typeof, arguments)))
            _COMPILER.seconds += time.perf_counter() - started
        return self._entry

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled_for(*arguments)(*arguments)


class _CompilerWatch(event.Listener):
    """Tells the user, once, why a first run is slow to start."""

    seconds = 0.0
    announced = False

    def on_start(self, event: object) -> None:
        if not self.announced:
            logging.getLogger(__name__).info("Compiling the learner; later runs will reuse it.")
            self.announced = True

    def on_end(self, event: object) -> None:
        pass


_COMPILER = _CompilerWatch()


def seconds_compiling() -> float:
    """The time that this process has spent compiling kernels and loading them from disk."""
    return _COMPILER.seconds


@cache
def _digest_of_sources() -> str:
    """Changes whenever any code that goes into a kernel does."""
    package = Path(__file__).parents[2]
    files = [*package.glob("learning/engine/*.py"), *package.glob("learning/agents/**/*.py")]
    callers = [*package.glob("learning/*.py"), *package.glob("revision/**/*.py")]
    sources = [file.read_bytes() for file in files]
    sources += [source for source in map(Path.read_bytes, callers) if b"engine.jit" in source]
    sources = [*sorted(sources), shaping_term.__code__.co_code]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]
