"""The compiled parts of the search: binning, greedy growth of rules, and coordinate descent.

A rule has shape (depth, 3): a condition (column, side, cut) in each slot, or a column of −1. Side 0
means that the bin is above the cut's number, and side 1 that it is not. A rule counts for a row of
the class that it votes for if the row's box is wholly inside it, and against any other row that
touches it. So the two bins of a cell are stored as a vote of +1 reads them on each side; a vote of
−1 swaps them. A rule's *cover*, of shape (n,), is 1 for the rows where it counts.

Weights are fitted under Huber's smoothing of the hinge, in single precision, with each row's cost
in units of C. The search magnifies a last bit into other rules, and the order of a vectorised sum
depends on the processor. So sums over the rows are taken in whole numbers, or in double precision.

numba compiles each NumPy function that a kernel calls, and ``max`` of an array alone takes it half
a second. So the kernels call little besides ``np.empty``.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._support.jit import inner_kernel, kernel, strict_kernel
from ..._support.types import Floats, Indices

KNEE, WIDTH = 1.5, 1.0  # the loss is zero above the knee, and quadratic for this far below it
_OUTER_CURVATURE = 0.3  # stands in for none where the loss is linear, and so damps the steps
_ZERO, _ONE, _NONE = np.float32(0), np.float32(1), np.int32(0)
# Each rule is grown on the rows with a multiplier, less half of them or this many. Leaving rows out
# guards against noise where rows are few, and would only blur the cuts where they are many.
MOST_LEFT_OUT, MOST_SAMPLED = 2000, 50_000
MOST_COUNTED = 4000  # of those that meet the other conditions, to choose one
FROM_A_PARENT = 0.7  # the share of rules that start from some conditions of an earlier one


class Bins(NamedTuple):
    """One problem's rows, in both layouts, with what the rules may do."""

    by_row: np.ndarray  # (n, p, 2), of bytes
    by_column: np.ndarray  # (p, 2, n)
    y: np.ndarray  # (n,): ±1
    n_cuts: Indices  # (p,)
    signs: Floats  # (p,), as in ``monotonic_cst``
    pool: Indices  # the columns from which some are drawn for each condition, with any repeats
    fit_intercept: bool


class Objective(NamedTuple):
    """What the weights minimise, and where they now stand."""

    scores: np.ndarray  # (n,): each row's worst case. Every step updates them.
    costs: np.ndarray  # (n,)
    ridge: float  # the penalty's curvature in one weight
    charge: float  # and its slope at zero
    scale: float  # a power of two, times which the costs still sum within an int32


@kernel
def binned(low: Floats, high: Floats, cuts: Floats) -> np.ndarray:
    """How many cuts, (p, most), lie below each end, (n, p), of each cell: shape (n, p, 2)."""
    bins = np.empty((*low.shape, 2), dtype=np.uint8)
    for i in range(low.shape[0]):
        for j in range(low.shape[1]):
            column_cuts, a, b, below_a, below_b = cuts[j], low[i, j], high[i, j], 0, 0
            for k in range(len(column_cuts)):
                below_a += column_cuts[k] < a
                below_b += column_cuts[k] < b
            bins[i, j, 0], bins[i, j, 1] = below_a, below_b
    return bins


@kernel
def refit(
    bins: Bins, covers: np.ndarray, votes: Indices, w: Floats, objective: Objective, order: Indices
) -> None:
    """Coordinate descent, in this order, on the weights w of m rules, with covers (m, n)."""
    for r in order:
        w[r] = _step(bins, covers[r], votes[r], w[r], objective)


@strict_kernel
def _step(bins: Bins, cover: np.ndarray, vote: int, weight: float, objective: Objective) -> float:
    """A damped Newton step in one weight, which stays at zero or above, and in the intercept."""
    scores, costs, ridge, charge, scale = objective
    y, slope, curvature, all_slope, all_curvature = bins.y, _NONE, _NONE, _NONE, _NONE
    for i in range(len(scores)):
        depth, cost = _depth(y[i], scores[i]), costs[i] * np.float32(scale)
        bend = (_ONE if depth < 1 else np.float32(_OUTER_CURVATURE)) * np.float32(depth > 0)
        g, h = np.int32(cost * y[i] * min(max(depth, _ZERO), _ONE)), np.int32(cost * bend)
        all_slope, all_curvature = np.int32(all_slope + g), np.int32(all_curvature + h)
        mask = -np.int32(cover[i])
        slope, curvature = np.int32(slope + (g & mask)), np.int32(curvature + (h & mask))
    hessian, total = curvature / scale / WIDTH, all_slope / scale
    inverse = 1 / (all_curvature / scale / WIDTH + 1) if bins.fit_intercept else 0.0
    gain = vote * (slope / scale - total * hessian * inverse) - charge - ridge * weight
    newton_step = gain / (hessian * (1 - hessian * inverse) + ridge)
    change = max(min(newton_step, WIDTH / 2), -WIDTH / 2, -weight)
    shift = min(max((total - vote * change * hessian) * inverse, -WIDTH / 2), WIDTH / 2)
    # Without the zero, the compiler chooses between the two in double precision, at half the speed.
    on_covered, on_others = np.float32(vote * change + shift), np.float32(shift) + _ZERO
    for i in range(len(scores)):
        scores[i] += on_covered if cover[i] else on_others
    return weight + change


