"""Dense factorisations.

NumPy and SciPy each bring a BLAS with its own threads, which spin against each other when calls
alternate. So whatever is threaded goes through NumPy, and SciPy does only triangular solves.
"""

import numpy as np
from scipy.linalg.blas import dtrsv

from .._types import Floats


def cholesky(matrix: Floats) -> Floats | None:
    """The lower factor L, or None if the matrix is not positive definite."""
    try:
        return np.asarray(np.linalg.cholesky(matrix), dtype=np.float64)
    except np.linalg.LinAlgError:
        return None


def solve_lower(factor: Floats, vector: Floats) -> Floats:
    """L⁻¹ times a vector."""
    return dtrsv(factor.T, vector, trans=1)


def solve_upper(factor: Floats, vector: Floats) -> Floats:
    """L⁻ᵀ times a vector."""
    return dtrsv(factor.T, vector)
