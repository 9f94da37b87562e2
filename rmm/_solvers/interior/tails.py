"""The linear maps T_i from the weights' parts to the vectors whose ℓ2 norms are the reaches."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from ..._model.sets import Uncertainty
from ..._support.types import Floats
from .normal_equations import Hessian
from .parts import Parts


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
