"""A piecewise-linear function of each column, as a linear function of ramps.

On knots t_0 < … < t_K, ramp k rises from 0 at t_k to 1/√K at t_{k+1}. So ‖w‖² is the mean squared
slope of each function over the quantile scale, and no column needs scaling.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from ..._model.sets import CentredSets, Region, Uncertainty
from ..._model.sets.axes import CellBars
from ..._model.sets.maximum import Maximum
from ..._support.messages import Cell, Message, Option
from ..._support.types import Floats, Indices
from .base import AdditiveBasis
from .knots import quantile_knots
from .padded import PaddedRegion

MOST_IN_A_COLUMN, MOST_IN_ALL = 1_000, 2_000_000
_FORMED_WHOLE = 2**22  # entries; below this, BLAS on the whole matrix beats working it out anew
_GRID = 2.0**34  # positions are rounded to this, so that the solver sees one problem in any units
_TIE = 2.0**-42  # of the functions' total variation: a sum this near zero is zero but for rounding


@dataclass(frozen=True, eq=False)
class RampBasis(AdditiveBasis):
    knots: Floats  # every column's, end to end
    counts: Indices  # how many each column has; a constant one has one knot, and one idle ramp

    kind = "ramps"

    @staticmethod
    def fit(
        region: Region,
        counted: Indices | slice,
        n_ramps: int,
        groups: Indices | None,
        given: dict[int, Floats],
    ) -> RampBasis:
        """Knots at quantiles of the ``counted`` rows, in all but the columns that are ``given``."""
        knots, total = [], 0
        tables = (table[counted].T for table in (region.points, *region.bounds, region.sizes))
        for column, (*cells, sizes) in enumerate(zip(*tables, strict=True)):
            chosen = given.get(column)
            if chosen is None:
                seen, low, high = map(np.ascontiguousarray, cells)
                chosen = quantile_knots(seen, low, high, sizes, groups, n_ramps)
            knots.append(chosen)
            total += (count := len(chosen) - 1)
            if count > MOST_IN_A_COLUMN or total > MOST_IN_ALL:
                fault = Message(f"Ramps would make {count:,} ramps of ", Cell(column=column))
                limits = f"The limits are {MOST_IN_A_COLUMN:,} a column and {MOST_IN_ALL:,} in all."
                cure = Message(" Lower ", Option("n_ramps"), ": 8 to 32 are usually enough.")
                raise ValueError(Message(fault, f", and {total:,} up to there. ", limits, cure))
        return RampBasis(np.concatenate(knots), np.array([*map(len, knots)]))

    @cached_property
    def knots_by_column(self) -> list[Floats]:
        return np.split(self.knots, np.cumsum(self.counts)[:-1])

    @cached_property
    def n_ramps(self) -> Indices:
        return np.maximum(self.counts - 1, 1)

    @cached_property
    def _firsts(self) -> Indices:
        return np.cumsum(self.n_ramps) - self.n_ramps

    def width(self, p: int) -> int:
        fits = self.counts.shape == (p,) and self.counts.min() > 0
        if not fits or self.knots.shape != (self.counts.sum(),):
            raise ValueError(f"The knots are not those of {p} features.")
        rise = all((np.diff(knots) > 0).all() for knots in self.knots_by_column)
        if not rise or not np.isfinite(self.knots).all():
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
        first = self._firsts[column]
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
        positions *= _GRID
        return np.divide(np.rint(positions, out=positions), _GRID, out=positions)

    def rounding(self, weights: Floats) -> Floats:
        return _TIE * (abs(weights) @ np.repeat(self.n_ramps**-0.5, self.n_ramps))

    def least(self, region: PaddedRegion, weights: Floats) -> Floats:
        exact = region.exact
        if exact.ball is not None:
            falls = [self._fall_in_ball(exact, w, region.slack) for w in weights]
            return self.scores(exact.points, weights) - np.column_stack(falls)
        totals = np.zeros((len(weights), len(exact.points)))
        for total, w in zip(totals, weights, strict=True):
            for column, knots, values in self.curves(w):
                total += _minimum(region.bounds, column, knots, values)[1]
        return totals.T

    def falls(self, region: Region, w: Floats) -> Floats:
        X, falls = region.points, np.zeros(region.points.shape)
        for column, knots, values in self.curves(w):
            least = _minimum(region.bounds, column, knots, values)[1]
            falls[:, column] = np.interp(X[:, column], knots, values) - least
        return np.maximum(falls, 0.0)

    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        X = region.points
        targets = np.array([X] * (1 if region.ball is None else 2), dtype=np.float64)
        if region.ball is None:
            for column, knots, values in self.curves(w):
                targets[0, :, column] = _minimum(region.bounds, column, knots, values)[0]
        else:
            self._fall_in_ball(region, w, 0.0, targets)
        for target in targets:
            secants = np.zeros(X.shape)
            for column, knots, values in self.curves(w):
                start, spot = np.clip([X[:, column], target[:, column]], knots[0], knots[-1])
                drop = np.interp(start, knots, values) - np.interp(spot, knots, values)
                secants[drop > 0, column] = drop[drop > 0] / (start - spot)[drop > 0]
            yield region.lowest(secants, np.where(secants != 0, target, X))

    def _fall_in_ball(
        self, region: Region, w: Floats, slack: Floats | float, spots: Floats | None = None
    ) -> Floats:
        """At most how far the weighted sum falls within each row's ball."""
        from .ramps_in_balls import falls_in_balls

        sloped = [curve for curve in self.curves(w) if len(curve[1]) > 1]
        if not sloped:
            return np.zeros(len(region.points))
        columns, knots, values = zip(*sloped, strict=True)
        starts = np.cumsum([0, *map(len, knots)])
        curves = np.array(columns), starts, np.concatenate(knots), np.concatenate(values)
        order, extents = cast(tuple[float, Floats], region.ball)
        X, low, high, extents, slack = (
            np.require(np.broadcast_to(table, region.points.shape), np.float64, ["C", "W"])
            for table in (region.points, *region.bounds, extents, slack)
        )
        spots = np.empty((0, 0, 0)) if spots is None else spots
        return falls_in_balls(X, low, high, extents, slack, float(order), curves, spots)

    def placed(self, region: Region) -> CentredSets:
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
        return CentredSets(centres.whole() if small else centres, sets)


def _minimum(
    bounds: tuple[Floats, Floats], column: int, knots: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Where a function is least on each interval, and its value: at an end, or in a valley."""
    low, high = (np.clip(end[:, column], knots[0], knots[-1]) for end in bounds)
    at_low, at_high = np.interp(low, knots, values), np.interp(high, knots, values)
    spot, least = np.where(at_low <= at_high, low, high), np.minimum(at_low, at_high)
    for k in 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:])):
        deeper = (low < knots[k]) & (knots[k] < high) & (values[k] < least)
        spot[deeper], least[deeper] = knots[k], values[k]
    return spot, least
