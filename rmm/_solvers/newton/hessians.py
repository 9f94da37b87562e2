"""Give each step as cheap a Hessian as still makes progress."""

from __future__ import annotations

import numpy as np

from ..._support.types import Floats, Indices
from .curvature import Curvature, Explicit, Implicit, sampled_gram, typical_curvature
from .iterate import Iterate

_ROWS_A_COLUMN = 12  # in a sampled Hessian that will serve only one step
_FEW_COLUMNS = 200  # up to here a Hessian costs less than a handful of products with X
_MOST_COLUMNS = 3000  # of a Hessian that is formed in memory: 72 MB
_BLAS_GAIN = 40  # multiplications in a Gram matrix that cost as much as one entry of a product
_SMALL_WORK = 2e6  # multiplications, below which sampling or reuse would save nothing
_STEADY = 0.3  # while the rows' weights change by less than this share, a Hessian is kept
_DAMPING = 1e-8  # of the diagonal, times the gap: without a ridge the Hessian can be singular


class Hessians:
    """It remembers how the last steps went."""

    def __init__(self) -> None:
        self._rows_a_column, self._products, self._gap = _ROWS_A_COLUMN, 0, np.inf
        self.blocked = False  # whether rows have stopped a step far short
        self._last: Curvature | None = None
        self._ids, self._weights = np.empty(0, dtype=np.intp), np.zeros(1)
        self._kept: Floats | None = None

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
            return Explicit(here.sums.gram[np.ix_(ids, ids)])
        problem, columns, weights = here.problem, ids[:-1], here.weights
        (n, p), k = problem.shape, len(columns)
        steady = np.abs(weights - self._weights).sum() < _STEADY * weights.sum()
        slow, self._gap = steady and here.gap > self._gap / 5, here.gap
        if self._kept is not None and steady and not slow and np.array_equal(ids, self._ids):
            return Explicit(self._kept)
        if slow:
            self._rows_a_column = min(4 * self._rows_a_column, n)
        self._ids, self._weights, self._kept = ids, weights, None
        if k < p:
            problem = problem.columns(columns)
        terms = weights, here.tangent.move[columns], here.point.centre[columns]
        count = self._rows_a_column * k * (4 if steady else 1) + int(_SMALL_WORK / (k + 10) ** 2)
        spent = _BLAS_GAIN * self._products * n * problem.rows.width
        if k > _FEW_COLUMNS and (k > _MOST_COLUMNS or (min(n, count) + k) * k * k > spent):
            return Implicit(problem, *terms)
        gram = sampled_gram(problem, *terms, count)
        if steady and n * k * k > _SMALL_WORK:
            self._kept = gram
        return Explicit(gram)
