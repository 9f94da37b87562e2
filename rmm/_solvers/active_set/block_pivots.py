"""The hard margin under ℓ2 radii when p ≥ n: one Gram matrix, then block pivots on the support."""

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats
from ..linalg import Triangle, cholesky
from .pivot_kernels import on_support

_MOST_ROUNDS = 30
_SETTLED = 1e-10  # the error, as a share of the margin, that a Gram matrix may leave
_TIED = _SETTLED / 10  # a row that is short by less than this share is not swapped in
_SINGLE_RANGE = 1e-12, 1e15  # sizes of X whose squares keep their digits in float32
_SINGLE_FROM = 2e8  # multiplications; a larger Gram matrix is tried in float32 first


def solve(problem: Problem, budget: Budget) -> Iterator[Candidate]:
    """Proposes nothing where the Gram matrix is too ill-conditioned or the pivots cycle."""
    n, p = problem.shape
    job = f"The Gram matrix of {n:,} × {p:,} data"
    require_memory(40.0 * n * n + 4.0 * n * p, job, "Use fewer rows.")
    X = problem.rows.whole()
    if n * n * p > _SINGLE_FROM and _SINGLE_RANGE[0] < problem.rows.size < _SINGLE_RANGE[1]:
        yield from _pivot(problem, _gram(X.astype(np.float32)), budget)
    if not budget.used or not budget.exhausted:
        yield from _pivot(problem, _gram(X), budget)


def _gram(X: np.ndarray) -> Floats:
    return (X @ X.T).astype(np.float64, copy=False)


def _pivot(problem: Problem, gram: Floats, budget: Budget) -> Iterator[Candidate]:
    """Swap every wrong row at once. A Gram matrix's own error is then measured on X and undone."""
    n, signs, radii = len(gram), problem.signs, problem.sets.radii
    if problem.fit_intercept:
        gram += np.trace(gram) / n**2  # no effect where y·α = 0, and centred X gains full rank
    inside, factor, signed = np.ones(n, dtype=bool), None, np.zeros(n)
    targets, drift = signs * radii, np.inf
    for _ in range(_MOST_ROUNDS):
        ids = np.flatnonzero(inside)
        if factor is None:
            factor = cholesky(gram if len(ids) == n else gram.take(ids, axis=0).take(ids, axis=1))
        if factor is None or len(ids) < 1 + problem.fit_intercept:
            return
        signed[:] = 0
        signed[ids], margin, b = _on_support(
            factor, signs[ids], targets[ids], problem.fit_intercept
        )
        budget.spend()
        if not margin > 0:
            return
        alpha, product = signs * signed, gram @ signed
        wrong = np.where(inside, alpha < 0, signs * (product + b - targets) < margin * (1 - _TIED))
        if wrong.any() and not budget.exhausted:
            inside, factor = inside ^ wrong, None
            continue
        # Scaled to clear every constraint, so that the judge can reuse this X·w.
        level = margin * (1 - 1.2 * _SETTLED)
        w = problem.rows.weighted_sum(signed / level)
        corrected = product + level * (signs * radii * np.linalg.norm(w) - problem.rows.dot(w))
        change = float(np.abs(corrected - targets).max())
        if budget.exhausted or change < _SETTLED * margin:
            yield Candidate(w, alpha)
        if budget.exhausted or not change < drift / 10:
            return
        targets, drift = corrected, change


def _on_support(
    factor: Floats, signs: Floats, targets: Floats, intercept: bool
) -> tuple[Floats, float, float]:
    """y ⊙ α, the margin and the intercept, if these rows were the support. ``targets`` is y ⊙ ε."""
    k, triangle = len(signs), Triangle(factor)
    P = np.array([triangle.solve_lower(side) for side in (signs, targets, np.ones(k))])
    g = np.empty(k)
    margin, b = on_support(P, k, intercept, np.empty(k), g)
    return triangle.solve_upper(g), margin, b
