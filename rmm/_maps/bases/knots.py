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
    every_end = np.r_[low, high, span]
    is_distinct = _is_distinct(every_end, np.r_[slack, slack, 0, 0])
    ends = np.sort(every_end).compress(is_distinct)
    if len(ends) <= n_ramps + 1:
        return ends
    ranks = np.arange(len(ends), dtype=np.float64)
    if groups is not None:
        in_order = np.r_[groups, groups, -1, -1][np.argsort(every_end)]
        ranks = _balanced_ranks(in_order, np.cumsum(is_distinct) - 1)
    return np.unique(np.interp(np.linspace(ranks[0], ranks[-1], n_ramps + 1), ranks, ends))


def _is_distinct(values: Floats, slack: Floats) -> np.ndarray:
    """Which values, once sorted, differ from all before them by more than the slack of both.

    The intervals of that slack leave a gap wherever as many have closed as have opened.
    """
    return np.r_[True, np.sort(values + slack)[:-1] < np.sort(values - slack)[1:]]


def _balanced_ranks(groups: Indices, places: Indices) -> Floats:
    """A rank for each distinct end, from the group (or −1) and the place of every end."""
    say = np.zeros(places[-1] + 1)
    for group in np.flatnonzero(np.bincount(groups + 1)[1:]):
        reached = np.zeros(len(say), dtype=bool)
        reached[places.compress(groups == group)] = True
        say += reached / np.count_nonzero(reached)
    say += say.sum() * ROUNDOFF**0.5  # the ends of the range may belong to no row
    return np.cumsum(say) - say / 2
