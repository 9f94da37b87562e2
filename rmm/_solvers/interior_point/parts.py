"""Weights as signed parts, w = w⁺ − w⁻ with both ≥ 0, and the sets' axes T_i as maps of those.

|w| and the signs of w are linear in the parts. Every norm and penalty is applied to them as if they
were separate weights. That can only overstate it, and does not where one part of each pair is zero,
as it is at the optimum.
"""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import spread
from ..._model.problem import Problem
from ..._model.sets import Uncertainty
from ..._model.sets.axes import Axes, CellBars, Factors
from ..._support.types import Floats
from .normal_equations import Hessian


class Parts:
    """The first ``bounded`` parts must not be negative; the rest are whole weights, and free."""

    def __init__(self, problem: Problem) -> None:
        p, penalty = problem.shape[1], problem.penalty
        self._p = p
        signs = np.zeros(p) if penalty.signs is None else penalty.signs
        paired = problem.kinked & (signs == 0)
        groups = [(signs > 0) | paired, (signs < 0) | paired, (signs == 0) & ~paired]
        rising, falling, free = map(np.flatnonzero, groups)
        self.columns = np.concatenate([rising, falling, free])
        self.signs = np.repeat([1.0, -1.0, 1.0], [len(rising), len(falling), len(free)])
        self.bounded = len(rising) + len(falling)
        self.paired = paired[self.columns[: self.bounded]]

    def __len__(self) -> int:
        return len(self.columns)

    def split(self, array: Floats) -> Floats:
        """A signed copy of each feature's column, along the last axis, for each of its parts."""
        return array[..., self.columns] * self.signs if self.bounded else array

    def repeat(self, sizes: Floats) -> Floats:
        """``split``, for sizes that have no sign and may be one for all features."""
        return np.broadcast_to(sizes, (len(sizes), self._p))[:, self.columns]

    def join(self, values: Floats) -> Floats:
        """From a value a part to a value a feature, along the last axis."""
        if not self.bounded:
            return values.copy()
        if values.ndim == 1:
            return spread(self.columns, values * self.signs, self._p)
        joined = np.zeros((len(values), self._p))
        np.add.at(joined.T, self.columns, (values * self.signs).T)
        return joined


class Tails:
    """The sets' m axes, each times its scale, as maps to k coordinates."""

    def __init__(self, sets: Uncertainty, parts: Parts, scales: Floats) -> None:
        p, self._parts = sets.n_features, parts
        self.axes: Axes
        if sets.axes.diagonal:
            bars = parts.repeat(sets.axes.widths(sets.norm, p)) * scales[:, None]
            self.axes, self._squares, self.k = CellBars(bars), bars**2, len(parts)
        else:
            maps = parts.split(sets.axes.factors(p)) * scales[:, None, None]
            self.axes, self.k = Factors(maps), maps.shape[1]
            self._squares = (maps.mT @ maps).reshape(len(maps), -1)

    def add_curvature(self, hessian: Hessian, weights: Floats) -> None:
        """Add Σ weights_i T_iᵀT_i."""
        if self.axes.diagonal:
            hessian.diagonal[: self.k] += weights @ self._squares
        else:
            hessian.corner = (weights @ self._squares).reshape(len(self._parts), -1)

    def moves(self, z: Floats) -> Floats:
        """Unit vectors in these coordinates, as moves in those of the sets."""
        return self._parts.join(z) if self.axes.diagonal else z
