"""The paper's program (6): minimise ‖w‖ subject to every margin being at least 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import Floats, least, length_of, repeated
from ..penalty import Penalty
from .base import MarginLoss, least_by_class


def hard_objective(length: float, margin: float) -> float:
    """Any w whose least margin is positive becomes feasible when divided by it."""
    return length / min(1.0, margin) if margin > 0 else np.inf


def hard_bound(total: float, length: float) -> float:
    """What multipliers with this sum prove, given the length of shrink(u)."""
    return total / length if length > 0 else np.inf if total else 0.0


class HardMargin(MarginLoss):
    """A loss whose costs are infinite."""

    name, hard = "hinge", True

    @staticmethod
    def on(n: int) -> HardMargin:
        return HardMargin(repeated(np.inf, n))

    def objective(self, penalty: Penalty, w: Floats, margins: Floats) -> float:
        return hard_objective(length_of(w), least(margins))

    def lower_bound(
        self, penalty: Penalty, alpha: Floats, length: float, largest: float, spare: float
    ) -> float:
        return hard_bound(float(alpha.sum()) * (1 - spare), length)

    def best_intercept(self, margins: Floats, signs: Floats) -> float:
        plus, minus = least_by_class(margins, signs)
        return (minus - plus) / 2

    def conic_form(self, ceiling: float) -> tuple[Any, Any]:
        return 1, 0

    def expression(self, margins: Any) -> Any:
        import cvxpy as cp

        return cp.Constant(0.0)  # the constraints do the work
