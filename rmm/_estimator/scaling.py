"""``standardize``: rescale the features and their sets together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from .._data.validation import check_finite, is_dask, is_sparse
from .._model.sets import Placed
from .._support.types import Floats, Matrix


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − shift)/scale."""

    shift: Floats
    scale: Floats

    @staticmethod
    def fit(X: Matrix, weights: Floats | None, *, centre: bool) -> Scaling:
        """To columns of unit variance. A sparse X is never centred, so that it stays sparse."""
        if is_dask(X):
            raise ValueError(
                "standardize=True turns radii into per-feature bars, which no solver takes on "
                "Dask. Pass standardize=False, or load X into memory."
            )
        check_finite(X)
        with np.errstate(over="ignore", invalid="ignore"):
            scaler = StandardScaler(with_mean=False)
            scaler.fit(X.astype(np.float64, copy=False), sample_weight=weights)
        if not np.isfinite(scaler.var_).all():
            raise ValueError(
                f"Column {np.isfinite(scaler.var_).argmin()} of X is too large to be squared in "
                "float64. Divide it, and its eps, by a power of ten."
            )
        centred = centre and not is_sparse(X)
        return Scaling(scaler.mean_ if centred else np.zeros(X.shape[1]), scaler.scale_)

    def apply(self, placed: Placed) -> Placed:
        X = placed.centres.astype(np.float64)  # a copy, so that it can be rescaled in place
        if is_sparse(X):
            X.data /= self.scale[X.indices]
        else:
            X -= self.shift
            X /= self.scale
        sets = placed.sets if placed.sets.is_zero else placed.sets.rescaled(1 / self.scale)
        return Placed(X, sets)

    def undone(self, weights: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """The same scores, from features that were not rescaled."""
        weights = weights / self.scale
        return weights, intercepts - weights @ self.shift
