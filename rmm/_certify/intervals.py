"""Exact confidence bounds on a share (Clopper and Pearson, 1934), also for rows in groups."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from .._data.validation import check_real
from .._support.types import Floats, Indices

_RESAMPLES = 1000
_UNSEEN_GROUP = 0.25


def lower_bound(hits: Floats, misses: Floats, risk: float) -> Floats:
    """The true share is below this with a probability of at most ``risk``."""
    return np.where(hits > 0, betaincinv(np.where(hits > 0, hits, 1), misses + 1, risk), 0.0)


def interval(hits: Floats, misses: Floats, confidence: float) -> tuple[Floats, Floats]:
    risk = (1 - confidence) / 2
    return lower_bound(hits, misses, risk), 1 - lower_bound(misses, hits, risk)


def grouped_interval(hits: Floats, misses: Floats, confidence: float) -> tuple[Floats, Floats]:
    """``interval`` for k shares, from each group's counts: shape (groups, k).

    Resampling the groups gives each share's variance, and so the number of independent rows that
    would tell as much. The exact interval is then taken for that many (Korn and Graubard, 1998).
    Unlike the percentiles of the resamples, it does not shrink to a point at a share of 0 or 1.
    """
    from scipy.stats import bootstrap

    sizes, n_groups = hits + misses, len(hits)

    def shares_in(resamples: Indices, axis: int = -1) -> Floats:
        """From the groups of each of b resamples, (b, groups), to shape (k, b)."""
        lines = np.atleast_2d(resamples)
        cells = lines + n_groups * np.arange(len(lines))[:, None]
        copies = np.bincount(cells.ravel(), minlength=cells.size).reshape(resamples.shape).T * 1.0
        return (hits.T @ copies) / np.maximum(sizes.T @ copies, 1)

    every = np.arange(n_groups)
    options = {"n_resamples": _RESAMPLES, "batch": 1 + 2**20 // n_groups, "random_state": 0}
    resampled = bootstrap((every,), shares_in, method="percentile", **options)
    share, rows, counts = shares_in(every), sizes.sum(axis=0), np.count_nonzero(sizes, axis=0)
    # A sample may hold none of the rare groups that fail whole, and would then look too steady.
    # So a part of one such group is added, as large as the group of a typical row.
    typical = np.maximum((sizes**2).sum(axis=0) / np.maximum(rows, 1), 1)
    variance = (rows * resampled.standard_error) ** 2 + _UNSEEN_GROUP * typical**2
    if_independent = rows * share * (1 - share) + _UNSEEN_GROUP * typical
    # The variance is itself estimated, from the groups that have any such row.
    level = (1 + confidence) / 2
    trust = (counts > 1) * (ndtri(level) / stdtrit(np.maximum(counts - 1, 1), level)) ** 2
    worth = rows * np.minimum(trust * if_independent / variance, 1)
    return interval(worth * share, worth * (1 - share), confidence)


def check_share(value: Any, name: str, *, allow_one: bool = False) -> float:
    share = check_real(value, name, "a number such as 0.9")
    if not (0 < share < 1 or (allow_one and share == 1)):
        end = "at most" if allow_one else "below"
        raise ValueError(f"{name} must be above 0 and {end} 1, such as 0.9, not {value}.")
    return share
