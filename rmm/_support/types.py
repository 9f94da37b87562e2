"""The array types that recur in signatures, and the facts of float64 that proofs share."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # a 2-D NumPy array, a SciPy CSR array or a Dask array

ROUNDOFF = 2.0**-53  # the relative error of one float64 operation


def repeated(value: float, n: int) -> Floats:
    """One value as a read-only vector that takes no memory: a quicker ``broadcast_to``."""
    return np.ndarray((n,), np.float64, np.float64(value).tobytes(), strides=(0,))


def sum_error(k: int) -> float:
    """A bound on the error of a sum of k products, in any order, relative to their sizes' sum.

    It leaves room for the few operations before and after the sum.
    """
    return (k + 4) * ROUNDOFF


def least(values: Floats) -> float:
    """``values.min()``, NaN included, at a fifth of its fixed cost."""
    return values.item(values.argmin())


def greatest(values: Floats) -> float:
    """``values.max()``, likewise."""
    return values.item(values.argmax())


def length_of(vector: Floats) -> float:
    """``np.linalg.norm(vector)``, at a third of its fixed cost."""
    return math.sqrt(vector.dot(vector))
