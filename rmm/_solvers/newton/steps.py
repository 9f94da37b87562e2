"""One proximal Newton step on a smooth loss."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._support.types import Floats, Indices
from ..reductions.scan import smallest
from .hessians import Hessians
from .iterate import Iterate
from .line_search import line_search
from .subproblem import minimise

_FINE = 1e-4  # a looser solve would mend only the rows of most curvature
_ENTERING = 100  # weights that may leave zero in one step, or as many as have already


def step(here: Iterate, hessians: Hessians) -> tuple[Iterate | None, float]:
    """A better iterate, if one is found, and the step's length as a share of Newton's own."""
    x, gradient, kinks = np.append(here.point.w, here.point.b), here.gradient, here.kinks
    kinked = kinks.above + kinks.below > 0
    if here.is_at_apex:
        to, slope = _off_apex(here, hessians)
    else:
        ids, to = _working_set(kinked & (x == 0), kinks.steepest(x, gradient)), x.copy()
        curvature = hessians.at(here, ids)
        accuracy = _FINE if hessians.blocked else curvature.accuracy(here.gap)
        to[ids] = minimise(curvature, x[ids], gradient[ids], kinks.take(ids), accuracy)
        slope = float(gradient @ (to - x)) + kinks.change(x, to)
    if not -np.inf < slope < 0:
        return None, 0.0
    full = Iterate.at(here.problem, replace(here.point, w=to[:-1], b=float(to[-1])))
    return line_search(here, full, slope, not kinks.stop(x, to))


def _off_apex(here: Iterate, hessians: Hessians) -> tuple[Floats, float]:
    """Steepest descent. Every later iterate is better than w = 0, and so stays clear of it."""
    d = np.append(here.residual, 0.0)
    bend = float(d @ hessians.at(here, np.arange(len(d))).times(d))
    length = float(d @ d) / bend if bend > 0 else 0.0
    return np.append(length * d[:-1], here.point.b), -length * float(d @ d)


def _working_set(held: np.ndarray, steepest: Floats) -> Indices:
    """The coordinates that may move, the intercept's last. Those ``held`` sit on a kink."""
    p, moving = len(held) - 1, np.flatnonzero(~held[:-1])
    if p <= _ENTERING or 2 * len(moving) > p:
        return np.arange(p + 1)
    violations = (np.abs(steepest) * held)[:-1]
    ids = np.union1d(moving, smallest(-violations, max(_ENTERING, len(moving)), below=0.0))
    return np.append(ids, p) if 0 < 2 * len(ids) <= p else np.arange(p + 1)
