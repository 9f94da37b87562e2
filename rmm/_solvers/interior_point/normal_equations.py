"""Solve H x = r for H = diag(d) + Uᵀ diag(θ) U, in whichever dimension of U is smaller."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..._support.types import Floats
from ..linalg import Triangle, cholesky

Solve = Callable[[Floats], Floats]

_BLOCK = 2**16  # entries weighted at a time, so that they stay in cache
_LOST = 1e-12  # a pivot that is this small a share of its diagonal entry is mostly rounding error
_SLIGHT = 1e-6  # of the median diagonal entry


@dataclass
class Hessian:
    """H as it is put together: diag(diagonal) + corner + Σ Uᵀ diag(θ) U over the terms."""

    diagonal: Floats
    rows: Floats  # the U of the rows' own term, which is added last
    row_weights: Floats
    terms: list[tuple[Floats, Floats]] = field(default_factory=list)  # each θ of one sign
    corner: Floats | None = None  # a dense block on the first variables
    shear: Floats | None = None  # if set, the variables are w − shear·t, and t

    def sheared(self, U: Floats) -> Floats:
        """The rows U, in the variables that are in use."""
        if self.shear is None:
            return U
        U, t = U.copy(), len(self.shear)
        U[:, t] += U[:, :t] @ self.shear
        return U


def factorise(hessian: Hessian, free: int, careful: bool) -> Solve:
    """Only the last ``free`` entries of the diagonal may be zero.

    Working by rows loses more digits, so a ``careful`` caller gets it only where nothing else fits.
    """
    d, terms, corner = hessian.diagonal, hessian.terms, hessian.corner
    if corner is None and len(d) > 2 * sum(len(U) for U, _ in terms) + (1500 if careful else 200):
        return _by_rows(d, terms, free)
    rest = np.diag(d)
    if corner is not None:
        rest[: len(corner), : len(corner)] += corner
    for U, theta in terms:
        if theta[0] < 0:
            rest -= weighted_gram(U, -theta)
    positive, matrix = [(U, theta) for U, theta in terms if theta[0] >= 0], rest
    for U, theta in positive:
        matrix = matrix + weighted_gram(U, theta)
    factor = cholesky(matrix)
    if factor is None or (factor.diagonal() ** 2 < _LOST * matrix.diagonal()).any():
        factor = _by_qr(rest, positive)
    return Triangle(factor).solve


def weighted_gram(U: Floats, theta: Floats) -> Floats:
    """Uᵀ diag(θ) U for θ ≥ 0."""
    root, step = np.sqrt(theta)[:, None], max(_BLOCK // U.shape[1], 4 * U.shape[1])
    block = U[:step] * root[:step]
    gram = block.T @ block
    for i in range(step, len(U), step):
        block = U[i : i + step] * root[i : i + step]
        gram += block.T @ block
    return gram


def _by_qr(rest: Floats, positive: list[tuple[Floats, Floats]]) -> Floats:
    """The same factor from the square root of H, where forming H rounds its small part away."""
    size = np.sqrt(np.maximum(rest.diagonal(), 1e-300))
    root = np.diag(size)
    if np.count_nonzero(rest) > np.count_nonzero(rest.diagonal()):
        values, vectors = np.linalg.eigh(rest / size / size[:, None])
        root = np.sqrt(np.maximum(values, 1e-16))[:, None] * vectors.T * size
    stacked = np.vstack([*(np.sqrt(theta)[:, None] * U for U, theta in positive), root])
    return np.asarray(np.linalg.qr(stacked, mode="r")).T.copy()


def _by_rows(d: Floats, terms: list[tuple[Floats, Floats]], free: int) -> Solve:
    """Eliminate most variables, leaving a system in θ ⊙ U x and the rest.

    The rest are the free ones, and those whose d is too small to divide by. Without a ridge, d
    falls to zero for each weight that stays, and there are at most as many of those as rows.
    """
    U, theta = np.vstack([U for U, _ in terms]), np.concatenate([theta for _, theta in terms])
    split = len(d) - free
    least = np.argpartition(d[:split], len(U))[: len(U)]
    kept = np.append(least[d[least] < _SLIGHT * np.median(d[:split])], np.arange(split, len(d)))
    inverse_root = 1 / np.sqrt(d)
    inverse_root[kept] = 0
    V, border = U * inverse_root, U[:, kept]
    inner = V @ V.T + np.diag(1 / theta)
    system = np.block([[inner, -border], [border.T, np.diag(d[kept])]])

    def solve(r: Floats) -> Floats:
        head = r * inverse_root
        try:  # NumPy keeps no LU factors, and ``linalg`` says why SciPy's are not used
            answer = np.linalg.solve(system, np.concatenate([V @ head, r[kept]]))
        except np.linalg.LinAlgError:
            return np.full_like(r, np.nan)  # which ends the run
        x = (head - answer[: len(V)] @ V) * inverse_root
        x[kept] = answer[len(V) :]
        return np.asarray(x)

    return solve
