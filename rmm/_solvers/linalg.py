"""Dense factorisations.

NumPy and SciPy each bring a BLAS with its own threads, which spin against each other when calls
alternate, and importing SciPy's is a third of a first solve. So factoring goes through NumPy, and
the triangular solves that it lacks are made of products.
"""

from collections.abc import Callable

import numpy as np

from .._support.types import Floats

_DAMPINGS = [10.0**power for power in range(-14, 3, 2)]  # shares of the diagonal
_BLOCK = 32  # rows of a triangle that are solved at once


def cholesky(matrix: Floats) -> Floats | None:
    """The lower factor L, or None if the matrix is not positive definite."""
    try:
        return np.asarray(np.linalg.cholesky(matrix), dtype=np.float64)
    except np.linalg.LinAlgError:
        return None


def inverse(matrix: Floats) -> Callable[[Floats], Floats]:
    """Products with the inverse, under the least damping that lets the matrix be factored.

    The matrix is overwritten. ``LinAlgError`` is raised if no damping does.
    """
    diagonal = matrix.diagonal().copy()
    for damping in _DAMPINGS:
        np.fill_diagonal(matrix, diagonal + damping * np.abs(diagonal))
        if (factor := cholesky(matrix)) is not None:
            return Triangle(factor).solve
    raise np.linalg.LinAlgError


class Triangle:
    """Solves with a lower factor L, of shape (k, k), by substituting a block of rows at a time."""

    def __init__(self, factor: Floats) -> None:
        self._blocks = []
        for start in range(0, len(factor), _BLOCK):
            rows = slice(start, start + _BLOCK)
            # An upper triangle is inverted with no exchange of rows, which would cost digits.
            corner_inverse = np.linalg.inv(factor[rows, rows].T).T
            self._blocks.append((rows, factor[rows, :start], corner_inverse))

    def solve_lower(self, vector: Floats) -> Floats:
        """L⁻¹ times a vector."""
        x = vector.copy()
        for rows, left, corner_inverse in self._blocks:
            if rows.start:
                x[rows] -= left @ x[: rows.start]
            x[rows] = corner_inverse @ x[rows]
        return x

    def solve_upper(self, vector: Floats) -> Floats:
        """L⁻ᵀ times a vector."""
        x = vector.copy()
        for rows, left, corner_inverse in reversed(self._blocks):
            x[rows] = x[rows] @ corner_inverse
            if rows.start:
                x[: rows.start] -= x[rows] @ left
        return x

    def solve(self, vector: Floats) -> Floats:
        """(LLᵀ)⁻¹ times a vector."""
        return self.solve_upper(self.solve_lower(vector))
