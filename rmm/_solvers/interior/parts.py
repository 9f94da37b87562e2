"""Weights as signed parts, w = w⁺ − w⁻ with both ≥ 0, in which |w| and its signs are linear.

Every norm and penalty is applied to the parts as if they were separate weights. That can only
overstate it, and does not where one part of each pair is zero, as it is at the optimum.
"""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import spread
from ..._model.problem import Problem
from ..._support.types import Floats


class Parts:
    """The first ``bounded`` parts must not be negative; the rest are whole weights, and free."""

    def __init__(self, problem: Problem) -> None:
        p, penalty = problem.shape[1], problem.penalty
        self._p = p
        signs = np.zeros(p) if penalty.signs is None else penalty.signs
        paired = problem.kinked & (signs == 0)
        groups = [(signs > 0) | paired, (signs < 0) | paired, (signs == 0) & ~paired]
        rising, falling, free = map(np.flatnonzero, groups)
        self.columns = np.concatenate([rising, falling, free])
        self.signs = np.repeat([1.0, -1.0, 1.0], [len(rising), len(falling), len(free)])
        self.bounded = len(rising) + len(falling)
        self.paired = paired[self.columns[: self.bounded]]

    def __len__(self) -> int:
        return len(self.columns)

    def split(self, array: Floats) -> Floats:
        """A signed copy of each feature's column, along the last axis, for each of its parts."""
        return array[..., self.columns] * self.signs if self.bounded else array

    def repeat(self, sizes: Floats) -> Floats:
        """``split``, for sizes that have no sign and may be one for all features."""
        return np.broadcast_to(sizes, (len(sizes), self._p))[:, self.columns]

    def join(self, values: Floats) -> Floats:
        """From a value a part to a value a feature, along the last axis."""
        if not self.bounded:
            return values.copy()
        if values.ndim == 1:
            return spread(self.columns, values * self.signs, self._p)
        joined = np.zeros((len(values), self._p))
        np.add.at(joined.T, self.columns, (values * self.signs).T)
        return joined
