"""How far to go along a step. No trial costs a pass over X."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..._support.types import ROUNDOFF
from .iterate import Iterate

_SECANTS = 4  # they are enough where many rows are in the band
_SECTIONS = 12  # they find the length to about a hundredth


def line_search(
    here: Iterate, full: Iterate, slope: float, extends: bool
) -> tuple[Iterate | None, float]:
    """Armijo's rule. Near the optimum values are rounding noise, and the full step stands."""
    problem, best, length = here.problem, full, 1.0
    noise = 100 * ROUNDOFF * here.value
    while not best.value <= here.value + 1e-2 * length * slope + noise:
        excess = best.value - here.value - length * slope
        length *= float(np.clip(np.nan_to_num(-length * slope / (2 * excess)), 0.1, 0.5))
        if length < 1e-12:
            return None, length
        best = here.toward(full, length)
    if length < 1:
        best, length = _least(here, full, length, best)
    # A parabola falls by half its slope. Much more shows a loss that flattens out ahead.
    if extends and length == 1 and full.value + noise < here.value + 0.58 * slope:
        while (further := here.toward(full, 2 * length)).value < best.value:
            best, length = further, 2 * length
    if not problem.rows.streamed or best is full:
        return best, length
    return full if length == 2 else Iterate.at(problem, best.point), length


def _least(here: Iterate, full: Iterate, length: float, best: Iterate) -> tuple[Iterate, float]:
    """Golden section. The least value lies past the rows that stop the step, which then bend."""
    low, high = 0.0, min(1.0, 10 * length)
    for _ in range(_SECTIONS):
        trial = length + 0.382 * max(high - length, low - length, key=abs)
        if (other := here.toward(full, trial)).value < best.value:
            best, length, trial = other, trial, length
        low, high = (trial, high) if trial < length else (low, trial)
    return best, length


def level_length(slope: Callable[[float], float], furthest: float) -> float:
    """A length at which a convex function's slope has nearly vanished."""
    first = slope(0.0)
    if not first < 0:
        return 0.0
    low, low_slope, high, high_slope, length = 0.0, first, np.inf, 0.0, 1.0
    for trial in range(60):
        here = slope(length)
        if here < -0.05 * first and (0.2 * first < here or length == furthest):
            return length
        if here < 0:
            low, low_slope = length, here
        else:
            high, high_slope = length, here
        if high - low < 0.01 * low:  # the least value is at a kink
            break
        secant = min(0.95, max(0.1, low_slope / (low_slope - high_slope)))
        if trial >= _SECANTS:  # the slope is nearly a step, along which secants crawl
            secant = 0.5 if low else 0.1
        length = 2 * length if high == np.inf else low + (high - low) * secant
    return low
