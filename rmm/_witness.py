"""Sharpen weights that nearly prove non-existence into weights that prove it to rounding."""

from collections.abc import Iterator

import numpy as np

from ._candidate import Candidate
from ._dual import Dual, needs_moves
from ._problem import Problem
from ._types import Floats

_MOST_ENTRIES = 2**23


def sharpened(problem: Problem, candidate: Candidate) -> Iterator[Candidate]:
    """Keep the candidate's moves, and find the weights with which its moved rows cancel.

    Iterative solvers leave d(α) near 1e-9 where it should be 0. That is one non-negative
    least-squares problem away from exact. No classifier is proposed, so none is improved.
    """
    from scipy.optimize import nnls

    alpha = np.nan_to_num(candidate.alpha, posinf=0.0)
    ids = np.flatnonzero(alpha > max(0.0, 1e-14 * alpha.max()))
    if not len(ids):
        return
    ids = np.sort(ids[np.argsort(-alpha[ids])[: 20 * problem.shape[1] + 200]])
    part = problem.part(ids)
    moves = None if candidate.moves is None else candidate.moves[ids]
    dual = Dual(part, np.arange(len(ids)), alpha[ids], None, moves)
    X = part.rows.whole()
    used = np.flatnonzero(dual.column_sizes) if part.sets.is_zero else np.arange(X.shape[1])
    if len(ids) * len(used) > _MOST_ENTRIES:
        return
    X = X[:, used].toarray() if part.rows.sparse else X[:, used]
    if part.fit_intercept:
        X = X - X[0]
    points = part.signs[:, None] * X - (part.sets.extents() * dual.moves)[:, used]
    sizes = np.abs(points).max(axis=0, initial=0.0)
    system = np.vstack(
        [(points / np.where(sizes > 0, sizes, 1)).T, part.signs * part.fit_intercept, part.signs**2]
    )
    target = np.eye(1, len(system), len(system) - 1)[0]
    try:
        weights = nnls(system, target, maxiter=30 * len(ids))[0]
    except RuntimeError:  # out of iterations
        return
    alpha = np.zeros(len(alpha))
    alpha[ids] = _refined(system, target, weights)
    all_moves = None
    if needs_moves(problem.sets):
        all_moves = np.zeros(problem.shape)
        all_moves[ids] = dual.moves
    yield Candidate(None, alpha, all_moves)


def _refined(system: Floats, target: Floats, weights: Floats) -> Floats:
    used = weights > 1e-14
    weights[~used] = 0
    weights[used] += np.linalg.lstsq(system[:, used], target - system @ weights)[0]
    return weights
