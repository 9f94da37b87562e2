"""The weights that multipliers α imply, under sets that differ from row to row only in radius."""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.dual import feasible
from ..._model.problem import Problem
from ..._support.types import Floats, Matrix
from . import ascent_kernels as k

_COMMON = 10  # BLAS beats a sparse product on a column with an entry in one row of this many


def has_primal_map(problem: Problem) -> bool:
    sets = problem.sets
    shaped = sets.shared and sets.axes.diagonal and (sets.is_separable or sets.norm.order == 2)
    return shaped and problem.penalty.ridge > 0


class PrimalMap:
    """w as a function of v = Σ α y x and s = ε·α, with its tangent at the last point asked for.

    An ellipsoid that nearly cancels v flattens the tangent, which then holds only close by. So it
    is taken to flatten it at most ``flattest`` times. ``scales`` multiply the columns of X.
    """

    def __init__(self, problem: Problem, flattest: float, scales: Floats | None = None) -> None:
        p, sets, penalty = problem.shape[1], problem.sets, problem.penalty
        given = np.empty((3, p))
        given[k.BAR] = 0.0 if sets.is_zero else sets.axes.widths(sets.norm, p)[0]
        given[k.FLOOR], given[k.CEILING] = -penalty.lasso, penalty.lasso
        if penalty.signs is not None:
            given[k.FLOOR, penalty.signs > 0], given[k.CEILING, penalty.signs < 0] = -np.inf, np.inf
        if scales is not None:
            given *= scales
        self.arrays = given, np.zeros(p), np.empty((p, k.TANGENT_FIELDS))
        state = self.state = np.zeros(k.STATE_FIELDS)
        state[k.RIDGE], state[k.IS_BOX] = penalty.ridge, sets.is_separable or sets.is_zero
        state[k.MOST_BEND] = flattest * penalty.ridge * p / (given[k.BAR] @ given[k.BAR] or 1.0)

    def at(self, v: Floats, s: float) -> Floats:
        given, w, tangent = self.arrays
        self.state[k.TOTAL_RADIUS] = s
        k.linearise(given, v, self.state, w, tangent)
        return w.copy()

    def curvatures(self, block: Matrix, signs: Floats, radii: Floats) -> Floats:
        """How the margin of each of these rows changes with the α of each."""
        (_, w, tangent), state = self.arrays, self.state
        zeroed = (w == 0) & (tangent[:, k.LOW] < tangent[:, k.HIGH])
        roots = np.sqrt(tangent[:, k.GAIN])
        roots[zeroed] = 0
        gram = _gram(block, signs, roots)
        if state[k.SHRINKAGE]:
            dm_ds, bend = signs * (block @ tangent[:, k.DW_DS]), state[k.BEND]
            reach_rates = (dm_ds - radii * state[k.SHRINKAGE]) / (1 - bend * state[k.SHRINKAGE])
            gram -= np.array([dm_ds, radii]).T @ np.array([radii - bend * reach_rates, reach_rates])
        return gram


def _gram(block: Matrix, signs: Floats, roots: Floats) -> Floats:
    """AAᵀ, where A is the block with its rows times ``signs`` and its columns times ``roots``."""
    if isinstance(block, np.ndarray):
        scaled = block * roots
        scaled *= signs[:, None]
        return scaled @ scaled.T
    counts = np.bincount(block.indices, minlength=len(roots)) * (roots > 0)
    is_common = _COMMON * counts > len(signs)
    gram = _gram(block[:, np.flatnonzero(is_common)].toarray(), signs, roots[is_common])
    if len(ids := np.flatnonzero(~is_common & (counts > 0))):
        rare = block[:, ids]
        rare.data *= roots[ids][rare.indices] * np.repeat(signs, np.diff(rare.indptr))
        gram += (rare @ rare.T).toarray()
    return gram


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
