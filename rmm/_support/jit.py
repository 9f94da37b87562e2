"""The one way in which kernels are compiled, through numba's public interfaces alone."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Reordered sums let loops vectorise; NaN and inf keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: F, **options: Any) -> F:
    """Compile on first use, and cache on disk if there is a place. Other kernels may call it too.

    numba's cache misses edits to a callee in another file, so kernels that call each other must
    share a file.
    """
    options = _OPTIONS | options
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # neither the install folder nor the user's cache is writable
        return cast(F, numba.njit(nogil=True, **options)(function))


def strict_kernel(function: F) -> F:
    """A kernel whose every operation is rounded as written, in the order written."""
    return kernel(function, fastmath=False)


def inner_kernel(function: F) -> F:
    """A kernel that only kernels call. It compiles sooner, and is cached as part of its callers."""
    # Inlined, it need not count its arrays' references, which can take a quarter of the time.
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


@intrinsic
def _prefetch_address(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind)
        read_keep_data = [word(0), word(3), word(1)]
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *read_keep_data])
        return arguments[0]

    return numba.intp(numba.intp), generate


@inner_kernel
def prefetch(array: np.ndarray, index: int) -> None:
    """In a kernel, start loading an entry of a contiguous array. It never faults."""
    _prefetch_address(np.intp(array.ctypes.data) + np.intp(index) * array.itemsize)
