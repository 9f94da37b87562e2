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
from ..._support.roots import find_root
from ..._support.types import Floats
from .smoothing import Quadratic, Smoothing, Unsmoothed
from .sweep import Point, Sums, bars_of, sweep

_FLAT = 0.15  # a line search ends at this share of its first slope
_NARROWING = 1 / 3  # of the band, once a step is short beside it
_SETTLED = 0.5  # of the band's width: such a step is short
_CONVERGED = 0.03  # the same, where rows stay in the band: narrowing then magnifies errors
_FINE, _EXACT = 1e-3, 1e-8  # and within a band this fine, whose α rounding would soon spoil
_STAYING = 0.8  # of the band's rows: if so many outlast a narrowing, they are on the hinge itself
_NARROW = 0.1  # but in a wider band, they may just be close together
_STRIDE, _LEAP = 0.1, 0.01  # the narrowing then, and the most on the way to w = 0


class Path:
    """The iterate, with X·w and the sums that make up the gradient and Hessian there."""

    def __init__(self, problem: Problem, start: Point, width: float, goal: float) -> None:
        """The band narrows no further than a relative gap of ``goal`` needs."""
        self._problem, self._costs, self._bars = problem, problem.costs, bars_of(problem)
        self._smoothing = (Unsmoothed if problem.sets.is_separable else Smoothing)(problem)
        self.settled = False  # whether the last step was short beside the band
        self._goal, self._last_band_cost = goal, np.inf  # the band's cost before it last narrowed
        self._zero, self._sides = constant(problem), np.zeros(len(start.w))
        self._arrive(start, width, *self._measure(start, width))

    def undecided(self) -> int:
        """How many rows may yet end on either side of the hinge."""
        within = max(self.width * (1 if self.settled else 3), self._spread)
        return int(np.count_nonzero(np.abs(self.margins - 1) < within))

    @property
    def gains(self) -> bool:
        """Whether the iterate is better than w = 0."""
        return self._objective < self._zero.nominal

    @property
    def is_sharp(self) -> bool:
        """Whether the smoothing is too slight to matter. A row loses at most Cμ/8 by it."""
        return 0 < self._band_cost * self.width / 8 < self._goal / 4 * self._objective

    @property
    def is_tied(self) -> bool:
        """Whether the band's rows stay in it as it narrows, as many equal rows do."""
        return self.width < _NARROW and self._band_cost > _STAYING * self._last_band_cost

    @property
    def _band_cost(self) -> float:
        """The cost of the rows in the band."""
        return 2 * self.width * self._model.band_weight

    @property
    def gap(self) -> float:
        """An estimate, with no pass over X, of what the judge would find."""
        problem, point, (v, extent, total, imbalance, *_) = self._problem, self.point, self._sums
        v = problem.penalty.shrink(v)
        sizes = np.abs(v - extent * problem.sets.norm.nearest(extent, v))
        share, conjugate = problem.penalty.conjugate(float(np.linalg.norm(sizes)), sizes.max())
        reach = self._reach if self._bars.streamed else problem.sets.reach(point.w)
        margins = self._margins(point, self._product, reach)
        upper = min(self._zero.nominal, self._value(margins))
        imbalance = abs(imbalance) / upper * problem.fit_intercept
        return relative_gap(share * total - conjugate, upper) + imbalance

    def candidate(self) -> Candidate:
        return Candidate(self.point.w, self._costs * _shares(self.margins, self.width))

    def step(self) -> bool:
        """One damped step; on streamed rows, one pass if the full step is good and two if not.

        False if rounding has stopped all progress.
        """
        point, rows, sums, reach = self.point, self._problem.rows, None, self._reach
        dw, db, width, furthest = self._direction()
        if width < self.width:
            self._last_band_cost = self._band_cost
        self.settled = self._spread < _SETTLED * self.width and (
            width < self.width or self.is_sharp
        )
        if rows.streamed:
            product, reach, sums = self._measure(full := point.moved(dw, db, 1), width)
            change = product - self._product
        else:
            change = rows.dot(dw)
        slope, length = partial(self._slope, dw, db, change, reach, width), 0.0
        if (first := slope(0.0)[0]) < 0:
            length = find_root(slope, -_FLAT * first, furthest=furthest, resolution=0.01)
        if sums is not None and length > 0.6:
            self._arrive(full, width, product, reach, sums)
            return True
        if not length and width == self.width:
            return False
        self.settled = self.settled and length < 3
        point, width = point.moved(dw, db, length), width if self.settled else self.width
        self._arrive(point, width, *self._measure(point, width, self._product + length * change))
        return True

    def _arrive(
        self, point: Point, width: float, product: Floats, reach: Floats, sums: Sums
    ) -> None:
        self.point, self.width = point, width
        self._product, self._reach, self._sums = product, reach, sums
        self.margins, self._sides = self._margins(point, product, reach), np.sign(sums.correlation)
        self._objective = self._value(self.margins)
        derivatives = self._smoothing.derivatives(self._smoothing.at(point.w, width), sums.extent)
        self._model = Quadratic(self._problem, point, sums, *derivatives)
        self._optimum = self._model.optimum(1.0)
        self._spread = self._model.spread(self._optimum)

    def _margins(self, point: Point, product: Floats, reach: Floats) -> Floats:
        margins = self._problem.signs * (product + point.offset)
        margins -= reach
        return margins

    def _measure(
        self, point: Point, width: float, product: Floats | None = None
    ) -> tuple[Floats, Floats, Sums]:
        tangent = self._smoothing.at(point.w, width)
        # A weight at zero would leave on the side of its correlation.
        if self._problem.sets.is_separable:
            tangent = replace(tangent, move=np.where(point.w == 0, self._sides, tangent.move))
        return sweep(self._problem, point, tangent, partial(_derivatives, width=width), product)

    def _slope(
        self, dw: Floats, db: float, change: Floats, far: Floats, width: float, length: float
    ) -> tuple[float, float]:
        """The objective's derivative this far along (dw, db), and about its second one.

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
        band, shift = np.flatnonzero(abs(margins - 1) < width), db - point.centre @ dw
        bend = (
            self._costs[band] @ (change[band] + shift) ** 2 / (2 * width) + penalty.ridge * dw @ dw
        )
        alpha *= self._problem.signs
        return float(growth - alpha @ change - alpha.sum() * shift), float(bend)

    def _direction(self) -> tuple[Floats, float, float, float]:
        """The Newton step in w and b, the width that it is for, and how far it may be extended."""
        model, point, spread = self._model, self.point, self._spread / self.width
        to, share = self._optimum, 1.0
        if spread < _SETTLED and not self.is_sharp:
            if self.gains and not self.is_tied:
                to, share = model.optimum(_NARROWING), _NARROWING
            elif self.gains and spread < _CONVERGED:
                to, share = model.optimum(_STRIDE), _STRIDE
            elif not self.gains and spread < (_CONVERGED if self.width > _FINE else _EXACT):
                to, share = self._near_zero(to, model.optimum(_NARROWING))
        furthest = 1.0 if self._problem.constraints or model.kinks.stop(model.start, to) else np.inf
        return to[:-1] - point.w, to[-1] - point.b, share * self.width, furthest

    def _near_zero(self, now: Floats, ahead: Floats) -> tuple[Floats, float]:
        """Where to go and how far to narrow, given the optima for this band and for the next."""
        # How much of w would outlast the band.
        lasting = float(np.linalg.norm((ahead - _NARROWING * now)[:-1])) / (1 - _NARROWING)
        if not (length := float(np.linalg.norm(now[:-1]))) or self.width > 1:
            return ahead, _NARROWING
        # About w = 0 all scales look alike, so shrinking w with the band leaves α as it is.
        apex = np.append(self._zero.w, self._zero.b)
        share = float(np.clip(lasting / length, _LEAP, _NARROWING))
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
