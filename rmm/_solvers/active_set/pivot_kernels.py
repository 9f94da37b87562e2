"""Compiled pivots of the active-set method for the hard margin under ℓ2 radii.

The margin is the least ‖Aᵀα‖ − ε·α over weights α ≥ 0 that sum to 1. The support's rows are held
as A_S = RᵀQ, never as a Gram matrix, which would square the condition number. Under an intercept,
A has a last column proportional to y, and ``P`` holds R⁻ᵀ times 1, ε and that column.
"""

from typing import NamedTuple

import numpy as np

from ..._support.jit import inner_kernel, kernel, strict_kernel
from ..._support.types import ROUNDOFF, Floats, Indices

SOLVED, PAUSED, NO_MARGIN, STALLED = 0, 1, 2, 3

_DEPENDENT = 1e-13  # a row with less than this share outside the support's span lies in it
_SHAKY = 1e-3  # with less than this share outside, it costs P digits that are worth recomputing
_KEPT = 0.6  # of a row's length: if less survives a projection, its rounding errors need another
_UNBOUNDED = 1e14  # a step in α this long, on weights that sum to 1, is rounding error over zero
_MOST_STALLS = 50  # pivots without a lower margin, beyond one for each row of the support


class Batch(NamedTuple):
    """The signed rows, and their radii."""

    A: Floats  # (m, width), where width is p, or p + 1 under an intercept
    eps: Floats  # (m,)
    intercept: bool


class Support(NamedTuple):
    """Room for the largest support. Only the first k rows of it are in use."""

    Q: Floats  # (room, width): orthonormal rows
    R: Floats  # (room, room): upper triangular
    P: Floats  # (3, room)
    rows: Indices  # (room,): positions in the batch
    alpha: Floats  # (room,): their multipliers
    u: Floats  # (width,): the unit weights, then the intercept
    work: Floats  # (3, room): scratch space


# A batch and a support as plain tuples, which cost far less than named ones to pass from Python.
Held = tuple[tuple, tuple]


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
            r[i] += c0
            r[i + 1] += c1
            r[i + 2] += c2
            r[i + 3] += c3
        for i in range(k - k % 4, k):
            c0 = _dot(Q[i], x)
            _axpy(-c0, Q[i], x)
            r[i] += c0
        before, length = length, np.sqrt(_dot(x, x))
        if length > _KEPT * before or k == len(x):
            break
    return length if length > _DEPENDENT * whole and k < len(x) else 0.0


@inner_kernel
def _back_solve(R: Floats, k: int, g: Floats, out: Floats) -> None:
    """out = R⁻¹g."""
    for i in range(k - 1, -1, -1):
        row, total = R[i], 0.0
        for j in range(np.uintp(i + 1), np.uintp(k)):  # unsigned, to spare a test for wraparound
            total += row[j] * out[j]
        out[i] = (g[i] - total) / row[i]


@inner_kernel
def _forward_solve(R: Floats, k: int, x: Floats) -> None:
    """x ← R⁻ᵀx."""
    for i in range(k):
        x[i] /= R[i, i]
        _axpy(-x[i], R[i, i + 1 : k], x[i + 1 : k])


@inner_kernel
def _refresh(batch: Batch, support: Support, k: int) -> None:
    A, P, rows = batch.A, support.P, support.rows
    for i in range(k):
        P[0, i], P[1, i], P[2, i] = 1.0, batch.eps[rows[i]], A[rows[i], A.shape[1] - 1]
    for c in range(3):
        _forward_solve(support.R, k, P[c])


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
def _drop(support: Support, k: int, out: int) -> None:
    """Remove one of the k support rows, and rotate R back to a triangle."""
    Q, R, P, rows, alpha, _, _ = support
    for i in range(k):
        _shift_left(R[i, max(out, i - 1) : k])
    for i in range(out, k - 1):
        rows[i], alpha[i] = rows[i + 1], alpha[i + 1]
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
    ``P`` is a ``Support``'s. The first k entries of g are written, and ``ones`` is scratch space.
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
def _most_violated(batch: Batch, pool: Indices, u: Floats, margins: Floats) -> tuple[int, float]:
    """The row of least margin, and that margin. All are written, in fours, to ``margins``."""
    A, worst, least, last = batch.A, -1, np.inf, len(pool) - 1
    for i in range(0, len(pool), 4):
        rows = pool[i], pool[min(i + 1, last)], pool[min(i + 2, last)], pool[min(i + 3, last)]
        products = _dot4(A[rows[0]], A[rows[1]], A[rows[2]], A[rows[3]], u)
        for c in range(4):
            margins[i + c] = margin = products[c] - batch.eps[rows[c]]
            if margin < least:
                worst, least = rows[c], margin
    return worst, least


@inner_kernel
def _noise(A: Floats, support: Support, k: int) -> float:
    """The rounding error of Aᵀα, below which a margin means nothing."""
    total = 0.0
    for i in range(k):
        row = A[support.rows[i]]
        total += support.alpha[i] * np.sqrt(_dot(row, row))
    return 2 * ROUNDOFF * total


@inner_kernel
def _holds(support: Support, k: int, row: int) -> bool:
    is_held = False
    for i in range(k):
        is_held |= support.rows[i] == row
    return is_held


