"""The compiled loops of the augmented Lagrangian method.

A slot holds one column with one sign, and slot 0 is the intercept. For k slots and n rows:

    matrix, store       (k, n)  what a unit of each slot's weight adds to each margin
    u, floor, step      (k,)    the weights' sizes, their lower bounds (0 or −inf), and a step
    correlations        (k,)    matrix @ α
    margins, change     (n,)    the margins, and what a whole step adds to them
    alpha, trial, caps  (n,)    the multipliers; the same before clipping; their upper bounds
    anchor, sigma       (n,)    the last round's multipliers, and the penalty parameters σ
    curvatures          (n,)    how fast each α falls with its margin
"""

import numpy as np

from ..._support.jit import inner_kernel, kernel, strict_kernel
from ..._support.roots import MOST_TRIALS
from ..._support.types import Floats, Indices

_TILE = 64  # rows transposed at a time, so that they stay in cache
_FEW = 12  # where under one α in this many has changed, only those rows are read
_LEAST_PIVOT = 1e-14  # of its diagonal entry
MOST_STEPS = 25  # between two updates of the multipliers
MOST_PIVOTS = 12  # in finding which weights a step sends to zero
FAR = 0.1  # a gap from which most of the steps are still to come
_ENOUGH = 0.1  # of the residual: what a step may still gain when the multipliers are updated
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
    """store[slots, the block's rows] += ((block[:, picks] − centres) · scales)ᵀ · row_scales.

    ``block`` is (m, p), and ``row_scales`` is (m,). The other vectors have an entry for each slot.
    """
    for first in range(0, len(block), _TILE):
        tile, factors = block[first : first + _TILE], row_scales[first : first + _TILE]
        for j in range(len(slots)):
            out, pick = store[slots[j], first_row + first :], np.uintp(picks[j])
            centre, scale = centres[j], scales[j]
            for i in range(len(tile)):
                out[i] += (tile[i, pick] - centre) * scale * factors[i]


@kernel
def update_correlations(
    matrix: Floats, alpha: Floats, counted: Floats, correlations: Floats
) -> None:
    """Bring correlations = matrix @ counted, and ``counted`` itself, up to date with α."""
    rows, count = np.empty(len(alpha), dtype=np.uintp), 0
    for i in range(len(alpha)):
        rows[count] = i
        count += alpha[i] != counted[i]
    for j in range(len(matrix)):
        column, total = matrix[j], 0.0
        if _FEW * count < len(alpha):
            for i in rows[:count]:
                total += column[i] * (alpha[i] - counted[i])
            correlations[j] += total
        else:
            for i in range(len(alpha)):
                total += column[i] * alpha[i]
            correlations[j] = total
    for i in rows[:count]:
        counted[i] = alpha[i]


@kernel
def curved_part(matrix: Floats, slots: Indices, curvatures: Floats) -> Floats:
    """These slots of the m rows that have a curvature, times its root: shape (len(slots), m)."""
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
    """The largest multiple of the step that takes no weight below its floor."""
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
def cholesky(matrix: Floats, ids: np.ndarray) -> Floats:
    """The lower triangle of the factor of matrix[ids, ids]. The rest is left unwritten.

    A pivot that rounding has all but cancelled is kept positive, so a step always descends.
    """
    factor = np.empty((len(ids), len(ids)))
    for j in range(len(ids)):  # by columns, so that no product waits for the one before it
        source, other, scale = matrix[ids[j]], factor[j], 0.0
        for i in range(j, len(ids)):
            row, total = factor[i], source[ids[i]]
            for k in range(j):
                total -= row[k] * other[k]
            if i == j:
                total = max(total, _LEAST_PIVOT * source[ids[j]])
                scale = 1 / np.sqrt(total)
            row[j] = total * scale
    return factor


@kernel
def substitute(factor: Floats, vector: Floats) -> Floats:
    """(LLᵀ)⁻¹ times a vector, for a lower factor L."""
    x = np.empty(len(vector))
    for i in range(len(x)):
        row, rest = factor[i], vector[i]
        for k in range(i):
            rest -= row[k] * x[k]
        x[i] = rest / row[i]
    for i in range(len(x) - 1, -1, -1):
        row = factor[i]
        x[i] = value = x[i] / row[i]
        for k in range(i):
            x[k] -= value * row[k]
    return x


