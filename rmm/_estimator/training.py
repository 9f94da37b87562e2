"""Checked training rows, and the weights and units in which they reach the solver."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from .._data.validation import check_finite, is_dask, is_sparse
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix


@dataclass(frozen=True)
class TrainingSet:
    """Everything that a fold must slice together."""

    X: Matrix
    y: np.ndarray
    eps: Floats  # 2-D, broadcasting against X
    weights: Floats | None

    def take(self, rows: Indices) -> TrainingSet:
        return TrainingSet(
            self.X[rows],
            self.y[rows],
            self.eps if len(self.eps) == 1 else self.eps[rows],
            None if self.weights is None else self.weights[rows],
        )

    def with_eps_scale(self, factor: float) -> TrainingSet:
        if factor == 0 or not self.eps.any():
            return replace(self, eps=np.zeros((1, 1)))
        return self if factor == 1 else replace(self, eps=self.eps * factor)

    def standardized(self, *, centre: bool) -> tuple[TrainingSet, Floats, Floats]:
        """The same rows and sets with columns of unit variance; the shift and scale that did it."""
        if is_dask(self.X):
            raise ValueError(
                "standardize=True turns radii into per-feature bars, which no solver takes on "
                "Dask. Pass standardize=False, or load X into memory."
            )
        check_finite(self.X)
        X = self.X.astype(np.float64)  # a copy, so that it can be rescaled in place
        with np.errstate(over="ignore", invalid="ignore"):
            scaler = StandardScaler(with_mean=False).fit(X, sample_weight=self.weights)
        if not np.isfinite(scaler.var_).all():
            raise ValueError(
                f"Column {np.isfinite(scaler.var_).argmin()} of X is too large to be squared in "
                "float64. Divide it, and its eps, by a power of ten."
            )
        scale = scaler.scale_
        shift = scaler.mean_ if centre and not is_sparse(X) else np.zeros_like(scale)
        if is_sparse(X):
            X.data /= scale[X.indices]
        else:
            X -= shift
            X /= scale
        require_memory(
            8.0 * len(self.eps) * len(scale),
            "standardize=True turns a radius per row into a bar per cell, which",
            "Pass standardize=False, or one eps for all rows.",
        )
        return (
            replace(self, X=X, eps=self.eps / scale if self.eps.any() else self.eps),
            shift,
            scale,
        )


def check_scale(value: Any, name: str) -> float:
    """A finite number, zero or above."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, zero or above, not {value!r}.")
    if not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be finite, and zero or above, not {value}.")
    return float(value)


def check_class_weight(class_weight: Any, classes: np.ndarray) -> None:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from label to weight, not "
            f"{class_weight!r}."
        )
    labels = classes.tolist()
    for label, weight in class_weight.items():
        check_scale(weight, f"class_weight[{label!r}]")
        # A fold may lack a class, so a spare key is a mistake only if a class has none.
        if label not in labels and not all(known in class_weight for known in labels):
            raise ValueError(
                f"class_weight names {label!r}, but the classes in y are {labels}. Use those."
            )


def row_weights(
    class_weight: Any, classes: np.ndarray, indices: Indices, sample_weight: Floats | None
) -> Floats | None:
    """Each row's sample weight times its class's weight; None if there are neither."""
    if class_weight is None and sample_weight is None:
        return None
    totals = np.bincount(indices, sample_weight)
    factors = np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        factors = np.array([class_weight.get(label, 1) for label in classes.tolist()], dtype=float)
    if not factors.all():
        raise ValueError(
            f"Every row of class {classes.tolist()[factors.argmin()]!r} has weight zero. Drop that "
            "class's rows, or give it a positive class_weight."
        )
    if class_weight == "balanced":
        present = totals > 0
        factors[present] = totals[present].mean() / totals[present]
    return factors[indices] * (1.0 if sample_weight is None else sample_weight)
