"""The smoothed problem near one iterate: a stand-in for the reach, and the quadratic model."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from .projection import projected
from .quadratic import Explicit, Kinks, minimise, typical_curvature
from .sweep import Point, Sums, Tangent

_DUAL_ORDER = {2.0: 2.0, 1.0: 12.0}  # by the norm's own order; 12 stands in for ∞
_ACCURACY = 1e-5  # the share of the gradient that a step among kinks may leave
_DAMPING = 1e-6  # of one row's curvature: without a ridge the Hessian can be singular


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


class Quadratic:
    """In (w, b). ``reach_gradient`` and ``bend`` are the gradient and Hessian in w of Σ α_i h_i."""

    def __init__(
        self, problem: Problem, point: Point, sums: Sums, reach_gradient: Floats, bend: Floats
    ) -> None:
        assert sums.gram is not None and sums.drift is not None
        p, ridge = len(point.w), problem.penalty.ridge
        self.start, self.kinks = np.append(point.w, point.b), Kinks.of(problem, sums.extent)
        self._gradient = np.append(
            ridge * point.w + reach_gradient - sums.correlation, -sums.imbalance
        )
        self._drift = sums.drift - np.append(bend @ point.w, 0)  # its derivative in log(width)
        hessian, self.band_weight = sums.gram.copy(), sums.gram[p, p]
        hessian[:p, :p] += bend + (ridge or _DAMPING * typical_curvature(problem)[0]) * np.eye(p)
        # An empty band leaves b no curvature.
        hessian[p, p] = self.band_weight or abs(sums.imbalance) / 10 or 1.0
        self._projected = partial(projected, problem, point.centre, hessian=hessian)
        self._hessian = Explicit(hessian, Budget())  # its steps are few, and never hand over

    def optimum(self, share: float) -> Floats:
        """For a band that is this share as wide."""
        gradient = self._gradient - (1 - share) * self._drift
        return self._projected(minimise(self._hessian, self.start, gradient, self.kinks, _ACCURACY))

    def spread(self, to: Floats) -> float:
        """The root mean square change that going there makes to the margins in the band."""
        step = to - self.start
        if not self.band_weight:
            return np.inf if step.any() else 0.0
        return float(np.sqrt(abs(step @ self._hessian.times(step)) / self.band_weight))
