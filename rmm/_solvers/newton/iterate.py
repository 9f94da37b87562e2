"""A smooth loss at one classifier: its value, its gap, its gradient and its Hessian."""

from __future__ import annotations

from functools import cached_property, partial
from typing import cast

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.losses import SmoothLoss
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats, Indices
from .. import costs
from .quadratic import Curvature, Explicit, Implicit, Kinks, sampled_gram, typical_curvature
from .sweep import Point, Sums, Tangent, bars_of, sweep

_ROWS_A_COLUMN = 12  # in a sampled Hessian, while the optimum is far off
_FEW_COLUMNS = 200  # up to here a Hessian costs less than a handful of products with X
_MOST_COLUMNS = 3000  # of a Hessian that is formed in memory: 72 MB
_BLAS_GAIN = 40  # multiplications in a Gram matrix that cost as much as one entry of a product
_SMALL_WORK = 2e6  # multiplications, below which sampling would save nothing
_STEADY = 0.3  # once the rows' weights change by less than this share, the sample grows
_DAMPING = 1e-8  # of the diagonal, times the gap: without a ridge the Hessian can be singular


class Iterate:
    """X·w and the reach are found at once, and the sums over rows only if they are asked for."""

    def __init__(self, problem: Problem, point: Point, product: Floats, reach: Floats) -> None:
        self.problem, self.point, self.product, self.reach = problem, point, product, reach
        self._loss = cast(SmoothLoss, problem.loss)
        self.margins = problem.signs * (product + point.offset) - reach
        self.value = problem.loss.objective(problem.penalty, point.w, self.margins)

    @staticmethod
    def at(problem: Problem, point: Point) -> Iterate:
        """On streamed rows the sums come too, since the pass is the cost."""
        if not problem.rows.streamed:
            return Iterate(problem, point, problem.rows.dot(point.w), problem.sets.reach(point.w))
        derivatives = partial(_derivatives, cast(type[SmoothLoss], type(problem.loss)))
        product, reach, sums = sweep(problem, point, Tangent.at(problem, point.w), derivatives)
        iterate = Iterate(problem, point, product, reach)
        iterate.sums = sums
        return iterate

    def toward(self, other: Iterate, length: float) -> Iterate:
        """A point on the line to another, with no pass over streamed data.

        The reach of streamed bars is then only estimated: from above, between the two.
        """
        problem, point = self.problem, self.point
        point = point.moved(other.point.w - point.w, other.point.b - point.b, length)
        if bars_of(problem).streamed:
            reach = self.reach + length * (other.reach - self.reach)
        else:
            reach = problem.sets.reach(point.w)
        return Iterate(
            problem, point, self.product + length * (other.product - self.product), reach
        )

    @cached_property
    def alpha(self) -> Floats:
        return self.problem.costs * self._loss.slopes(self.margins)

    @property
    def weights(self) -> Floats:
        """Each row's weight in the Hessian."""
        return self.problem.costs * self._loss.curvatures(self.margins)

    @cached_property
    def sums(self) -> Sums:
        signed = self.alpha * self.problem.signs
        imbalance = float(signed.sum())
        correlation = self.problem.rows.weighted_sum(signed) - imbalance * self.point.centre
        extent = self.problem.sets.total_extent(self.alpha)
        return Sums(correlation, extent, float(self.alpha.sum()), imbalance, None)

    @cached_property
    def tangent(self) -> Tangent:
        return Tangent.at(self.problem, self.point.w)

    @property
    def is_at_apex(self) -> bool:
        """Whether w = 0 under ℓ2 sets, whose reach has a kink there that is no one weight's."""
        sets = self.problem.sets
        return not (self.point.w.any() or sets.is_separable or sets.is_zero)

    @property
    def gradient(self) -> Floats:
        """In (w, b), of all but the ``kinks``."""
        problem, sums = self.problem, self.sums
        gradient = problem.penalty.ridge * self.point.w - sums.correlation
        if not problem.sets.is_separable:
            gradient += sums.extent * self.tangent.move
        return np.append(gradient, -sums.imbalance * problem.fit_intercept)

    @property
    def kinks(self) -> Kinks:
        return Kinks.of(self.problem, self.sums.extent)

    @property
    def direct(self) -> tuple[Floats, Floats]:
        """The d and u for which diag(d) − uuᵀ is the Hessian of the ridge and of Σ α_i h_i."""
        bend = self.sums.extent * self.tangent.bend
        diagonal = np.append(self.problem.penalty.ridge + bend, 0.0)
        return diagonal, np.append(np.sqrt(bend) * self.tangent.move, 0.0)

    @cached_property
    def residual(self) -> Floats:
        """shrink(Σ α y (x + z)) for the best z: at the optimum, ridge × w."""
        correlation, extent = self.problem.penalty.shrink(self.sums.correlation), self.sums.extent
        return correlation - extent * self.problem.sets.norm.nearest(extent, correlation)

    @cached_property
    def gap(self) -> float:
        """An estimate, with no pass over X, of what the judge would find."""
        penalty, sums, w = self.problem.penalty, self.sums, self.point.w
        sizes = np.abs(self.residual)
        share, conjugate = penalty.conjugate(float(np.linalg.norm(sizes)), float(sizes.max()))
        gap = (
            penalty.value(w)
            + conjugate
            - share * float(sums.correlation @ w - self.alpha @ self.reach)
        )
        # Scaling α by the share, or one class's α until y·α = 0, loses at second order besides.
        imbalance = self.problem.fit_intercept * sums.imbalance / sums.total if sums.total else 0.0
        gap += ((1 - share) ** 2 + imbalance**2) * sums.total
        return abs(gap) / self.value if self.value > 0 else 0.0

    def candidate(self) -> Candidate:
        return Candidate(self.point.w, self.alpha)