@inner_kernel
def _depth(y: float, score: float) -> Any:
    """How far a margin is below the knee, in widths. Clipped to [0, 1], it is the multiplier."""
    return (np.float32(KNEE) - y * score) * np.float32(1 / WIDTH)


@strict_kernel
def sweep(matrix: Floats, pivots: Indices) -> Floats:
    """Sweep a symmetric matrix, (m, m), on each pivot. Only its lower triangle is read and written.

    Sweeping on all leaves minus the inverse. Sweeping that on one takes that row and column out of
    the matrix whose inverse it is. Returns the last pivot's column over its diagonal entry: (m,).
    LAPACK's last bits would depend on its threads and on the processor, and these do not.
    """
    m = len(matrix)
    column, ratios = np.empty(m), np.empty(m)
    for r in pivots:
        pivot = matrix[r, r]
        for i in range(m):
            column[i] = matrix[max(i, r), min(i, r)]
            ratios[i] = column[i] / pivot
        for i in range(m):
            row, ratio = matrix[i], ratios[i]
            for j in range(i + 1):
                row[j] -= ratio * column[j]
        for i in range(m):
            matrix[max(i, r), min(i, r)] = ratios[i]
        matrix[r, r] = -1 / pivot
    return ratios


def grow(
    bins: Bins,
    vote: int,
    parents: np.ndarray,
    count: int,
    objective: Objective,
    seed: int,
    n_tried: int,
) -> tuple[np.ndarray, np.ndarray, Floats]:
    """New rules (count, depth, 3), their covers (count, n) and their weights (count,).

    A rule may start from one of the ``parents``, (m, depth, 3). Each updates the scores.
    """
    rules = np.full((count, parents.shape[1], 3), -1, dtype=np.int32)
    grown = rules, np.zeros((count, len(bins.y)), dtype=np.uint8), np.zeros(count)
    _grow(bins, vote, parents, objective, seed, n_tried, bins.n_cuts.max() + 1, grown)
    return grown


@kernel
def _grow(
    bins: Bins,
    vote: int,
    parents: np.ndarray,
    objective: Objective,
    seed: int,
    n_tried: int,
    n_bins: int,
    grown: tuple[np.ndarray, np.ndarray, Floats],
) -> None:
    """Fill in the three arrays that ``grow`` returns."""
    np.random.seed(seed)  # noqa: NPY002 (numba keeps this state for each thread)
    (rules, covers, weights), n = grown, len(bins.y)
    sample, gains = np.empty(n + 1, dtype=np.uint32), np.empty(n, dtype=np.float32)
    for r in range(len(rules)):
        size = _draw_rows(bins.y, vote, objective, sample, gains)
        if len(parents) and _uniform() < FROM_A_PARENT:
            parent = parents[int(_uniform() * len(parents))]
            length = 0
            for slot in range(len(parent)):
                if parent[slot, 0] >= 0 and length < len(parent) - 1 and _uniform() < 0.6:
                    for part in range(3):
                        rules[r, length, part] = parent[slot, part]
                    length += 1
        _improve(bins, vote, rules[r], sample[:size], gains, n_tried, n_bins, objective)
        if _has_condition(rules[r]):
            _cover(bins, vote, rules[r], covers[r])
            weights[r] = _step(bins, covers[r], vote, 0.0, objective)


@inner_kernel
def _has_condition(rule: np.ndarray) -> bool:
    count = 0
    for slot in range(len(rule)):
        count += rule[slot, 0] >= 0
    return count > 0


@inner_kernel
def _uniform() -> float:
    return np.random.random()  # noqa: NPY002


@inner_kernel
def _draw_rows(
    y: np.ndarray, vote: int, objective: Objective, sample: np.ndarray, gains: np.ndarray
) -> int:
    """Draw rows into ``sample``, (n + 1,), in proportion to their multipliers, and count them.

    ``gains``, (n,), receives what each row would gain a rule that covered it.
    """
    scores, costs = objective.scores, objective.costs
    total, active = 0.0, _ZERO
    for i in range(len(y)):
        gains[i] = costs[i] * min(max(_depth(y[i], scores[i]), _ZERO), _ONE)
        total += gains[i]
        active += np.float32(gains[i] > 0)
    wanted = max(float(active) / 2 + 10, float(active) - MOST_LEFT_OUT)
    unit = np.float32(total / min(wanted, MOST_SAMPLED))
    state, size = np.uint32(_uniform() * 2.0**32), 0
    for i in range(len(y)):
        state = np.uint32(state * np.uint32(1664525) + np.uint32(1013904223))
        sample[size] = i
        size += gains[i] > unit * np.float32(state) * np.float32(2.0**-32)
        gains[i] = np.float32(vote) * y[i] * max(gains[i], unit)
    return size


