"""Compiled dual coordinate ascent on CSR rows, for ℓ2 radii.

It maximises Σα − ½ max(0, ‖v‖ − ε·α)² over 0 ≤ α ≤ C, keeping v = Σ α y x, ‖v‖² and ε·α up to
date. An intercept adds −b (y·α) − ½ρ (y·α)², with b moved after every sweep.
"""

import numpy as np

from ..._support.jit import kernel, prefetch
from ..._support.types import Floats

# A row's numbers sit together, so that visiting it costs one cache miss and not five.
ALPHA, SIGN, RADIUS, COST, SQUARE, START, STOP = range(7)


@kernel
def row_squares(data: Floats, table: Floats) -> None:
    for i in range(len(table)):
        total = 0.0
        for j in range(np.uint64(table[i, START]), np.uint64(table[i, STOP])):
            total += data[j] * data[j]
        table[i, SQUARE] = total


@kernel
def sweep(
    data: Floats,
    columns: np.ndarray,
    table: Floats,
    active: np.ndarray,
    v: Floats,
    state: Floats,
    rho: float,
    shelve: float,
    seed: int,
) -> tuple[int, float, float]:
    """Visit the active rows once, shuffled; drop those at a bound by more than ``shelve``.

    ``state`` is (ε·α, y·α, b, a correction to ‖v‖²). Returns how many rows stay, at the front of
    ``active``, their share of the duality gap, and their largest violation.
    """
    count, random = len(active), np.uint64(2 * seed + 1)
    for i in range(count - 1, 0, -1):
        random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((random >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        active[i], active[other] = active[other], active[i]
    reach, tilt, b = state[0], state[1], state[2]
    square = state[3]
    for j in range(len(v)):
        square += v[j] * v[j]
    norm = np.sqrt(max(0.0, square))
    kept, gap, worst = 0, 0.0, 0.0
    for turn in range(count):
        prefetch(table[active[min(turn + 8, count - 1)]], 0)
        ahead = table[active[min(turn + 3, count - 1)]]
        for j in range(np.int64(ahead[START]), np.int64(ahead[STOP]), 16):
            prefetch(data, j)
            prefetch(data, j + 8)
            prefetch(columns, j)
        row = table[active[turn]]
        start, stop = np.uint64(row[START]), np.uint64(row[STOP])
        alpha, sign, radius, cost = row[ALPHA], row[SIGN], row[RADIUS], row[COST]
        along = 0.0
        for j in range(start, stop):
            along += data[j] * v[columns[j]]
        along *= sign
        length = max(0.0, norm - reach)
        shrink = length / norm if length > 0 else 0.0
        linear = 1 - sign * (b + rho * tilt)
        slope = linear + radius * length - shrink * along
        if (alpha == 0 and slope < -shelve) or (alpha == cost and slope > shelve):
            continue
        active[kept] = active[turn]
        kept += 1
        if (alpha == 0 and slope <= 0) or (alpha == cost and slope >= 0):
            continue
        worst = max(worst, abs(slope))
        gap += (cost - alpha) * slope if slope > 0 and cost < np.inf else alpha * abs(slope)
        # The curvature here, and if that step does not gain, a bound that holds everywhere.
        safe = (np.sqrt(row[SQUARE]) + radius) ** 2 + rho
        radial = along / norm if norm > 0 else 0.0
        local = (radial - radius) ** 2 + shrink * (row[SQUARE] - radial * radial) + rho
        for curvature in (max(local, 0.05 * safe), safe):
            moved = min(cost, max(0.0, alpha + slope / curvature))
            delta = moved - alpha
            growth = delta * (2 * along + delta * row[SQUARE])
            new_norm = np.sqrt(max(0.0, square + growth))
            new_length = max(0.0, new_norm - reach - delta * radius)
            rise = new_length - length
            if length > 0 and new_length > 0:
                rise = growth / (norm + new_norm) - delta * radius
            if (
                delta * (linear - rho * delta / 2) - rise * (length + new_length) / 2
                >= 0.1 * delta * slope
            ):
                break
        row[ALPHA], square, norm = moved, max(0.0, square + growth), new_norm
        reach, tilt = reach + delta * radius, tilt + delta * sign
        for j in range(start, stop):
            v[columns[j]] += delta * sign * data[j]
    state[0], state[1], state[2] = reach, tilt, b + rho * tilt
    return kept, gap, worst
