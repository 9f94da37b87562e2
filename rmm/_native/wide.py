"""The hard margin under ℓ2 radii when p ≥ n: one Gram matrix, then block pivots on the support."""

from collections.abc import Iterator

import numpy as np

from .._budget import Budget
from .._candidate import Candidate
from .._memory import require_memory
from .._problem import Problem
from .._types import Floats
from .linalg import cholesky, solve_lower, solve_upper
from .pivot_kernels import on_support

_MOST_ROUNDS = 30


def solve(problem: Problem, budget: Budget) -> Iterator[Candidate]:
    """Proposes nothing where the Gram matrix is singular or the pivots cycle."""
    n, p = problem.shape
    require_memory(32.0 * n * n, f"The Gram matrix of {n:,} × {p:,} data", "Use fewer rows.")
    X, signs, radii = problem.rows.whole(), problem.signs, problem.sets.radii
    gram = X @ X.T
    gram = gram.toarray() if problem.rows.sparse else gram
    if problem.fit_intercept:
        gram += (
            np.trace(gram) / n**2
        )  # changes nothing where y·α = 0, and gives centred X full rank
    inside = np.ones(n, dtype=bool)
    for _ in range(_MOST_ROUNDS):
        ids = np.flatnonzero(inside)
        factor = cholesky(gram if len(ids) == n else gram.take(ids, axis=0).take(ids, axis=1))
        if factor is None or len(ids) < 1 + problem.fit_intercept:
            return
        signed = np.zeros(n)
        signed[ids], margin, b = _on_support(factor, signs[ids], radii[ids], problem.fit_intercept)
        budget.spend()
        if not margin > 0:
            return
        alpha = signs * signed
        short = signs * (gram @ signed + b) - radii < margin * (1 - 1e-11)
        wrong = np.where(inside, alpha < 0, short)
        if not wrong.any() or budget.exhausted:
            yield Candidate(signed @ X, alpha)
            return
        inside ^= wrong


def _on_support(
    factor: Floats, signs: Floats, radii: Floats, intercept: bool
) -> tuple[Floats, float, float]:
    """y ⊙ α, the margin and the intercept, if these rows were the support."""
    k = len(signs)
    P = np.array([solve_lower(factor, side) for side in (signs, signs * radii, np.ones(k))])
    g = np.empty(k)
    margin, b = on_support(P, k, intercept, np.empty(k), g)
    return solve_upper(factor, g), margin, b
