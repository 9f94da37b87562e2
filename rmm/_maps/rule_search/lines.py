"""Rough linear classifiers on some rows, whose weights become the directions of rules.

They are only proposals: the search judges each by its exact range over every row's set. So all
sets are modelled alike here, as a norm of each cell's extent times its weight.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._model.sets import Region
from ..._support.types import Floats, Indices
from .kernels import KNEE, WIDTH

_CORNER = 0.01  # |w| is rounded off below this size
_ORDERS = np.geomspace(1, 32, 11)  # the last stands in for the largest entry, which is ℓ1's dual
_PROBED_ROWS = 50
_VAST, _RESOLVED = 1e50, 1e-9


def can_be_summed(X: Floats) -> np.ndarray:
    """Which columns neither overflow a sum, as the logarithm of 0 does, nor swamp its digits."""
    low, high = X.min(axis=0), X.max(axis=0)
    sizes = np.maximum(-low, high)
    return (sizes > 1 / _VAST) & (sizes < _VAST) & (high > low + _RESOLVED * sizes.clip(0, _VAST))


class Line(NamedTuple):
    """In standard units."""

    w: Floats  # (p,)
    pivot: Floats  # (p,): a point on its boundary, among the rows


@dataclass(frozen=True, eq=False)
class StandardRows:
    """Rows of two classes in standard units, with the model of their sets."""

    centres: Floats  # (n, p)
    extents: Floats  # (n, p): half of each cell's interval
    y: Indices  # (n,): ±1
    costs: Floats  # (n,)
    signs: Floats  # (p,), as in ``monotonic_cst``
    means: Floats  # (p,)
    scales: Floats  # (p,): infinite for a column that never varies, or is left out
    order: float  # of the norm
    correlations: Floats | None  # (p, p): of the errors, if they have any; the order is then 2

    @staticmethod
    def of(
        region: Region, y: Indices, costs: Floats, signs: Floats, left_out: Indices
    ) -> StandardRows:
        """A bar that is far longer than its column's range and its other bars is cut short."""
        probed = np.arange(0, len(y), 1 + len(y) // _PROBED_ROWS)
        is_used = ~np.isin(np.arange(len(signs)), left_out)
        X, low, high = (np.where(is_used, cells, 0.0) for cells in (region.points, *region.bounds))
        ranges, typical = np.ptp(X, axis=0), np.median((high - low)[probed], axis=0)
        longest = ranges + np.nan_to_num(typical, posinf=0)
        low, high = np.maximum(low, X - longest), np.minimum(high, X + longest)
        centres, extents, shares = (low + high) / 2, (high - low) / 2, costs / costs.sum()
        centres -= (means := shares @ centres)
        scales = np.sqrt(shares @ (centres**2 + extents**2))
        scales[(ranges == 0) | (scales == 0)] = np.inf
        shape = _shape(region.take(probed))
        standard = centres / scales, extents / scales
        return StandardRows(*standard, y, costs, signs, means, scales, *shape)

    def part(self, rows: Indices, costs: Floats) -> StandardRows:
        centres, extents = self.centres[rows], self.extents[rows]
        return replace(self, centres=centres, extents=extents, y=self.y[rows], costs=costs)

    def line(self, max_columns: int, steps: int, reach: float = 1.0) -> Line:
        """A robust line against ``reach`` times the sets, on the columns that matter most."""
        mean, w = self.costs @ self.centres / self.costs.sum(), np.zeros(len(self.signs))
        X, extents = self.centres - mean, reach * self.extents
        w[:], b = self._solve(X, extents, self.correlations, self.signs, steps)
        if np.count_nonzero(w) > max_columns:
            kept, w = np.argsort(-abs(w).round(9), kind="stable")[:max_columns], 0 * w
            among = None if self.correlations is None else self.correlations[np.ix_(kept, kept)]
            w[kept], b = self._solve(X[:, kept], extents[:, kept], among, self.signs[kept], steps)
        return Line(w, mean - b * w / (w @ w + 1e-100))

    def _solve(
        self,
        X: Floats,
        extents: Floats,
        correlations: Floats | None,
        signs: Floats,
        steps: int,
    ) -> tuple[Floats, float]:
        """Some steps of L-BFGS on the search's own smoothed hinge, with C = 1."""
        from scipy.optimize import Bounds, minimize

        y, costs, q, total = self.y, self.costs, self.order, self.costs.sum()
        powers = extents**q

        def objective(line: Floats) -> tuple[float, Floats]:
            w, b = line[:-1], line[-1]
            if correlations is None:
                sizes = np.hypot(w, _CORNER) - _CORNER
                reaches = (powers @ sizes**q + 1e-100) ** (1 / q)
                pushes, by_column = powers, sizes ** (q - 1) * w / (sizes + _CORNER)
            else:
                pushes, by_column = (extents * w) @ correlations * extents, np.ones(1)
                reaches = np.sqrt(abs(pushes @ w) + 1e-12)
            depths = np.maximum(KNEE - y * (X @ w + b) + reaches, 0)
            slopes = np.minimum(depths / WIDTH, 1)
            alpha = costs * slopes
            value = alpha @ (depths - slopes * WIDTH / 2) + w @ w / 2
            gradient = alpha * reaches ** (1 - q) @ pushes * by_column - alpha * y @ X + w
            # Rounded, or the steps would magnify last bits that differ between processors.
            return round(value / total, 8), np.round(np.append(gradient, -alpha @ y) / total, 7)

        signs = np.append(signs, 0)
        bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
        line = minimize(
            objective,
            np.zeros(len(signs)),
            method="L-BFGS-B",
            jac=True,
            bounds=bounds if signs.any() else None,
            options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-5},
        ).x
        return line[:-1], line[-1]


def _shape(region: Region) -> tuple[float, Floats | None]:
    """The order and the correlations that best describe the sets of a few rows."""
    if region.is_box:
        return 1.0, None
    if region.ball is not None and region.ball[0] == 2 and region.bars is not None:
        return 2.0, None
    with np.errstate(invalid="ignore"):
        extents = np.subtract(*region.bounds[::-1]) / 2
    if not len(rows := np.flatnonzero(np.isfinite(extents).all(axis=1) & extents.any(axis=1))):
        return 2.0, None
    region, extents = region.take(rows), extents[rows]
    if not (sets := region.placed().sets).axes.diagonal:
        factors = sets.axes.factors(extents.shape[1]).reshape(-1, extents.shape[1])
        lengths = np.linalg.norm(factors, axis=0)
        factors = factors / np.where(lengths > 0, lengths, 1)
        return 2.0, factors.T @ factors
    # The order at which the model is right about a sum to which all columns add alike.
    typical = np.median(extents, axis=0)
    w = np.divide(1, typical, out=np.zeros(len(typical)), where=typical > 0)
    reaches = np.subtract(*region.spans(w[None])[::-1])[:, 0] / 2
    with np.errstate(over="ignore"):
        norms = [np.linalg.norm(extents * w, q, axis=1) for q in _ORDERS]
    misses = np.median(abs(norms - reaches), axis=1)
    return float(_ORDERS[np.argmin(misses)]), None
