"""x ↦ Mx. The image of a set is known exactly: error bars become a covariance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._model.sets import CentredSets, Region, Uncertainty
from ..._support.types import Floats, Indices
from .base import Names, Transform
from .ordered_sums import ordered_sums


@dataclass(frozen=True, eq=False)
class LinearTransform(Transform):
    matrix: Floats  # (m, p)
    outputs: np.ndarray | None = None  # their names

    kind, mixes = "linear", True

    def apply(self, X: Floats) -> Floats:
        return ordered_sums(X, self.matrix)

    def carry(self, region: Region) -> Region:
        return _Image(region, self)

    def width(self, p: int) -> int:
        if self.matrix.ndim != 2 or self.matrix.shape[1] != p:
            raise ValueError(
                f"Linear's matrix has shape {self.matrix.shape}, but it is given {p} features. "
                f"Give it shape (m, {p}): a row for each new feature."
            )
        return len(self.matrix)

    def names(self, names: Names) -> Names:
        return None if self.outputs is None else tuple(self.outputs.tolist())

    def dependence(self, p: int) -> Any:
        from scipy.sparse import csr_array

        return csr_array(self.matrix != 0, dtype=np.float64)

    def folded(self, weights: Floats) -> Floats:
        return weights @ self.matrix


class _Image(Region):
    """Every question about it is put to the region that it came from, so none loses anything."""

    def __init__(self, source: Region, transform: LinearTransform) -> None:
        if not np.isfinite(source.points).all():  # a logarithm that it cannot combine
            source.require_bounded()
        self._source, self._matrix = source, transform.matrix
        self.points, self.is_box = transform.apply(source.points), False

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        low, high = self._source.spans(self._matrix)
        return np.minimum(low, self.points), np.maximum(high, self.points)

    @property
    def sizes(self) -> Floats:
        return self._source.sizes @ abs(self._matrix).T

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        points = self._source.lowest(slopes @ self._matrix)
        if target is None or np.isfinite(points).all():
            return points
        # Along a bar with no end, go far enough for each new column to pass its target.
        distance = abs(target - self.points).max(axis=1, keepdims=True)
        least = np.where(self._matrix != 0, abs(self._matrix), np.inf).min(axis=0)
        start = self._source.lowest(np.zeros(len(least)))
        return np.where(np.isinf(points), start + np.sign(points) * distance / least, points)

    def least(self, w: Floats) -> Floats:
        return self._source.least(w @ self._matrix)

    def spans(self, matrix: Floats) -> tuple[Floats, Floats]:
        return self._source.spans(matrix @ self._matrix)

    def take(self, rows: Indices) -> Region:
        return _Image(self._source.take(rows), LinearTransform(self._matrix))

    def placed(self) -> CentredSets:
        source = self._source.placed()
        centres, sets = source.centres, source.sets
        if sets.is_zero:
            return CentredSets(self.points, Uncertainty.none(self.points.shape))
        sets = replace(sets.mapped(self._matrix), rounded_centres=True)
        return CentredSets(centres @ self._matrix.T, sets)

    def require_bounded(self) -> None:
        self._source.require_bounded()

    @property
    def is_still(self) -> np.ndarray:
        return self._source.is_still
