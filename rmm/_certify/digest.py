"""One digest of all the training rows, by which a model knows them again. It reveals no row."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from .._support.kinds import is_sparse
from .._support.types import Floats, Matrix
from .model import best_of

_BLOCK = 2**15  # cells that are converted together, and stay in cache
_BEYOND_FLOAT32 = 29  # bits of a float64


def row_keys(X: Matrix) -> np.ndarray:
    """A 64-bit hash of each row, whether X is dense or sparse, in float32 or in float64."""
    n, p = X.shape
    # Unlike that of a Generator, this stream is the same in every release of NumPy.
    factors = np.random.RandomState(0).randint(2**64, size=p, dtype=np.uint64) | np.uint64(1)
    if is_sparse(X):
        return type(X)((_rounded_bits(X.data), X.indices, X.indptr), X.shape) @ factors
    keys, step = np.empty(n, np.uint64), 1 + _BLOCK // p
    for start in range(0, n, step):
        keys[start : start + step] = _rounded_bits(X[start : start + step]) @ factors
    return keys


def digest_of(keys: np.ndarray) -> str:
    """The same for the rows in any order."""
    return hashlib.sha256(np.sort(keys).astype("<u8").tobytes()).hexdigest()


def training_digest(model: Any) -> str | None:
    """That of our estimator, also inside scikit-learn's wrappers; None if none was kept."""
    model = best_of(model)
    if hasattr(model, "calibrated_classifiers_"):
        return training_digest(model.calibrated_classifiers_[0])
    inner = getattr(model, "estimator_", getattr(model, "estimator", None))
    return getattr(model, "_digest", None) if inner is None else training_digest(inner)


def _rounded_bits(values: Floats) -> np.ndarray:
    """Zero for zero, and else the number's bits to the precision of float32."""
    values = np.fmin(values, np.inf, dtype=np.float64)  # NaN has many patterns of bits
    values += 0.0  # and zero has two
    bits = values.view(np.uint64)
    bits += np.uint64(1 << _BEYOND_FLOAT32 - 1)
    bits >>= np.uint64(_BEYOND_FLOAT32)
    return bits
