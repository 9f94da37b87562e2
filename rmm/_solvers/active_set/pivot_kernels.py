"""Compiled pivots of the active-set method for the hard margin under ℓ2 radii.

The margin is the least ‖Aᵀα‖ − ε·α over weights α ≥ 0 that sum to 1. The support's rows are held
as A_S = RᵀQ, never as a Gram matrix, which would square the condition number. Under an intercept,
A has a last column proportional to y, and ``P`` holds R⁻ᵀ times 1, ε and that column.
"""

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import ROUNDOFF, Floats, Indices

SOLVED, PAUSED, NO_MARGIN, STALLED = 0, 1, 2, 3

_DEPENDENT = 1e-13  # a row with less than this share outside the support's span lies in it


@inner_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def _axpy(scale: float, x: Floats, y: Floats) -> None:
    for i in range(len(x)):
        y[i] += scale * x[i]


@inner_kernel
def _axpy4(c0: float, c1: float, c2: float, c3: float, Q: Floats, i: int, y: Floats) -> None:
    q0, q1, q2, q3 = Q[i], Q[i + 1], Q[i + 2], Q[i + 3]
    for j in range(len(y)):
        y[j] += c0 * q0[j] + c1 * q1[j] + c2 * q2[j] + c3 * q3[j]


@inner_kernel
def _dot4(q0: Floats, q1: Floats, q2: Floats, q3: Floats, x: Floats) -> tuple[float, ...]:
    c0 = c1 = c2 = c3 = 0.0
    for j in range(len(x)):
        c0 += q0[j] * x[j]
        c1 += q1[j] * x[j]
        c2 += q2[j] * x[j]
        c3 += q3[j] * x[j]
    return c0, c1, c2, c3


@inner_kernel
def _add_combination(Q: Floats, k: int, g: Floats, out: Floats) -> None:
    """out += Qᵀg."""
    for i in range(0, k - 3, 4):
        _axpy4(g[i], g[i + 1], g[i + 2], g[i + 3], Q, i, out)
    for i in range(k - k % 4, k):
        _axpy(g[i], Q[i], out)


@inner_kernel
def _orthogonalise(Q: Floats, k: int, row: Floats, r: Floats) -> float:
    """Split a row into Qᵀr and a remainder, left in Q[k]; return its length, 0 if negligible."""
    x = Q[k]
    for j in range(len(x)):
        x[j] = row[j]
    for i in range(k):
        r[i] = 0.0
    whole = length = np.sqrt(_dot(x, x))
    for _ in range(3):  # again after any real cancellation, or errors in Q compound
        for i in range(0, k - 3, 4):
            c0, c1, c2, c3 = _dot4(Q[i], Q[i + 1], Q[i + 2], Q[i + 3], x)
            _axpy4(-c0, -c1, -c2, -c3, Q, i, x)
            r[i], r[i + 1], r[i + 2], r[i + 3] = (
                r[i] + c0,
                r[i + 1] + c1,
                r[i + 2] + c2,
                r[i + 3] + c3,
            )
        for i in range(k - k % 4, k):
            c0 = _dot(Q[i], x)
            _axpy(-c0, Q[i], x)
            r[i] += c0
        before, length = length, np.sqrt(_dot(x, x))
        if length > 0.6 * before or k == len(x):
            break
    return length if length > _DEPENDENT * whole and k < len(x) else 0.0


@inner_kernel
def _back_solve(R: Floats, k: int, g: Floats, out: Floats) -> None:
    """out = R⁻¹g."""
    for i in range(k - 1, -1, -1):
        out[i] = (g[i] - _dot(R[i, i + 1 : k], out[i + 1 : k])) / R[i, i]


@inner_kernel
def _forward_solve(R: Floats, k: int, x: Floats) -> None:
    """x ← R⁻ᵀx."""
    for i in range(k):
        x[i] /= R[i, i]
        _axpy(-x[i], R[i, i + 1 : k], x[i + 1 : k])


@inner_kernel
def _refresh(A: Floats, eps: Floats, R: Floats, P: Floats, support: Indices, k: int) -> None:
    for i in range(k):
        P[0, i], P[1, i], P[2, i] = 1.0, eps[support[i]], A[support[i], A.shape[1] - 1]
    for c in range(3):
        _forward_solve(R, k, P[c])


@inner_kernel
def _rotate(c: float, s: float, x: Floats, y: Floats) -> None:
    for j in range(len(x)):
        x[j], y[j] = c * x[j] + s * y[j], c * y[j] - s * x[j]


