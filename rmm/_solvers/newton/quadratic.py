"""The model that a step minimises: a quadratic in (w, b), plus kinks at zero.

Its Hessian is held as a matrix, or as products with X alone.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..._model.problem import Problem
from ..._rows.rows import merge_each
from ..._support.budget import Budget
from ..._support.kinds import is_sparse
from ..._support.types import Floats, Indices, Matrix
from .. import costs
from ..linalg import inverse
from .sweep import bars_of, gram_of

_MOST_PRODUCTS = 500  # in one run of conjugate gradients; the next step starts where it ends
_MOST_FACES = 30  # the step descends wherever the search stops
_MOST_HALVINGS = 6  # before settling for the first coordinate that reaches zero


class Curvature(ABC):
    """A positive semi-definite matrix H. Its last coordinate is the intercept's."""

    diagonal: Floats
    products = 0  # how many have been made with X
    budget: Budget  # to which its work is charged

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
    def __init__(self, gram: Floats, budget: Budget) -> None:
        self._matrix, self.diagonal, self.budget = gram, gram.diagonal(), budget

    def _add(self, diagonal: Floats, less: Floats) -> None:
        self._matrix = self._matrix + np.diag(diagonal) - np.outer(less, less)

    def accuracy(self, gap: float) -> float:
        return 1e-4

    def times(self, d: Floats) -> Floats:
        return self._matrix @ d

    def solve(self, free: Indices, target: Floats, accuracy: float) -> Floats:
        self.budget.work_left -= len(free) ** 3 / costs.BLAS_GAIN
        d = np.zeros(len(target))
        with suppress(np.linalg.LinAlgError):  # a step of zero ends the run
            d[free] = inverse(self._matrix.take(free, axis=0).take(free, axis=1))(target[free])
        return d


class Implicit(Curvature):
    """For many columns: conjugate gradients, preconditioned by the diagonal."""

    def __init__(
        self, problem: Problem, weights: Floats, move: Floats, centre: Floats, budget: Budget
    ) -> None:
        self._problem, self._weights, self.budget = problem, weights, budget
        self._move, self._centre, self._bars = move, centre, bars_of(problem)
        self._signed_radii = problem.sets.radii * problem.signs
        self._cost = 2 * costs.of_pass(problem) + costs.CALL / 2  # of one product
        self._extra = self._less = np.zeros(len(move) + 1)
        first, second = problem.rows.fold(_moments, merge_each(sum, sum), weights)
        total = float(weights.sum())
        squares = np.maximum(second - centre * (2 * first - total * centre), 1e-12 * second)
        self.diagonal = np.append(squares, total)

    def _add(self, diagonal: Floats, less: Floats) -> None:
        self._extra, self._less = diagonal, less

    def accuracy(self, gap: float) -> float:
        return float(np.clip(gap**0.25, 0.01, 0.3))

    def times(self, d: Floats) -> Floats:
        self.products += 1
        self.budget.work_left -= self._cost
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
            if size <= accuracy**2 * first or self.budget.work_left < 0:
                break
            direction = scaled + size / before * direction
        return d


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
    drawn_bars = bars.whole() if problem.sets.shared else bars.take(ids)
    return gram_of(
        problem.rows.take(ids), np.arange(len(ids)), weights, signed_radii, drawn_bars, move, centre
    )


def _moments(block: Matrix, first_row: int, weights: Floats) -> tuple[Floats, Floats]:
    if not is_sparse(block):
        return weights @ block, np.einsum("i,ij,ij->j", weights, block, block)
    squared = type(block)((block.data**2, block.indices, block.indptr), shape=block.shape)
    return weights @ block, weights @ squared


