"""The compiled loops of the method of multipliers."""

import numpy as np

from ..._support.jit import kernel, strict_kernel
from ..._support.types import Floats, Indices

_TILE = 64  # rows transposed at a time, so that they stay in cache
_FEW = 12  # where under one α in this many has changed, only those rows are read
_LEAST_PIVOT = 1e-14  # of its diagonal entry
_FLAT = 1e-3  # a line search ends at this share of its first slope


@strict_kernel
def add_columns(
    store: Floats,
    slots: Indices,
    block: Floats,
    picks: Indices,
    centres: Floats,
    scales: Floats,
    first_row: int,
    row_scales: Floats,
) -> None:
    """store[slots, the block's rows] += ((block[:, picks] − centres) · scales)ᵀ · row_scales."""
    for first in range(0, len(block), _TILE):
        tile, factors = block[first : first + _TILE], row_scales[first : first + _TILE]
        for j in range(len(slots)):
            out, pick = store[slots[j], first_row + first :], np.uintp(picks[j])
            centre, scale = centres[j], scales[j]
            for i in range(len(tile)):
                out[i] += (tile[i, pick] - centre) * scale * factors[i]


@kernel
def update_forces(matrix: Floats, alpha: Floats, counted: Floats, forces: Floats) -> None:
    """Bring forces = matrix @ counted, and ``counted`` itself, up to date with α."""
    rows, count = np.empty(len(alpha), dtype=np.uintp), 0
    for i in range(len(alpha)):
        rows[count] = i
        count += alpha[i] != counted[i]
    for j in range(len(matrix)):
        column, total = matrix[j], 0.0
        if _FEW * count < len(alpha):
            for i in rows[:count]:
                total += column[i] * (alpha[i] - counted[i])
            forces[j] += total
        else:
            for i in range(len(alpha)):
                total += column[i] * alpha[i]
            forces[j] = total
    for i in rows[:count]:
        counted[i] = alpha[i]


@kernel
def curved_part(matrix: Floats, slots: Indices, curvatures: Floats) -> Floats:
    """These slots of the rows that have a curvature, times its root."""
    rows, count = np.empty(len(curvatures), dtype=np.uintp), 0
    for i in range(len(curvatures)):
        rows[count] = i
        count += curvatures[i] > 0
    roots, out = np.empty(count), np.empty((len(slots), count))
    for i in range(count):
        roots[i] = np.sqrt(curvatures[rows[i]])
    for j in range(len(slots)):
        source, target = matrix[slots[j]], out[j]
        for i in range(count):
            target[i] = source[rows[i]] * roots[i]
    return out


@kernel
def longest_step(u: Floats, floor: Floats, step: Floats) -> float:
    longest = np.inf
    for j in range(len(u)):
        if step[j] < 0:
            longest = min(longest, (floor[j] - u[j]) / step[j])
    return longest


@kernel
def take_step(u: Floats, floor: Floats, step: Floats, length: float) -> None:
    """A weight that reaches its bound lands on it exactly."""
    for j in range(len(u)):
        landed = step[j] < 0 and (floor[j] - u[j]) / step[j] <= length
        u[j] = floor[j] if landed else max(floor[j], u[j] + length * step[j])


@kernel
def solve_free(hessian: Floats, gradient: Floats, free: np.ndarray, held: Floats) -> Floats:
    """Minimise g·d + ½dᵀHd over the free entries, with the others as ``held``. For small H.

    A pivot that rounding has all but cancelled is kept positive, so the result always descends.
    """
    ids, count = np.empty(len(free), dtype=np.uintp), 0
    for j in range(len(free)):
        ids[count] = j
        count += free[j]
    factor, x, step = np.empty((count, count)), np.empty(count), held.copy()
    for i in range(count):
        source, row = hessian[ids[i]], factor[i]
        for j in range(i):
            other, total = factor[j], source[ids[j]]
            for k in range(j):
                total -= row[k] * other[k]
            row[j] = total / other[j]
        pivot, rest = source[ids[i]], -gradient[ids[i]]
        for k in range(len(held)):
            rest -= source[k] * held[k]
        for k in range(i):
            pivot -= row[k] * row[k]
            rest -= row[k] * x[k]
        row[i] = np.sqrt(max(pivot, _LEAST_PIVOT * source[ids[i]]))
        x[i] = rest / row[i]
    for i in range(count - 1, -1, -1):
        row = factor[i]
        step[ids[i]] = value = x[i] / row[i]
        for k in range(i):
            x[k] -= value * row[k]
    return step


@kernel
def move_ramps(
    trial: Floats,
    stiffness: Floats,
    caps: Floats,
    change: Floats,
    length: float,
    anchor: Floats,
    margins: Floats,
    alpha: Floats,
    curvatures: Floats,
) -> float:
    """Move the margins and ``trial``, and write the α and curvatures there: returns the strain."""
    # ``trial`` is not taken from the margins, whose rounding error the stiffness would magnify.
    for i in range(len(trial)):
        margins[i] += length * change[i]
        trial[i] -= length * (stiffness[i] * change[i])
    for i in range(len(trial)):
        alpha[i] = min(max(trial[i], 0.0), caps[i])
        curvatures[i] = stiffness[i] * (alpha[i] == trial[i])
    strain = 0.0
    for i in range(len(trial)):
        strain += (alpha[i] - anchor[i]) ** 2 / stiffness[i]
    return strain


@kernel
def ramp_search(
    trial: Floats,
    stiffness: Floats,
    caps: Floats,
    change: Floats,
    slope: float,
    bend: float,
    longest: float,
) -> float:
    """The best length up to ``longest``, where each α is trial − length·stiffness·change, clipped.

    ``slope`` is the objective's at length 0, and ``bend`` the curvature of the penalty alone.
    """
    low, high, length = 0.0, np.inf, min(1.0, longest)
    for _ in range(60):
        here, curvature = slope + length * bend, bend
        for i in range(len(trial)):
            rate = stiffness[i] * change[i]
            moved = trial[i] - length * rate
            alpha = min(max(moved, 0.0), caps[i])
            here += (min(max(trial[i], 0.0), caps[i]) - alpha) * change[i]
            curvature += rate * change[i] if alpha == moved else 0.0
        if abs(here) <= -_FLAT * slope or (here < 0 and length == longest):
            return length
        low, high = (length, high) if here < 0 else (low, length)
        length = min(longest, length - here / curvature if curvature > 0 else 4 * length)
        if not low < length < high:
            length = (low + high) / 2
    return low
