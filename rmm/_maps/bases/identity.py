"""The basis of a linear model: each column is its own feature."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._model.sets import CentredSets, Region, Uncertainty
from ..._support.types import Floats, Indices, Matrix
from .base import AdditiveBasis
from .padded import PaddedRegion


@dataclass(frozen=True)
class Identity(AdditiveBasis):
    saturates = False

    def width(self, p: int) -> int:
        return p

    def sources(self, p: int) -> Indices:
        return np.arange(p)

    def scores(self, X: Matrix, weights: Floats) -> Floats:
        return X @ weights.T

    def error(self, region: PaddedRegion, gross_weights: Floats) -> Floats:
        return region.slack @ gross_weights.T

    def least(self, region: PaddedRegion, weights: Floats) -> Floats:
        exact = region.exact
        if isinstance(exact, CentredSets):
            return exact.points @ weights.T - reaches(exact.sets, weights)
        is_plain_box = exact.is_box and type(exact).least is Region.least
        if len(weights) > 1 and is_plain_box:
            low, high = exact.bounds
            with np.errstate(invalid="ignore"):  # an unbounded cell times a weight of zero
                least = low @ np.maximum(weights, 0).T + high @ np.minimum(weights, 0).T
            if np.isfinite(least).all():
                return least
        return np.column_stack([exact.least(w) for w in weights])

    def falls(self, region: Region, w: Floats) -> Floats:
        points, (low, high) = region.points, region.bounds
        return abs(w) * np.select([w > 0, w < 0], [points - low, high - points])

    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        """Here w may also have a row for each row."""
        yield region.lowest(w)

    def placed(self, region: Region) -> CentredSets:
        return region.placed()

    def effect(self, x: Floats, column: int, w: Floats) -> Floats:
        return w[column] * x


def reaches(sets: Uncertainty, weights: Floats) -> Floats:
    """The most that each row's move can change each of k weighted sums: shape (n, k)."""
    n, k = len(sets.radii), len(weights)
    if sets.is_zero:
        return np.zeros((n, k))
    if sets.shared:
        return np.outer(sets.radii, sets.norm.dual(sets.axes.pull(weights)))
    if sets.is_separable and k > 1:
        return sets.extents() @ abs(weights).T
    if n >= k:  # the loop goes over whichever are fewer
        return np.column_stack([sets.reach(w) for w in weights])
    pulls = (sets.axes.take([row]).pull(weights) for row in range(n))
    return sets.radii[:, None] * np.array([sets.norm.dual(pull) for pull in pulls])
