"""A compiled active-set method for a quadratic in a few multipliers, each within 0 ≤ α ≤ C.

It maximises slopes·d − ½ dᵀKd over steps d. The free rows' block of K is held as a Cholesky factor.
For m rows, of which k are free, the arrays are:

    K     (m, m)       how each row's margin changes with each α
    L     (m, m)       the factor, in its first k rows and columns
    free  (m,)         the free rows, in its first k entries
    rows  (FIELDS, m)  each row's α, C, label, slope, and step so far
"""

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import Floats, Indices

# The share of K's diagonal that is added to it in the factor. A dependent row can then enter, and
# the next step runs along the null direction until some row leaves.
DAMPING = 1e-11
_REFINEMENTS = 3  # each removes what is left of the damping's error, and of the intercept's
_NEGLIGIBLE = 1e-13  # a slope that is rounding error in a margin of 1

ALPHA, COST, SIGN, SLOPE, STEP = range(FIELDS := 5)


@inner_kernel
def _forward_solve(L: Floats, k: int, x: Floats) -> None:
    for i in range(k):
        total = 0.0
        for j in range(i):
            total += L[i, j] * x[j]
        x[i] = (x[i] - total) / L[i, i]


@inner_kernel
def _back_solve(L: Floats, k: int, x: Floats) -> None:
    for i in range(k - 1, -1, -1):
        x[i] = share = x[i] / L[i, i]
        for j in range(i):
            x[j] -= share * L[i, j]


@inner_kernel
def _add(K: Floats, L: Floats, free: Indices, k: int, row: int) -> None:
    new, square = L[k], 0.0
    for i in range(k):
        new[i] = K[row, free[i]]
    _forward_solve(L, k, new)
    for i in range(k):
        square += new[i] * new[i]
    free[k], new[k] = row, np.sqrt(max(K[row, row] - square, 0.0) + DAMPING * K[row, row])


@inner_kernel
def _drop(L: Floats, free: Indices, k: int, out: int, cos: Floats, sin: Floats) -> None:
    """Remove one of the k free rows, and rotate L back to a triangle."""
    for i in range(out, k - 1):
        free[i], old, new = free[i + 1], L[i + 1], L[i]
        for j in range(out):
            new[j] = old[j]
        carried = old[out]
        for j in range(np.uint64(out), np.uint64(i)):
            entry = old[j + np.uint64(1)]
            new[j], carried = cos[j] * carried + sin[j] * entry, cos[j] * entry - sin[j] * carried
        new[i] = length = np.sqrt(carried * carried + old[i + 1] * old[i + 1])
        cos[i], sin[i] = carried / length, old[i + 1] / length


@inner_kernel
def _advance(
    rows: Floats, free: Indices, k: int, step: Floats, pending: Floats
) -> tuple[int, float]:
    """Step as far as the bounds allow. Returns the free row that blocks, or −1, and the rest."""
    blocker, share = -1, 1.0
    for i in range(k):
        alpha = rows[ALPHA, free[i]]
        room = rows[COST, free[i]] - alpha if step[i] > 0 else alpha
        if room < share * abs(step[i]):
            blocker, share = i, room / abs(step[i])
    for i in range(k):
        row, change = free[i], share * step[i]
        rows[ALPHA, row] = min(rows[COST, row], max(0.0, rows[ALPHA, row] + change))
        if i == blocker:
            rows[ALPHA, row] = rows[COST, row] if step[i] > 0 else 0.0
        rows[STEP, row] += change
        pending[row] += change
    return blocker, 1 - share


@inner_kernel
def _most_violated(rows: Floats, free: Indices, k: int) -> int:
    """The held row that most wants to move, by more than the free rows' own error; or −1."""
    worst, largest = -1, _NEGLIGIBLE
    for i in range(k):
        largest = max(largest, abs(rows[SLOPE, free[i]]))
    for row in range(rows.shape[1]):
        slope, alpha = rows[SLOPE, row], rows[ALPHA, row]
        if abs(slope) > largest and (alpha < rows[COST, row] if slope > 0 else alpha > 0):
            worst, largest = row, abs(slope)
    return worst


@kernel
def maximise(
    K: Floats,
    L: Floats,
    free: Indices,
    k: int,
    rows: Floats,
    rho: float,
    imbalance: float,
    most: int,
) -> tuple[int, float, int]:
    """Pivot at most ``most`` times, updating the factor, the k free rows and ``rows`` in place.

    K includes ρ yyᵀ, by which y·α, now ``imbalance``, is brought to zero. ``rows[STEP]`` sums the
    changes of α, more finely than α itself can. Returns k, the intercept's change and the pivots.
    """
    count, slopes, signs = len(K), rows[SLOPE], rows[SIGN]
    work = np.zeros((5, count))
    step, gradient, pending, cos, sin = work[0], work[1], work[2], work[3], work[4]
    shift, pivots = 0.0, 0
    for _ in range(_REFINEMENTS):
        for row in range(count):
            slopes[row] -= rho * imbalance * signs[row]
        while True:
            for i in range(k):
                gradient[free[i]] = slopes[free[i]]
            while True:  # head for the free rows' optimum, dropping those that reach a bound
                for i in range(k):
                    step[i] = gradient[free[i]]
                _forward_solve(L, k, step)
                _back_solve(L, k, step)
                blocker, left = _advance(rows, free, k, step, pending)
                if blocker < 0:
                    break
                for i in range(k):
                    gradient[free[i]] *= left
                _drop(L, free, k, blocker, cos, sin)
                k, pivots = k - 1, pivots + 1
            for moved in range(count):
                change, pending[moved] = pending[moved], 0.0
                if change:
                    imbalance += change * signs[moved]
                    for row in range(count):
                        slopes[row] -= change * K[moved, row]
            entering = _most_violated(rows, free, k)
            if pivots >= most or entering < 0:
                break
            _add(K, L, free, k, entering)
            k, pivots = k + 1, pivots + 1
        shift += rho * imbalance
        if pivots >= most:
            break
    return k, shift, pivots
