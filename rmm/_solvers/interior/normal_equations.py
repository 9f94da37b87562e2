"""Solve H x = r for H = diag(d) + Uᵀ diag(θ) U, in whichever dimension of U is smaller."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..._support.types import Floats
from ..linalg import cholesky, solve_lower, solve_upper

Solve = Callable[[Floats], Floats]

_BLOCK = 2**16  # entries weighted at a time, so that they stay in cache
_LOST = 1e-12  # a pivot that is this small a share of its diagonal entry is mostly rounding error


@dataclass
class Hessian:
    """H as it is put together: diag(diagonal) + corner + Σ Uᵀ diag(θ) U over the terms."""

    diagonal: Floats
    rows: Floats  # the U of the rows' own term, which is added last
    row_weights: Floats
    terms: list[tuple[Floats, Floats]] = field(default_factory=list)  # each θ of one sign
    corner: Floats | None = None  # a dense block on the first variables
    shear: Floats | None = None  # if set, the variables are w − shear·t, and t


def factorise(hessian: Hessian, free: int, careful: bool) -> Solve:
    """Only the last ``free`` entries of the diagonal may be zero.

    Working by rows loses more digits, so a ``careful`` caller gets it only where nothing else fits.
    """
    d, terms, corner = hessian.diagonal, hessian.terms, hessian.corner
    if corner is None and len(d) > 2 * sum(len(U) for U, _ in terms) + (1500 if careful else 200):
        return _by_rows(d, terms, free)
    mild = np.diag(d)
    if corner is not None:
        mild[: len(corner), : len(corner)] += corner
    for U, theta in terms:
        if theta[0] < 0:
            mild -= weighted_gram(U, -theta)
    stiff, matrix = [(U, theta) for U, theta in terms if theta[0] >= 0], mild
    for U, theta in stiff:
        matrix = matrix + weighted_gram(U, theta)
    factor = cholesky(matrix)
    if factor is None or (factor.diagonal() ** 2 < _LOST * matrix.diagonal()).any():
        factor = _by_qr(mild, stiff)
    return lambda r: solve_upper(factor, solve_lower(factor, r))


def weighted_gram(U: Floats, theta: Floats) -> Floats:
    """Uᵀ diag(θ) U for θ ≥ 0."""
    root, step = np.sqrt(theta)[:, None], max(_BLOCK // U.shape[1], 4 * U.shape[1])
    block = U[:step] * root[:step]
    gram = block.T @ block
    for i in range(step, len(U), step):
        block = U[i : i + step] * root[i : i + step]
        gram += block.T @ block
    return gram


def _by_qr(mild: Floats, stiff: list[tuple[Floats, Floats]]) -> Floats:
    """The same factor from the square root of H, where forming H rounds its small part away."""
    size = np.sqrt(np.maximum(mild.diagonal(), 1e-300))
    root = np.diag(size)
    if np.count_nonzero(mild) > np.count_nonzero(mild.diagonal()):
        values, vectors = np.linalg.eigh(mild / size / size[:, None])
        root = np.sqrt(np.maximum(values, 1e-16))[:, None] * vectors.T * size
    stacked = np.vstack([*(np.sqrt(theta)[:, None] * U for U, theta in stiff), root])
    return np.asarray(np.linalg.qr(stacked, mode="r")).T.copy()


def _by_rows(d: Floats, terms: list[tuple[Floats, Floats]], free: int) -> Solve:
    """Eliminate the variables with positive d, leaving a system in θ ⊙ U x and the free ones."""
    from scipy.linalg.lapack import dgetrf, dgetrs

    split = len(d) - free
    root = np.sqrt(d[:split])
    V = np.vstack([U[:, :split] / root for U, _ in terms])
    border = np.vstack([U[:, split:] for U, _ in terms])
    inner = V @ V.T + np.diag(1 / np.concatenate([theta for _, theta in terms]))
    lu, pivots, _ = dgetrf(np.block([[inner, -border], [border.T, np.diag(d[split:])]]))

    def solve(r: Floats) -> Floats:
        head = r[:split] / root
        answer = dgetrs(lu, pivots, np.concatenate([V @ head, r[split:]]))[0]
        return np.concatenate([(head - answer[: len(V)] @ V) / root, answer[len(V) :]])

    return solve
