"""Compiled sweeps for the smoothed hinge, whose slope is α = C·clip(½ + (1 − m)/2μ)."""

import numpy as np

from .._jit import kernel
from .._types import Floats, Indices


@kernel
def multipliers(
    product: Floats,
    signs: Floats,
    radii: Floats,
    costs: Floats,
    b: float,
    length: float,
    width: float,
) -> tuple[Floats, Indices, Floats]:
    """y ⊙ α; the rows in the band; and Σα, y·α and ε·α."""
    signed, ids, totals = np.empty(len(signs)), np.empty(len(signs) + 1, np.intp), np.empty(3)
    count, total, tilt, reach, rate = 0, 0.0, 0.0, 0.0, 0.5 / width
    for i in range(len(signs)):
        share = 0.5 + (1 - signs[i] * (product[i] + b) + radii[i] * length) * rate
        alpha = costs[i] * min(1.0, max(0.0, share))
        signed[i], ids[count] = signs[i] * alpha, i
        count += (share > 0) & (share < 1)
        total, tilt, reach = total + alpha, tilt + signed[i], reach + alpha * radii[i]
    totals[0], totals[1], totals[2] = total, tilt, reach
    return signed, ids[:count], totals


@kernel
def line_search(
    product: Floats,
    change: Floats,
    signs: Floats,
    radii: Floats,
    costs: Floats,
    offsets: tuple[float, float],
    square: tuple[float, float, float],
    floor: float,
    width: float,
) -> float:
    """The t that nearly minimises the objective at (w, b) + t·(dw, db), by its slope.

    ``offsets`` is (b, db), ``square`` is (w·w, w·dw, dw·dw), and ``change`` is X·dw.
    """
    low, high, low_slope, high_slope, first, t, rate = 0.0, np.inf, 0.0, 0.0, 0.0, 0.0, 0.5 / width
    for trial in range(60):
        along = square[1] + t * square[2]
        length = np.sqrt(max(0.0, square[0] + t * (square[1] + along)) + floor * floor)
        slope, b, growth = along, offsets[0] + t * offsets[1], along / length
        for i in range(len(signs)):
            margin = signs[i] * (product[i] + t * change[i] + b) - radii[i] * length
            alpha = costs[i] * min(1.0, max(0.0, 0.5 + (1 - margin) * rate))
            slope += alpha * (radii[i] * growth - signs[i] * (change[i] + offsets[1]))
        first = first if trial else slope
        if not first < 0 or (abs(slope) < -0.1 * first and (slope <= 0 or slope < -0.01 * first)):
            return t
        if slope < 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        if high == np.inf:
            t = max(1.0, 2 * t)
        else:  # the secant, kept off the bracket's ends
            t = low + (high - low) * min(0.95, max(0.1, low_slope / (low_slope - high_slope)))
    return low
