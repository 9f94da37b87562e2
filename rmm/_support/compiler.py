"""All use of numba, through its public interfaces alone. Importing it takes a third of a second."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import event
from numba.extending import lower_builtin, register_jitable, type_callable, typeof_impl

_NOTICE = "rmm is compiling, which takes some seconds. Later runs load the result from a cache."


def start(kernel_class: type, prefetch_address: Callable[..., None]) -> None:
    """Teach numba what kernels call besides inner kernels, and listen for compilations."""
    typeof_impl.register(kernel_class)(lambda kernel, _: numba.typeof(kernel.compiled()))
    type_callable(prefetch_address)(lambda _: lambda address: numba.void)
    lower_builtin(prefetch_address, numba.intp)(_emit_prefetch)
    event.register("numba:compile", _Notice())


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    try:
        return numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # neither the install folder nor the user's cache is writable
        return numba.njit(nogil=True, **options)(function)


def declare_inner(function: Callable[..., Any], options: dict[str, Any]) -> None:
    # Inlined, it need not count its arrays' references, which can take a quarter of the time.
    register_jitable(forceinline=True, **options)(function)


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind)
    read_keep_data = [word(0), word(3), word(1)]
    builder.call(function, [builder.inttoptr(arguments[0], pointer), *read_keep_data])
    return context.get_dummy_value()


class _Notice(event.Listener):
    """Explains the first wait to a person who is watching. A load from the cache is no event."""

    _is_due = True

    def on_start(self, compilation: Any) -> None:
        is_ours = str(compilation.data["dispatcher"].py_func.__module__).startswith("rmm.")
        if self._is_due and is_ours:
            self._is_due = False
            if "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
                print(_NOTICE, file=sys.stderr, flush=True)

    def on_end(self, compilation: Any) -> None:
        """numba requires this method, but the end needs no notice."""