@inner_kernel
def _shift_left(x: Floats) -> None:
    tail = x[1:]
    for j in range(len(tail)):
        x[j] = tail[j]


@inner_kernel
def _drop(
    Q: Floats, R: Floats, P: Floats, support: Indices, alpha: Floats, k: int, out: int
) -> None:
    """Remove one of the k support rows, and rotate R back to a triangle."""
    for i in range(k):
        _shift_left(R[i, max(out, i - 1) : k])
    for i in range(out, k - 1):
        support[i], alpha[i] = support[i + 1], alpha[i + 1]
        length = np.sqrt(R[i, i] * R[i, i] + R[i + 1, i] * R[i + 1, i])
        c, s = R[i, i] / length, R[i + 1, i] / length
        _rotate(c, s, R[i, i : k - 1], R[i + 1, i : k - 1])
        _rotate(c, s, Q[i], Q[i + 1])
        for m in range(3):
            P[m, i], P[m, i + 1] = c * P[m, i] + s * P[m, i + 1], c * P[m, i + 1] - s * P[m, i]


@inner_kernel
def _advance(alpha: Floats, step: Floats, k: int, most: float) -> tuple[int, float]:
    """Move α along a step until a weight reaches zero; return which (or −1), and how far."""
    blocker = -1
    for i in range(k):
        if step[i] < 0 and alpha[i] < -step[i] * most:
            blocker, most = i, alpha[i] / -step[i]
    if most < np.inf:
        for i in range(k):
            alpha[i] = max(0.0, alpha[i] + most * step[i])
    return blocker, most


@inner_kernel
def _remove(direction: Floats, x: Floats) -> float:
    """Take a direction's share out of x, and return that share."""
    share = _dot(direction, x) / _dot(direction, direction)
    _axpy(-share, direction, x)
    return share


@kernel
def on_support(P: Floats, k: int, intercept: bool, ones: Floats, g: Floats) -> tuple[float, float]:
    """The closed form on a known support: the margin γ and intercept, with u = Qᵀg and α ∝ R⁻¹g.

    It solves A_S u + b·y = γ + ε with ‖u‖ = 1. Where there is no root, γ is −inf and R⁻¹g is a
    direction along which the objective falls without bound.
    """
    for i in range(k):
        ones[i], g[i] = P[0, i], P[1, i]
    b_ones = b_eps = 0.0
    if intercept:
        b_ones, b_eps = _remove(P[2, :k], ones[:k]), _remove(P[2, :k], g[:k])
    share = _remove(ones[:k], g[:k])
    room = 1 - _dot(g[:k], g[:k])
    if not room > 0:
        return -np.inf, 0.0
    along = np.sqrt(room / _dot(ones[:k], ones[:k]))
    _axpy(along, ones[:k], g[:k])
    return along - share, (along - share) * b_ones + b_eps


@inner_kernel
def _direction(Q: Floats, k: int, g: Floats, intercept: bool, b: float, u: Floats) -> None:
    for j in range(len(u)):
        u[j] = 0.0
    _add_combination(Q, k, g, u)
    if intercept:
        u[len(u) - 1] = b


@inner_kernel
def _most_violated(A: Floats, eps: Floats, pool: Indices, u: Floats) -> tuple[int, float]:
    worst, least, last = -1, np.inf, len(pool) - 1
    for i in range(0, len(pool), 4):
        rows = pool[i], pool[min(i + 1, last)], pool[min(i + 2, last)], pool[min(i + 3, last)]
        products = _dot4(A[rows[0]], A[rows[1]], A[rows[2]], A[rows[3]], u)
        for c in range(4):
            if products[c] - eps[rows[c]] < least:
                worst, least = rows[c], products[c] - eps[rows[c]]
    return worst, least


@inner_kernel
def _noise(A: Floats, support: Indices, alpha: Floats, k: int) -> float:
    """The rounding error of Aᵀα, below which a margin means nothing."""
    total = 0.0
    for i in range(k):
        total += alpha[i] * np.sqrt(_dot(A[support[i]], A[support[i]]))
    return 2 * ROUNDOFF * total


