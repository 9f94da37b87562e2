"""Dual coordinate ascent with shrinking, for the hinge and the hard margin."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from .. import costs
from . import ascent_kernels as k
from .heavy_columns import HeavyColumns
from .primal_map import PrimalMap, dual_value, scaled_start

_INTERCEPT_SHARE = 0.05  # ρ, as a share of a typical row's curvature
_FLATTEST = 20.0  # see PrimalMap
_ENTRIES_PER_CALL = 2e7  # read between checks of the clock and of Ctrl-C
_PLAIN_PASSES = 25  # well-conditioned problems end within these, and momentum would slow them
_STRIDE = 3  # passes between extrapolations: in fewer, the shuffle's noise hides the trend
_NEAR = 1e-3  # a row whose margin is this close to 1 always stays active
_NO_BOUND = 1e20  # on α under the hard margin, in units of a typical row's step


class Ascent:
    """The dual iterate, which can be run on in stages."""

    def __init__(self, problem: Problem, start: Candidate | None = None) -> None:
        X, (n, p) = problem.rows.whole(), problem.shape
        self._problem, self._heavy, self._columns = problem, None, None
        table = self._table = np.zeros((n, k.ROW_FIELDS))
        if problem.rows.sparse:
            heavy = HeavyColumns(X, problem.fit_intercept)
            self._heavy = heavy if len(heavy.ids) else None
            self._data, starts = heavy.data, X.indptr
            # Unsigned indices spare the kernel a test for wraparound at every entry.
            self._columns = np.ascontiguousarray(X.indices).view(f"u{X.indices.itemsize}")
        else:
            self._data, starts = X.ravel(), np.arange(0, n * p + 1, p)
        self._data = self._data.view()
        self._data.flags.writeable = False  # as the caller's may be, so one compilation serves
        table[:, k.SIGN], table[:, k.RADIUS] = problem.signs, problem.sets.radii
        table[:, k.START], table[:, k.STOP] = starts[:-1], starts[1:]
        k.row_squares(self._data, table)
        typical = float(table[:, k.SQUARE].sum()) / n / problem.penalty.ridge or 1.0
        table[:, k.COST] = _NO_BOUND / typical if problem.loss.hard else problem.costs
        self._primal_map, self._state = None, np.zeros(k.STATE_FIELDS)
        if not problem.is_round:
            self._primal_map = PrimalMap(problem, _FLATTEST, heavy.scales if self._heavy else None)
            self._state, table[:, k.CURVATURE] = self._primal_map.state, typical
        self._state[k.RHO] = _INTERCEPT_SHARE * typical * problem.fit_intercept
        self._v, self._active, self.margins = np.zeros(p), np.arange(n), np.zeros(n)
        self.gap = np.inf  # as last estimated
        self.passes = 0.0  # the work done so far, in passes over X
        self.pass_cost = 2 * costs.of_pass(problem)  # a row is read, and then added to v
        self._last_stride: tuple[Floats, float] | None = None  # its α and dual value
        self._streak = 0  # strides since the dual last fell
        if start is not None and start.alpha.any():
            self._start_from(scaled_start(problem, start.alpha))

    @property
    def alpha(self) -> Floats:
        return self._table[:, k.ALPHA].copy()

    @property
    def intercept(self) -> float:
        b = float(self._state[k.INTERCEPT])
        return b - self._heavy.offset(self._weights()) if self._heavy else b

    def candidate(self) -> Candidate:
        return Candidate(self._weights(), self.alpha)

    def _weights(self) -> Floats:
        left = self._heavy.unscaled(self._left()) if self._heavy else self._left()
        if self._primal_map:
            return left / self._problem.penalty.ridge
        norm = float(np.sqrt(left @ left))
        shrink = max(0.0, 1 - self._state[k.TOTAL_RADIUS] / norm) if norm else 0.0
        return float(shrink) * left

    def run(self, tol: float, passes: float, budget: Budget) -> Iterator[Candidate]:
        """Propose whenever the gap seems to be within ``tol``, and after this much work."""
        n = len(self._table)
        end, goal = self.passes + passes, tol
        while self.passes < end and not budget.exhausted:
            if self.passes < _PLAIN_PASSES:
                self.run_sweeps(goal, n * (min(end, _PLAIN_PASSES) - self.passes), budget)
            else:
                self._extrapolate()
                self.run_sweeps(goal, n * _STRIDE, budget)
            candidate, self.passes = self.candidate(), self.passes + 1
            self.gap = self._check_all_rows(candidate)
            if self.gap < tol:
                yield candidate
                goal = min(goal, self.gap) / 2
                if goal < 1e-16:
                    return
        yield self.candidate()

    def run_sweeps(self, goal: float, work: float, budget: Budget) -> None:
        """Sweep the active rows, for about ``work`` visits at most."""
        active, state, visits = self._active.copy(), self._state, 0
        state[k.SHRINK_AT], state[k.TARGET], state[k.TANGENT_AGE] = np.inf, -1.0, np.inf
        # Heavy columns are recentred after every sweep.
        stint = 0.0 if self._heavy else _ENTRIES_PER_CALL * len(self._table) / (len(self._data) + 1)
        while True:
            sweeps = state[k.SWEEPS]
            kept, made, finished = k.run_sweeps(
                self._data, self._columns, self._table, active, self._v, state,
                self._primal_map.arrays if self._primal_map else None,
                goal, self._problem.loss.hard, float(min(stint, work - visits)),
                sweeps + budget.allow(2**62),
            )  # fmt: skip
            budget.spend(int(state[k.SWEEPS] - sweeps))
            active, visits = active[:kept], visits + made
            if self._heavy:
                visits += 100  # what a call from Python costs
                state[k.HIDDEN] = self._heavy.recentre(self._v, self._left())
                state[k.TANGENT_AGE] = np.inf
            if finished or visits >= work or budget.exhausted:
                self.passes += visits / len(self._table)
                budget.work_left -= (1 + visits / len(self._table)) * self.pass_cost + costs.CALL
                return

    def _left(self) -> Floats:
        """ridge × w in the ascent's own units; under ℓ2 radii, before the radii shrink it."""
        if self._primal_map is None:
            return self._v
        return self._problem.penalty.ridge * self._primal_map.at(
            self._v, self._state[k.TOTAL_RADIUS]
        )

    def _check_all_rows(self, candidate: Candidate) -> float:
        """Estimate the gap over all rows, and make active those that may yet move."""
        assert candidate.w is not None
        self.margins = self._problem.margins(candidate.w, self.intercept)
        alpha, cost, slope = candidate.alpha, self._table[:, k.COST], 1 - self.margins
        worst = float(np.where(slope > 0, slope * (alpha < cost), -slope * (alpha > 0)).max())
        near = max(2 * worst, _NEAR)
        self._active = np.flatnonzero(
            ((alpha > 0) | (slope > -near)) & ((alpha < cost) | (slope < near))
        )
        if self._problem.loss.hard:
            return worst
        return float(cost @ np.maximum(slope, 0) - alpha @ slope) / (alpha.sum() or 1.0)

    def _extrapolate(self) -> None:
        """Nesterov's momentum from stride to stride, which is dropped whenever the dual falls."""
        problem, state, now = self._problem, self._state, self.candidate()
        value = dual_value(problem, now) - state[k.INTERCEPT] * state[k.IMBALANCE]
        before, value_before = self._last_stride or (now.alpha, np.inf)
        self._streak = self._streak + 1 if value >= value_before else 0
        first, self._last_stride = self._last_stride is None, (now.alpha, value)
        if self._streak:
            ahead = now.alpha + self._streak / (self._streak + 3) * (now.alpha - before)
            self._move_to(np.clip(ahead, 0, self._table[:, k.COST]))
        elif first and not problem.loss.hard:
            # Radii that leave little of w put most α near C, a long climb from zero.
            other = scaled_start(problem, problem.costs)
            if dual_value(problem, other) > value:
                self._start_from(other)
                self._last_stride = other.alpha, np.inf

    def _move_to(self, alpha: Floats) -> None:
        k.move_to(self._data, self._columns, self._table, self._v, self._state, alpha)

    def _start_from(self, start: Candidate) -> None:
        assert start.w is not None
        self._move_to(start.alpha)
        self._state[k.INTERCEPT] = self._problem.best_intercept(start.w)
        if self._heavy:
            self._state[k.INTERCEPT] += self._heavy.offset(start.w)
            self._state[k.HIDDEN] = self._heavy.recentre(self._v, self._left())
