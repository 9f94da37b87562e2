"""Alternate Newton's method on the working set with new columns and new multipliers."""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.dual import feasible
from ..._model.losses import SmoothLoss
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from ..reductions.scan import smallest
from .columns import Columns
from .lagrangian import MOST_STEPS, Lagrangian
from .prices import Prices
from .springs import RampSprings, SmoothSprings, Springs

_FEWEST = 30  # columns that a round may add, or else as many as are in use
_CHEAP = 2**15  # entries: so many columns cost less than a round does
_COLD_WIDTH = 2.0  # of the margins over which α rises from 0 to C, at first
_BOLDER = 30.0  # how much stiffer than from cold the springs may start near an answer
_DAMPING = 3.0  # times the lasso and a column's size: the first stand-in for a missing ridge
# By the steps that a round took: the easier it was, the stiffer the next one's springs.
_TIGHTENING = (8.0, 8.0, 4.0, 2.5, 2.5, 2.5, 2.5, 1.5)
_SHARE = 0.01  # of what is still to be gained elsewhere, which a round may leave ungained


class Rounds:
    """The state between rounds. ``gap`` is an estimate of what the judge would find."""

    def __init__(self, problem: Problem, w: Floats | None, width: float) -> None:
        """``width`` is about how far the margins at ``w`` may be from their last values."""
        self._problem, self._columns, self._prices = problem, Columns(problem), Prices(problem)
        self.width = _COLD_WIDTH if w is None else width
        n, loss, columns = problem.shape[0], problem.loss, self._columns
        self._costs = np.ones(n) if loss.hard else np.array(loss.costs)
        margins = np.zeros(n)
        if w is None:
            self._prices.update(feasible(problem, np.arange(n), self._costs / 2))
            self._add_columns()
        else:
            used = np.flatnonzero(w)
            slots = columns.add(used, np.sign(w[used]), used[:0])
            columns.u[slots] = np.abs(w[used])
            margins = columns.u @ columns.matrix
            if problem.fit_intercept:
                columns.u[0] = loss.best_intercept(margins, problem.signs)
                margins += columns.u[0] * problem.signs
        square = columns.typical_square()
        self._springs = self._first_springs(margins, square, warm=w is not None)
        self._lagrangian = Lagrangian(problem, columns, self._springs)
        self._damping = _DAMPING * problem.penalty.lasso * np.sqrt(square)
        self._slack, self._steps, self.gap = _SHARE * float(self._costs.sum()), 0, np.inf

    def run(self, budget: Budget) -> Candidate:
        """Minimise on the working set, and price all columns."""
        problem, springs = self._problem, self._springs
        slack = self._slack if problem.loss.smooth else 0.0
        self._steps = self._lagrangian.minimise(self._damping, slack, budget)
        self._prices.update(springs.alpha)
        w, lower = self._columns.w, self._prices.lower
        self._upper = problem.loss.objective(problem.penalty, w, springs.margins)
        tilt = abs(float(springs.alpha @ problem.signs)) * problem.fit_intercept
        self.gap = abs(1 - lower / self._upper) + tilt / (float(springs.alpha.sum()) or 1.0)
        return Candidate(w, springs.alpha)

    @property
    def margins(self) -> Floats:
        return self._springs.margins

    @property
    def undecided(self) -> int:
        """How many rows are on the slope of their springs."""
        return int(np.count_nonzero(self._springs.curvatures))

    def prepare(self, goal: float) -> None:
        """Bring in columns for the next round and, unless more are waiting, tighten the springs."""
        waiting, worth = self._add_columns()
        self._slack = _SHARE * min(self._upper * min(1, self.gap), max(worth, goal * self._upper))
        if not waiting and self._steps < MOST_STEPS:
            factor = _TIGHTENING[min(self._steps, len(_TIGHTENING) - 1)]
            self._springs.tighten(factor)
            self._damping, self.width = self._damping / factor, self.width / factor

    def _add_columns(self) -> tuple[bool, float]:
        """Whether some that are wanted had to be left out, and about what all are worth."""
        pull, excess, columns = self._prices.pull, self._prices.excess, self._columns
        wanted = np.flatnonzero(excess > 0)
        wanted = wanted[columns.missing(wanted, pull[wanted])]
        if not len(wanted):
            return False, 0.0
        most = max(_FEWEST, _CHEAP // len(self._costs), int(np.count_nonzero(columns.u)))
        chosen = wanted[smallest(-excess[wanted], most)]
        columns.add(chosen, np.sign(pull[chosen]), columns.idle(pull, excess))
        return len(wanted) > most, float(excess[wanted] @ excess[wanted])

    def _first_springs(self, margins: Floats, square: float, warm: bool) -> Springs:
        loss, costs = self._problem.loss, self._costs
        if isinstance(loss, SmoothLoss):
            return SmoothSprings(loss, margins)
        # Where rows are few, a spring stiffer than the ridge makes all of Newton's steps short.
        n, p = self._problem.shape
        gentle = max(1, n / (2 * p)) / (square * len(self._columns) * np.median(costs))
        share = gentle * (_BOLDER if warm else 1)
        if share < 1 or loss.hard:
            return RampSprings(loss, margins, 0 * costs, costs * (share / self.width))
        return RampSprings(loss, margins, costs * (warm / 2), costs / self.width)
