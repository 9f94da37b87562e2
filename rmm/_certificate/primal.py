"""The primal side of a certificate: what one classifier proves the optimum to be at most."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._model.losses.hard_margin import hard_objective
from .._model.problem import Problem
from .._rows.rows import ArrayRows
from .._support.types import ROUNDOFF, Floats, greatest, least, length_of, sum_error
from .compensated import row_scores


class Margins(NamedTuple):
    """Worst-case margins, and how far rounding may have moved them."""

    values: Floats
    error: float | Floats  # from the exact margins of this w and b
    noise: float | Floats  # between any two ways of computing them in plain float64


class Primal:
    """A classifier as it stands. Its bounds hold in exact arithmetic."""

    def __init__(self, problem: Problem, w: Floats, b: float) -> None:
        self.problem, self.w, self.b = problem, w, b
        self.length = length_of(w)
        self.margins = problem.margins(w, b) if self.length else b * problem.signs
        self.is_allowed = problem.constraints is None or problem.constraints.are_met(w, b)
        self.nominal = np.inf
        if self.is_allowed:
            self.nominal = problem.loss.objective(problem.penalty, w, self.margins)

    @cached_property
    def rough(self) -> Margins:
        """The plain margins, under one bound for all rows that needs no look at them."""
        rows, sets = self.problem.rows, self.problem.sets
        error = sum_error(rows.width) * (rows.longest * self.length + abs(self.b))
        if self.length and not sets.is_zero:
            if sets.is_round:
                error += sets.precision * (greatest(sets.radii) * self.length)
            else:
                error += sets.precision * greatest(sets.gross_reach(self.w))
        return Margins(self.margins, error, 4 * error)

    @cached_property
    def sharp(self) -> Margins:
        """The margins in compensated arithmetic, for every row that may have a loss."""
        problem, (n, p), slop = self.problem, self.problem.shape, self.rough.error
        level = problem.loss.free_from
        if problem.loss.hard:  # only the least margins count, wherever they lie
            level = max(level, float(self.margins.min()))
        ids = np.flatnonzero(~(self.margins > level + 2 * slop))
        values, error = self.margins.copy(), np.full(n, slop)
        noise = 4 * error
        if not len(ids):
            return Margins(values, error, noise)
        if few := problem.rows.gathers(len(ids)):
            scores, terms = row_scores(ArrayRows(problem.rows.take(ids)), self.w, self.b)
        else:
            scores, terms = row_scores(problem.rows, self.w, self.b)
        at, sets = ids if few else slice(None), problem.sets
        values[at] = problem.signs[at] * scores - sets.reach(self.w)[at]
        reach_error = sets.precision * sets.gross_reach(self.w)[at]
        # One rounding of the terms is allowed for besides: it covers rows that are rounded
        # midpoints, and no prediction made in float64 is more accurate than that.
        shared = ROUNDOFF + sum_error(p) ** 2
        error[at] = 4 * ROUNDOFF * np.abs(scores) + reach_error + shared * terms
        noise[at] = 4 * (sum_error(problem.rows.width) * terms + reach_error)
        return Margins(values, error, noise)

    def objective(self, margins: Margins) -> float:
        """The objective to report: ‖w‖ under the hard margin."""
        if self.problem.loss.hard:
            return self.length
        if margins.values is self.margins:
            return self.nominal
        return self.problem.loss.objective(self.problem.penalty, self.w, margins.values)

    def upper(self, margins: Margins) -> float:
        """No optimum is above this; inf if w breaks a constraint by more than rounding."""
        problem = self.problem
        if not self.is_allowed:
            return np.inf
        if not problem.loss.hard:
            bound = problem.loss.objective(problem.penalty, self.w, margins.values - margins.error)
        elif _least_of(margins.values, 1 - margins.noise) >= 0:
            worst = _least_of(margins.values, margins.error)
            bound, linear = hard_objective(self.length, worst), problem.constraints
            # That is the length of a multiple of the classifier, which has to be allowed too.
            if linear and 0 < worst < 1 and not linear.are_met(self.w / worst, self.b / worst):
                return np.inf
        else:
            return np.inf
        # The loss is a pairwise sum, whose error grows with the logarithm of its length.
        return bound * (1 + sum_error(len(self.w) + 32)) if bound >= 0 else np.inf

    @property
    def is_noise(self) -> bool:
        """Whether plain float64 cannot tell on which side of the boundary some row lies."""
        if self.rough.error < 0.25:
            return False
        values, _, noise = self.sharp
        typical = noise / (2 * (self.problem.rows.width + 4))  # two roundings, not the worst case
        return bool((typical > values / 4).any())


def _least_of(values: Floats, less: float | Floats) -> float:
    """The least of values − less. One number can be subtracted last, with the same result."""
    return least(values - less) if isinstance(less, np.ndarray) else least(values) - less
