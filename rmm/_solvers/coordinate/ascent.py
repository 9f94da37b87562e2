"""Sparse data under ℓ2 radii, hard or soft: dual coordinate ascent with shrinking."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from .ascent_kernels import ALPHA, COST, RADIUS, SIGN, SQUARE, START, STOP, row_squares, sweep
from .heavy_columns import HeavyColumns


class Ascent:
    """The dual iterate, which can be run on in stages."""

    def __init__(self, problem: Problem) -> None:
        X, (n, p) = problem.rows.whole(), problem.shape
        self._problem, self._heavy = problem, HeavyColumns(X, problem.fit_intercept)
        self._data = self._heavy.data
        # Unsigned indices spare the kernel a test for wraparound at every entry.
        self._columns = np.ascontiguousarray(X.indices).view(f"u{X.indices.itemsize}")
        table = self._table = np.zeros((n, 8))
        table[:, SIGN], table[:, RADIUS] = problem.signs, problem.sets.radii
        table[:, START], table[:, STOP] = X.indptr[:-1], X.indptr[1:]
        row_squares(self._data, table)
        typical = float(table[:, SQUARE].mean()) or 1.0
        table[:, COST] = 1e20 / typical if problem.loss.hard else problem.costs
        self._rho = 0.05 * typical * problem.fit_intercept
        self._v, self._state = np.zeros(p), np.zeros(4)
        self._active, self._sweeps = np.arange(n), 0
        self.margins = np.zeros(n)

    def run(self, tol: float, passes: float, budget: Budget) -> Iterator[Candidate]:
        """Propose whenever the gap seems to be within ``tol``, and after this much work."""
        n, hard = len(self._table), self._problem.loss.hard
        work, goal = passes * n, tol
        while work > 0 and not budget.exhausted:
            work -= self._settle(goal, work, budget) + n
            candidate = self.candidate()
            assert candidate.w is not None
            self.margins = self._problem.margins(
                candidate.w, self._state[2] - self._heavy.offset(candidate.w)
            )
            alpha, cost, slope = candidate.alpha, self._table[:, COST], 1 - self.margins
            worst = np.where(slope > 0, slope * (alpha < cost), -slope * (alpha > 0)).max()
            gap = (
                worst
                if hard
                else (cost @ np.maximum(slope, 0) - alpha @ slope) / (alpha.sum() or 1.0)
            )
            if gap < tol:
                yield candidate
                goal = min(goal, float(gap)) / 2
                if goal < 1e-16:
                    return
            near = max(2 * worst, 1e-3)
            self._active = np.flatnonzero(
                ((alpha > 0) | (slope > -near)) & ((alpha < cost) | (slope < near))
            )
        yield self.candidate()

    def candidate(self) -> Candidate:
        v = self._heavy.unscaled(self._v)
        norm = float(np.linalg.norm(v))
        shrink = max(0.0, 1 - self._state[0] / norm) if norm else 0.0
        return Candidate(shrink * v, self._table[:, ALPHA].copy())

    def _settle(self, goal: float, work: float, budget: Budget) -> int:
        """Sweep the active rows until their gap meets the goal, or has fallen a long way."""
        hard, active = self._problem.loss.hard, self._active
        shelve, visited, target, total = np.inf, 0, None, 0.0
        while True:
            visited += len(active) + len(self._v) // 100 + 100
            self._sweeps += 1
            kept, gap, worst = sweep(
                self._data, self._columns, self._table, active, self._v, self._state,
                self._rho, shelve, self._sweeps,
            )  # fmt: skip
            budget.spend()
            self._state[3] = self._heavy.recentre(self._v)
            active, shelve = active[:kept], worst
            if self._sweeps & (self._sweeps - 1) == 0 or not total:
                total = float(self._table[:, ALPHA].sum()) or 1.0
            gap = worst if hard else (gap + abs(self._state[1]) * (self._rho > 0)) / total
            target = max(goal / 3, gap * 1e-3) if target is None else target
            if not gap > target or visited > work or budget.exhausted:
                return visited
