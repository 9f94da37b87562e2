"""A lower bound on a sum of piecewise-linear functions over a ball, by Lagrangian duality.

For any λ ≥ 0, the least of Σ f_j(x_j + z_j) over Σ |z_j/e_j|^q ≤ 1 is at least

    Σ_j min [f_j(x_j + z_j) + λ |z_j/e_j|^q] − λ,

where each z_j keeps to its own interval. That is concave in λ, and at λ = 0 it is the bound of the
box. Each inner minimum has a closed form on each piece.
"""

from __future__ import annotations

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import Floats, Indices

_STEPS = 40  # each at least quarters what is left to gain
_SETTLED = 1e-13  # of the fall over the box


@kernel
def falls_in_balls(
    X: Floats,
    low: Floats,
    high: Floats,
    extents: Floats,
    slack: Floats,
    order: float,
    curves: tuple[Indices, Indices, Floats, Floats],
    spots: Floats,
) -> Floats:
    """An upper bound on how far each row's sum can fall from its value at X: shape (n,).

    X, its intervals' ends, the ball's extents and each cell's slack, by which rounding may move it
    besides, have shape (n, p). ``curves`` holds c columns, where each one's knots begin (c + 1,),
    all the knots, and the values there. A cell with an infinite extent moves freely within its
    interval. If ``spots``, of shape (2, n, p), is not empty, it receives the minimisers just
    outside the ball and just inside it.
    """
    columns, starts, knots, values = curves
    falls = np.zeros(len(X))
    pieces, owners = np.empty((len(knots), 6)), np.empty(len(knots), dtype=np.intp)
    for i in range(len(X)):
        m = 0
        for c in range(len(columns)):
            j, first, last = columns[c], starts[c], starts[c + 1] - 1
            x, piece = min(max(X[i, j], knots[first]), knots[last]), first
            while piece < last - 1 and knots[piece + 1] < x:
                piece += 1
            here = values[piece] + _slope(knots, values, piece) * (x - knots[piece])
            steepest = 0.0
            for k in range(first, last):
                left, right = max(knots[k], low[i, j]), min(knots[k + 1], high[i, j])
                if left > right + slack[i, j]:
                    continue
                slope = _slope(knots, values, k)
                steepest = max(steepest, abs(slope))
                if left > right or extents[i, j] == 0:
                    continue
                change = values[k] + slope * (left - knots[k]) - here
                if min(change, change + slope * (right - left)) < 0:
                    pieces[m, 0], pieces[m, 1], pieces[m, 2] = left, right, change
                    pieces[m, 3], pieces[m, 4], pieces[m, 5] = slope, X[i, j], extents[i, j]
                    owners[m] = j
                    m += 1
            falls[i] += steepest * slack[i, j]
        best, outside, inside = _best_multiplier(pieces[:m], owners, order)
        falls[i] -= best
        if spots.size:
            _relaxed(pieces[:m], owners, order, outside, spots[0, i])
            _relaxed(pieces[:m], owners, order, inside, spots[1, i])
    return falls


@inner_kernel
def _slope(knots: Floats, values: Floats, k: int) -> float:
    return (values[k + 1] - values[k]) / (knots[k + 1] - knots[k])


@kernel
def _best_multiplier(pieces: Floats, owners: Indices, order: float) -> tuple[float, float, float]:
    """The greatest bound, and a bracket on its λ, by cutting planes."""
    nowhere = np.empty(0)
    at_left, rise = _relaxed(pieces, owners, order, 0.0, nowhere)
    if rise <= 0:
        return at_left, 0.0, 0.0
    left, right, best = 0.0, -at_left, at_left
    settled = _SETTLED * right
    at_right, drop = _relaxed(pieces, owners, order, right, nowhere)
    for _ in range(_STEPS):
        trial = (at_right - at_left + rise * left - drop * right) / (rise - drop)
        if not left < trial < right or at_left + rise * (trial - left) - best <= settled:
            break
        value, slope = _relaxed(pieces, owners, order, trial, nowhere)
        best = max(best, value)
        if slope > 0:
            left, at_left, rise = trial, value, slope
        else:
            right, at_right, drop = trial, value, slope
    return best, left, right


@kernel
def _relaxed(
    pieces: Floats, owners: Indices, order: float, multiplier: float, spots: Floats
) -> tuple[float, float]:
    """The bound at one λ, and its slope in λ. The minimisers go into ``spots``, (p,), if any.

    ``pieces``, of shape (m, 6), has the straight parts of one row's functions on which they can
    fall: the two ends, the change at the left one, the slope, the cell's value and its extent.
    ``owners`` has each piece's column. A column's pieces lie together.
    """
    total, used, least, cost = 0.0, 0.0, 0.0, 0.0
    for k in range(len(pieces)):
        left, right, change = pieces[k, 0], pieces[k, 1], pieces[k, 2]
        slope, x, extent = pieces[k, 3], pieces[k, 4], pieces[k, 5]
        spot, usage = (left if slope > 0 else right), 0.0
        if extent < np.inf:
            ratio = abs(slope) * extent / (order * multiplier) if multiplier else 1.0
            if order != 2:
                ratio = 1.0 if ratio >= 1 else 0.0 if order == 1 else ratio ** (1 / (order - 1))
            spot = min(max(x - np.sign(slope) * ratio * extent, left), right)
            usage = abs(spot - x) / extent
            usage = usage * usage if order == 2 else usage**order
        value = change + slope * (spot - left) + multiplier * usage
        if value < least:
            least, cost = value, usage
            if len(spots):
                spots[owners[k]] = spot
        if k + 1 == len(pieces) or owners[k + 1] != owners[k]:
            total, used, least, cost = total + least, used + cost, 0.0, 0.0
    return total - multiplier, used - 1
