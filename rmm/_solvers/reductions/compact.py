"""Under ℓ2 radii only the rows' span matters, so n rows never need more than n dense columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._data.rows import ArrayRows
from ..._model.problem import Problem
from ..._support.memory import require_memory
from ..._support.types import Floats
from ..linalg import cholesky, solve_upper
from .scaling import centre_of

_GRAM_FROM = 2e8  # multiplications, below which QR costs next to nothing
_HEALTHY = 1e-3  # the least pivot over the largest, for a Gram matrix that loses few digits

_Basis = tuple[Floats, Callable[[Floats], Floats]]  # coordinates, and the way back for w


@dataclass(frozen=True)
class Compact:
    """An equivalent dense problem with p ≤ n, and the way back from its weights."""

    problem: Problem
    _expand: Callable[[Floats], Floats]

    @staticmethod
    def of(problem: Problem) -> Compact:
        X, (n, p) = problem.rows.whole(), problem.shape
        if p <= n:
            return Compact(problem, lambda w: w)
        require_memory(32.0 * n * n, f"A basis for {n:,} rows", "Use fewer rows.")
        coordinates, back = _basis(X - centre_of(X) if problem.fit_intercept else X)
        sets = replace(problem.sets, n_features=coordinates.shape[1])
        return Compact(replace(problem, rows=ArrayRows(coordinates), sets=sets), back)

    def restore(self, candidate: Candidate) -> Candidate:
        return candidate if candidate.w is None else replace(candidate, w=self._expand(candidate.w))


def _basis(X: Floats) -> _Basis:
    """Through the Gram matrix where that is much cheaper than QR and loses nothing."""
    n, p = X.shape
    if n * n * p > _GRAM_FROM and (factor := cholesky(X @ X.T)) is not None:
        pivots = factor.diagonal()
        if pivots.min() > _HEALTHY * pivots.max():
            return factor, lambda w: solve_upper(factor, w) @ X
    Q, R = np.linalg.qr(X.T)
    return np.ascontiguousarray(R.T), lambda w: Q @ w