@dataclass(frozen=True)
class Kinks:
    """Each coordinate's cost for a unit above zero and for one below; inf forbids that side."""

    above: Floats
    below: Floats

    @staticmethod
    def of(problem: Problem, extent: Floats) -> Kinks:
        """In (w, b): the ℓ1 penalty, the signs, and the reach of boxes, given Σ α_i e_i."""
        penalty = problem.penalty
        above, below = sides = np.zeros((2, problem.shape[1] + 1))
        sides[:, :-1] = penalty.lasso + extent * problem.sets.is_separable
        if penalty.signs is not None:
            above[:-1][penalty.signs < 0] = below[:-1][penalty.signs > 0] = np.inf
        sides[:, -1] = 0.0 if problem.fit_intercept else np.inf
        return Kinks(above, below)

    def stop(self, x: Floats, to: Floats) -> bool:
        """Whether going beyond ``to`` could undo a zero, or give a weight a forbidden sign."""
        costs = self.above + self.below
        return bool(
            (((costs > 0) & (to == 0) & (x != 0)) | ((costs == np.inf) & (abs(to) < abs(x)))).any()
        )

    def take(self, ids: Indices) -> Kinks:
        return Kinks(self.above[ids], self.below[ids])

    def slopes(self, x: Floats) -> Floats:
        return np.where(x > 0, self.above, np.where(x < 0, -self.below, 0.0))

    def change(self, x: Floats, to: Floats) -> float:
        """The change in cost, summed so that a short step keeps its digits."""
        new = self.slopes(to)
        return float(new @ (to - x) + (new - self.slopes(x)) @ x)

    def steepest(self, x: Floats, gradient: Floats) -> Floats:
        """The shortest subgradient, given the gradient of the smooth part."""
        at_zero = np.minimum(gradient + self.above, 0) + np.maximum(gradient - self.below, 0)
        return np.where(x == 0, at_zero, gradient + self.slopes(x))


def minimise(
    curvature: Curvature, start: Floats, gradient: Floats, kinks: Kinks, accuracy: float
) -> Floats:
    """Solve on one orthant's face after another. What leaves a face is exactly zero."""
    x, kinked = start, kinks.above + kinks.below > 0
    if (np.minimum(kinks.above, kinks.below)[kinked] == np.inf).all():  # as an absent intercept is
        return x + curvature.solve(np.flatnonzero(~kinked), -gradient, accuracy)
    goal, entering = 0.0, kinked
    for _ in range(_MOST_FACES):
        steepest = kinks.steepest(x, gradient)
        size = float(steepest @ (steepest / curvature.diagonal))
        goal = goal or accuracy**2 * size
        if not size > goal:
            break
        free = ~kinked | (x != 0) | (entering & (steepest != 0))
        sides = np.where(x == 0, -np.sign(steepest), np.sign(x)) * kinked
        d = curvature.solve(np.flatnonzero(free), -steepest, float(np.sqrt(goal / size)))
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = np.where(sides * d < 0, np.abs(x) / np.abs(d), np.inf)
        # Coordinates enter only at a face's optimum, which rules out zigzags.
        entering = kinked & (crossing.min() > 1)
        if lower := _projected_search(curvature, x, gradient, kinks, d, crossing):
            x, gradient = lower
        elif crossing.all():
            break
        else:  # again, without those that would enter on the wrong side
            entering = free & (crossing > 0)
        if curvature.budget.work_left < 0:
            break
    return x


def _projected_search(
    curvature: Curvature, x: Floats, gradient: Floats, kinks: Kinks, d: Floats, crossing: Floats
) -> tuple[Floats, Floats] | None:
    """A lower point along d, with each coordinate held at zero from its ``crossing`` on."""
    first = float(crossing.min(initial=1.0))
    lengths = [t for t in 0.5 ** np.arange(_MOST_HALVINGS) if t > first]
    for length in [*lengths, first] if first else lengths[:2]:
        to = np.where(crossing <= length, 0.0, x + length * d)
        image = curvature.times(to - x)
        if (gradient + image / 2) @ (to - x) + kinks.change(x, to) < 0:
            return to, gradient + image
    return None
