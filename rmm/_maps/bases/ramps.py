"""A piecewise-linear function of each column, as a linear function of ramps.

On knots t_0 < … < t_K, ramp k rises from 0 at t_k to 1/√K at t_{k+1}. So ‖w‖² is the mean squared
slope of each function over the quantile scale, and no column needs scaling.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._model.sets import Placed, Region, Uncertainty
from ..._model.sets.axes import CellBars
from ..._model.sets.maximum import Maximum
from ..._support.types import Floats, Indices
from .base import AdditiveBasis

_FORMED_WHOLE = 2**22  # entries; below this, BLAS on the whole matrix beats working it out anew


@dataclass(frozen=True, eq=False)
class RampBasis(AdditiveBasis):
    knots: Floats  # every column's, end to end
    counts: Indices  # how many each column has; a constant one has one knot, and one idle ramp

    kind = "ramps"

    @staticmethod
    def fit(region: Region, counted: Indices | slice, n_ramps: int) -> RampBasis:
        """Knots at quantiles of the distinct ends of the intervals, within the data's range.

        Plain quantiles would be wasted on a value that most rows share, and even spacing on the
        empty part of a heavy tail.
        """
        knots = []
        for seen, low, high in zip(
            *(a[counted].T for a in (region.points, *region.bounds)), strict=True
        ):
            seen = seen[np.isfinite(seen)] if np.isfinite(seen).any() else np.zeros(1)
            span = seen.min(), seen.max()
            ends = np.union1d(np.clip(np.union1d(low, high), *span), span)
            if len(ends) > n_ramps + 1:
                ends = np.unique(np.quantile(ends, np.linspace(0, 1, n_ramps + 1)))
            knots.append(ends)
        return RampBasis(np.concatenate(knots), np.array([len(own) for own in knots]))

    @cached_property
    def knots_by_column(self) -> list[Floats]:
        return np.split(self.knots, np.cumsum(self.counts)[:-1])

    @cached_property
    def n_ramps(self) -> Indices:
        return np.maximum(self.counts - 1, 1)

    def width(self, p: int) -> int:
        fits = self.counts.shape == (p,) and self.counts.min() > 0
        if not fits or self.knots.shape != (self.counts.sum(),):
            raise ValueError(f"The knots are not those of {p} features.")
        if not all((np.diff(knots) > 0).all() for knots in self.knots_by_column):
            raise ValueError("The knots of a feature do not rise.")
        return int(self.n_ramps.sum())

    def sources(self, p: int) -> Indices:
        return np.repeat(np.arange(p), self.n_ramps)

    def curves(self, w: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """Each column that has any effect, with its knots and its function's values there."""
        for column in np.unique(self.sources(len(self.counts))[w != 0]).tolist():
            yield column, self.corners(column), self._values(column, w)

    def corners(self, column: int) -> Floats:
        return self.knots_by_column[column]

    def effect(self, x: Floats, column: int, w: Floats) -> Floats:
        return np.interp(x, self.corners(column), self._values(column, w))

    def _values(self, column: int, w: Floats) -> Floats:
        first = self.n_ramps[:column].sum()
        rises = w[first : first + self.counts[column] - 1] / np.sqrt(self.n_ramps[column])
        return np.concatenate([[0.0], np.cumsum(rises)])

    def scores(self, X: Floats, weights: Floats) -> Floats:
        scores = np.zeros((len(weights), len(X)))
        for total, w in zip(scores, weights, strict=True):
            for column, knots, values in self.curves(w):
                total += np.interp(X[:, column], knots, values)
        return scores.T

    def positions(self, X: Floats) -> Floats:
        """Each cell on the scale on which its column's knots are 0, 1, …, K: shape (p, n)."""
        positions = np.empty(X.shape[::-1])
        for column, knots in enumerate(self.knots_by_column):
            positions[column] = np.interp(X[:, column], knots, np.arange(len(knots)))
        return positions

    def least(self, region: Region, w: Floats) -> Floats:
        total = np.zeros(len(region.points))
        for column, knots, values in self.curves(w):
            total += _minimum(region, column, knots, values)[1]
        return total

    def attacks(self, region: Region, w: Floats) -> Iterator[Floats]:
        X = region.points
        secants, target = np.zeros(X.shape), np.array(X, dtype=np.float64)
        for column, knots, values in self.curves(w):
            spot, least = _minimum(region, column, knots, values)
            start = np.clip(X[:, column], knots[0], knots[-1])
            falls = np.flatnonzero((drop := np.interp(start, knots, values) - least) > 0)
            target[falls, column] = spot[falls]
            secants[falls, column] = drop[falls] / (start - spot)[falls]
        yield region.lowest(secants, target)

    def placed(self, region: Region) -> Placed:
        """Ramps rise, so an interval goes into the box between the ramps of its ends.

        That is cautious only where a function turns within the interval.
        """
        from .ramp_rows import RampRows

        low, high = map(self.positions, region.bounds)
        centres, bars = (RampRows(low, high, self.n_ramps, sign) for sign in (1.0, -1.0))
        (n, p), small = centres.shape, centres.shape[0] * centres.shape[1] <= _FORMED_WHOLE
        sets = Uncertainty.none((n, p))
        if (low != high).any():
            axes = CellBars(bars.whole() if small else bars)
            sets = Uncertainty(Maximum(), np.broadcast_to(1.0, (n,)), axes, p)
        return Placed(centres.whole() if small else centres, sets)


def _minimum(region: Region, column: int, knots: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Where a function is least on each interval, and its value: at an end, or in a valley."""
    low, high = (np.clip(end[:, column], knots[0], knots[-1]) for end in region.bounds)
    at_low, at_high = np.interp(low, knots, values), np.interp(high, knots, values)
    spot, least = np.where(at_low <= at_high, low, high), np.minimum(at_low, at_high)
    for k in 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:])):
        deeper = (low < knots[k]) & (knots[k] < high) & (values[k] < least)
        spot[deeper], least[deeper] = knots[k], values[k]
    return spot, least
