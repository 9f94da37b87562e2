"""Newton's method on the soft margin with its hinge rounded off over margins within μ of 1.

The loss's slope is then α = C·clip(½ + (1 − m)/2μ, 0, 1), and only the rows in that band enter
the Hessian. The band narrows whenever a step is short beside it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant
from ..._certificate.verdict import relative_gap
from ..._data.rows import add
from ..._model.problem import Problem
from ..._support.types import Floats, Matrix
from ..linalg import cholesky, solve_lower, solve_upper
from .smoothing import Smoothing, Tangent, reach

_NARROWING = 3.0


@dataclass(frozen=True)
class Point:
    """An iterate. Its intercept is for rows measured from ``centre``, which keeps digits."""

    w: Floats
    b: float
    width: float
    centre: Floats

    @property
    def offset(self) -> float:
        return self.b - float(self.centre @ self.w)

    def moved(self, dw: Floats, db: float, length: float) -> Point:
        return replace(self, w=self.w + length * dw, b=self.b + length * db)


class Path:
    """The iterate, with X·w and the sums that make up the gradient and Hessian there."""

    def __init__(self, problem: Problem, start: Point) -> None:
        self._problem, self._costs, sets = problem, problem.costs, problem.sets
        self._smoothing = Smoothing(sets, problem.shape)
        bars = sets.axes.widths(sets.norm, problem.shape[1])
        self._shared, self._cells = bars[0], None if sets.shared else bars
        self.settled = False  # whether the last step was short beside the band
        self._arrive(start, *self._measure(start, None))

    def undecided(self) -> int:
        """How many rows may yet end on either side of the hinge."""
        within = self.point.width * (1 if self.settled else 3)
        return int(np.count_nonzero(np.abs(self.margins - 1) < within))

    @property
    def collapsed(self) -> bool:
        """Whether the iterate is heading for w = 0."""
        return float(np.ptp(self._product)) < 1e-3

    @property
    def gap(self) -> float:
        """An estimate, with no pass over X, of what the judge would find."""
        problem, point = self._problem, self.point
        v, extent, _, (total, tilt) = self._sums
        v = v - tilt * point.centre
        distance = np.linalg.norm(v - extent * problem.sets.norm.nearest(extent, v))
        margins = problem.signs * (self._product + point.offset) - problem.sets.reach(point.w)
        upper = min(
            constant(problem).nominal, problem.loss.objective(problem.penalty, point.w, margins)
        )
        imbalance = abs(tilt) / upper * problem.fit_intercept
        return relative_gap(total - distance**2 / 2, upper) + imbalance

    def candidate(self) -> Candidate:
        return Candidate(self.point.w, self._costs * _shares(self.margins, self.point.width))

    def step(self) -> None:
        """One damped step; on streamed rows, one pass if the full step is good and two if not."""
        point, rows, sums = self.point, self._problem.rows, None
        dw, db, spread = self._direction()
        self.settled = spread < 0.5 * point.width
        width = point.width / (_NARROWING if self.settled else 1)
        if rows.streamed:
            full = replace(point.moved(dw, db, 1), width=width)
            product, sums = self._measure(full, None)
            change = product - self._product
        else:
            change = rows.dot(dw)
        length = _line_search(partial(self._slope, dw, db, change))
        if sums is not None and length > 0.6:
            self._arrive(full, product, sums)
            return
        self.settled = self.settled and length < 3
        point = replace(point.moved(dw, db, length), width=width if self.settled else point.width)
        self._arrive(point, *self._measure(point, self._product + length * change))

    def _arrive(self, point: Point, product: Floats, sums: tuple) -> None:
        self.point, self._product, self._sums = point, product, sums
        self.margins = self._margins(point, product, self._smoothing.at(point.w, point.width))

    def _margins(self, point: Point, product: Floats, tangent: Tangent) -> Floats:
        margins = self._problem.signs * (product + point.offset)
        margins -= reach(self._problem.sets.radii, self._cells, tangent)
        return margins

    def _measure(self, point: Point, product: Floats | None) -> tuple[Floats, tuple]:
        problem, sets = self._problem, self._problem.sets
        tangent = self._smoothing.at(point.w, point.width)
        task = partial(_sums, point=point, tangent=tangent, shared=self._shared)
        vectors = problem.signs, self._costs, sets.radii, *([] if sets.shared else [self._cells])
        if product is None or problem.rows.streamed:
            return problem.rows.dot_and(point.w, task, add, *vectors)
        return product, problem.rows.fold(task, add, product, *vectors)

    def _slope(self, dw: Floats, db: float, change: Floats, length: float) -> float:
        """The objective's derivative along (dw, db), this far along it."""
        point = self.point.moved(dw, db, length)
        tangent = self._smoothing.at(point.w, point.width)
        margins = (
            self._margins(point, self._product + length * change, tangent)
            if length
            else self.margins
        )
        alpha = self._costs * _shares(margins, point.width)
        pull = point.w + self._problem.sets.total_extent(alpha) * tangent.move
        alpha *= self._problem.signs
        return float(pull @ dw - alpha @ change - alpha.sum() * (db - point.centre @ dw))

    def _direction(self) -> tuple[Floats, float, float]:
        """The Newton step, and the root mean square change that it makes to the band's margins."""
        (v, extent, gram, (_, tilt)), point = self._sums, self.point
        p, tangent = len(point.w), self._smoothing.at(point.w, point.width)
        gradient = np.append(point.w + extent * tangent.move - v + tilt * point.centre, -tilt)
        hessian, band_weight = gram.copy(), gram[p, p]
        hessian[:p, :p] += np.eye(p) + self._smoothing.hessian(tangent, extent)
        hessian[p, p] = band_weight or abs(tilt) / 10 or 1.0  # an empty band leaves b no curvature
        size, step = p + self._problem.fit_intercept, np.zeros(p + 1)
        hessian, diagonal = hessian[:size, :size], np.diag(np.abs(hessian.diagonal()[:size]))
        for damping in 10.0 ** np.arange(-14, 3, 2):
            if (factor := cholesky(hessian + damping * diagonal)) is not None:
                step[:size] = -solve_upper(factor, solve_lower(factor, gradient[:size]))
                break
        if not band_weight:
            return step[:p], float(step[p]), np.inf if step.any() else 0.0
        return step[:p], float(step[p]), float(np.sqrt(abs(gradient @ step) / band_weight))


