"""Recognise other libraries' containers without importing those libraries."""

import sys
from typing import Any

import numpy as np


def is_a(value: Any, module: str, *names: str) -> bool:
    """Whether the value is of one of a module's classes. It cannot be, if that is not imported."""
    if type(value) is np.ndarray:  # the usual case, of which a small solve asks this 30 times
        return False
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, n, ()) for n in names))


def is_sparse(X: Any) -> bool:
    """Whether X is a SciPy sparse matrix or array."""
    return is_a(X, "scipy.sparse", "sparray", "spmatrix")


def is_dask(X: Any) -> bool:
    """Whether X is a Dask collection, or an xarray object that wraps one."""
    if type(X) is np.ndarray:
        return False
    if is_a(X, "pint", "Quantity"):  # it has Dask's methods, whatever it wraps
        return is_dask(X.magnitude)
    if is_a(X, "xarray", "DataArray", "Dataset", "Variable"):
        return bool(X.chunks)
    return hasattr(X, "__dask_graph__")


def is_dask_frame(X: Any) -> bool:
    return is_a(X, "dask.dataframe", "DataFrame", "Series")