@kernel
def pivot(
    A: Floats,
    eps: Floats,
    pool: Indices,
    factors: tuple[Floats, Floats, Floats],
    support: Indices,
    alpha: Floats,
    u: Floats,
    k: int,
    margin: float,
    intercept: bool,
    slack: float,
    most: int,
) -> tuple[int, int, float, int]:
    """Bring in the pool's most violated row, until none is short by more than ``slack``.

    An empty support starts from the pool's first row (one of each class under an intercept).
    Updates the factors, support, α and u in place; returns (state, k, margin, pivots).
    """
    Q, R, P = factors
    work = np.empty((3, len(alpha)))
    g, step, ones = work[0], work[1], work[2]
    starters = 2 if intercept else 1
    pivots = stalls = 0
    record = margin
    while True:
        weight = 0.0
        if k < starters:
            row, weight = pool[k], 1.0 / starters
        else:
            row, least = _most_violated(A, eps, pool, u)
            if not least < margin - slack:
                return SOLVED, k, margin, pivots
            for i in range(k):
                if support[i] == row:  # what is left is rounding error
                    return SOLVED, k, margin, pivots
            if pivots >= most:
                return PAUSED, k, margin, pivots
        pivots += k >= starters - 1

        length = _orthogonalise(Q, k, A[row], g)
        while length == 0:  # shift weight to the row, keeping Aᵀα, until another row leaves
            _back_solve(R, k, g, step)
            for i in range(k):
                step[i] = -step[i]
            blocker, distance = _advance(alpha, step, k, 1e14)
            weight += distance
            if blocker < 0:  # a positive combination of rows is zero
                for i in range(k):
                    alpha[i] = max(0.0, step[i])
                support[k], alpha[k] = row, 1.0
                return NO_MARGIN, k + 1, 0.0, pivots
            _drop(Q, R, P, support, alpha, k, blocker)
            k -= 1
            length = _orthogonalise(Q, k, A[row], g)
        for j in range(Q.shape[1]):
            Q[k, j] /= length
        for i in range(k):
            R[i, k] = g[i]
        R[k, k], support[k], alpha[k] = length, row, weight
        for c, value in enumerate((1.0, eps[row], A[row, A.shape[1] - 1])):
            P[c, k] = (value - _dot(g[:k], P[c, :k])) / length
        size = np.sqrt(_dot(A[row], A[row]))
        k += 1
        if k < starters:
            continue

        while True:  # head for the support's optimum, dropping rows whose weight runs out
            value, b = on_support(P, k, intercept, ones, g)
            _back_solve(R, k, g, step)
            held = total = 0.0
            for i in range(k):
                held, total = held + alpha[i], total + step[i]
            bounded = value > -np.inf and total > 0
            for i in range(k):
                alpha[i] /= held
                step[i] = step[i] / total - alpha[i] if bounded else step[i]
            blocker, distance = _advance(alpha, step, k, 1.0 if bounded else np.inf)
            if blocker < 0 or k == starters:
                break
            _drop(Q, R, P, support, alpha, k, blocker)
            k -= 1
            if length < 1e-3 * size:  # the nearly dependent row left huge entries in P
                _refresh(A, eps, R, P, support, k)
        if not value > 2 * ROUNDOFF * size and not value > _noise(A, support, alpha, k):
            return NO_MARGIN, k, value, pivots
        _direction(Q, k, g, intercept, b, u)
        stalls = 0 if value < record else stalls + 1
        margin, record = value, min(record, value)
        if stalls > 50 + k:
            return STALLED, k, margin, pivots


@kernel
def refine(
    A: Floats,
    eps: Floats,
    factors: tuple[Floats, Floats, Floats],
    support: Indices,
    u: Floats,
    k: int,
    margin: float,
    intercept: bool,
) -> tuple[float, float]:
    """Correct u by the support's residuals. Returns the margin, and the error left in it."""
    Q, R, P = factors
    work = np.empty((2, len(support)))
    residual, ones = work[0], work[1]
    _refresh(A, eps, R, P, support, k)
    for i in range(k):
        residual[i], ones[i] = margin + eps[support[i]] - _dot(A[support[i]], u), P[0, i]
    _forward_solve(R, k, residual)
    b_ones = b = 0.0
    if intercept:
        b_ones, b = _remove(P[2, :k], ones[:k]), _remove(P[2, :k], residual[:k])
    share = _remove(ones[:k], residual[:k])
    margin -= share
    _add_combination(Q, k, residual, u)
    u[len(u) - 1] += b - share * b_ones
    noise = 0.0
    for i in range(k):
        error = abs(_dot(A[support[i]], u) - eps[support[i]] - margin)
        noise = max(noise, error + 2 * ROUNDOFF * eps[support[i]])
    return margin, noise