@inner_kernel
def _improve(
    bins: Bins,
    vote: int,
    rule: np.ndarray,
    sample: np.ndarray,
    gains: np.ndarray,
    n_tried: int,
    n_bins: int,
    objective: Objective,
) -> None:
    """Add the best condition while one helps. Then choose each again, given all the others."""
    ridge, charge = objective.ridge, objective.charge
    depth, columns = len(rule), np.empty(len(bins.pool), dtype=np.intp)
    for j in range(len(columns)):
        columns[j] = bins.pool[j]
    tried = np.empty(n_tried, dtype=np.intp)
    sums = np.empty((n_tried, 2, n_bins, 2), dtype=np.float32)
    rows, is_full = np.empty(len(sample) + 1, dtype=np.uint32), False
    for turn in range(2 * depth):
        slot = turn % depth
        is_new = rule[slot, 0] < 0
        if (is_new and is_full) or (turn < depth and not is_new):
            continue
        size = len(sample)
        for t in range(size):
            rows[t] = sample[t]
        for other in range(depth):
            if other != slot and rule[other, 0] >= 0:
                size = _filter(bins, vote, rule[other], rows, size)
        for q in range(len(sums)):
            pick = q + int(_uniform() * (len(columns) - q))
            columns[q], columns[pick] = columns[pick], columns[q]
            tried[q] = columns[q]
        tried[0] = tried[0] if is_new else rule[slot, 0]
        rule[slot, 0] = -1
        step = 1 + size // MOST_COUNTED
        some = rows[int(_uniform() * step) : size : step]
        _choose(bins, vote, rule, slot, some, gains, tried, sums, ridge / step, charge / step)
        is_full = is_full or (is_new and rule[slot, 0] < 0)


@inner_kernel
def _filter(bins: Bins, vote: int, condition: np.ndarray, rows: np.ndarray, size: int) -> int:
    """Move those of ``rows[:size]`` that meet the condition to the front, and count them."""
    side, cut, kept = condition[1], condition[2], 0
    column_bins = bins.by_column[condition[0], side if vote > 0 else 1 - side]
    for t in range(size):
        rows[kept] = rows[t]
        kept += (column_bins[rows[t]] > cut) != side
    return kept


@kernel
def _choose(
    bins: Bins,
    vote: int,
    rule: np.ndarray,
    slot: int,
    rows: np.ndarray,
    gains: np.ndarray,
    tried: Indices,
    sums: np.ndarray,
    ridge: float,
    charge: float,
) -> None:
    """Fill a slot with the condition of greatest gain over the root of the curvature, if any helps.

    The sum of the multipliers stands in for the curvature. ``tried`` lists columns. ``sums``
    holds the rows' gains by tried column, side, bin, and whether the row agrees with the vote.
    """
    sums.fill(0)
    first, gain, mass = 0 if vote > 0 else 1, 0.0, 0.0
    for i in rows:
        row, g = bins.by_row[i], gains[i]
        gain, mass, agrees = gain + g, mass + abs(g), np.uintp(g > 0)
        for q in range(len(tried)):
            sums[q, 0, row[np.uintp(tried[q]), first], agrees] += g
            sums[q, 1, row[np.uintp(tried[q]), 1 - first], agrees] += g
    best = _merit(gain, mass, ridge, charge) if _has_condition(rule) else -np.inf
    for q in range(len(tried)):
        n_cuts = bins.n_cuts[tried[q]]
        for side in range(2):
            if bins.signs[tried[q]] * vote * (1 - 2 * side) < 0:
                continue
            agreeing, opposed, run = 0.0, 0.0, 0
            for t in range(n_cuts):
                in_bin = sums[q, side, t if side else n_cuts - t]
                if in_bin[0] == 0 and in_bin[1] == 0:  # put the best cut midway across empty bins
                    run += run > 0
                    rule[slot, 2] += (2 * side - 1) * (run % 2)
                    continue
                opposed, agreeing, run = opposed + in_bin[0], agreeing + in_bin[1], 0
                merit = _merit(agreeing + opposed, agreeing - opposed, ridge, charge)
                if merit > best and agreeing - opposed < 0.99999 * mass:
                    best, run = merit, 1
                    rule[slot, 0], rule[slot, 1] = tried[q], side
                    rule[slot, 2] = t if side else n_cuts - 1 - t


@inner_kernel
def _merit(gain: float, mass: float, ridge: float, charge: float) -> float:
    return (gain - charge) * abs(gain - charge) / (mass + ridge)


@inner_kernel
def _cover(bins: Bins, vote: int, rule: np.ndarray, cover: np.ndarray) -> None:
    cover.fill(1)
    for c in range(len(rule)):
        if rule[c, 0] >= 0:
            side, cut = np.uint8(rule[c, 1]), np.uint8(rule[c, 2])
            column_bins = bins.by_column[rule[c, 0], side if vote > 0 else 1 - side]
            for i in range(len(cover)):
                cover[i] &= np.uint8(column_bins[i] > cut) ^ side
