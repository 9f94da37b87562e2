"""The dual side under linear constraints, each row of which has a multiplier λ_k.

u becomes u − Aᵀλ, y·α = 0 becomes y·α = a·λ, and σ = Σ max(λ_k low_k, λ_k high_k) is subtracted.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._model.constraints import TOLERANCE
from .._model.problem import Problem
from .._rows.rows import ArrayRows
from .._support.types import ROUNDOFF, Floats, Indices, length_of, sum_error
from .compensated import ColumnSums, column_sums
from .dual import Dual, Residual, feasible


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
    return ConstrainedDual(problem, ids, weights, w, moves, multipliers)


class ConstrainedDual(Dual):
    multipliers: Floats

    def __init__(
        self,
        problem: Problem,
        ids: Indices,
        weights: Floats,
        w: Floats | None,
        moves: Floats | None,
        multipliers: Floats | None,
    ) -> None:
        assert problem.constraints is not None
        self._constraints = problem.constraints
        self.given_multipliers = self.multipliers = problem.constraints.allowed(multipliers)
        super().__init__(problem, ids, weights, w, moves)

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
        """No offset drops out here, since y·α need not be zero."""
        rows, pull = self._sums, self._pull
        error = 4 * ROUNDOFF * (np.abs(rows.total) + np.abs(pull.total))
        error += ROUNDOFF * self.sets.rounded_centres * rows.terms
        error += (sum_error(self._n_terms) ** 2 + self._imbalance) * (rows.terms + pull.terms)
        return rows.total + pull.total, error, self._imbalance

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
        lasso = self.problem.penalty.lasso
        if not self.nominal.excess.max() + lasso <= 4 * self.rough.error_length:
            return False
        sizes = self._column_sizes if self.total else 0.0
        if self.multipliers.any():
            sizes = sizes + self._pull.sizes(float(np.abs(self.multipliers).sum()))
        return bool((self.sharp.excess + lasso <= self.precision * sizes).all())

    @property
    def margin_bound(self) -> float:
        """No classifier that meets the constraints, and any hard margin, has 1/‖w‖ above this."""
        residual = self.sharp
        sizes = np.maximum(residual.excess + self.problem.penalty.lasso + residual.error, 0)
        spare = residual.imbalance + sum_error(len(sizes) + 32)
        gain = self.total * (1 - spare) - self._support(spare)
        return length_of(sizes) * (1 + spare) / gain if gain > 0 else np.inf
