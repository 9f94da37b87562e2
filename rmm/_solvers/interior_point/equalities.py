"""Equalities E x = e have no interior, so each Newton step is solved within them instead."""

from __future__ import annotations

import numpy as np

from ..._support.types import Floats
from ..linalg import inverse
from .normal_equations import Solve

_DEPENDENT = 1e-12  # of the largest singular value: a row below this repeats the others


class Equalities:
    """E has shape (m, width), for the first variables. It is kept as r ≤ m orthonormal rows."""

    def __init__(self, rows: Floats, levels: Floats) -> None:
        self._rows, self._to_given = rows, np.zeros((0, 0))
        if len(rows):
            left, values, right = np.linalg.svd(rows, full_matrices=False)
            kept = values > _DEPENDENT * values[0]
            self._rows, self._to_given = right[kept], left[:, kept] / values[kept]
        self._levels = levels @ self._to_given

    def restrict(self, solve: Solve, x: Floats) -> tuple[Solve, Floats | float]:
        """From H⁻¹: the solve whose steps leave E x as it is, and the step from x to E x = e."""
        if not len(self._rows):
            return solve, 0.0
        rows = np.pad(self._rows, ((0, 0), (0, len(x) - self._rows.shape[1])))
        responses = np.array([solve(row) for row in rows])
        schur = inverse(rows @ responses.T)

        def restricted(residual: Floats) -> Floats:
            # The part along the rows is their multipliers', and would only cost digits.
            step = solve(residual - (rows @ residual) @ rows)
            return step - schur(rows @ step) @ responses

        return restricted, schur(self._levels - rows @ x) @ responses

    def multipliers(self, residual: Floats) -> Floats:
        """The y, of shape (m,), for which Eᵀy is nearest to what the gradient has left."""
        return self._to_given @ (self._rows @ residual[: self._rows.shape[1]])