@kernel
def solve_free(hessian: Floats, gradient: Floats, free: np.ndarray, held: Floats) -> Floats:
    """Minimise g·d + ½dᵀHd over the free entries, with the others as ``held``.

    H has the shape (k, k). g, the mask ``free``, and ``held`` have the shape (k,).
    """
    ids, rest, count = np.empty(len(free), dtype=np.uintp), np.empty(len(free)), 0
    for j in range(len(free)):
        ids[count], rest[count] = j, -gradient[j] - _dot(hessian[j], held)
        count += free[j]
    x, step = substitute(cholesky(hessian, ids[:count]), rest[:count]), held.copy()
    for i in range(count):
        step[ids[i]] = x[i]
    return step


@kernel
def move_multipliers(
    trial: Floats,
    sigma: Floats,
    caps: Floats,
    change: Floats,
    length: float,
    anchor: Floats,
    margins: Floats,
    alpha: Floats,
    curvatures: Floats,
) -> float:
    """Move the margins and ``trial``, write the α and curvatures, and return the residual."""
    # ``trial`` is not taken from the margins, whose rounding error σ would magnify.
    for i in range(len(trial)):
        margins[i] += length * change[i]
        trial[i] -= length * (sigma[i] * change[i])
    for i in range(len(trial)):
        alpha[i] = min(max(trial[i], 0.0), caps[i])
        curvatures[i] = sigma[i] * (alpha[i] == trial[i])
    residual = 0.0
    for i in range(len(trial)):
        residual += (alpha[i] - anchor[i]) ** 2 / sigma[i]
    return residual


@kernel
def line_search(
    trial: Floats,
    sigma: Floats,
    caps: Floats,
    change: Floats,
    slope: float,
    bend: float,
    longest: float,
) -> float:
    """``find_root`` compiled, for a step on which each α is trial − length·σ·change, clipped.

    ``slope`` is the objective's at length 0, and ``bend`` the curvature of the penalty alone.
    """
    low, high, length = 0.0, np.inf, min(1.0, longest)
    for _ in range(MOST_TRIALS):
        here, curvature = slope + length * bend, bend
        for i in range(len(trial)):
            rate = sigma[i] * change[i]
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


@kernel
def curved_path(
    sizes: Floats,
    cross: Floats,
    square: Floats,
    least: float,
    radii: Floats,
    change: Floats,
    reached: Floats,
    length: float,
) -> tuple[Floats, Floats, Floats]:
    """A ``Path`` on which each reach is radii·√(sizes² + 2·length·cross + length²·square).

    Each array has shape (n,). The sizes there, none below ``least``, are written to ``reached``.
    """
    shift, rate, concavity = np.empty(len(radii)), np.empty(len(radii)), np.empty(len(radii))
    for i in range(len(radii)):
        growth = length * (2 * cross[i] + length * square[i])
        reached[i] = size = np.sqrt(max(sizes[i] ** 2 + growth, least**2))
        slope = (cross[i] + length * square[i]) / size
        shift[i] = length * change[i] - radii[i] * growth / (size + sizes[i])
        rate[i] = change[i] - radii[i] * slope
        concavity[i] = radii[i] * max(square[i] - slope**2, 0.0) / size
    return shift, rate, concavity


@inner_kernel
def is_spent(gain: float, length: float, residual: float, slack: float, is_near: bool) -> bool:
    """Whether a round has too little left to gain, judging by its last step."""
    trust = 1.0 if 0.9 < length < 1.5 else _ENOUGH  # the model held all the way, or did not
    return (is_near and length == 1) or gain < trust * max(_ENOUGH * residual, slack)


@inner_kernel
def sigma_growth(steps: int) -> float:
    """The fewer steps a round took, the more σ grows for the next."""
    return 8.0 if steps < 2 else 4.0 if steps == 2 else 2.5 if steps < 7 else 1.5


