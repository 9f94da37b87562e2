"""What the multipliers say of every column, held or not."""

from __future__ import annotations

import numpy as np

from ..._model.problem import Problem
from ..._support.types import Floats

_FEW = 16  # where at most one α in this many has changed, only those rows are read
_MOST_COPIED = 2**20  # entries of X


class Correlations:
    """Σ α y x. Where its ``excess`` is positive, the sets cannot cancel it, and w ≠ 0."""

    correlation: Floats
    excess: Floats

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._alpha, self._extent = np.zeros(problem.shape[0]), np.zeros(1)
        self._sum = np.zeros(problem.shape[1])

    def update(self, alpha: Floats, reach_gradient: Floats | float = 0.0) -> None:
        """``reach_gradient`` is what sets other than the problem's own cancel of Σ α y x."""
        problem, (n, p) = self._problem, self._problem.shape
        changed = np.flatnonzero(alpha != self._alpha)
        if 0 < len(changed) <= min(n // _FEW, _MOST_COPIED // p):
            change = alpha[changed] - self._alpha[changed]
            self._sum += (change * problem.signs[changed]) @ problem.rows.take(changed)
            self._extent = self._extent + problem.sets.take(changed).total_extent(change)
        elif len(changed):
            # Ramps skip the rows of zero weight, so whichever has more of those is summed.
            kept = len(changed) < np.count_nonzero(alpha) / 2
            weights = alpha - self._alpha if kept else alpha
            self._sum = kept * self._sum + problem.rows.weighted_sum(weights * problem.signs)
            self._extent = kept * self._extent + problem.sets.total_extent(weights)
        self._alpha, self.correlation = alpha, self._sum - reach_gradient
        self.excess = problem.penalty.excess(self.correlation) - self._extent

    @property
    def lower(self) -> float:
        """The dual objective, which bounds the optimum once y·α = 0."""
        sizes, problem = np.maximum(self.excess, 0), self._problem
        length, largest = float(np.sqrt(sizes @ sizes)), float(sizes.max())
        return problem.loss.lower_bound(problem.penalty, self._alpha, length, largest, 0.0)
