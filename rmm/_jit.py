"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Reordered sums let loops vectorise; NaN and inf keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile on first use, and cache on disk if any cache folder can be written.

    numba's cache misses edits to a callee in another file, so kernels that call each other must
    share a file.
    """
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install folder nor the user's cache is writable
        return cast(F, numba.njit(**_OPTIONS)(function))
