"""Take nearly optimal multipliers to rounding error, by Newton's method on the rows that matter.

Each round replaces the dual by its quadratic model, in the multipliers of the rows near the hinge,
and maximises that exactly. Slopes come from X itself, so a round also undoes the last one's error.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats, Indices
from ..linalg import cholesky
from . import finish_kernels as kernels
from .primal_map import PrimalMap

_MOST_ROUNDS = 25
_MOST_HALVINGS = 8
_SETTLED = 1e-12  # the error in a margin at which to stop
_ACCEPTABLE = 1e-10  # and the most that may be left, once rounding stops all progress
_CONTRACTION = 0.01  # a model that cuts the error to this share is good for another round
_FLATTEST = 1e9  # see PrimalMap
_RHO = 100.0  # ρ over a typical row's curvature: y·α falls by this factor at a time, or more
_WORK_PER_CALL = 2e8  # multiplications between checks of the clock and of Ctrl-C
_BLAS_GAIN = 20  # building a core of k rows takes as long as k/20 pivots
_PIVOT_SCANS = 10  # a pivot's searches cost as much as updating the slopes for this many more rows
_SPARE_ROWS = 300  # with more to pivot out, the finish loses to the interior-point method
_FEWEST_FOR_LAPACK = 40  # free rows; fewer enter the factor sooner one by one


def core_size(problem: Problem, alpha: Floats) -> int:
    """How many rows to hold: the free ones, and room for those that may become free."""
    free = np.count_nonzero((alpha > 0) & (alpha < problem.costs))
    return min(len(alpha), int(1.15 * free) + 40)


def most_rows(problem: Problem) -> int:
    """The largest core worth trying. At the optimum, min(n, p) + 1 free rows are enough."""
    return 2 * min(problem.shape) + _SPARE_ROWS


def finished(
    problem: Problem, alpha: Floats, b: float, effort: float, budget: Budget
) -> Iterator[Candidate]:
    """The optimum, if about ``effort`` multiplications reach it from this α and intercept."""
    signs, costs, radii = problem.signs, problem.costs, problem.sets.radii
    primal_map, alpha = PrimalMap(problem, _FLATTEST), alpha.copy()
    v = problem.rows.weighted_sum(alpha * signs)
    w, core, last = primal_map.at(v, float(radii @ alpha)), None, np.inf
    for _ in range(_MOST_ROUNDS):
        slopes = 1 - problem.margins(w, b)
        # Positive for a row that wants to move, and otherwise less, the more firmly it is held.
        violations = np.maximum(
            np.where(alpha < costs, slopes, -np.inf), np.where(alpha > 0, -slopes, -np.inf)
        )
        imbalance, total = float(alpha @ signs) * problem.fit_intercept, float(alpha.sum())
        error = max(float(violations.max()), abs(imbalance) / (total or 1.0))
        if error <= _SETTLED or last / 2 < error <= _ACCEPTABLE:
            yield Candidate(w, alpha)
            return
        if budget.exhausted or not error < (np.inf if effort > 0 else _CONTRACTION * last):
            return
        if core is None or error > max(_CONTRACTION * last, _ACCEPTABLE):
            size = core_size(problem, alpha) + np.count_nonzero(violations > error / 2) // 2
            ids = np.sort(np.argsort(-violations)[:size])
            core = _Core(problem, primal_map, ids, alpha[ids])
            effort -= len(ids) * core.pivot_cost / _BLAS_GAIN
        ids, last = core.ids, error
        most = int(min(6 * len(ids), max(10, effort / core.pivot_cost)))
        moved, step, shift, pivots = core.maximise(alpha[ids], slopes[ids], imbalance, most, budget)
        effort -= (pivots + 1) * core.pivot_cost
        change, before, b = (step * core.signs) @ core.block, w, b + shift
        linear = float(step.sum() - b * (step @ core.signs))
        for halvings in range(_MOST_HALVINGS + 1):
            share = 0.5**halvings
            w = primal_map.at(v + share * change, float(radii @ alpha + share * core.radii @ step))
            gain = share * linear - problem.penalty.ridge * ((w - before) @ (w + before)) / 2
            if gain >= -_SETTLED * total:
                break
        else:
            return
        v += share * change
        alpha[ids] = alpha[ids] + share * step if halvings else moved
        core = None if halvings else core


class _Core:
    """The quadratic model on some rows. Its factor carries over from round to round."""

    def __init__(
        self, problem: Problem, primal_map: PrimalMap, ids: Indices, alpha: Floats
    ) -> None:
        size = len(ids)
        require_memory(40.0 * size * size, f"A working set of {size:,} rows", "Loosen tol.")
        self.ids, self.block = ids, problem.rows.take(ids)
        # In multiplications. Beyond p + 1 free rows, one leaves for each that enters.
        self.pivot_cost = size * min(size, problem.shape[1] + _PIVOT_SCANS)
        self.signs, self.radii = problem.signs[ids], problem.sets.radii[ids]
        K = self._K = primal_map.curvatures(self.block, self.signs, self.radii)
        typical = float(K.trace()) / size or 1.0
        self._rho = _RHO * typical * problem.fit_intercept
        if self._rho:
            K += self._rho * self.signs[:, None] * self.signs
        diagonal = K.reshape(-1)[:: size + 1]
        np.maximum(diagonal, kernels.DAMPING * typical, out=diagonal)  # a row may be all zeros
        self._rows = np.empty((kernels.FIELDS, size))
        self._rows[kernels.COST], self._rows[kernels.SIGN] = problem.costs[ids], self.signs
        self._factor, self._free, self._count = np.empty_like(K), np.empty(size, np.intp), 0
        if size > 2 * _FEWEST_FOR_LAPACK:
            self._factor_at_once(np.flatnonzero((alpha > 0) & (alpha < problem.costs[ids])))

    def maximise(
        self, alpha: Floats, slopes: Floats, imbalance: float, allowed: int, budget: Budget
    ) -> tuple[Floats, Floats, float, int]:
        """The best α for these rows, the step to it, the intercept's change, and the pivots."""
        rows, shift = self._rows, 0.0
        rows[kernels.ALPHA], rows[kernels.SLOPE], rows[kernels.STEP] = alpha, slopes, 0.0
        budget.spend()
        left = allowed
        while left > 0:
            most = min(left, 10 + int(_WORK_PER_CALL / self.pivot_cost))
            self._count, change, pivots = kernels.maximise(
                self._K, self._factor, self._free, self._count, rows, self._rho,
                imbalance + float(rows[kernels.STEP] @ self.signs), most,
            )  # fmt: skip
            shift, left = shift + change, left - pivots
            if pivots < most or budget.seconds_left == 0:
                break
        return rows[kernels.ALPHA], rows[kernels.STEP], shift, allowed - left

    def _factor_at_once(self, free: Indices) -> None:
        count = len(free)
        if not _FEWEST_FOR_LAPACK <= count <= self.block.shape[1]:
            return
        block = self._K.take(free, axis=0).take(free, axis=1)
        block.reshape(-1)[:: count + 1] *= 1 + kernels.DAMPING
        if (factor := cholesky(block)) is not None:
            self._factor[:count, :count], self._free[:count], self._count = factor, free, count
