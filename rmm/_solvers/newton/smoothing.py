"""A twice-differentiable stand-in for the reach h_i(w), whose kinks would stall Newton's method."""

from __future__ import annotations

import numpy as np

from ..._model.problem import Problem
from ..._support.types import Floats
from .sweep import Tangent

_DUAL_ORDER = {2.0: 2.0, 1.0: 12.0}  # by the norm's own order; 12 stands in for ∞


class Unsmoothed:
    """For boxes. Each of their kinks is at a zero of one weight, where a step can stop exactly."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def at(self, w: Floats, width: float) -> Tangent:
        return Tangent.at(self._problem, w)

    def derivatives(self, tangent: Tangent, extent: Floats) -> tuple[Floats, Floats]:
        p = len(tangent.move)
        return np.zeros(p), np.zeros((p, p))


class Smoothing:
    """With u = (the mean e_i) ⊙ w, each |u_j| becomes √(u_j² + δ²).

    δ is set so that the mean reach grows by a small share of the hinge's own smoothing.
    """

    def __init__(self, problem: Problem) -> None:
        sets, (n, p) = problem.sets, problem.shape
        mean = np.broadcast_to(sets.total_extent(np.full(n, 1 / n)), p)
        self._order = _DUAL_ORDER[sets.norm.order or 0.0]
        self._present = mean > 0
        self._mean = np.where(self._present, mean, 1.0)
        self._radius = float(sets.radii.mean()) or 1.0
        self._floor = 0.1 / p ** (1 / self._order)

    def at(self, w: Floats, width: float) -> Tangent:
        q, u = self._order, self._mean * w * self._present
        sizes = np.hypot(u, self._floor * width)
        total = float(sizes.max() * np.linalg.norm(sizes / sizes.max(), q))
        weights = (sizes / total) ** (q - 1) / sizes
        return Tangent(total / self._radius, weights * u, (q - 1) * weights * self._mean)

    def derivatives(self, tangent: Tangent, extent: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of Σ α_i h_i, given ``extent`` = Σ α_i e_i."""
        gradient, share = extent * tangent.move, (self._order - 1) / (self._radius * tangent.size)
        across = np.outer(share * gradient, self._mean * tangent.move)
        return gradient, np.diag(extent * tangent.bend) - across
