"""Turn a problem into a cvxpy model. Every conic method, and the baseline, stands on this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..._certificate.candidate import Candidate
from ..._data.validation import is_dask
from ..._model.problem import Problem, pose
from ..._model.uncertainty import DUAL_ORDER
from ..._support.memory import require_memory
from ..._support.public import public
from ..._support.types import Floats

_BYTES_PER_ENTRY = 200  # cvxpy's copies of the constraint matrix, and a back end's factors


@public()
@dataclass(frozen=True)
class Model:
    """A cvxpy model of the RM classifier, in the caller's units; see ``build_problem``.

    Attributes
    ----------
    problem : cvxpy.Problem
    w : cvxpy.Variable of shape (p,)
    b : cvxpy.Variable of shape (), or the constant 0 without an intercept

    Examples
    --------
    >>> import rmm
    >>> rmm.build_problem([[1, 0], [0, -1]], [1, -1], 0.1).w.shape
    (2,)
    """

    problem: cp.Problem
    w: cp.Variable
    b: cp.Expression


def build_problem(
    X: Any,
    y: Any,
    eps: Any,
    *,
    C: float | None = None,
    fit_intercept: bool = False,
    norm: str = "l2",
) -> Model:
    """The RM problem as plain cvxpy objects, to which you can add constraints of your own.

    The arguments are those of ``solve_rm``, with X of shape (n, p), dense or sparse. The model is
    not rescaled, and what you solve yourself is not certified.

    Examples
    --------
    >>> import cvxpy as cp, rmm
    >>> model = rmm.build_problem([[2, -1], [-1, 0]], [1, -1], 0.0)
    >>> constraints = [*model.problem.constraints, model.w >= 0.5]
    >>> _ = cp.Problem(model.problem.objective, constraints).solve(solver="CLARABEL")
    >>> model.w.value.round(4)
    array([1. , 0.5])
    """
    if is_dask(X):
        raise TypeError("cvxpy needs X in memory. Pass X.compute(), or call solve_rm.")
    problem = pose(X, y, eps, C=C, fit_intercept=fit_intercept, norm=norm).problem
    require_model_memory(problem)
    builder = Builder(problem)
    return Model(builder.direct(), builder.w, builder.b)


def require_model_memory(problem: Problem) -> None:
    n, p = problem.shape
    entries = problem.rows.whole().nnz if problem.rows.sparse else n * p
    require_memory(
        _BYTES_PER_ENTRY * (entries + 4.0 * (n + p) + 2 * n * p * problem.sets.per_cell),
        f"A cvxpy model of {n:,} × {p:,} data",
        "Use the native method where there is one, or fewer rows or features.",
    )


class Builder:
    """The variables and the row constraints of one problem, and the way back from their values."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.w = cp.Variable(problem.shape[1], name="w")
        self.b = cp.Variable(name="b") if problem.fit_intercept else cp.Constant(0.0)
        self._rows: Any = None
        self._cells: list[Any] = []

    def direct(self, objective_scale: float = 1.0) -> cp.Problem:
        """Program (6), or its soft margin, with one cone for ‖w‖ and not one for each row."""
        length = cp.Variable(name="t")
        if self._problem.costs is None:
            return cp.Problem(cp.Minimize(length), self.constraints(length, at_least=1))
        slack = cp.Variable(self._problem.shape[0], name="slack", nonneg=True)
        objective = cp.sum_squares(self.w) / 2 + np.array(self._problem.costs) @ slack
        wanted = self._problem.sets.is_l2_radii and not self._problem.sets.is_zero
        constraints = self.constraints(length if wanted else None, at_least=1 - slack)
        return cp.Problem(cp.Minimize(objective_scale * objective), constraints)

    def constraints(self, length: Any, at_least: Any) -> list[Any]:
        """‖w‖ ≤ length, and y_i (x_i·w + b) − h_i(w) ≥ at_least for every row."""
        X, signs = self._problem.rows.whole(), self._problem.signs
        reach, auxiliary = self._reach(length)
        self._rows = (sparse.diags_array(signs) @ X) @ self.w + signs * self.b - reach >= at_least
        bound = [] if length is None else [cp.norm(self.w, 2) <= length]
        return [self._rows, *bound, *auxiliary]

    def candidate(self) -> Candidate:
        """The back end's own answer, read from the solved model."""
        alpha = np.asarray(self._rows.dual_value, dtype=float).reshape(-1)
        return Candidate(np.array(self.w.value), alpha, self._moves(alpha), interior=True)

    def _reach(self, length: Any) -> tuple[Any, list[Any]]:
        """An upper bound on each h_i(w), affine in new variables, and what ties those to w."""
        sets, (n, p) = self._problem.sets, self._problem.shape
        radii = np.array(sets.radii)
        if sets.is_zero:
            return 0, []
        if sets.is_l2_radii:
            return radii * length, []
        if not sets.per_cell:
            t = cp.Variable()
            stretched = self.w if sets.bars is None else cp.multiply(sets.bars, self.w)
            return radii * t, [cp.norm(stretched, DUAL_ORDER[sets.norm]) <= t]
        if sets.norm == "linf":
            size = cp.Variable(p)
            return sets.extents() @ size, [self.w <= size, -self.w <= size]
        t, cell = cp.Variable(n), np.arange(n * p)
        cells = sparse.csr_array((sets.extents().ravel(), (cell, cell % p))) @ self.w
        if sets.norm == "l2":
            self._cells = [cp.SOC(t, cp.reshape(cells, (p, n), order="F"))]
        else:
            bound = sparse.csr_array((np.ones(n * p), (cell, cell // p))) @ t
            self._cells = [cells <= bound, -cells <= bound]
        return t, self._cells

    def _moves(self, alpha: Floats) -> Floats | None:
        """The multipliers of row i's own constraints are α_i z_i."""
        if not self._cells:
            return None
        if self._problem.sets.norm == "l2":
            weighted = -np.reshape(self._cells[0].dual_value[1], self._problem.shape[::-1]).T
        else:
            weighted = self._cells[0].dual_value - self._cells[1].dual_value
        return weighted.reshape(self._problem.shape) / np.where(alpha > 0, alpha, np.inf)[:, None]
