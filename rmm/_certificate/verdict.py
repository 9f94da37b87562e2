"""The one check behind every status: ``solve_rm`` and ``verify`` both read it from here."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._support.types import Floats, Indices
from .dual import Dual
from .primal import Primal

# A rough bound on rounding stands if it adds no more than this, or a tenth, to the gap. Well-scaled
# problems meet that, and so never pay for compensated arithmetic.
_NEGLIGIBLE = 5e-10


class Bounds(NamedTuple):
    """The optimum lies between ``lower`` and ``upper`` in exact arithmetic."""

    lower: float
    upper: float
    objective: float  # the classifier's own

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)


@dataclass(frozen=True)
class Verdict:
    """A classifier, if there is one, and the weights that bound how far from optimal it is."""

    primal: Primal | None
    dual: Dual
    tol: float
    support: Indices | None = None  # None: every row that the dual weighs

    @property
    def w(self) -> Floats | None:
        return None if self.primal is None else self.primal.w

    @property
    def b(self) -> float:
        return 0.0 if self.primal is None else self.primal.b

    @property
    def separates(self) -> bool:
        """Whether there is a classifier whose margins plain float64 can tell from zero."""
        return self.primal is not None and not self.primal.is_noise

    @property
    def infeasible(self) -> bool:
        return self.primal is None and self.dual.proves_infeasibility

    @cached_property
    def nominal_gap(self) -> float:
        """The gap with rounding left out of account: a guide for solvers, and no proof."""
        if self.primal is None:
            return np.inf
        return relative_gap(self.dual.estimate, self.primal.nominal)

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")  # a bound that overflows proves nothing
    def bounds(self) -> Bounds:
        """Each side is computed again in compensated arithmetic, if rounding could matter there."""
        primal, dual, gap = self.primal, self.dual, self.nominal_gap
        if primal is None:
            return Bounds(dual.lower(dual.rough), np.inf, np.inf)
        room = max(gap / 10, min(self.tol / 10, _NEGLIGIBLE))
        if gap <= self.tol:  # and it must not be what decides the status
            room = min(room, (self.tol - gap) / 3)
        room *= primal.nominal
        margins = primal.rough
        if not (upper := primal.upper(margins)) - primal.nominal <= room < np.inf:
            upper = primal.upper(margins := primal.sharp)
        lower = dual.lower(dual.rough)
        if not dual.estimate - lower <= room or (not lower and dual.may_be_positive):
            lower = dual.lower(dual.sharp)
        return Bounds(lower, upper, primal.objective(margins))

    @property
    def gap(self) -> float:
        return self.bounds.gap

    @property
    def settled(self) -> bool:
        return self.infeasible or (self.primal is not None and self.gap <= self.tol)


def relative_gap(lower: float, upper: float) -> float:
    """Bounds that cross show a fault, such as a norm with the wrong dual: that counts as a gap."""
    return abs(upper - lower) / upper if 0 < upper < np.inf else np.inf
