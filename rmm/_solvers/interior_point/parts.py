"""Weights as signed parts, w = w⁺ − w⁻ with both ≥ 0, and the sets' axes T_i as maps of those.

|w| and the signs of w are linear in the parts. Every norm and penalty is applied to them as if they
were separate weights. That can only overstate it, and does not where one part of each pair is zero,
as it is at the optimum.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from ..._certificate.candidate import spread
from ..._model.problem import Problem
from ..._model.sets import Uncertainty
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


class Tails(ABC):
    """m maps, each to k coordinates."""

    k: int

    @staticmethod
    def of(sets: Uncertainty, parts: Parts, scales: Floats) -> Tails:
        """The sets' axes, each times its scale."""
        p = sets.n_features
        if sets.axes.diagonal:
            return _DiagonalTails(
                parts.repeat(sets.axes.widths(sets.norm, p)) * scales[:, None], parts
            )
        return _DenseTails(parts.split(sets.axes.factors(p)) * scales[:, None, None])

    @abstractmethod
    def apply(self, x: Floats) -> Floats:
        """Each T_i x: shape (m, k)."""

    @abstractmethod
    def adjoints(self, z: Floats) -> Floats:
        """Each T_iᵀ z_i."""

    @abstractmethod
    def adjoint(self, z: Floats) -> Floats:
        """Σ T_iᵀ z_i."""

    @abstractmethod
    def add_curvature(self, hessian: Hessian, weights: Floats) -> None:
        """Add Σ weights_i T_iᵀT_i."""

    def moves(self, z: Floats) -> Floats:
        """Unit vectors in these coordinates, as moves in those of the sets."""
        return z


class _DiagonalTails(Tails):
    def __init__(self, bars: Floats, parts: Parts) -> None:
        self._bars, self._squares, self._parts, self.k = bars, bars**2, parts, len(parts)

    def apply(self, x: Floats) -> Floats:
        return self._bars * x

    def adjoints(self, z: Floats) -> Floats:
        return self._bars * z

    def adjoint(self, z: Floats) -> Floats:
        return self._bars[0] * z[0] if len(z) == 1 else np.einsum("ij,ij->j", self._bars, z)

    def add_curvature(self, hessian: Hessian, weights: Floats) -> None:
        hessian.diagonal[: self.k] += weights @ self._squares

    def moves(self, z: Floats) -> Floats:
        return self._parts.join(z)


class _DenseTails(Tails):
    def __init__(self, maps: Floats) -> None:
        self._maps, (m, self.k, self._width) = np.ascontiguousarray(maps), maps.shape
        self._stacked = self._maps.reshape(-1, self._width)
        self._squares = (self._maps.mT @ self._maps).reshape(m, -1)

    def apply(self, x: Floats) -> Floats:
        return (self._stacked @ x).reshape(-1, self.k)

    def adjoints(self, z: Floats) -> Floats:
        return np.einsum("ik,ikj->ij", z, self._maps)

    def adjoint(self, z: Floats) -> Floats:
        return z.ravel() @ self._stacked

    def add_curvature(self, hessian: Hessian, weights: Floats) -> None:
        hessian.corner = (weights @ self._squares).reshape(self._width, -1)
