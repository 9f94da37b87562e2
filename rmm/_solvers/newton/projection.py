"""Keep a Newton step within a few linear constraints, by Lawson and Hanson's active set."""

from __future__ import annotations

import numpy as np

from ..._model.problem import Problem
from ..._support.types import Floats, length_of
from ..linalg import cholesky


def projected(problem: Problem, centre: Floats, x: Floats, hessian: Floats) -> Floats:
    """The allowed (w, b) that is nearest to x in the Hessian's norm; x itself if none is found.

    The intercept is for rows measured from ``centre``. With H = LLᵀ the step is L⁻ᵀz, for the
    shortest z that meets the rows, and that is the residual of a non-negative least squares.
    """
    if problem.constraints is None:
        return x
    from scipy.optimize import nnls

    rows, levels = problem.constraints.dense_inequalities
    free = len(centre) + problem.fit_intercept
    rows = (rows - np.outer(rows[:, -1], np.append(centre, 0)))[:, :free]
    shortfalls = levels - rows @ x[:free]
    if not (shortfalls > 0).any() or (factor := cholesky(hessian[:free, :free])) is None:
        return x
    normals = np.linalg.solve(factor, rows.T)
    lengths = np.linalg.norm(normals, axis=0)
    unit = (shortfalls / lengths).max()  # so that z is about 1 long
    system = np.vstack([normals, shortfalls / unit]) / lengths
    target = np.eye(1, free + 1, free)[0]
    residual = system @ nnls(system, target, maxiter=30 * len(rows))[0] - target
    if not length_of(residual) > 1e-8:
        return x
    step = np.linalg.solve(factor.T, -unit * residual[:-1] / residual[-1])
    return x + np.pad(step, (0, len(x) - free))
