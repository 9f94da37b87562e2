"""The Hessian of a smooth objective in (w, b): as a matrix, or as products with X alone."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from ..._data.kinds import is_sparse
from ..._data.rows import add
from ..._model.problem import Problem
from ..._support.types import Floats, Indices, Matrix
from ..linalg import cholesky, solve_lower, solve_upper
from .sweep import bars_of, gram_of

_MOST_PRODUCTS = 500  # in one run of conjugate gradients; the next step starts where it ends


class Curvature(ABC):
    """A positive semi-definite matrix H. Its last coordinate is the intercept's."""

    diagonal: Floats
    products = 0  # how many have been made with X

    def add(self, diagonal: Floats, less: Floats, damping: float, typical: Floats) -> None:
        """Complete the sum over rows with diag(diagonal) − outer(less, less), and damp it.

        A coordinate that would have no curvature at all is given its ``typical`` one.
        """
        extra = np.where(self.diagonal + diagonal > 0, diagonal + damping * self.diagonal, typical)
        self.diagonal = self.diagonal + extra
        self._add(extra, less)

    @abstractmethod
    def _add(self, diagonal: Floats, less: Floats) -> None: ...

    @abstractmethod
    def accuracy(self, gap: float) -> float:
        """The share of the gradient that a step from this relative gap may leave."""

    @abstractmethod
    def times(self, d: Floats) -> Floats:
        """H·d."""

    @abstractmethod
    def solve(self, free: Indices, target: Floats, accuracy: float) -> Floats:
        """The d, zero outside ``free``, for which H·d is near ``target`` within ``free``."""


class Explicit(Curvature):
    def __init__(self, gram: Floats) -> None:
        self._matrix, self.diagonal = gram, gram.diagonal()

    def _add(self, diagonal: Floats, less: Floats) -> None:
        self._matrix = self._matrix + np.diag(diagonal) - np.outer(less, less)

    def accuracy(self, gap: float) -> float:
        return 1e-4

    def times(self, d: Floats) -> Floats:
        return self._matrix @ d

    def solve(self, free: Indices, target: Floats, accuracy: float) -> Floats:
        d = np.zeros(len(target))
        d[free] = _damped_solve(self._matrix.take(free, axis=0).take(free, axis=1), target[free])
        return d


class Implicit(Curvature):
    """For many columns: conjugate gradients, preconditioned by the diagonal."""

    def __init__(self, problem: Problem, weights: Floats, move: Floats, centre: Floats) -> None:
        self._problem, self._weights = problem, weights
        self._move, self._centre, self._bars = move, centre, bars_of(problem)
        self._signed_radii = problem.sets.radii * problem.signs
        self._extra = self._less = np.zeros(len(move) + 1)
        first, second = problem.rows.fold(_moments, add, weights)
        total = float(weights.sum())
        squares = np.maximum(second - centre * (2 * first - total * centre), 1e-12 * second)
        self.diagonal = np.append(squares, total)

    def _add(self, diagonal: Floats, less: Floats) -> None:
        self._extra, self._less = diagonal, less

    def accuracy(self, gap: float) -> float:
        return float(np.clip(gap**0.25, 0.01, 0.3))

    def times(self, d: Floats) -> Floats:
        self.products += 1
        problem, dw = self._problem, d[:-1]
        change = problem.rows.dot(dw) + (d[-1] - self._centre @ dw)
        if moving := not problem.sets.is_zero:
            along = self._move * dw
            shared = problem.sets.shared
            sizes = (self._bars.whole() * along).sum() if shared else self._bars.dot(along)
            change -= self._signed_radii * sizes
        change *= self._weights
        total = change.sum()
        back = problem.rows.weighted_sum(change) - total * self._centre
        if moving:
            back -= problem.sets.total_extent(change * problem.signs) * self._move
        return np.append(back, total) + self._extra * d - (self._less @ d) * self._less

    def solve(self, free: Indices, target: Floats, accuracy: float) -> Floats:
        d, scale = np.zeros((2, len(target)))
        scale[free] = 1 / self.diagonal[free]
        residual = target.copy()
        direction = scale * residual
        size = first = float(residual @ direction)
        for _ in range(_MOST_PRODUCTS):
            image = self.times(direction)
            if not (bend := float(direction @ image)) > 0:
                break
            d += size / bend * direction
            residual -= size / bend * image
            scaled = scale * residual
            size, before = float(residual @ scaled), size
            if size <= accuracy**2 * first:
                break
            direction = scaled + size / before * direction
        return d


def _damped_solve(matrix: Floats, target: Floats) -> Floats:
    """matrix⁻¹ target, with the least damping under which the matrix can be factored."""
    damped, diagonal = matrix.copy(), matrix.diagonal()
    for damping in 10.0 ** np.arange(-14, 3, 2):
        np.fill_diagonal(damped, diagonal + damping * np.abs(diagonal))
        if (factor := cholesky(damped)) is not None:
            return solve_upper(factor, solve_lower(factor, target))
    return np.zeros(len(target))


def typical_curvature(problem: Problem) -> Floats:
    """About the curvature that one row would give each coordinate of (w, b)."""
    rows = problem.rows
    square = rows.size**2 / (rows.shape[0] * max(rows.width, 1)) or 1.0
    return problem.costs[0] * np.append(np.full(rows.shape[1], square), 1.0)


def sampled_gram(
    problem: Problem, weights: Floats, move: Floats, centre: Floats, count: int
) -> Floats:
    """``Sums.gram`` from about ``count`` rows, drawn in proportion to their weights."""
    ids = np.flatnonzero(weights > 0)
    weights = weights[ids]
    if len(ids) > 2 * count:
        chances = np.minimum(1, weights * (count / weights.sum()))
        drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
        ids, weights = ids[drawn], weights[drawn] / chances[drawn]
    signed_radii, bars = problem.sets.radii[ids] * problem.signs[ids], bars_of(problem)
    own = bars.whole() if problem.sets.shared else bars.take(ids)
    return gram_of(
        problem.rows.take(ids), np.arange(len(ids)), weights, signed_radii, own, move, centre
    )


def _moments(block: Matrix, first_row: int, weights: Floats) -> tuple[Floats, Floats]:
    if not is_sparse(block):
        return weights @ block, np.einsum("i,ij,ij->j", weights, block, block)
    squared = type(block)((block.data**2, block.indices, block.indptr), shape=block.shape)
    return weights @ block, weights @ squared
