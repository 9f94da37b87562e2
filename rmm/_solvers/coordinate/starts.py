"""Make multipliers from another problem into a good start for this one."""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.dual import feasible
from ..._model.problem import Problem
from ..._support.types import Floats
from .primal_map import PrimalMap


def dual_value(problem: Problem, point: Candidate) -> float:
    """Σα − ½ ridge ‖w‖², for the w that α implies."""
    assert point.w is not None
    return float(point.alpha.sum() - problem.penalty.ridge * (point.w @ point.w) / 2)


def scaled_start(problem: Problem, alpha: Floats) -> Candidate:
    """The best feasible multiple of α, with its w. Without a lasso, w grows in proportion."""
    alpha = feasible(problem, np.arange(len(alpha)), alpha)
    v, s = problem.rows.weighted_sum(alpha * problem.signs), float(alpha @ problem.sets.radii)
    primal_map, used = PrimalMap(problem, 1.0), alpha > 0
    w = primal_map.at(v, s)
    most = float((problem.costs[used] / alpha[used]).min(initial=np.inf))
    square = problem.penalty.ridge * float(w @ w)
    factor = min(most, alpha.sum() / square) if square and not problem.penalty.lasso else 1.0
    return Candidate(factor * w, np.minimum(factor * alpha, problem.costs))
