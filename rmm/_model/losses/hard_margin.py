"""The paper's program (6): minimise ‖w‖ subject to every margin being at least 1."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._support.types import Floats, least, repeated
from ..penalty import Penalty
from .base import MarginLoss, least_by_class


class HardMargin(MarginLoss):
    """A loss whose costs are infinite."""

    name, hard = "hinge", True

    @staticmethod
    def on(n: int) -> HardMargin:
        return HardMargin(repeated(np.inf, n))

    def objective(self, penalty: Penalty, w: Floats, margins: Floats) -> float:
        """Any w whose least margin is positive becomes feasible when divided by it."""
        margin = least(margins)
        return math.sqrt(w.dot(w)) / min(1.0, margin) if margin > 0 else np.inf

    def lower_bound(
        self, penalty: Penalty, alpha: Floats, length: float, largest: float, spare: float
    ) -> float:
        total = float(np.add.reduce(alpha)) * (1 - spare)
        return total / length if length > 0 else np.inf if total else 0.0

    def best_intercept(self, margins: Floats, signs: Floats) -> float:
        plus, minus = least_by_class(margins, signs)
        return (minus - plus) / 2

    def conic_form(self, ceiling: float) -> tuple[Any, Any]:
        return 1, 0

    def expression(self, margins: Any) -> Any:
        import cvxpy as cp

        return cp.Constant(0.0)  # the constraints do the work
