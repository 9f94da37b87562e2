"""The dual side under linear constraints, each row of which has a multiplier λ_k.

u becomes u − Aᵀλ, y·α = 0 becomes y·α = a·λ, and σ = Σ max(λ_k low_k, λ_k high_k) is subtracted.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._model.constraints import TOLERANCE
from .._model.problem import Problem
from .._rows.rows import ArrayRows
from .._support.types import ROUNDOFF, Floats, Indices, length_of, sum_error
from .compensated import ColumnSums, column_sums
from .dual import Dual, Residual, feasible

_BLUR = 1e-6  # of a column's range: the most that a proof of infeasibility may leave in doubt


def dual_of(
    problem: Problem,
    ids: Indices,
    weights: Floats,
    w: Floats | None = None,
    moves: Floats | None = None,
    multipliers: Floats | None = None,
) -> Dual:
    """For any problem. The ``multipliers`` are those of its constraints, if it has any."""
    if problem.constraints is None:
        return Dual(problem, ids, weights, w, moves)
    return ConstrainedDual(problem, ids, weights, w, moves, multipliers=multipliers)


class ConstrainedDual(Dual):
    multipliers: Floats

    def __init__(self, problem: Problem, *proof: Any, multipliers: Floats | None) -> None:
        """``proof`` is what ``Dual`` takes after the problem."""
        assert problem.constraints is not None
        self._constraints = problem.constraints
        self.given_multipliers = self.multipliers = problem.constraints.allowed(multipliers)
        super().__init__(problem, *proof)

    def _feasible(self, weights: Floats) -> Floats:
        """The terms of y·α − a·λ balance once those of the heavier sign are scaled down."""
        weights = feasible(replace(self.problem, fit_intercept=False), self.ids, weights)
        terms = self._intercept_terms(weights)
        plus, minus = terms[terms > 0].sum(), -terms[terms < 0].sum()
        if abs(plus - minus) > 2 * ROUNDOFF * (plus + minus):
            factors = np.where((plus - minus) * terms > 0, min(plus, minus) / max(plus, minus), 1)
            weights = weights * factors[: len(weights)]
            self.multipliers = self.multipliers * factors[len(weights) :]
        return weights

    def _intercept_terms(self, weights: Floats) -> Floats:
        terms = weights * self.problem.signs[self.ids], -self._constraints.a * self.multipliers
        return np.concatenate(terms) * self.problem.fit_intercept

    @cached_property
    def _imbalance(self) -> float:
        """Each a_k λ_k was rounded, which the last term allows for."""
        terms = self._intercept_terms(self.weights)
        size = float(np.abs(terms).sum())
        return 2 * abs(math.fsum(terms)) / size + 4 * ROUNDOFF if size else 0.0

    def _support(self, spare: float) -> float:
        terms = self._constraints.support(self.multipliers)
        return math.fsum(terms) + spare * float(np.abs(terms).sum())

    def _correlation(self) -> Floats:
        return super()._correlation() - self.multipliers @ self._constraints.A

    @cached_property
    def rough(self) -> Residual:
        residual = super().rough
        terms = float(np.abs(self.multipliers) @ self._constraints.lengths)
        more = (sum_error(self._n_terms) + self._imbalance) * terms
        return residual._replace(error_length=residual.error_length + more)

    @property
    def _n_terms(self) -> int:
        return len(self.ids) + int(np.count_nonzero(self.multipliers)) + 1

    @cached_property
    def _pull(self) -> ColumnSums:
        return column_sums(ArrayRows(self._constraints.A), -self.multipliers)

    def _precise_correlation(self) -> tuple[Floats, Floats, float]:
        """Offsets drop out only where y·α is zero, which no row with an intercept leaves it."""
        rows, pull = self._sums, self._pull
        if self._constraints.a[self.multipliers != 0].any():
            v, imbalance = rows.total, self._imbalance
            error = ROUNDOFF * self.sets.rounded_centres * rows.terms
            error += imbalance * (rows.terms + pull.terms)
        else:
            v, error, imbalance = super()._precise_correlation()
        error += 4 * ROUNDOFF * (np.abs(v) + np.abs(pull.total))
        error += sum_error(self._n_terms) ** 2 * (rows.terms + pull.terms)
        return v + pull.total, error, imbalance

    @property
    def terms(self) -> Floats:
        return super().terms + self._pull.terms

    @cached_property
    def proves_infeasibility(self) -> bool:
        """Whether u = 0 but for rounding, and Σα − σ is beyond what ``TOLERANCE`` forgives.

        A soft margin lets any row be missed, so there the constraints alone must show it.
        """
        if self.total and not self.problem.loss.hard:
            return False
        if not self.total * (1 - TOLERANCE) > self._support(TOLERANCE):
            return False
        if self.total and not self.nominal.excess.max() <= 4 * self.rough.error_length:
            return False
        sizes = self._column_sizes if self.total else 0.0
        if self.multipliers.any():
            sizes = sizes + self._pull.sizes(float(np.abs(self.multipliers).sum()))
        return bool((self._left <= self.precision * sizes).all()) and not self._is_blurred

    @property
    def _is_blurred(self) -> bool:
        """Whether an offset that did not drop out could hide a real difference between points."""
        if not (tied := float(np.abs(self._constraints.a) @ np.abs(self.multipliers))):
            return False
        sums = column_sums(self.problem.rows, np.ones(self.problem.shape[0]))
        spans, doubt = sums.most - sums.least, (self._left + self.sharp.error) / (self.total + tied)
        is_remote = (spans > 0) & (spans < _BLUR * np.abs(sums.most))
        return bool((doubt > _BLUR * spans)[is_remote].any())

    @property
    def _left(self) -> Floats:
        """What is left of u. The ℓ1 threshold has no part in existence, and would round it away."""
        penalty = self.problem.penalty
        return (
            replace(penalty, lasso=0.0).excess(self.sharp_sum)
            if penalty.lasso
            else self.sharp.excess
        )

    @property
    def margin_bound(self) -> float:
        """No classifier that meets the constraints, and any hard margin, has 1/‖w‖ above this."""
        residual = self.sharp
        sizes = np.maximum(self._left + residual.error, 0)
        spare = residual.imbalance + sum_error(len(sizes) + 32)
        gain = self.total * (1 - spare) - self._support(spare)
        return length_of(sizes) * (1 + spare) / gain if gain > 0 else np.inf