@inner_kernel
def _enter(batch: Batch, support: Support, k: int, row: int, weight: float) -> tuple[int, float]:
    """Add a row. Returns the support's size, and the row's length outside the others' span.

    That length is 0 if a positive combination of rows is zero, which α then holds.
    """
    Q, R, P, alpha, entries = support.Q, support.R, support.P, support.alpha, batch.A[row]
    g, step = support.work[0], support.work[1]
    length = _orthogonalise(Q, k, entries, g)
    while length == 0:  # shift weight to the row, keeping Aᵀα, until another row leaves
        _back_solve(R, k, g, step)
        for i in range(k):
            step[i] = -step[i]
        blocker, distance = _advance(alpha, step, k, _UNBOUNDED)
        weight += distance
        if blocker < 0:
            for i in range(k):
                alpha[i] = max(0.0, step[i])
            support.rows[k], alpha[k] = row, 1.0
            return k + 1, 0.0
        _drop(support, k, blocker)
        k -= 1
        length = _orthogonalise(Q, k, entries, g)
    new = Q[k]
    for j in range(len(new)):
        new[j] /= length
    for i in range(k):
        R[i, k] = g[i]
    R[k, k], support.rows[k], alpha[k] = length, row, weight
    for c, value in enumerate((1.0, batch.eps[row], entries[len(entries) - 1])):
        P[c, k] = (value - _dot(g[:k], P[c, :k])) / length
    return k + 1, length


@inner_kernel
def _descend(batch: Batch, support: Support, k: int, shaky: bool) -> tuple[int, float, float]:
    """Head for the support's optimum, dropping rows whose weight runs out.

    Returns the support's size, the margin and the intercept. The optimum's g is left in work[0].
    """
    alpha, g, step, ones = support.alpha, support.work[0], support.work[1], support.work[2]
    while True:
        margin, b = on_support(support.P, k, batch.intercept, ones, g)
        _back_solve(support.R, k, g, step)
        held = total = 0.0
        for i in range(k):
            held, total = held + alpha[i], total + step[i]
        bounded = margin > -np.inf and total > 0
        for i in range(k):
            alpha[i] /= held
            step[i] = step[i] / total - alpha[i] if bounded else step[i]
        blocker, _ = _advance(alpha, step, k, 1.0 if bounded else np.inf)
        if blocker < 0 or k == 1 + batch.intercept:
            return k, margin, b
        _drop(support, k, blocker)
        k -= 1
        if shaky:  # a nearly dependent row left huge entries in P
            _refresh(batch, support, k)


@kernel
def first_margins(A: Floats, eps: Floats, p: int, margins: Floats) -> None:
    """Write a ``Batch``'s margins, (m,), up to a factor, for w the sum of its signed rows."""
    guess = np.zeros(p)
    _add_combination(A, len(A), np.ones(len(A)), guess)
    length = np.sqrt(_dot(guess, guess)) or 1.0
    for i in range(len(A)):
        margins[i] = _dot(guess, A[i]) - length * eps[i]


@strict_kernel
def signed_rows(X: Floats, centre: Floats, signs: Floats, A: Floats) -> None:
    """Write y·(x − centre), for each row of X, (m, p), to the start of its row in ``Batch.A``."""
    for i in range(len(X)):
        sign, row, out = signs[i], X[i], A[i]
        for j in range(len(centre)):
            out[j] = sign * (row[j] - centre[j])


@kernel
def pivot(
    held: Held, k: int, margin: float, pool: Indices, slack: float, most: int
) -> tuple[int, int, float, int]:
    """Bring in the pool's rows, until none is short by more than ``slack``.

    This is multiple pricing: a scan lists the rows that are at least half as short as the worst,
    and the pool is scanned again only once none of them still is.
    An empty support starts from the pool's first row (one of each class under an intercept).
    ``pool`` holds positions in the batch. Updates the support's k rows in place.
    Returns (state, k, margin, pivots).
    """
    batch, support = Batch(*held[0]), Support(*held[1])
    A, starters, record = batch.A, 1 + batch.intercept, margin
    listed, margins, cutoff = np.empty(len(pool), np.intp), np.empty(len(pool) + 3), slack
    pivots = stalls = count = 0
    while True:
        if k < starters:
            row, weight = pool[k], 1.0 / starters
        else:
            (row, least), weight = _most_violated(batch, listed[:count], support.u, margins), 0.0
            # What a row of the support lacks is rounding error.
            if not least < margin - cutoff or _holds(support, k, row):
                row, least = _most_violated(batch, pool, support.u, margins)
                if not least < margin - slack or _holds(support, k, row):
                    return SOLVED, k, margin, pivots
                count, cutoff = 0, max(slack, (margin - least) / 2)
                for i in range(len(pool)):
                    listed[count] = pool[i]
                    count += margins[i] < margin - cutoff and pool[i] != row
            if pivots >= most:
                return PAUSED, k, margin, pivots
        pivots += k >= starters - 1
        k, length = _enter(batch, support, k, row, weight)
        if length == 0:
            return NO_MARGIN, k, 0.0, pivots
        if k < starters:
            continue
        size = np.sqrt(_dot(A[row], A[row]))
        k, value, b = _descend(batch, support, k, length < _SHAKY * size)
        if not value > 2 * ROUNDOFF * size and not value > _noise(A, support, k):
            return NO_MARGIN, k, value, pivots
        _direction(support.Q, k, support.work[0], batch.intercept, b, support.u)
        stalls = 0 if value < record else stalls + 1
        margin, record = value, min(record, value)
        if stalls > _MOST_STALLS + k:
            return STALLED, k, margin, pivots


@kernel
def refine(held: Held, k: int, margin: float) -> tuple[float, float]:
    """Correct u by the support's residuals. Returns the margin, and the error left in it."""
    (A, eps, intercept), (Q, R, P, rows, _, u, work) = held
    residual, ones = work[0], work[1]
    _refresh(Batch(*held[0]), Support(*held[1]), k)
    for i in range(k):
        residual[i], ones[i] = margin + eps[rows[i]] - _dot(A[rows[i]], u), P[0, i]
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
        error = abs(_dot(A[rows[i]], u) - eps[rows[i]] - margin)
        noise = max(noise, error + 2 * ROUNDOFF * eps[rows[i]])
    return margin, noise
