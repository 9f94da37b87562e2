"""Settle whether sparse rows are separable at all, which coordinate ascent shows only slowly.

Minimise ‖α‖² for α = max(0, 1 − Aw), by Newton steps that are least-squares problems on the rows
with α > 0. At the minimum Aᵀα = 0: so either α is a witness, or it is zero and w separates.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import lsmr

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats

_MOST_STEPS = 150
_INNER = 200


def separate(problem: Problem, budget: Budget) -> Iterator[Candidate]:
    X, (n, p) = problem.rows.whole(), problem.shape
    A = sparse.hstack([X, np.ones((n, 1))], format="csr") if problem.fit_intercept else X
    A = sparse.diags_array(problem.signs) @ A
    w, shortfall = np.zeros(A.shape[1]), np.ones(n)
    for _ in range(_MOST_STEPS):
        if budget.exhausted:
            return
        budget.spend()
        short = shortfall > 0
        rows = A[short]
        scale = np.sqrt(np.bincount(rows.indices, rows.data**2, len(w)))
        scale[scale == 0] = 1
        rows.data /= scale[rows.indices]
        step = lsmr(rows, shortfall[short], atol=1e-15, btol=1e-15, maxiter=_INNER)[0] / scale
        change = A @ step
        length = _best_length(shortfall, change)
        w, shortfall = w + length * step, shortfall - length * change
        if shortfall.max() < 0.5:
            yield Candidate(w[:p], np.zeros(n))
            return
        if length * np.abs(change[short]).max() < 1e-6:
            yield Candidate(None, np.maximum(shortfall, 0))
            if not length:
                return


def _best_length(shortfall: Floats, change: Floats) -> float:
    def descent(length: float) -> float:
        return float(np.maximum(shortfall - length * change, 0) @ change)

    if not descent(0) > 0:
        return 0.0
    return 2.0 if descent(2) >= 0 else float(brentq(descent, 0, 2, xtol=1e-6, disp=False))