def _shares(margins: Floats, width: float) -> Floats:
    """α/C."""
    shares = (1 + width) - margins
    shares *= 0.5 / width
    return shares.clip(0, 1, out=shares)


def _sums(
    block: Matrix,
    first_row: int,
    product: Floats,
    signs: Floats,
    costs: Floats,
    radii: Floats,
    cells: Floats | None = None,
    *,
    point: Point,
    tangent: Tangent,
    shared: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Σ α y x; Σ α e; the Gram matrix of the band's gradients in (w, b); and Σα with y·α."""
    shares = _shares(signs * (product + point.offset) - reach(radii, cells, tangent), point.width)
    p = len(point.w)
    ids = np.flatnonzero((shares > 0) & (shares < 1))
    gram, step = np.zeros((p + 1, p + 1)), max(2**15 // p, 4 * p)
    for start in range(0, len(ids), step):
        near = ids[start : start + step]
        lifted = np.ones((len(near), p + 1))
        moves = (
            (radii[near] * signs[near])[:, None]
            * (shared if cells is None else cells[near])
            * tangent.move
        )
        moves += point.centre
        np.subtract(block[near], moves, out=lifted[:, :p])
        lifted *= np.sqrt(costs[near] / (2 * point.width))[:, None]
        gram += lifted.T @ lifted
    alpha = costs * shares
    signed = alpha * signs
    extent = (alpha @ radii) * shared if cells is None else (alpha * radii) @ cells
    return signed @ block, extent, gram, np.array([alpha.sum(), signed.sum()])


def _line_search(slope: Callable[[float], float]) -> float:
    """A length at which a convex function's slope has nearly vanished."""
    first = slope(0.0)
    if not first < 0:
        return 0.0
    low, low_slope, high, high_slope, length = 0.0, first, np.inf, 0.0, 1.0
    for _ in range(60):
        here = slope(length)
        if 0.2 * first < here < -0.05 * first:
            return length
        if here < 0:
            low, low_slope = length, here
        else:
            high, high_slope = length, here
        secant = min(0.95, max(0.1, low_slope / (low_slope - high_slope)))
        length = 2 * length if high == np.inf else low + (high - low) * secant
    return low
