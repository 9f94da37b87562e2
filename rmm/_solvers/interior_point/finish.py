"""A gap g fixes w only to √g. Under ℓ2 radii, Newton's method gives the other digits.

An interior point this near shows which rows lie on the margin, so nothing is left to pivot on. With
u = w/‖w‖ and a_i = y_i x_i − ε_i u, the equations are w = Σ α_i a_i, a margin of 1 on those rows,
and y·α = 0 under an intercept.
"""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.types import Floats, Indices, length_of
from ..linalg import inverse

_MOST_STEPS = 5
_SETTLED = 1e-9  # a relative step this short leaves an error of about its square
_SPARE_ROWS = 300  # on the margin, beyond twice the min(n, p) that are enough
_DAMPING = 1e-11  # of the diagonal, so that dependent rows keep the shares of α that they have


def finished(problem: Problem, near: Verdict) -> Candidate | None:
    """The optimum to rounding error, if the steps settle. The judge still has to be asked."""
    assert near.w is not None
    w, b, costs = near.w, near.b, problem.costs
    alpha = spread(near.dual.ids, near.dual.weights, problem.shape[0])
    for _ in range(_MOST_STEPS):
        slopes = 1 - problem.margins(w, b)
        # Of a multiplier's room and its row's distance from the margin, the smaller is really 0.
        pushed = alpha + np.minimum(costs, alpha.max()) * slopes
        is_free = (pushed > 0) & (pushed < costs)
        alpha, free = np.where(is_free, alpha, pushed.clip(0, costs)), np.flatnonzero(is_free)
        if len(free) > 2 * min(problem.shape) + _SPARE_ROWS or not w.any():
            return None
        try:
            dw, db, d_alpha = _newton_step(problem, w, alpha, free, slopes[free])
        except np.linalg.LinAlgError:
            return None
        w, b = w + dw, b + db
        alpha[free] += d_alpha
        if length_of(dw) <= _SETTLED * length_of(w):
            return Candidate(w, alpha.clip(0, costs))
    return None


def _newton_step(
    problem: Problem, w: Floats, alpha: Floats, free: Indices, slopes: Floats
) -> tuple[Floats, float, Floats]:
    """The changes in w, in b and in the free rows' α."""
    radii, signs, length = problem.sets.radii, problem.signs[free], length_of(w)
    u, bend = w / length, float(radii @ alpha) / length

    def flattened(vectors: Floats) -> Floats:
        """Times the inverse of the Hessian in w, I + bend (I − uuᵀ)."""
        return (vectors + bend * (vectors @ u)[..., None] * u) / (1 + bend)

    dw = flattened(problem.rows.weighted_sum(alpha * problem.signs) - (1 + bend) * w)
    if not len(free):
        return dw, 0.0, np.empty(0)
    A = signs[:, None] * problem.rows.take(free) - radii[free, None] * u
    responses = flattened(A)
    K, db, shortfall = A @ responses.T, 0.0, slopes - A @ dw
    if problem.fit_intercept:  # adding ρ yyᵀ, whose effect is known, gives K full rank
        rho, imbalance = K.diagonal().mean(), float(alpha @ problem.signs)
        K += rho * np.outer(signs, signs)
        shortfall -= rho * imbalance * signs
    solve = inverse(K + _DAMPING * np.diag(K.diagonal()))
    d_alpha = solve(shortfall)
    if problem.fit_intercept:
        per_intercept = solve(signs)
        db = float((signs @ d_alpha + imbalance) / (signs @ per_intercept))
        d_alpha -= db * per_intercept
    return dw + d_alpha @ responses, db, d_alpha