def _derivatives(loss: type[SmoothLoss], margins: Floats) -> tuple[Floats, Floats]:
    return loss.slopes(margins), loss.curvatures(margins)


class Hessians:
    """It remembers how the last steps went."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._rows_a_column, self._products, self._gap = _ROWS_A_COLUMN, 0, np.inf
        self.blocked = False  # whether rows have stopped a step far short
        self._last: Curvature | None = None
        self._ids, self._weights = np.empty(0, dtype=np.intp), np.zeros(1)
        self._kept: Floats | None = None  # on tall data, forming it is most of a step's cost

    def at(self, here: Iterate, ids: Indices) -> Curvature:
        """In these coordinates of (w, b)."""
        if self._last is not None:
            self._products = max(self._products, self._last.products)
        penalty = here.problem.penalty
        damping = 0.0 if penalty.ridge else _DAMPING * min(1.0, here.gap)
        self._last = curvature = self._choose(here, ids)
        diagonal, less = here.direct
        curvature.add(diagonal[ids], less[ids], damping, typical_curvature(here.problem)[ids])
        return curvature

    def _choose(self, here: Iterate, ids: Indices) -> Curvature:
        if here.sums.gram is not None:
            return Explicit(here.sums.gram[np.ix_(ids, ids)], self._budget)
        problem, columns, weights = here.problem, ids[:-1], here.weights
        (n, p), k = problem.shape, len(columns)
        steady = np.abs(weights - self._weights).sum() < _STEADY * weights.sum()
        slow, self._gap = steady and here.gap > self._gap / 5, here.gap
        if self._kept is not None and steady and not slow and np.array_equal(ids, self._ids):
            return Explicit(self._kept, self._budget)
        if slow:
            self._rows_a_column = min(4 * self._rows_a_column, n)
        self._ids, self._weights, self._kept = ids, weights, None
        if k < p:
            problem = problem.columns(columns)
        terms = weights, here.tangent.move[columns], here.point.centre[columns]
        count = self._rows_a_column * k * (4 if steady else 1) + int(_SMALL_WORK / (k + 10) ** 2)
        spent = _BLAS_GAIN * self._products * n * problem.rows.width
        if k > _FEW_COLUMNS and (k > _MOST_COLUMNS or (min(n, count) + k) * k * k > spent):
            return Implicit(problem, *terms, self._budget)
        self._budget.work_left -= min(n, count) * k * k / costs.BLAS_GAIN
        gram = sampled_gram(problem, *terms, count)
        if steady and n * k * k > _SMALL_WORK:
            self._kept = gram
        return Explicit(gram, self._budget)
