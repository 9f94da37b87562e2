"""Newton's step within bounds: minimise g·d + ½ ridge ‖d₁…‖² + ½‖Bᵀd‖² subject to d ≥ least.

B has a row for each slot, of which the first is the intercept, and a column for each curved row.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._support.types import Floats
from ..linalg import cholesky, solve_lower, solve_upper
from . import kernels

# From which slots are free, and the others' steps, to the best whole step.
_Solve = Callable[[np.ndarray, Floats], Floats]

_SMALL = 100  # slots, up to which plain loops beat the cost of calling LAPACK
_DAMPINGS = (1e-14, 1e-11, 1e-8, 1e-5)  # shares of the diagonal, added until it factorises


def direction(
    B: Floats, ridge: float, gradient: Floats, least: Floats, more: Floats | None = None
) -> Floats:
    """A step that descends, and keeps the bounds for some way. ``more`` adds to the Hessian."""
    # Given no curvature, the intercept's step is one margin, for the line search to stretch.
    spare = abs(gradient[0]) or 1.0
    if more is not None or len(B) <= max(2 * B.shape[1], _SMALL // 2):
        solve = _by_slots(B @ B.T if more is None else B @ B.T + more, ridge, gradient, spare)
    else:
        solve = _by_rows(B, ridge, gradient, spare)
    free, held = np.ones(len(B), dtype=bool), np.zeros(len(B))
    for pivots in range(kernels.MOST_PIVOTS):  # send to zero every weight that would pass it
        step = solve(free, held)
        if not np.count_nonzero(crossing := step < least):
            if not pivots or _model(B, ridge, gradient, step, more) < 0:
                return step
            break
        free &= ~crossing
        held[crossing] = least[crossing]
    # That can overshoot. Holding only the weights that are at zero already cannot.
    free[:], held[:] = True, 0.0
    while (stuck := ((step := solve(free, held)) < 0) & (least == 0)).any():
        free &= ~stuck
    return step


def _model(B: Floats, ridge: float, gradient: Floats, step: Floats, more: Floats | None) -> float:
    moved, rest = step @ B, 0.0 if more is None else step @ more @ step
    return float(gradient @ step + (ridge * (step[1:] @ step[1:]) + moved @ moved + rest) / 2)


def _by_slots(hessian: Floats, ridge: float, gradient: Floats, spare: float) -> _Solve:
    hessian.flat[len(hessian) + 1 :: len(hessian) + 1] += ridge
    hessian[0, 0] = hessian[0, 0] or spare
    if len(hessian) <= _SMALL:
        return partial(kernels.solve_free, hessian, gradient)

    def solve(free: np.ndarray, held: Floats) -> Floats:
        if free.all():
            return -_inverse(hessian.copy())(gradient)
        step, part = held.copy(), hessian[free]
        step[free] = -_inverse(part.compress(free, axis=1))(gradient[free] + part @ held)
        return step

    return solve


def _by_rows(B: Floats, ridge: float, gradient: Floats, spare: float) -> _Solve:
    """Eliminate the weights, leaving a system in the rows' multipliers, Bᵀd, and the intercept."""
    border, A, slopes = B[0], B[1:], gradient[1:]
    gram, counted = A.T @ A, np.ones(len(A), dtype=bool)

    def solve(free: np.ndarray, held: Floats) -> Floats:
        nonlocal gram, counted
        free = free[1:]
        if (free & ~counted).any() or 2 * np.count_nonzero(free) < len(A):
            gram = (kept := A[free]).T @ kept
        elif len(gone := A[counted & ~free]):
            gram -= gone.T @ gone
        counted = free.copy()
        system = gram / ridge
        system.flat[:: len(system) + 1] += 1
        inverse = _inverse(system)
        multipliers, coupling = (
            inverse(np.where(free, -slopes / ridge, held[1:]) @ A),
            inverse(border),
        )
        step = np.empty(len(B))
        step[0] = -(gradient[0] + border @ multipliers) / (border @ coupling or spare)
        step[1:] = np.where(
            free, -(slopes + A @ (multipliers + step[0] * coupling)) / ridge, held[1:]
        )
        return step

    return solve


def _inverse(matrix: Floats) -> Callable[[Floats], Floats]:
    """Overwrites the matrix."""
    for damping in _DAMPINGS:
        matrix.flat[:: len(matrix) + 1] *= 1 + damping
        if (factor := cholesky(matrix)) is not None:
            return lambda vector: solve_upper(factor, solve_lower(factor, vector))
    raise np.linalg.LinAlgError
