"""Under ℓ2 radii only the rows' span matters, so n rows never need more than n dense columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._data.rows import ArrayRows
from ..._data.validation import is_sparse
from ..._model.problem import Problem
from ..._support.memory import require_memory
from ..._support.types import Floats, Matrix
from .scaling import centre_of

_Basis = tuple[Floats, Callable[[Floats], Floats]]  # coordinates, and the way back for w


@dataclass(frozen=True)
class Compact:
    """An equivalent dense problem with p ≤ n, and the way back from its weights."""

    problem: Problem
    _expand: Callable[[Floats], Floats]

    @staticmethod
    def of(problem: Problem) -> Compact:
        X, (n, p) = problem.rows.whole(), problem.shape
        used = np.arange(p)
        if problem.rows.sparse:
            used = np.unique(np.append(X.indices, 0))
            X = X[:, used]
        job = f"A dense working set of {n:,} rows"
        require_memory(32.0 * n * min(n, len(used)), job, "Loosen tol, or use fewer rows.")
        if len(used) <= n:
            coordinates, back = X.toarray() if is_sparse(X) else X, lambda w: w
        else:
            centred = problem.fit_intercept and not is_sparse(X)
            coordinates, back = _basis(X - centre_of(X) if centred else X)
        sets = replace(problem.sets, n_features=coordinates.shape[1])
        return Compact(
            replace(problem, rows=ArrayRows(coordinates), sets=sets),
            lambda w: spread(used, back(w), p),
        )

    def restore(self, candidate: Candidate) -> Candidate:
        return candidate if candidate.w is None else replace(candidate, w=self._expand(candidate.w))


def _basis(X: Matrix) -> _Basis:
    """Through the Gram matrix where that is much cheaper than QR and loses nothing."""
    n, p = X.shape
    if n * n * p > 2e8:
        coordinates, back = _from_gram(X)
        pivots = np.abs(coordinates).max(axis=0)
        healthy = len(pivots) == n and pivots.min() > 1e-3 * pivots.max()
        if healthy or is_sparse(X):
            return coordinates, back
    Q, R = np.linalg.qr((X.toarray() if is_sparse(X) else X).T)
    return np.ascontiguousarray(R.T), lambda w: Q @ w


def _from_gram(X: Matrix) -> _Basis:
    from scipy.linalg import solve_triangular
    from scipy.linalg.lapack import dpstrf

    gram = X @ X.T
    gram = gram.toarray() if is_sparse(gram) else gram
    sizes = np.sqrt(gram.diagonal())
    sizes[sizes == 0] = 1
    factor, order, rank, _ = dpstrf(gram / sizes / sizes[:, None], tol=1e-12, lower=1)
    order, rank = order - 1, max(rank, 1)
    factor = np.tril(factor)[:, :rank] * sizes[order, None]

    def back(w: Floats) -> Floats:
        mix = np.zeros(len(order))
        if w.any():
            mix[order[:rank]] = solve_triangular(
                factor[:rank], w, trans=1, lower=True, check_finite=False
            )
        return mix @ X

    return factor[np.argsort(order)], back
