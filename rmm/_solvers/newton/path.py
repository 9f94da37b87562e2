"""Newton's method on the soft margin with its hinge rounded off over margins within μ of 1.

The loss's slope is then α = C·clip(½ + (1 − m)/2μ, 0, 1), and only the rows in that band enter
the Hessian. The band narrows whenever a step is short beside it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant
from ..._certificate.verdict import relative_gap
from ..._model.problem import Problem
from ..._support.types import Floats
from .curvature import damped_solve
from .smoothing import Smoothing
from .sweep import Point, Sums, bars_of, sweep

_NARROWING = 3.0


class Path:
    """The iterate, with X·w and the sums that make up the gradient and Hessian there."""

    def __init__(self, problem: Problem, start: Point, width: float) -> None:
        self._problem, self._costs, self._bars = problem, problem.costs, bars_of(problem)
        self._smoothing = Smoothing(problem.sets, problem.shape)
        self.settled = False  # whether the last step was short beside the band
        self._arrive(start, width, *self._measure(start, width))

    def undecided(self) -> int:
        """How many rows may yet end on either side of the hinge."""
        within = self.width * (1 if self.settled else 3)
        return int(np.count_nonzero(np.abs(self.margins - 1) < within))

    @property
    def collapsed(self) -> bool:
        """Whether the iterate is heading for w = 0."""
        return float(np.ptp(self._product)) < 1e-3

    @property
    def gap(self) -> float:
        """An estimate, with no pass over X, of what the judge would find."""
        problem, point, (v, extent, total, tilt, _) = self._problem, self.point, self._sums
        distance = np.linalg.norm(v - extent * problem.sets.norm.nearest(extent, v))
        reach = self._reach if self._bars.streamed else problem.sets.reach(point.w)
        margins = self._margins(point, self._product, reach)
        upper = min(
            constant(problem).nominal, problem.loss.objective(problem.penalty, point.w, margins)
        )
        imbalance = abs(tilt) / upper * problem.fit_intercept
        return relative_gap(total - distance**2 / 2, upper) + imbalance

    def candidate(self) -> Candidate:
        return Candidate(self.point.w, self._costs * _shares(self.margins, self.width))

    def step(self) -> None:
        """One damped step; on streamed rows, one pass if the full step is good and two if not."""
        point, rows, sums, reach = self.point, self._problem.rows, None, self._reach
        dw, db, spread = self._direction()
        self.settled = spread < 0.5 * self.width
        width = self.width / (_NARROWING if self.settled else 1)
        if rows.streamed:
            product, reach, sums = self._measure(full := point.moved(dw, db, 1), width)
            change = product - self._product
        else:
            change = rows.dot(dw)
        length = _line_search(partial(self._slope, dw, db, change, reach))
        if sums is not None and length > 0.6:
            self._arrive(full, width, product, reach, sums)
            return
        self.settled = self.settled and length < 3
        point, width = point.moved(dw, db, length), width if self.settled else self.width
        self._arrive(point, width, *self._measure(point, width, self._product + length * change))

    def _arrive(
        self, point: Point, width: float, product: Floats, reach: Floats, sums: Sums
    ) -> None:
        self.point, self.width = point, width
        self._product, self._reach, self._sums = product, reach, sums
        self.margins = self._margins(point, product, reach)

    def _margins(self, point: Point, product: Floats, reach: Floats) -> Floats:
        margins = self._problem.signs * (product + point.offset)
        margins -= reach
        return margins

    def _measure(
        self, point: Point, width: float, product: Floats | None = None
    ) -> tuple[Floats, Floats, Sums]:
        tangent = self._smoothing.at(point.w, width)
        return sweep(self._problem, point, tangent, partial(_derivatives, width=width), product)

    def _slope(self, dw: Floats, db: float, change: Floats, far: Floats, length: float) -> float:
        """The objective's derivative along (dw, db), this far along it.

        Streamed bars are not read again: their reach is taken as linear, up to ``far`` at length 1.
        """
        point, sets = self.point.moved(dw, db, length), self._problem.sets
        tangent, reach = self._smoothing.at(point.w, self.width), self._reach
        if self._bars.streamed:
            reach = reach + length * (far - reach)
        elif length:
            size = np.asarray(tangent.size)
            reach = sets.radii * (size if sets.shared else self._bars.dot(size))
        margins = self._margins(point, self._product + length * change, reach)
        alpha = self._costs * _shares(margins, self.width)
        if self._bars.streamed:
            growth = alpha @ (far - self._reach)
        else:
            growth = (sets.total_extent(alpha) * tangent.move) @ dw
        alpha *= self._problem.signs
        return float(
            point.w @ dw + growth - alpha @ change - alpha.sum() * (db - point.centre @ dw)
        )

    def _direction(self) -> tuple[Floats, float, float]:
        """The Newton step, and the root mean square change that it makes to the band's margins."""
        (v, extent, _, tilt, gram), point = self._sums, self.point
        assert gram is not None
        p, tangent = len(point.w), self._smoothing.at(point.w, self.width)
        gradient = np.append(point.w + extent * tangent.move - v, -tilt)
        hessian, band_weight = gram.copy(), gram[p, p]
        hessian[:p, :p] += np.eye(p) + self._smoothing.hessian(tangent, extent)
        hessian[p, p] = band_weight or abs(tilt) / 10 or 1.0  # an empty band leaves b no curvature
        size, step = p + self._problem.fit_intercept, np.zeros(p + 1)
        step[:size] = -damped_solve(hessian[:size, :size], gradient[:size])
        if not band_weight:
            return step[:p], float(step[p]), np.inf if step.any() else 0.0
        return step[:p], float(step[p]), float(np.sqrt(abs(gradient @ step) / band_weight))


def _shares(margins: Floats, width: float) -> Floats:
    """α/C."""
    shares = (1 + width) - margins
    shares *= 0.5 / width
    return shares.clip(0, 1, out=shares)


def _derivatives(margins: Floats, width: float) -> tuple[Floats, Floats]:
    shares = _shares(margins, width)
    return shares, np.where((shares > 0) & (shares < 1), 0.5 / width, 0.0)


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
