"""Turn a problem into a cvxpy model. Every conic method, and the baseline, stands on this."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality
from scipy import sparse

from ..._certificate.candidate import Candidate
from ..._model.constraints import Constraints
from ..._model.problem import Problem
from ..._model.sets.norm import Bound
from ..._support.memory import require_memory
from ..._support.types import Floats

_BYTES_PER_ENTRY = 200  # cvxpy's copies of the constraint matrix, and a back end's factors


def model_entries(problem: Problem) -> float:
    """About how many numbers the constraint matrix holds."""
    n, p = problem.shape
    entries = problem.rows.whole().nnz if problem.rows.sparse else n * p
    entries += 0 if problem.constraints is None else 2 * problem.constraints.A.nnz
    axes, q = problem.sets.axes.movable(p)
    return entries + 4.0 * (n + p) + 2 * (1 if axes.shared else n) * q * (1 if axes.diagonal else q)


def require_model_memory(problem: Problem) -> None:
    n, p = problem.shape
    require_memory(
        _BYTES_PER_ENTRY * model_entries(problem),
        f"A cvxpy model of {n:,} × {p:,} data",
        "Use the native method where there is one, or fewer rows or features.",
    )


def multipliers_of(constraints: Constraints, solved: list[Any]) -> Floats:
    """The λ, from a ``Builder.linear`` whose model is solved."""
    duals = [(-1) ** isinstance(part, Equality) * np.ravel(part.dual_value) for part in solved]
    return constraints.standard_form.to_multipliers @ np.concatenate([[], *duals])


class Builder:
    """The variables and the row constraints of one problem, and the way back from their values.

    Given ``units``, each weight is its variable times its unit. That changes no answer, but back
    ends need variables of like size, and can even out only a few orders by themselves.
    """

    def __init__(self, problem: Problem, units: Floats | None = None) -> None:
        self._problem, p = problem, problem.shape[1]
        self._variable = cp.Variable(p, name="w")
        self._units = np.ones(p) if units is None else units
        self.w = self._variable if units is None else cp.multiply(units, self._variable)
        self.b = cp.Variable(name="b") if problem.fit_intercept else cp.Constant(0.0)
        self._rows: Any = None
        self._bound: Bound | None = None
        self._reach_unit = 1.0
        self.linear: list[Any] = []  # the inequalities and the equalities, if there are any
        self._level: Any = 1.0

    def direct(self, ceiling: float = np.inf) -> cp.Problem:
        """Program (6), or its soft margin, with one cone for ‖w‖ and not one for each row.

        ``ceiling`` is a bound on the optimum, if one is known.
        """
        problem, length = self._problem, cp.Variable(name="t")
        level, cost = problem.loss.conic_form(ceiling)
        if problem.loss.hard:
            return cp.Problem(cp.Minimize(length), self.constraints(length, at_least=level))
        wanted = problem.sets.is_round and not problem.sets.is_zero
        constraints = self.constraints(length if wanted else None, at_least=level)
        return cp.Problem(cp.Minimize(problem.penalty.expression(self.w) + cost), constraints)

    def constraints(self, length: Any, at_least: Any) -> list[Any]:
        """‖w‖ ≤ length, the signs of w, and y_i (x_i·w + b) − h_i(w) ≥ at_least for every row.

        ``length`` is measured in the largest of the units.
        """
        bound = []
        if self._problem.constraints is not None and self._problem.loss.hard:
            # Constraints can rule out a negative level, so w = 0 must be free of any reach.
            bound, length = [(shorter := cp.Variable()) <= length], shorter
        reach, auxiliary = self._reach(length)
        self._rows = self.margins(self._problem, reach) >= at_least
        bound += [] if length is None else [cp.norm(self.w / self._units.max(), 2) <= length]
        signs = self._problem.penalty.constraints(self._variable)
        return [self._rows, *bound, *auxiliary, *signs, *self._linear_constraints(at_least)]

    def margins(self, problem: Problem, reach: Any) -> Any:
        """y_i (x_i·w + b) less the reach, for the rows of any problem with these features."""
        X, signs = problem.rows.whole(), problem.signs
        return (sparse.diags_array(signs) @ X) @ self.w + signs * self.b - reach

    def candidate(self) -> Candidate:
        """The back end's own answer, read from the solved model."""
        alpha = np.asarray(self._rows.dual_value, dtype=float).reshape(-1)
        answer = Candidate(np.array(self.w.value), alpha, self._moves(alpha), interior=True)
        if (constraints := self._problem.constraints) is None:
            return answer
        level = float(getattr(self._level, "value", self._level))
        w = np.array(self.w.value) / level if level > 0 else None
        return replace(answer, w=w, multipliers=multipliers_of(constraints, self.linear))

    def _linear_constraints(self, at_least: Any) -> list[Any]:
        """A hard margin's classifier is (w, b) over the level of its margins, so bounds scale."""
        if (constraints := self._problem.constraints) is None:
            return []
        G, g, h, count, _ = constraints.standard_form
        self._level = at_least if self._problem.loss.hard else 1.0
        self.linear = [
            relation(G[rows] @ self.w + g[rows] * self.b, h[rows] * self._level)
            for relation, rows in ((operator.ge, slice(count)), (operator.eq, slice(count, None)))
            if len(h[rows])
        ]
        return self.linear

    def _reach(self, length: Any) -> tuple[Any, list[Any]]:
        """An upper bound on each h_i(w), affine in new variables, and what ties those to w."""
        sets, (n, p) = self._problem.sets, self._problem.shape
        radii = np.array(sets.radii)
        if sets.is_zero:
            return 0, []
        if sets.is_round:
            return radii * self._units.max() * length, []
        if sets.is_separable and not sets.shared:
            size, variable = cp.Variable(p), self._variable
            return (sets.extents() * self._units) @ size, [variable <= size, -variable <= size]
        t = cp.Variable(1 if sets.shared else n)
        if self.w is not self._variable:
            axes, q = sets.axes.movable(p)
            self._reach_unit = float((axes.widths(sets.norm, q) * self._units[:q]).max())
        self._bound = sets.norm.bound(sets.pulled(self.w) / self._reach_unit, t)
        radii *= self._reach_unit
        return radii * t[0] if sets.shared else cp.multiply(radii, t), self._bound.constraints

    def _moves(self, alpha: Floats) -> Floats | None:
        """The multipliers of a bound on the reach are the moves, weighted by α_i r_i."""
        sets = self._problem.sets
        if self._bound is None or not sets.needs_moves:
            return None
        weights = np.maximum(alpha, 0) * sets.radii * self._reach_unit
        weights = weights.sum(keepdims=True) if sets.shared else weights
        return self._bound.multipliers() / np.where(weights > 0, weights, np.inf)[:, None]
