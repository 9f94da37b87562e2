"""The one root finder, for line searches and for the intercept."""

from collections.abc import Callable
from math import inf

MOST_TRIALS = 60  # enough halvings to exhaust float64


def find_root(
    function: Callable[[float], tuple[float, float]],
    tolerance: float,
    first: float = 1.0,
    furthest: float = inf,
    resolution: float = 0.0,
) -> float:
    """Where a rising function, negative at 0, is within ``tolerance`` of zero; or ``furthest``.

    ``function`` gives its value and its derivative, which need only be rough. This is Newton's
    method within a bracket. Where the function jumps past zero, the bracket's low end is returned
    once the other is within the share ``resolution`` of it.
    """
    low, high, x = 0.0, inf, min(first, furthest)
    for _ in range(MOST_TRIALS):
        value, rate = function(x)
        if abs(value) <= tolerance or (value < 0 and x == furthest):
            return x
        low, high = (x, high) if value < 0 else (low, x)
        x = min(furthest, x - value / max(rate, abs(value) / (4 * x)))
        if not low < x < high:
            x = (low + high) / 2
        if not low < x < high or high - low <= resolution * low:
            break
    return low
