"""Dense factorisations.

NumPy and SciPy each bring a BLAS with its own threads, which spin against each other when calls
alternate, and importing SciPy's is a third of a first solve. So factoring goes through NumPy, and
the triangular solves that it lacks are kernels.
"""

from collections.abc import Callable

import numpy as np

from .._support.jit import kernel
from .._support.types import Floats

_DAMPINGS = [10.0**power for power in range(-14, 3, 2)]  # shares of the diagonal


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
            return lambda vector: solve_upper(factor, solve_lower(factor, vector))
    raise np.linalg.LinAlgError


@kernel
def solve_lower(factor: Floats, vector: Floats) -> Floats:
    """L⁻¹ times a vector of shape (k,), for the lower triangle L of ``factor``, (k, k)."""
    x = np.empty(len(vector))
    for i in range(len(x)):
        row, total = factor[i], 0.0
        for j in range(i):
            total += row[j] * x[j]
        x[i] = (vector[i] - total) / row[i]
    return x


@kernel
def solve_upper(factor: Floats, vector: Floats) -> Floats:
    """L⁻ᵀ times a vector, with the shapes of ``solve_lower``."""
    x = vector.copy()
    for i in range(len(x) - 1, -1, -1):
        row = factor[i]
        x[i] = share = x[i] / row[i]
        for j in range(i):
            x[j] -= share * row[j]
    return x
