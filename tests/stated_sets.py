"""A random set of each kind, with its reach written in cvxpy straight from the definition."""

import cvxpy as cp
import numpy as np
from support import any_features

from rmm.sets import Ball, Box, Budget, Ellipsoid

KINDS = ["lopsided", "clipped", "covariance", "covariances", "ball", "budget", "custom"]
LOSSES = {
    "hinge": lambda margins: cp.pos(1 - margins),
    "squared_hinge": lambda margins: cp.square(cp.pos(1 - margins)),
    "logistic": lambda margins: cp.logistic(-margins),
}


def random_set(kind, X, rng):
    """The set, and ``reach(w, y)``: how much each row's signed score can fall."""
    n, p = X.shape
    radii = rng.uniform(0, 0.15, n)
    if kind in ("lopsided", "clipped"):
        below, above = rng.uniform(0, 0.1, (n, p)), rng.uniform(0, 0.1, (1, p))
        clip = (X.min(axis=0), X.max(axis=0) + 0.02) if kind == "clipped" else None
        low, high = np.clip([X - below, X + above], *(clip or (-np.inf, np.inf)))

        def reach(w, y):
            ends = (y[:, None] * (X - end) for end in (low, high))
            return cp.sum(cp.maximum(*(cp.multiply(end, w[None]) for end in ends)), axis=1)

        return Box(below, above, clip=clip), reach
    if kind in ("covariance", "covariances"):
        roots = 0.04 * rng.normal(size=(1 if kind == "covariance" else n, p, p + 1))
        roots[1::2, :, 1:] = 0  # every other row's is singular
        cov = roots @ roots.mT
        stated = Ellipsoid(cov[0] if kind == "covariance" else cov)
        return stated, lambda w, y: cp.hstack([cp.norm(root.T @ w) for root in roots])
    if kind == "budget":
        bars = rng.uniform(0, 0.15, (n, p))

        def reach(w, y):  # halfway between the largest term and the two largest
            terms = [cp.abs(cp.multiply(row, w)) for row in bars]
            return cp.hstack([cp.max(row) + cp.sum_largest(row, 2) for row in terms]) / 2

        return Budget(bars, 1.5), reach
    if kind == "ball":
        return Ball(radii, order=3), lambda w, y: radii * cp.pnorm(w, 1.5)
    return any_features(radii, 2), lambda w, y: radii * cp.sum_largest(cp.abs(w), 2)


def textbook(X, y, reach, C=None, fit_intercept=False, loss="hinge", l1_ratio=0, **more):
    """The objective and w of the model as one would write it by hand."""
    w, b = cp.Variable(X.shape[1]), cp.Variable() if fit_intercept else 0
    margins = cp.multiply(y, X @ w + b) - reach(w, y)
    signs, weights = more.get("monotonic_cst"), more.get("sample_weight")
    constraints = [] if signs is None else [cp.multiply(signs, w) >= 0]
    for A, low, high in more.get("rows", ()):
        values = A @ cp.hstack([w, b][: 1 + (A.shape[1] > X.shape[1])])
        for at, (least, most) in enumerate(zip(low, high, strict=True)):
            sides = [values[at] >= least] * int(least > -np.inf)
            sides += [values[at] <= most] * int(most < np.inf)
            constraints += [values[at] == least] if least == most else sides
    if C is None:
        objective, constraints = cp.norm(w), [*constraints, margins >= 1]
    else:
        weights = np.ones(len(y)) if weights is None else weights
        kept = np.flatnonzero(weights)
        penalty = (1 - l1_ratio) / 2 * cp.sum_squares(w) + l1_ratio * cp.norm1(w)
        objective = penalty + C * weights[kept] @ LOSSES[loss](margins[kept])
    problem = cp.Problem(cp.Minimize(objective), constraints)
    try:
        problem.solve(solver="CLARABEL")
    except cp.SolverError:  # it gives up on a few squared hinges
        problem.solve(solver="SCS", eps_abs=1e-9, eps_rel=1e-9)
    return problem.value, w.value