@inner_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def _bounded_step(B: Floats, ridge: float, gradient: Floats, least: Floats) -> Floats:
    """``direction``, for few slots."""
    k = len(B)
    hessian, free, held = np.empty((k, k)), np.empty(k, dtype=np.bool_), np.empty(k)
    for i in range(k):
        for j in range(i + 1):
            hessian[i, j] = hessian[j, i] = _dot(B[i], B[j])
        hessian[i, i] += ridge if i else 0.0 if hessian[0, 0] else abs(gradient[0]) or 1.0
    for cautious in range(2):
        for j in range(k):
            free[j], held[j] = True, 0.0
        for _ in range(k + 1 if cautious else MOST_PIVOTS):
            step, crossed, model = solve_free(hessian, gradient, free, held), False, 0.0
            for j in range(k):
                model += step[j] * (gradient[j] + _dot(hessian[j], step) / 2)
                if step[j] < least[j] and not (cautious and least[j]):
                    free[j], held[j], crossed = False, least[j], True
            if not crossed:
                break
        if model < 0 and not crossed:
            break
    return step


@inner_kernel
def _step(
    columns: tuple[Floats, ...],
    ridge: float,
    correlations: Floats,
    curvatures: Floats,
    step: Floats,
) -> float:
    """Write Newton's step, and return what it would gain."""
    matrix, u, floor = columns
    slots, gradient, least, k = (
        np.empty(len(u), dtype=np.intp),
        np.empty(len(u)),
        np.empty(len(u)),
        0,
    )
    for j in range(len(u)):
        slots[k], step[j] = j, 0.0
        gradient[k], least[k] = (ridge * u[j] if j else 0.0) - correlations[j], floor[j] - u[j]
        k += min(gradient[k], least[k]) < 0
    moving = _bounded_step(
        curved_part(matrix, slots[:k], curvatures), ridge, gradient[:k], least[:k]
    )
    for j in range(k):
        step[slots[j]] = moving[j]
    return -_dot(gradient[:k], moving)


@kernel
def settle(
    columns: tuple[Floats, ...],
    ridge: float,
    multipliers: tuple[Floats, ...],
    goal: float,
    most: int,
) -> tuple[int, float]:
    """Round after round, until the gap is ``goal`` or ``most`` steps are taken.

    Returns the steps, and the factor by which σ has grown.
    """
    matrix, u, floor = columns
    trial, sigma, caps, anchor, margins, alpha, curvatures = multipliers
    counted, change = np.zeros(len(alpha)), np.zeros(len(alpha))
    correlations, step, steps, growth, value = np.zeros(len(u)), np.zeros(len(u)), 0, 1.0, 0.0
    is_near, last_gap = False, np.inf
    for total in range(1, most + 1):
        update_correlations(matrix, alpha, counted, correlations)
        gain, bend, spent = _step(columns, ridge, correlations, curvatures, step), 0.0, True
        steps += 1
        if gain > 0:
            change[:] = 0.0
            for j in range(len(u)):
                column, share = matrix[j], step[j]
                bend += ridge * share**2 if j else 0.0
                for i in range(len(change) if share else 0):
                    change[i] += share * column[i]
            longest = longest_step(u, floor, step)
            length = line_search(trial, sigma, caps, change, -gain, bend, longest)
            residual = move_multipliers(
                trial, sigma, caps, change, length, anchor, margins, alpha, curvatures
            )
            take_step(u, floor, step, length)
            spent = is_spent(gain, length, residual, goal**2 * value, is_near)
        if not spent and steps < MOST_STEPS:
            continue
        value, gap = ridge * _dot(u[1:], u[1:]) / 2, gain
        for i in range(len(alpha)):
            loss = caps[i] * max(1 - margins[i], 0.0)
            value, gap = value + loss, gap + (loss - alpha[i] * (1 - margins[i]))
        if not gap > goal * value:
            return total, growth
        is_near, last_gap = gap < min(FAR * value, last_gap / 2), gap
        if spent:
            factor = sigma_growth(steps)
            growth *= factor
            for i in range(len(alpha)):
                anchor[i], sigma[i] = alpha[i], sigma[i] * factor
                trial[i] = alpha[i] + sigma[i] * (1 - margins[i])
            move_multipliers(trial, sigma, caps, change, 0.0, anchor, margins, alpha, curvatures)
        steps = 0
    return most, growth
