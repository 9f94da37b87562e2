"""The hinge, ℓ(m) = max(0, 1 − m): the soft-margin SVM's loss."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import ROUNDOFF, Floats
from .base import SoftLoss


class Hinge(SoftLoss):
    name = "hinge"

    @staticmethod
    def value(margins: Floats) -> Floats:
        return np.maximum(0, 1 - margins)

    @staticmethod
    def dual_value(shares: Floats) -> Floats:
        return shares

    def best_intercept(self, margins: Floats, signs: Floats) -> float:
        """Far left the slope is −(the positive class's cost), and each row's kink adds its cost."""
        costs, kinks = self.costs, signs * (1 - margins)
        if costs.strides == (0,) or costs.min() == costs.max():  # one C for all rows
            rank = int(np.count_nonzero(signs > 0))
            kinks.partition(rank)
            return float(kinks[:rank].max() + kinks[rank]) / 2
        order, level = kinks.argsort(), float(costs.compress(signs > 0).sum())
        flat = 4 * len(costs) ** 0.5 * ROUNDOFF * level
        ends = costs[order[:-1]].cumsum().searchsorted((level - flat, level + flat))
        low, high = kinks[order[ends]]
        return float(low + high) / 2

    def conic_form(self, ceiling: float) -> tuple[Any, Any]:
        import cvxpy as cp

        slack = cp.Variable(len(self.costs), name="slack", nonneg=True)
        # The multipliers sum to at most twice the optimum, so a higher cost never binds.
        return 1 - slack, np.minimum(self.costs, 4 * ceiling) @ slack

    def expression(self, margins: Any) -> Any:
        import cvxpy as cp

        return np.array(self.costs) @ cp.pos(1 - margins)
