"""Rows with their sets about them: what feature maps carry, and certification reads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._support.types import Floats, Indices, Matrix
from .maximum import Maximum
from .uncertainty import Uncertainty


class Region(ABC):
    """Where each row may lie. Unless a subclass knows better, that is the box ``bounds``."""

    points: Matrix  # the rows as they were seen
    is_box = True  # whether the cells move independently, so that ``bounds`` says all
    bars: Uncertainty | None = None  # the sets, if each is a norm's ball with a bar on each axis

    @property
    @abstractmethod
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each cell, which may be infinite."""

    @property
    def ball(self) -> tuple[float, Floats] | None:
        """A finite order q and extents e such that every allowed move has Σ |z_j/e_j|^q ≤ 1.

        None if no such ball is known to say more than ``bounds``. The extents broadcast to (n, p).
        """
        return None

    @property
    def sizes(self) -> Floats:
        """The size of the numbers from which each cell's bounds come, which sets their rounding."""
        low, high = self.bounds
        sizes = np.negative(low, dtype=np.float64)
        if (endless := np.isinf(np.maximum(sizes, high, out=sizes))).any():
            sizes[endless] = np.nan_to_num(abs(self.points[endless]), posinf=0)
        return sizes

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        """The allowed rows, in the caller's units, at which a function is least, or nearly.

        ``slopes`` has shape (p,) or (n, p). ``target`` is where the function is least within
        ``bounds``, if it is not linear.
        """
        low, high = self.bounds
        if target is None:
            return np.where(slopes > 0, low, np.where(slopes < 0, high, self.points))
        return np.clip(target, low, high)

    def least(self, w: Floats) -> Floats:
        """A lower bound on x·w over each row's set: shape (n,)."""
        return least_in_box(*self.bounds, w)

    def spans(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Bounds below and above on k weighted sums, (k, p), over each set: shape (n, k)."""
        if self.is_box:
            return spans_in_box(*self.bounds, matrix)
        return self._spans_one_by_one(matrix)

    def _spans_one_by_one(self, matrix: Floats) -> tuple[Floats, Floats]:
        low = np.column_stack([self.least(w) for w in matrix])
        return low, -np.column_stack([self.least(-w) for w in matrix])

    @abstractmethod
    def take(self, rows: Indices) -> Region:
        """The region of some rows."""

    def placed(self) -> CentredSets:
        """Sets that contain these, in the form that solvers take."""
        low, high = self.bounds
        sets = Uncertainty.of(Maximum(), (high - low) / 2, low.shape)
        return CentredSets((low + high) / 2, replace(sets, rounded_centres=not sets.is_zero))

    def require_bounded(self) -> None:  # noqa: B027 (most regions are bounded by nature)
        """Raise an error that names the cell, if a set has no end."""

    @property
    def is_still(self) -> np.ndarray:
        """Which rows cannot move at all."""
        return np.all(np.equal(*self.bounds), axis=1)


class CentredSets(Region):
    """Sets that are symmetric about their centres, which is the form that solvers take.

    The centres are X itself, which may be sparse, unless the stated sets are lopsided.
    """

    def __init__(self, centres: Matrix, sets: Uncertainty) -> None:
        self.points = self.centres = centres
        self.sets = sets

    @property
    def is_box(self) -> bool:  # type: ignore[override]
        return self.sets.is_separable or self.sets.is_zero

    @property
    def bars(self) -> Uncertainty | None:  # type: ignore[override]
        return self.sets if self.sets.axes.diagonal and self.sets.norm.symmetric else None

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        extents = self.sets.extents()
        return self.points - extents, self.points + extents

    @cached_property
    def ball(self) -> tuple[float, Floats] | None:  # type: ignore[override]
        sets, order = self.sets, self.sets.norm.order
        if sets.norm.budget and sets.axes.diagonal:  # with ``bounds``, this is the very set
            return 1.0, sets.norm.budget * sets.extents()
        if self.is_box or order is None or not (sets.axes.diagonal or order == 2):
            return None
        if sets.axes.diagonal:
            return order, sets.extents()
        # An ellipsoid lies within its bars' own, widened by the correlations' largest eigenvalue.
        factors = sets.axes.factors(sets.n_features)
        lengths = np.linalg.norm(factors, axis=1, keepdims=True)
        roots = np.linalg.norm(factors / np.where(lengths > 0, lengths, 1.0), 2, axis=(1, 2))
        return order, roots[:, None] * sets.extents()

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        if self.is_box:
            return super().lowest(slopes, target)
        if target is None or self.bars is None:
            return self.points - self.sets.steps(self.sets.worst_moves(slopes))
        extents, steps = self.sets.extents(), np.clip(target, *self.bounds) - self.points
        moves = np.divide(steps, extents, out=np.zeros(steps.shape), where=steps != 0)
        return self.points + extents * self.sets.norm.into_ball(moves)

    def least(self, w: Floats) -> Floats:
        """Here w may also have a row for each row."""
        if w.ndim == 1:
            return self.points @ w - self.sets.reach(w)
        reach = self.sets.radii * self.sets.norm.dual(self.sets.axes.pull(w))
        return np.einsum("ij,ij->i", self.points, w) - reach

    def spans(self, matrix: Floats) -> tuple[Floats, Floats]:
        sums, reaches = self.points @ matrix.T, self.sets.reaches(matrix)
        return sums - reaches, sums + reaches

    def take(self, rows: Indices) -> CentredSets:
        return CentredSets(self.points[rows], self.sets.take(rows))

    def placed(self) -> CentredSets:
        return self

    @property
    def is_still(self) -> np.ndarray:
        widths = self.sets.axes.widths(self.sets.norm, self.sets.n_features)
        return (self.sets.radii == 0) | ~widths.any(axis=1)


def least_in_box(low: Floats, high: Floats, w: Floats) -> Floats:
    """Columns of zero weight are left out, since their ends may be infinite."""
    if w.ndim == 2:  # a row of weights for each row
        return np.einsum("ij,ij->i", np.where(w > 0, low, np.where(w < 0, high, 0.0)), w)
    return low[:, w > 0] @ w[w > 0] + high[:, w < 0] @ w[w < 0]


def spans_in_box(low: Floats, high: Floats, matrix: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest of k weighted sums, (k, p), over each box: shape (n, k)."""
    from scipy.sparse import csr_array

    used = matrix.any(axis=0)
    ends = np.hstack([low[:, used], high[:, used]])
    rising, falling = np.maximum(matrix.T[used], 0), np.minimum(matrix.T[used], 0)
    products: Any = np.vstack([rising, falling]), np.vstack([falling, rising])
    if not np.isfinite(ends).all():  # a sparse product never multiplies infinity by zero
        products = [csr_array(product) for product in products]
    return ends @ products[0], ends @ products[1]
