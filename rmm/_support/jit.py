"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# Reordered sums let loops vectorise; NaN and inf keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_QUICK_LOAD_CHECKED = {(0, 68)}


def kernel(function: F, **options: Any) -> F:
    """Compile on first use, and cache on disk if any cache folder can be written.

    numba's cache misses edits to a callee in another file, so kernels that call each other must
    share a file.
    """
    try:
        compiled = numba.njit(cache=True, **_OPTIONS | options)(function)
    except RuntimeError:  # neither the install folder nor the user's cache is writable
        return cast(F, numba.njit(**_OPTIONS | options)(function))
    if numba.version_info.short in _QUICK_LOAD_CHECKED and hasattr(compiled, "_cache"):
        compiled._cache.load_overload = partial(_quick_load, compiled._cache)
    return cast(F, compiled)


def _quick_load(cache: Any, signature: Any, context: Any) -> Any:
    """Load a cached kernel without first importing numba's whole library, and SciPy's BLAS.

    Only compiling needs those, and they are half of a new process's first solve. This leans on
    numba's internals, so any version that it has not been checked on takes the usual way.
    """
    from numba.core.runtime import rtsys

    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def strict_kernel(function: F) -> F:
    """A kernel whose every operation is rounded as written, in the order written."""
    return kernel(function, fastmath=False)


def inner_kernel(function: F) -> F:
    """A kernel that only kernels call, and that allocates nothing.

    Its array views skip reference counting, and it compiles sooner without a Python wrapper.
    """
    return kernel(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, ``prefetch(array, index)`` starts loading an entry. It never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep, data
        return context.get_dummy_value()

    return numba.void(array, index), generate
