"""A twice-differentiable stand-in for the reach h_i(w), whose kinks would stall Newton's method."""

from __future__ import annotations

import numpy as np

from ..._model.sets import Uncertainty
from ..._support.types import Floats
from .sweep import Tangent

_DUAL_ORDER = {2.0: 2.0, np.inf: 1.0, 1.0: 12.0}  # by the norm's own order; 12 stands in for ∞


class Smoothing:
    """With u = (the mean e_i) ⊙ w, each |u_j| becomes √(u_j² + δ²).

    δ is set so that the mean reach grows by a small share of the hinge's own smoothing.
    """

    def __init__(self, sets: Uncertainty, shape: tuple[int, int]) -> None:
        n, p = shape
        mean = np.broadcast_to(sets.total_extent(np.full(n, 1 / n)), p)
        self._order = _DUAL_ORDER[sets.norm.order or 0.0]
        self._present = mean > 0
        self._mean = np.where(self._present, mean, 1.0)
        self._radius = float(sets.radii.mean()) or 1.0
        self._floor = 0.1 / p ** (1 / self._order)
        self._per_cell = not sets.shared

    def at(self, w: Floats, width: float) -> Tangent:
        q, u = self._order, self._mean * w * self._present
        sizes = np.hypot(u, self._floor * width)
        total = float(sizes.max() * np.linalg.norm(sizes / sizes.max(), q))
        weights = (sizes / total) ** (q - 1) / sizes
        # For boxes this is the curvature of an upper bound, which never overshoots a kink.
        bend = max(1.0, q - 1) * weights * self._mean
        return Tangent(
            sizes / self._mean if self._per_cell else total / self._radius, weights * u, bend
        )

    def hessian(self, tangent: Tangent, extent: Floats) -> Floats:
        """Σ α_i ∇²h_i, given ``extent`` = Σ α_i e_i."""
        hessian = np.diag(extent * tangent.bend)
        if self._order > 1:
            share = (self._order - 1) / (self._radius * tangent.size)
            hessian -= np.outer(share * extent * tangent.move, self._mean * tangent.move)
        return hessian
