"""Budgets of uncertainty (Bertsimas and Sim, 2004): only so many bars are used at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._data.validation import check_real
from ..._support.public import public
from ..._support.types import Floats, Matrix
from .base import Set, own_table
from .diamond import Diamond
from .maximum import Maximum
from .norm import Norm
from .region import CentredSets
from .uncertainty import Uncertainty


class BudgetNorm(Norm):
    """max(‖z‖∞, ‖z‖₁/k) for k ≥ 1. Its dual is the sum of the k largest |v_j|."""

    name = label = "budget"
    budget: float

    def __init__(self, k: float) -> None:
        self.budget = k

    def length(self, z: Floats) -> Floats:
        return np.maximum(np.abs(z).max(axis=-1), np.abs(z).sum(axis=-1) / self.budget)

    def dual(self, v: Floats) -> Floats:
        return np.vecdot(self.steepest(v), v)

    def steepest(self, v: Floats) -> Floats:
        """The largest entries get a whole bar each, and the next gets the fraction that is left."""
        moves, shares = np.zeros(v.shape), np.clip(self.budget - np.arange(v.shape[-1]), 0, 1)
        np.put_along_axis(moves, np.argsort(-np.abs(v)), shares, axis=-1)
        return np.sign(v) * moves

    def dual_expression(self, v: Any) -> Any:
        import cvxpy as cp

        return cp.sum_largest(cp.abs(v), min(self.budget, v.shape[1]), axis=1)


@public("rmm.sets")
class Budget(Set):
    """At most k of a row's bars are used at once: it moves by bars ⊙ z, with ‖z‖∞ ≤ 1 and ‖z‖₁ ≤ k.

    Parameters
    ----------
    bars : float, or array-like of shape (n,), (1, p) or (n, p)
        How far a value may move: one size for all, one a row, one a feature or one a cell.
        ``2 * budget`` doubles the bars, and not k.
    k : float
        Zero or above. At 1.5, one cell may be off by its whole bar and another by half of its own.
        From p on, the set is ``Box(bars)``. An exact cell uses none of k.

    Examples
    --------
    >>> import rmm
    >>> any_two = rmm.sets.Budget(0.5, k=2)  # any two features move by up to 0.5
    >>> rmm.solve_rm([[1, 1, 1], [-1, -1, -1]], [1, -1], any_two).w.round(4)
    array([0.5, 0.5, 0.5])
    """

    _k: float

    def __init__(self, bars: Any, k: float) -> None:
        wanted = "one number, zero or above: how many of a row's bars are used at once"
        if not check_real(k, "k", wanted) >= 0:
            raise ValueError(f"k must be {wanted}, not {k}.")
        self._set(_tables={"bars": own_table(bars, "bars")}, _k=float(k))
        self._set(_norm=BudgetNorm(max(self._k, 1.0)))

    def _arguments(self) -> dict[str, Any]:
        return {"bars": self._tables["bars"].values, "k": self._k}

    @property
    def _is_zero(self) -> bool:
        return self._k == 0 or super()._is_zero

    def _about(self, X: Matrix) -> CentredSets:
        """Up to k = 1 it is a diamond, and from k = p a box. Those have faster solvers."""
        norm, bars = self._norm, self._extents("bars", X.shape)
        if not 1 < self._k < X.shape[1]:
            norm, bars = (Diamond(), self._k * bars) if self._k <= 1 else (Maximum(), bars)
            norm.name = self._norm.name  # so that a model's ``norm`` does not depend on k
        return CentredSets(X, Uncertainty.of(norm, bars, X.shape))
