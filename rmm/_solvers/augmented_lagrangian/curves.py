"""The reach of balls and ellipsoids, r_i √(wᵀΣ_i w + δ²), which δ keeps smooth at its corner."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._model.sets import Uncertainty
from ..._support.memory import require_memory
from ..._support.types import Floats, Indices
from . import kernels
from .multipliers import Path

_STALE = 0.05  # the relative change, in w or in the rows' weights, that calls for a new Hessian
_CLEAR = 1e7  # times δ: at such a size δ is lost in rounding, and w itself gives the moves


class _Known(NamedTuple):
    """A Hessian, and where it was taken."""

    weights: Floats
    w: Floats
    features: Indices
    total: Floats  # the weighted sum of the table's rows
    hessian: Floats


class Curves(ABC):
    """The m sizes √(wᵀΣ_i w + δ²) at the present w: m is 1 if the sets are shared, and n if not."""

    @staticmethod
    def of(sets: Uncertainty, w: Floats, rounding: float) -> Curves:
        """``rounding`` is the most that δ may add to a typical reach."""
        return (_DiagonalCurves if sets.axes.diagonal else _DenseCurves)(sets, w, rounding)

    def __init__(self, sets: Uncertainty, w: Floats, rounding: float) -> None:
        self._sets, self._radii, self._table = sets, np.array(sets.radii), self._tabulate(sets)
        self._radius = float(self._radii.mean())
        self._known: _Known | None = None
        self.reset(w, rounding)

    @abstractmethod
    def _tabulate(self, sets: Uncertainty) -> Floats:
        """The table, which has a row for each Σ_i."""

    @abstractmethod
    def _pair(self, a: Floats, b: Floats) -> Floats:
        """The vector whose product with a row of the table is aᵀΣ_i b."""

    @abstractmethod
    def _times(self, rows: Floats, w: Floats) -> Floats:
        """Σ_i w, for some rows of the table or sums of them."""

    @abstractmethod
    def _gram(self, rows: Floats, w: Floats, features: Indices) -> Floats:
        """The sum of (Σ_i w)(Σ_i w)ᵀ over some rows of the table, on these features."""

    @abstractmethod
    def _matrix(self, row: Floats, features: Indices) -> Floats:
        """Σ_i on these features, which may repeat."""

    def reset(self, w: Floats, rounding: float) -> None:
        self.rounding, self._delta = rounding, rounding / self._radius
        self._sizes = np.sqrt(np.maximum(self._table @ self._pair(w, w), 0) + self._delta**2)

    @property
    def reach(self) -> Floats:
        return self._radii * self._sizes

    def reach_gradient(self, alpha: Floats, w: Floats) -> Floats:
        """Σ α_i ∇h_i."""
        return self._times(self._weights(alpha)[None] @ self._table, w)[0]

    def gradients(self, ids: Indices, w: Floats) -> Floats:
        """∇h_i for some rows."""
        table_rows = slice(None) if self._sets.shared else ids
        return (self._radii[ids] / self._sizes[table_rows])[:, None] * self._times(
            self._table[table_rows], w
        )

    def hessian(self, alpha: Floats, w: Floats, features: Indices) -> Floats:
        """Σ α_i ∇²h_i on these features, or an earlier one that is nearly the same."""
        weights, known = self._weights(alpha), self._known
        if known is not None and np.array_equal(features, known.features):
            moved = w - known.w
            change, size = (known.total @ self._pair(a, a) for a in (moved, w))
            shift = np.abs(weights - known.weights).sum()
            if change <= _STALE**2 * size and shift <= _STALE * weights.sum():
                return known.hessian
        ids = np.flatnonzero(weights > 0)
        rows = self._table[ids]
        total = weights[ids] @ rows
        rows *= (np.sqrt(weights[ids]) / self._sizes[ids])[:, None]
        hessian = self._matrix(total, features) - self._gram(rows, w, features)
        self._known = _Known(weights, w, features.copy(), total, hessian)
        return hessian

    def path(self, w: Floats, step: Floats, change: Floats) -> Path:
        """The margins along a step, which changes the scores by ``change``.

        Evaluating the path at a length takes the sizes there.
        """
        ends = self._sizes, self._table @ self._pair(w, step), self._table @ self._pair(step, step)
        sizes, cross, square = (e.repeat(len(change)) if self._sets.shared else e for e in ends)
        reached = np.empty(len(change))
        self._sizes = reached[: len(self._sizes)]
        return partial(
            kernels.curved_path, sizes, cross, square, self._delta, self._radii, change, reached
        )

    def moves(self, w: Floats, rounding: float) -> Floats | None:
        """The z_i that the gradients stand for, unless the judge can find them itself."""
        self.reset(w, rounding)
        if not self._sets.needs_moves or self._sizes.min() > _CLEAR * self._delta:
            return None
        return self._sets.axes.pull(w) / self._sizes[:, None]

    def _weights(self, alpha: Floats) -> Floats:
        loads = np.array([alpha @ self._radii]) if self._sets.shared else alpha * self._radii
        return loads / self._sizes


class _DiagonalCurves(Curves):
    def _tabulate(self, sets: Uncertainty) -> Floats:
        bars = sets.axes.as_rows(sets.norm, sets.n_features).whole()
        # By columns, since products with many short rows are slow.
        return np.square(np.broadcast_to(bars, (len(bars), sets.n_features)), order="F")

    def _pair(self, a: Floats, b: Floats) -> Floats:
        return a * b

    def _times(self, rows: Floats, w: Floats) -> Floats:
        return rows * w

    def _gram(self, rows: Floats, w: Floats, features: Indices) -> Floats:
        if 2 * len(features) < len(w):
            rows, w, features = rows[:, features], w[features], np.arange(len(features))
        return (rows.T @ rows * np.outer(w, w))[np.ix_(features, features)]

    def _matrix(self, row: Floats, features: Indices) -> Floats:
        return row[features] * (features == features[:, None])


class _DenseCurves(Curves):
    """The table covers only the first q features, since the rest cannot move."""

    def _tabulate(self, sets: Uncertainty) -> Floats:
        axes, self._q = sets.axes.movable(sets.n_features)
        maps = axes.factors(q := self._q)
        job = f"A {q:,} × {q:,} covariance for each of {len(maps):,} sets"
        require_memory(16.0 * len(maps) * q * q, job, "Use fewer rows or features.")
        return (maps.mT @ maps).reshape(len(maps), -1)

    def _pair(self, a: Floats, b: Floats) -> Floats:
        return np.outer(a[: self._q], b[: self._q]).ravel()

    def _times(self, rows: Floats, w: Floats) -> Floats:
        products = np.zeros((len(rows), len(w)))
        products[:, : self._q] = (rows.reshape(-1, self._q) @ w[: self._q]).reshape(-1, self._q)
        return products

    def _gram(self, rows: Floats, w: Floats, features: Indices) -> Floats:
        along = self._times(rows, w).take(features, axis=1)
        return along.T @ along

    def _matrix(self, row: Floats, features: Indices) -> Floats:
        places = np.minimum(features, self._q)
        return np.pad(row.reshape(self._q, -1), (0, 1))[np.ix_(places, places)]
