"""The iteration (10), compiled, for dense rows and the built-in losses."""

import numpy as np

from .._support.jit import kernel
from .._support.types import Floats

L2, LINF, L1 = range(3)
NORM_CODE: dict[float | None, int] = {2.0: L2, np.inf: LINF, 1.0: L1}  # by the norm's order


@kernel
def margins_to_slopes(margins: Floats, logistic: bool, normalize: bool) -> None:
    """Overwrite each margin u with −ℓ′(u), scaled to sum to 1 if ``normalize``."""
    # Normalised margins grow without bound; a common shift keeps the slopes from underflowing.
    shift = margins.min() if normalize else 0.0
    offset = 0.0
    if logistic:
        shift = max(shift, 0.0)
        offset = np.exp(-shift)
    for i in range(len(margins)):
        margins[i] = 1.0 / (offset + np.exp(margins[i] - shift))
    if normalize:
        margins /= margins.sum()


@kernel
def _reach(bars: Floats, row: int, w: Floats, norm: int) -> float:
    """‖bars[row] ⊙ w‖ in the dual norm."""
    total = 0.0
    if norm == L2:
        for j in range(len(w)):
            total += (bars[row, j] * w[j]) ** 2
        return np.sqrt(total)
    for j in range(len(w)):
        size = abs(bars[row, j] * w[j])
        total = total + size if norm == LINF else max(total, size)
    return total


@kernel
def _subtract_reach_gradient(
    out: Floats, factor: float, bars: Floats, row: int, w: Floats, norm: int, reach: float
) -> None:
    if reach == 0:
        return
    if norm == L2:
        factor /= reach
        for j in range(len(w)):
            out[j] -= factor * bars[row, j] ** 2 * w[j]
    elif norm == LINF:
        for j in range(len(w)):
            out[j] -= factor * bars[row, j] * np.sign(w[j])
    else:
        for j in range(len(w)):
            if abs(bars[row, j] * w[j]) == reach:
                out[j] -= factor * bars[row, j] * np.sign(w[j])
                return


@kernel
def descend(
    w: Floats,
    n_steps: int,
    step_size: float,
    rows: Floats,
    radii: Floats,
    bars: Floats,
    norm: int,
    logistic: bool,
    normalize: bool,
) -> None:
    """Take ``n_steps`` steps in place. ``bars`` has one row for all, or one for each."""
    n, p = rows.shape
    shared = len(bars) == 1
    slopes, reaches, move = np.empty(n), np.empty(len(bars)), np.empty(p)
    # Plain loops: on small data, calls to BLAS cost more than the arithmetic.
    for _ in range(n_steps):
        for k in range(len(bars)):
            reaches[k] = _reach(bars, k, w, norm)
        for i in range(n):
            score = 0.0
            for j in range(p):
                score += rows[i, j] * w[j]
            slopes[i] = score - radii[i] * reaches[0 if shared else i]
        margins_to_slopes(slopes, logistic, normalize)
        move[:] = 0.0
        total_radius = 0.0
        for i in range(n):
            slope = slopes[i]
            total_radius += slope * radii[i]
            for j in range(p):
                move[j] += slope * rows[i, j]
        for k in range(len(bars)):
            factor = total_radius if shared else slopes[k] * radii[k]
            _subtract_reach_gradient(move, factor, bars, k, w, norm, reaches[k])
        for j in range(p):
            w[j] += step_size * move[j]
