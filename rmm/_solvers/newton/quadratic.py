"""The smoothed hinge near one iterate, and how its optimum moves as the band narrows."""

from __future__ import annotations

import numpy as np

from ..._model.problem import Problem
from ..._support.types import Floats
from .curvature import Explicit, typical_curvature
from .subproblem import Kinks, minimise
from .sweep import Point, Sums

_ACCURACY = 1e-5  # the share of the gradient that a step among kinks may leave
_DAMPING = 1e-6  # of one row's curvature: without a ridge the Hessian can be singular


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
        self._hessian = Explicit(hessian)

    def optimum(self, share: float) -> Floats:
        """For a band that is this share as wide."""
        gradient = self._gradient - (1 - share) * self._drift
        return minimise(self._hessian, self.start, gradient, self.kinks, _ACCURACY)

    def spread(self, to: Floats) -> float:
        """The root mean square change that going there makes to the margins in the band."""
        step = to - self.start
        if not self.band_weight:
            return np.inf if step.any() else 0.0
        return float(np.sqrt(abs(step @ self._hessian.times(step)) / self.band_weight))
