"""The logistic loss, ℓ(m) = log(1 + exp(−m)), which the paper's adversarial training minimises."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import Floats
from .base import SmoothLoss

_TINY = 5e-324  # stands in for 0 inside a logarithm that 0 multiplies
# A row that costs this many times the optimum lies where ℓ(m) is exp(−m) to five digits, which
# moves the optimum only in its tenth. Back ends cannot resolve the 1 + exp(−m) there.
_TAIL = 1e5


class Logistic(SmoothLoss):
    name, free_from = "logistic", np.inf

    @staticmethod
    def value(margins: Floats) -> Floats:
        return np.maximum(0, -margins) + np.log1p(np.exp(-np.abs(margins)))

    @staticmethod
    def slopes(margins: Floats) -> Floats:
        tail = np.exp(-np.abs(margins))
        return np.where(margins > 0, tail, 1.0) / (1 + tail)

    @staticmethod
    def curvatures(margins: Floats) -> Floats:
        tail = np.exp(-np.abs(margins))
        return tail / (1 + tail) ** 2

    @staticmethod
    def dual_value(shares: Floats) -> Floats:
        """The binary entropy, from the smaller share so that it stays accurate near 0."""
        less = np.minimum(shares, 1 - shares).clip(0)
        return -less * np.log(less + _TINY) - (1 - less) * np.log1p(-less)

    @staticmethod
    def margin_at(shares: Floats, rest: Floats) -> tuple[Floats, Floats]:
        return np.log(rest / shares), 1 / (shares * rest)

    def conic_form(self, ceiling: float) -> tuple[Any, Any]:
        import cvxpy as cp

        level = cp.Variable(len(self.costs), name="level")
        far, cost = self.costs > _TAIL * ceiling, 0
        if far.any():
            cost += cp.sum(cp.exp(np.log(self.costs[far]) - level[far]))
        return level, cost if far.all() else cost + self.take(~far).expression(level[~far])

    def expression(self, margins: Any) -> Any:
        import cvxpy as cp

        return np.array(self.costs) @ cp.logistic(-margins)
