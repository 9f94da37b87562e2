"""Newton's method on the soft margin with its hinge rounded off over margins within μ of 1.

The loss's slope is then α = C·clip(½ + (1 − m)/2μ, 0, 1), and only the rows in that band enter
the Hessian. The band narrows whenever a step is short beside it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant
from ..._certificate.verdict import relative_gap
from ..._model.problem import Problem
from ..._support.types import Floats
from .line_search import level_length
from .quadratic import Quadratic
from .smoothing import Smoothing, Unsmoothed
from .sweep import Point, Sums, bars_of, sweep

_NARROWING = 1 / 3  # of the band, once a step is short beside it
_SETTLED = 0.5  # of the band's width: such a step is short
_CONVERGED = 0.03  # the same, while w = 0 may be the optimum: narrowing then magnifies errors
_EXACT = 1e-5  # and once there, when only α is left to improve
_LEAP = 0.01  # the most that the band then narrows in one step


class Path:
    """The iterate, with X·w and the sums that make up the gradient and Hessian there."""

    def __init__(self, problem: Problem, start: Point, width: float) -> None:
        self._problem, self._costs, self._bars = problem, problem.costs, bars_of(problem)
        self._smoothing = (Unsmoothed if problem.sets.is_separable else Smoothing)(problem)
        self.settled = False  # whether the last step was short beside the band
        self._zero, self._sides = constant(problem), np.zeros(len(start.w))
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
        problem, point, (v, extent, total, tilt, *_) = self._problem, self.point, self._sums
        v = problem.penalty.shrink(v)
        sizes = np.abs(v - extent * problem.sets.norm.nearest(extent, v))
        share, conjugate = problem.penalty.conjugate(float(np.linalg.norm(sizes)), sizes.max())
        reach = self._reach if self._bars.streamed else problem.sets.reach(point.w)
        margins = self._margins(point, self._product, reach)
        upper = min(self._zero.nominal, self._value(margins))
        imbalance = abs(tilt) / upper * problem.fit_intercept
        return relative_gap(share * total - conjugate, upper) + imbalance

    def candidate(self) -> Candidate:
        return Candidate(self.point.w, self._costs * _shares(self.margins, self.width))

    def step(self) -> None:
        """One damped step; on streamed rows, one pass if the full step is good and two if not."""
        point, rows, sums, reach = self.point, self._problem.rows, None, self._reach
        dw, db, width, furthest = self._direction()
        self.settled = width < self.width
        if rows.streamed:
            product, reach, sums = self._measure(full := point.moved(dw, db, 1), width)
            change = product - self._product
        else:
            change = rows.dot(dw)
        length = level_length(partial(self._slope, dw, db, change, reach, width), furthest)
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
        self.margins, self._sides = self._margins(point, product, reach), np.sign(sums.pull)

    def _margins(self, point: Point, product: Floats, reach: Floats) -> Floats:
        margins = self._problem.signs * (product + point.offset)
        margins -= reach
        return margins

    def _measure(
        self, point: Point, width: float, product: Floats | None = None
    ) -> tuple[Floats, Floats, Sums]:
        tangent = self._smoothing.at(point.w, width)
        if self._problem.sets.is_separable:  # a weight at zero would leave on the side of its pull
            tangent = replace(tangent, move=np.where(point.w == 0, self._sides, tangent.move))
        return sweep(self._problem, point, tangent, partial(_derivatives, width=width), product)

    def _slope(
        self, dw: Floats, db: float, change: Floats, far: Floats, width: float, length: float
    ) -> float:
        """The objective's derivative along (dw, db), this far along it.

        Streamed bars are not read again: their reach is taken as linear, up to ``far`` at length 1.
        """
        sets, penalty = self._problem.sets, self._problem.penalty
        point = self.point.moved(dw, db, length)
        tangent, reach = self._smoothing.at(point.w, width), self._reach
        if self._bars.streamed:
            reach = reach + length * (far - reach)
        elif length or width < self.width:
            size = np.asarray(tangent.size)
            reach = sets.radii * (size if sets.shared else self._bars.dot(size))
        margins = self._margins(point, self._product + length * change, reach)
        alpha = self._costs * _shares(margins, width)
        # A weight at zero is about to leave it at the start of the step, and else has just arrived.
        sides = np.where(point.w == 0, np.sign(dw) * (-1 if length else 1), np.sign(point.w))
        if self._bars.streamed:
            growth = alpha @ (far - self._reach)
        else:
            move = sides if sets.is_separable else tangent.move
            growth = (sets.total_extent(alpha) * move) @ dw
        growth += (penalty.ridge * point.w + penalty.lasso * sides) @ dw
        alpha *= self._problem.signs
        return float(growth - alpha @ change - alpha.sum() * (db - point.centre @ dw))

    def _direction(self) -> tuple[Floats, float, float, float]:
        """The Newton step in w and b, the width that it is for, and how far it may be extended."""
        problem, point = self._problem, self.point
        tangent = self._smoothing.at(point.w, self.width)
        reach = self._smoothing.derivatives(tangent, self._sums.extent)
        model = Quadratic(problem, point, self._sums, *reach)
        to, share = model.optimum(1.0), 1.0
        spread = model.spread(to) / self.width
        if spread < _SETTLED and self._value(self.margins) < self._zero.nominal:
            to, share = model.optimum(_NARROWING), _NARROWING
        elif spread < (_EXACT if self.collapsed else _CONVERGED):
            to, share = self._near_zero(to, model.optimum(_NARROWING))
        furthest = 1.0 if model.kinks.stop(model.start, to) else np.inf
        return to[:-1] - point.w, to[-1] - point.b, share * self.width, furthest

    def _near_zero(self, now: Floats, ahead: Floats) -> tuple[Floats, float]:
        """Where to go and how far to narrow, given the optima for this band and for the next."""
        lasting = float(np.linalg.norm((ahead - _NARROWING * now)[:-1])) / (1 - _NARROWING)
        if lasting >= (length := float(np.linalg.norm(now[:-1]))) / 10:
            return ahead, _NARROWING
        # Little of w would outlast the band. About w = 0 all scales look alike, so α is kept.
        apex, share = np.append(self._zero.w, self._zero.b), max(lasting / length, _LEAP)
        return apex + share * (now - apex), share

    def _value(self, margins: Floats) -> float:
        return self._problem.loss.objective(self._problem.penalty, self.point.w, margins)


def _shares(margins: Floats, width: float) -> Floats:
    """α/C."""
    shares = (1 + width) - margins
    shares *= 0.5 / width
    return shares.clip(0, 1, out=shares)


def _derivatives(margins: Floats, width: float) -> tuple[Floats, Floats]:
    shares = _shares(margins, width)
    return shares, np.where((shares > 0) & (shares < 1), 0.5 / width, 0.0)
