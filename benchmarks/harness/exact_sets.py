"""Each row's set in 100-digit arithmetic, from the caller's own numbers. Nothing here is rmm's."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

Exact: TypeAlias = Any  # a Decimal, or a NumPy array of them
ZERO: Exact = Decimal(0)
ONE: Exact = Decimal(1)
_NOTHING = Decimal("1e-80")  # a share that is only this arithmetic's own rounding


def exact(values: Any) -> Exact:
    """The very numbers that these floats are."""
    return np.frompyfunc(Decimal, 1, 1)(np.asarray(values, dtype=float).astype(object))


def norm(v: Exact, order: float | Decimal) -> Decimal:
    if order == np.inf:
        return np.abs(v).max()
    if order in (1, 2):
        return np.abs(v).sum() if order == 1 else (v @ v).sqrt()
    return (np.abs(v) ** Decimal(order)).sum() ** (1 / Decimal(order))


@dataclass(frozen=True)
class Stated:
    """Sets as a user states them. Every array is 2-D and broadcasts against X, but for ``cov``."""

    order: float = 2.0
    below: Any = None  # radii or bars
    above: Any = None  # of a lopsided box
    clip: Any = None  # (low, high)
    cov: Any = None  # (1, p, p) or (n, p, p)
    custom: bool = False  # whether a ball of order 1, 2 or ∞ is to be written out in cvxpy
    budget: float | None = None  # how many of a box's bars may be used at once


class Bars:
    """Row i lies in centre_i + bars_i ⊙ z, for z in the unit ball of some order and any budget."""

    def __init__(self, X: Exact, stated: Stated) -> None:
        down = exact(stated.below)
        up = down if stated.above is None else exact(stated.above)
        if stated.clip is not None:
            low, high = map(exact, stated.clip)
            down, up = np.minimum(down, X - low), np.minimum(up, high - X)
        self.centres = X if up is down else X + (up - down) / 2
        self._bars, self._order = (up + down) / 2, stated.order
        k = Decimal(np.inf if stated.budget is None else stated.budget)
        self._budget = k if 1 < k < X.shape[1] else None
        if k <= 1:  # no single bar can then be exceeded, which leaves a diamond
            self._bars, self._order = k * self._bars, 1
        q = Decimal(self._order)
        self._dual_order = {1: np.inf, np.inf: 1}.get(self._order) or q / (q - 1)

    def _into_set(self, z: Exact) -> Exact:
        z = z / max(ONE, norm(z, self._order))
        return z if self._budget is None else z / max(ONE, norm(z, 1) / self._budget)

    def reach(self, w: Exact) -> Exact:
        if self._budget is not None:  # by LP duality: the least k t + Σ max(0, term − t) over t ≥ 0
            k, terms = self._budget, np.abs(self._bars * w)
            return np.array(
                [
                    min(k * t + np.maximum(ZERO, row - t).sum() for t in (ZERO, *row))
                    for row in terms
                ]
            )
        if self._bars.shape[1] == 1:
            return self._bars[:, 0] * norm(w, self._dual_order)
        return np.array([norm(row, self._dual_order) for row in self._bars * w])

    def pushes(self, rows: Any, alpha: Exact, v: Exact, hints: list[Any]) -> list[Exact]:
        """Sums Σ α_i z_i of allowed moves: from each hint, and the nearest to v if known."""
        bars = np.broadcast_to(self._bars, (len(self.centres), self._bars.shape[1]))[rows]
        totals = []
        for hint in hints:
            moves = np.array([self._into_set(z) for z in exact(hint)])
            totals.append(alpha @ (bars * moves))
        projects = self._order == np.inf or (1 in self._bars.shape and self._order in (1, 2))
        if projects and self._budget is None:
            totals.append(_nearest(np.broadcast_to(alpha @ bars, v.shape), v, self._order))
        return totals


class Ellipsoids:
    """Row i lies in x_i + L_i z with ‖z‖₂ ≤ 1, where L_i is the Cholesky factor of its cov."""

    def __init__(self, X: Exact, stated: Stated) -> None:
        self.centres, self._cov = X, exact(stated.cov)

    def reach(self, w: Exact) -> Exact:
        return np.array([max(ZERO, w @ cov @ w).sqrt() for cov in self._cov])

    def pushes(self, rows: Any, alpha: Exact, v: Exact, hints: list[Any]) -> list[Exact]:
        """Here a hint is in the units of X, since another square root would read it otherwise."""
        shared = len(self._cov) == 1
        roots = [_cholesky(cov) for cov in (self._cov if shared else self._cov[rows])]
        totals = []
        for steps in map(exact, hints):
            inside = [_within(roots[0 if shared else i], step) for i, step in enumerate(steps)]
            totals.append(alpha @ np.broadcast_to(inside, (len(alpha), len(v))))
        variances = np.diagonal(self._cov, axis1=1, axis2=2)
        if 1 in variances.shape and np.count_nonzero(self._cov) == np.count_nonzero(variances):
            bars = np.broadcast_to(np.sqrt(variances), self.centres.shape)  # plain error bars
            totals.append(_nearest(alpha @ bars[rows], v, 2))
        return totals


def _nearest(extent: Exact, v: Exact, order: float) -> Exact:
    """The point extent ⊙ z nearest to v, for z in the unit ball of order 1, 2 or ∞."""
    if order == np.inf:
        return np.minimum(np.maximum(v, -extent), extent)
    total, free = v * ZERO, (extent > 0) & (v != 0)
    e, size = extent[free], np.abs(v[free])
    if not free.any() or norm(size / e, order) <= 1:
        return np.where(free, v, total)
    z = _onto_ellipsoid(e, size) if order == 2 else _onto_diamond(e, size)
    total[free] = np.sign(v[free]) * e * z / max(ONE, norm(z, order))
    return total


def _onto_ellipsoid(e: Exact, size: Exact) -> Exact:
    """z = e·size/(e² + λ) of length 1, by Newton's method on λ."""
    multiplier = max(ZERO, (e * (size - e)).max())
    for _ in range(200):
        z = e * size / (e * e + multiplier)
        if (length := norm(z, 2)) <= 1 + _NOTHING:
            break
        multiplier += (length - 1) * length**2 / (z @ (z / (e * e + multiplier)))
    return z


def _onto_diamond(e: Exact, size: Exact) -> Exact:
    """z = max(0, e·size − λ)/e² that sums to 1."""
    order = np.argsort(-e * size)
    level = ((np.cumsum((size / e)[order]) - 1) / np.cumsum((1 / (e * e))[order])).max()
    return np.maximum(ZERO, e * size - level) / (e * e)


def _cholesky(cov: Exact) -> list[tuple[int, Exact]]:
    """The factor's columns with their pivots, largest share of variance first."""
    rest, variances, columns = cov, np.where(cov.diagonal() > 0, cov.diagonal(), ONE), []
    while (shares := rest.diagonal() / variances).max() > _NOTHING:
        pivot = int(shares.argmax())
        column = rest[pivot] / rest[pivot, pivot].sqrt()
        rest = rest - np.outer(column, column)
        columns.append((pivot, column))
    return columns


def _within(root: list[tuple[int, Exact]], step: Exact) -> Exact:
    """A point of the ellipsoid, which is the step itself if that is one."""
    point, squares = step * ZERO, ZERO
    for pivot, column in root:
        z = (step[pivot] - point[pivot]) / column[pivot]
        point, squares = point + z * column, squares + z * z
    return point / max(ONE, squares.sqrt())
