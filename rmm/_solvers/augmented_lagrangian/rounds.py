"""Alternate Newton's method on the working set with new columns and new multipliers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.dual import feasible
from ..._certificate.verdict import relative_gap
from ..._model.losses import SmoothLoss
from ..._model.problem import Problem
from ..._model.sets import Uncertainty
from ..._support.budget import Budget
from ..._support.types import Floats
from ..costs import ITERATIONS, is_compiled
from ..reductions.working_rows import smallest
from . import kernels
from .columns import Correlations, WorkingColumns
from .curves import Curves
from .lagrangian import CurvedLagrangian, Lagrangian
from .multipliers import HingeMultipliers, Multipliers, SmoothMultipliers, SquaredHingeMultipliers

_FEWEST = 30  # columns that a round may add, or else as many as are in use
_CHEAP = 2**15  # entries: so many columns cost less than a round does
_CURVED_ROWS = 256  # a curved reach has a dense Hessian, so a column costs at least this many rows
_COLD_WIDTH = 2.0  # of the margins over which α rises from 0 to C, at first
WARM_WIDTH = 0.1  # the same, from the answer to a similar problem
_EASING = 4.0  # by which σ falls after two rounds in a row that did not finish
_MOST_STALLS = 6  # such rounds in a row, after which easing is taken not to help
_MOST_CURVED = 600  # weights in use under a curved reach, whose Hessian is dense, if rows are fewer
_ROUNDING = 0.01  # times the width squared: how far a curved reach's corner is first rounded off
_BOLDER = 3.0  # times the cold start's σ; with more, a start that is far off takes tiny steps
_DAMPING = 3.0  # times the lasso and a column's size: the first stand-in for a missing ridge
_MILD = 0.25  # a smooth loss is not augmented if σ would start at this share of its curvature
_NEAR = 1e-4  # a gap within which the rows that bear a loss seldom change
_SHARE = 0.01  # of what is still to be gained elsewhere, which a round may leave ungained
_MOST_STEPS = 400


def _middle(values: Floats) -> float:
    """About the median, from a few of them."""
    few = np.sort(values[:: 1 + len(values) // 64])
    return float(few[len(few) // 2])


class Rounds:
    """The state between rounds.

    ``gap`` estimates what the judge would find. The ``least`` so far has not been halved for
    ``waited`` rounds.
    """

    def __init__(
        self, problem: Problem, w: Floats | None, width: float | None, alpha: Floats | None
    ) -> None:
        """``width`` is the C/σ that led to ``w``, and ``alpha`` its multipliers, if known."""
        (n, p), sets, warm = problem.shape, problem.sets, w is not None and bool(w.any())
        self.width = (width or WARM_WIDTH) if warm else _COLD_WIDTH
        w, self._curves = np.zeros(p) if w is None else w, None
        if not sets.is_separable and not sets.is_zero:  # the columns then hold only the scores
            self._curves = Curves.of(sets, w, _ROUNDING * min(1, self.width) ** 2)
            problem = replace(problem, sets=Uncertainty.none((n, p)))
        self._problem = problem
        self._columns = WorkingColumns(problem)
        self._correlations = Correlations(problem)
        self._costs = np.ones(n) if problem.loss.hard else np.array(problem.costs)
        self._small = not self._curves and is_compiled(problem)
        margins = self._first_columns(w, warm)
        if alpha is not None and not self._small:  # they show which unused columns are wanted
            self._correlations.update(alpha)
            self._add_columns()
        square = self._columns.typical_square()
        self._multipliers = self._first_multipliers(
            margins, square, warm, alpha, known=warm and bool(width)
        )
        parts, curves = (problem, self._columns, self._multipliers), self._curves
        self._lagrangian = CurvedLagrangian(*parts, curves) if curves else Lagrangian(*parts)
        self._damping = _DAMPING * problem.penalty.lasso * np.sqrt(square)
        self._slack, self._upper = _SHARE * float(self._costs.sum()), 0.0
        self._steps = self._stalls = self.waited = 0
        self.gap = self.least = np.inf
        self._best = w, self._multipliers.alpha, _ROUNDING

    def run(self, goal: float, budget: Budget) -> Candidate:
        """Minimise on the working set, and check all columns."""
        problem, multipliers, work_left = self._problem, self._multipliers, budget.work_left
        # A gain is the square of a gradient, so one below goal² seldom shows in the gap. It can
        # under a large C, where the curvature is high, and then the gap stops falling.
        slack = self._slack if problem.loss.smooth else goal**2 * self._upper * _SHARE**self.waited
        if self._small and isinstance(multipliers, HingeMultipliers):
            self._small = False  # if that is not enough, the usual rounds go on from there
            self.width /= settle(problem.penalty.ridge, self._columns, multipliers, goal, budget)
        else:
            is_near = self.gap < kernels.FAR and not self.waited and not problem.loss.smooth
            self._steps = self._lagrangian.minimise(self._damping, slack, is_near, budget)
        self._correlations.update(multipliers.alpha, self._lagrangian.reach_gradient())
        w, lower = self._columns.w, self._correlations.lower
        self._upper = problem.loss.objective(problem.penalty, w, multipliers.margins)
        imbalance = abs(float(multipliers.alpha @ problem.signs)) * problem.fit_intercept
        self.gap = relative_gap(lower, self._upper) + imbalance / (
            float(multipliers.alpha.sum()) or 1.0
        )
        self.waited = 0 if self.gap < self.least / 2 else self.waited + 1
        if self.gap < kernels.FAR and not self.waited:  # the allowance is only against stalling
            budget.work_left = work_left
        if not self.gap > self.least:
            rounding = self._curves.rounding if self._curves else 0.0
            self.least, self._best = self.gap, (w, multipliers.alpha, rounding)
        return Candidate(w, multipliers.alpha)

    def best(self) -> Candidate:
        w, alpha, rounding = self._best
        return Candidate(w, alpha, self._curves.moves(w, rounding) if self._curves else None)

    @property
    def margins(self) -> Floats:
        return self._multipliers.margins

    @property
    def undecided(self) -> int:
        """How many rows are so near to the hinge that they may yet end on either side of it."""
        is_near = np.abs(self.margins - 1) < self.width
        return int(np.count_nonzero(is_near | (self._multipliers.curvatures > 0)))

    def is_stalled(self, budget: Budget) -> bool:
        """Whether another solver had better try."""
        usual_work = ITERATIONS["augmented_lagrangian"] * self._lagrangian.step_cost
        is_augmented = isinstance(self._multipliers, HingeMultipliers)  # or few steps will do
        if is_augmented and self.least > kernels.FAR and usual_work > budget.work_left:
            return True
        most = max(self._problem.shape[0], _MOST_CURVED) if self._curves else np.inf
        return self._stalls > _MOST_STALLS or int(np.count_nonzero(self._columns.u[1:])) > most

    def prepare(self, goal: float) -> None:
        """Bring in columns for the next round and, unless more are waiting, update α and σ."""
        waiting, worth = self._add_columns()
        self._slack = _SHARE * min(self._upper * min(1, self.gap), max(worth, goal * self._upper))
        self._stalls = self._stalls + 1 if self._steps == kernels.MOST_STEPS else 0
        if self._stalls > 1:
            self._update(1 / _EASING)
        elif not waiting and not self._stalls:
            self._update(kernels.sigma_growth(self._steps))
            self._lagrangian.sharpen(_SHARE * self.gap)
            if self.gap < _NEAR:
                self._multipliers.drop_proximal_term()

    def _update(self, factor: float) -> None:
        self._multipliers.update(factor)
        self._damping, self.width = self._damping / factor, self.width / factor

    def _add_columns(self) -> tuple[bool, float]:
        """Whether some that are wanted had to be left out, and about what all are worth."""
        correlation = self._correlations.correlation
        excess = self._correlations.excess
        columns = self._columns
        wanted = np.flatnonzero(excess > 0)
        wanted = wanted[columns.missing(wanted, correlation[wanted])]
        if not len(wanted):
            return False, 0.0
        cheap = _CHEAP // max(len(self._costs), _CURVED_ROWS if self._curves else 0)
        most = max(_FEWEST, cheap, int(np.count_nonzero(columns.u)))
        chosen = wanted[smallest(-excess[wanted], most)]
        columns.add(chosen, np.sign(correlation[chosen]), columns.idle(correlation, excess))
        return len(wanted) > most, float(excess[wanted] @ excess[wanted])

    def _first_columns(self, w: Floats, warm: bool) -> Floats:
        """Hold those that ``w`` uses or, from cold, the most correlated: the margins."""
        problem, columns, n = self._problem, self._columns, len(self._costs)
        if self._small:
            columns.hold_all(w)
        elif warm:
            used = np.flatnonzero(w)
            slots = columns.add(used, np.sign(w[used]), used[:0])
            columns.u[slots] = np.abs(w[used])
        else:
            self._correlations.update(feasible(problem, np.arange(n), self._costs / 2))
            self._add_columns()
        margins = -self._curves.reach if self._curves else np.zeros(n)
        if warm:
            margins += columns.u @ columns.matrix
            if problem.fit_intercept:
                columns.u[0] = problem.loss.best_intercept(margins, problem.signs)
                margins += columns.u[0] * problem.signs
        return margins

    def _first_multipliers(
        self, margins: Floats, square: float, warm: bool, alpha: Floats | None, known: bool
    ) -> Multipliers:
        """Unless the width is ``known`` to serve, it is widened as far as the ridge calls for."""
        loss, costs = self._problem.loss, self._costs
        # Where rows are few, a σ that outweighs the ridge makes all of Newton's steps short.
        n, p = self._problem.shape
        gentle = max(1, n / (2 * p)) / (square * min(len(self._columns), p + 1) * _middle(costs))
        share = gentle * (_BOLDER if warm else 1)
        if (
            isinstance(loss, SmoothLoss)
            and not 0 < loss.dual_curvature * share / self.width < _MILD
        ):
            return SmoothMultipliers(loss, margins)
        if eased := not known and (share < 1 or loss.hard):
            self.width /= share
        kind = SquaredHingeMultipliers if loss.dual_curvature else HingeMultipliers
        if alpha is None:
            alpha = costs / 2 if warm and not eased else np.zeros(n)
        return kind(loss, margins, alpha, costs / self.width)


def settle(
    ridge: float,
    columns: WorkingColumns,
    multipliers: HingeMultipliers,
    goal: float,
    budget: Budget,
) -> float:
    """Run rounds until the gap is ``goal``: the factor by which σ has grown."""
    held, most = (columns.matrix, columns.u, columns.floor), 0 if budget.exhausted else _MOST_STEPS
    steps, growth = kernels.settle(held, ridge, multipliers.state(), goal, budget.allow(most))
    budget.spend(steps)
    return growth
