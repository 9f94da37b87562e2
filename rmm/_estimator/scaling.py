"""``standardize``: rescale the features and their sets together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from .._model.sets import CentredSets
from .._rows.finite import check_finite
from .._rows.rows import join
from .._support.kinds import is_dask, is_sparse
from .._support.types import Floats, Matrix

_UNSQUARABLE = 1e200  # stands for a deviation that overflowed, and makes ``fit`` name its column


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − shift)/scale."""

    shift: Floats
    scale: Floats

    @staticmethod
    def fit(X: Matrix, weights: Floats | None, *, centre: bool) -> Scaling:
        """To columns of unit variance. A sparse X is never centred, so that it stays sparse."""
        if is_dask(X):
            X, weights = _summary(X, weights)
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

    def apply(self, placed: CentredSets) -> CentredSets:
        X = placed.centres.astype(np.float64)  # a copy, so that it can be rescaled in place
        if is_sparse(X):
            X.data /= self.scale[X.indices]
        else:  # on Dask these make new, lazy arrays
            X -= self.shift
            X /= self.scale
        sets = placed.sets if placed.sets.is_zero else placed.sets.rescaled(1 / self.scale)
        return CentredSets(X, sets)

    def undone(self, weights: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """The same scores, from features that were not rescaled."""
        weights = weights / self.scale
        return weights, intercepts - weights @ self.shift


def _summary(X: Matrix, weights: Floats | None) -> tuple[Floats, Floats]:
    """From one pass over a Dask array, a few weighted rows with its means and variances."""
    from .._rows.dask_rows import DaskRows

    weights = np.broadcast_to(1.0, X.shape[0]) if weights is None else weights
    table = DaskRows.of(X)[0].fold(_two_rows, join, weights)
    return table[:, 1:], table[:, 0]


def _two_rows(block: Floats, first_row: int, weights: Floats) -> Floats:
    """A standard deviation either side of the block's mean, each after half of its weight."""
    check_finite(block, "X", first_row)
    if not (total := weights.sum()):
        return np.empty((0, 1 + block.shape[1]))
    with np.errstate(over="ignore"):
        mean = (weights / total) @ block
        deviation = np.sqrt((weights / total) @ (block - mean) ** 2)
    deviation[~np.isfinite(deviation)] = _UNSQUARABLE
    return np.c_[[total / 2] * 2, [mean - deviation, mean + deviation]]
