"""The one way to declare a kernel. numba is imported only when the first of them runs."""

import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Reordered sums let loops vectorise; NaN and inf keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_MOST_INTERPRETED = 1e7  # operations of about 50 ns: as long as starting numba takes

_lock = threading.RLock()
_undeclared: list[tuple[Callable[..., Any], dict[str, Any]]] = []  # inner kernels new to numba


class Kernel:
    """A function that is compiled, or loaded from numba's cache, when it is first called."""

    interpreted = 0.0  # the operations that ``interpreted_if_brief`` has been asked about
    _has_started = False

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.function, self._options = function, options
        self._compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.compiled())(*arguments)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    def compiled(self) -> Any:
        from . import compiler

        with _lock:
            if not Kernel._has_started:
                compiler.start(Kernel, _prefetch_address)
                Kernel._has_started = True
            while _undeclared:
                compiler.declare_inner(*_undeclared.pop())
            self._compiled = self._compiled or compiler.dispatcher(self.function, self._options)
        return self._compiled


def kernel(function: F, **options: Any) -> F:
    """Compile on first use, and cache on disk if there is a place. Other kernels may call it too.

    numba's cache misses edits to a callee in another file, so kernels that call each other must
    share a file.
    """
    return cast(F, Kernel(function, _OPTIONS | options))


def strict_kernel(function: F) -> F:
    """A kernel whose every operation is rounded as written, in the order written."""
    return kernel(function, fastmath=False)


def inner_kernel(function: F, **options: Any) -> F:
    """A kernel that only kernels call. It compiles sooner, and is cached as part of its callers."""
    _undeclared.append((function, _OPTIONS | options))
    return function


def strict_inner_kernel(function: F) -> F:
    return inner_kernel(function, fastmath=False)


def interpreted_if_brief(strict: F, operations: int) -> F:
    """A strict kernel as plain Python, until the work so far would have repaid starting numba.

    Both round alike, so the choice changes no bit of the result.
    """
    Kernel.interpreted += operations
    if Kernel.interpreted > _MOST_INTERPRETED:
        return strict
    return cast(F, np.errstate(all="ignore")(cast(Kernel, strict).function))


def _prefetch_address(address: np.intp) -> None:
    """A hint to the processor, which has a meaning only in compiled code."""


@inner_kernel
def prefetch(array: np.ndarray, index: int) -> None:
    """In a kernel, start loading an entry of a contiguous array. It never faults."""
    _prefetch_address(np.intp(array.ctypes.data) + np.intp(index) * array.itemsize)
