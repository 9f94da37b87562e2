"""Where a column's function may bend: among the ends of the training rows' intervals."""

from __future__ import annotations

import numpy as np

from ..._support.types import ROUNDOFF, Floats, Indices

# Two ends are one if they are within rounding of each other. So are ends that are nearer than
# these shares of a bar, and of the mean gap between ends, as float32 data leave them.
_ROUNDINGS, _OF_A_BAR, _OF_A_GAP = 16, 1e-5, 1e-3


def quantile_knots(
    seen: Floats, low: Floats, high: Floats, sizes: Floats, groups: Indices | None, n_ramps: int
) -> Floats:
    """At most ``n_ramps + 1`` quantiles of the distinct ends, within the range of the values seen.

    Plain quantiles would be wasted on a value that most rows share, and even spacing on the empty
    part of a heavy tail. Each of the ``groups``, if there are any, has the same say. ``sizes`` are
    those of the numbers from which each row's ends were worked out.
    """
    # Most of an image's pixels repeat the row before, and sorting is the cost here.
    n, is_new = len(seen), np.r_[True, (low[1:] != low[:-1]) | (high[1:] != high[:-1])]
    finite = seen[np.isfinite(seen)]
    if groups is None:
        low, high, sizes = low[is_new], high[is_new], sizes[is_new]
    span = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    low, high = np.clip(low, *span), np.clip(high, *span)
    gap = (span[1] - span[0]) / n
    slack = _ROUNDINGS * ROUNDOFF * sizes + np.minimum(_OF_A_BAR * (high - low), _OF_A_GAP * gap)
    ends, places = _distinct(np.r_[low, high, span], np.r_[slack, slack, 0, 0])
    if len(ends) <= n_ramps + 1:
        return ends
    levels = np.linspace(0, 1, n_ramps + 1)
    if groups is None:
        return np.unique(np.quantile(ends, levels))
    say = np.zeros(len(ends))
    for group in np.flatnonzero(np.bincount(groups)):
        reached = np.zeros(len(ends), dtype=bool)
        reached[places[:-2].compress(np.tile(groups == group, 2))] = True
        say += reached / np.count_nonzero(reached)
    say += say.sum() * ROUNDOFF**0.5  # the ends of the range may belong to no row
    ranks = np.cumsum(say) - say / 2
    return np.unique(np.interp(levels, (ranks - ranks[0]) / (ranks[-1] - ranks[0]), ends))


def _distinct(values: Floats, slack: Floats) -> tuple[Floats, Indices]:
    """The values that differ by more than their slack, and each value's place among those."""
    order = np.argsort(values)
    values, slack = values[order], slack[order]
    reached = np.maximum.accumulate(values + slack)[:-1]
    ahead = np.minimum.accumulate((values - slack)[::-1])[::-1][1:]
    is_new = np.r_[True, reached < ahead]
    places = np.empty(len(values), dtype=np.intp)
    places[order] = np.cumsum(is_new) - 1
    return values[is_new], places
