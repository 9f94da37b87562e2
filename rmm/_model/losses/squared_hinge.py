"""The squared hinge, ℓ(m) = max(0, 1 − m)²."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import Floats
from .base import SmoothLoss


class SquaredHinge(SmoothLoss):
    name, dual_curvature = "squared_hinge", 0.5

    @staticmethod
    def value(margins: Floats) -> Floats:
        return np.maximum(0, 1 - margins) ** 2

    @staticmethod
    def slopes(margins: Floats) -> Floats:
        return 2 * np.maximum(0, 1 - margins)

    @staticmethod
    def curvatures(margins: Floats) -> Floats:
        return np.where(margins < 1, 2.0, 0.0)

    @staticmethod
    def dual_value(shares: Floats) -> Floats:
        return shares * (1 - shares / 4)

    @staticmethod
    def margin_at(shares: Floats, rest: Floats) -> tuple[Floats, Floats]:
        return 1 - shares / 2, np.full(len(shares), 0.5)

    @property
    def most_alpha(self) -> Floats:
        return np.broadcast_to(np.inf, self.costs.shape)

    def conic_form(self, ceiling: float) -> tuple[Any, Any]:
        import cvxpy as cp

        slack = cp.Variable(len(self.costs), name="slack")
        sizes = np.sqrt(np.minimum(1, ceiling / self.costs))  # no optimal slack is larger
        cost = cp.sum_squares(cp.multiply(np.sqrt(self.costs) * sizes, slack))
        return 1 - cp.multiply(sizes, slack), cost

    def expression(self, margins: Any) -> Any:
        import cvxpy as cp

        return cp.sum_squares(cp.multiply(np.sqrt(self.costs), cp.pos(1 - margins)))
