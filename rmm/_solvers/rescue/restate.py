"""Solve an easier problem with nearly the same answer, where the columns' sizes defeat the solvers.

Centring a column changes only the intercept, and scaling it changes only the penalty on its weight.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.compensated import column_sums
from ..._certificate.verdict import Verdict
from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..._model.sets import Uncertainty
from ..._rows.rows import ArrayRows, Rows
from ..._support.types import ROUNDOFF, Floats, Indices, Matrix

# From a problem, and whether any classifier will do, to the best verdict on it.
Solve = Callable[[Problem, bool], Verdict | None]

_MOST_ENTRIES = 2**25  # of X, which is copied
_COARSE = 1e-4  # a column's rounding error over its range, from which it may do better left out
_SPARE = 0.1  # of ``tol``, by which the heavier penalty may raise the objective
_SWING = 10.0  # a generous guess at how far one column changes the margins that matter
T = TypeVar("T")


def restated(problem: Problem, best: Verdict | None, solve: Solve) -> Iterator[Candidate]:
    """With every column, and then without those whose spread is lost beside their offset."""
    n, p = problem.shape
    if not (
        problem.sets.shared if problem.rows.streamed else n * problem.rows.width <= _MOST_ENTRIES
    ):
        return
    sums = column_sums(problem.rows, np.ones(n))
    centre = np.clip(0.0, sums.least, sums.most) * problem.fit_intercept
    spans = np.maximum(sums.most - centre, centre - sums.least)
    sizes = spans + problem.sets.total_extent(np.full(n, 1 / n))
    any_gap = problem.loss.hard and (best is None or not best.separates)
    # Existence does not depend on the penalty, so for that every column can be of unit size.
    ceiling = (
        np.ones(p)
        if best is None or best.w is None or any_gap
        else _largest_sizes_needed(best, sizes)
    )
    powers = np.round(np.log2(ceiling / np.where(sizes > 0, sizes, ceiling)))
    factors: Floats = np.exp2(powers if any_gap else np.minimum(powers, 0))
    sets, penalty = _sets(problem, factors), _penalty(problem, best, factors)
    fine = ROUNDOFF * np.abs(centre) <= _COARSE * spans
    differs = centre.any() or (factors != 1).any() or penalty.ridge != problem.penalty.ridge
    for used in [factors] * bool(differs) + [factors * fine] * bool(0 < fine.sum() < p):
        easier = replace(
            problem, rows=moved(problem.rows, centre, used), sets=sets, penalty=penalty
        )
        if problem.constraints is not None:
            easier = replace(easier, constraints=problem.constraints.on_moved(centre, used))
        if (verdict := solve(easier, any_gap)) is not None:
            # Neither multipliers nor moves depend on the columns' units.
            w = None if verdict.w is None else verdict.w * used
            yield replace(verdict.dual.as_candidate(), w=w)


def _largest_sizes_needed(best: Verdict, sizes: Floats) -> Floats:
    """A column of this size needs a weight so small that its penalty does not count."""
    primal, penalty = best.primal, best.dual.problem.penalty
    assert primal is not None
    spare = _SPARE * best.tol * (primal.length**2 if primal.problem.loss.hard else primal.nominal)
    swings = np.maximum(_SWING, np.abs(primal.w) * sizes)
    return swings * (float(np.sqrt(penalty.ridge / spare)) + penalty.lasso / spare)


def _sets(problem: Problem, factors: Floats) -> Uncertainty:
    """The sets in the new units or, for the solvers of streamed rows, balls that hold them."""
    if problem.rows.streamed and problem.sets.is_round:
        return problem.sets.scaled(float(factors.max()))
    return problem.sets.rescaled(factors).simplified()


def _penalty(problem: Problem, best: Verdict | None, factors: Floats) -> Penalty:
    """With a touch of ridge, without which solvers cannot tell good multipliers from bad."""
    if problem.penalty.ridge or best is None or best.primal is None or not best.primal.length:
        return problem.penalty
    w = best.primal.w / factors
    return replace(problem.penalty, ridge=_SPARE * best.tol * best.primal.nominal / float(w @ w))


def moved(rows: Rows, centre: Floats, factors: Floats) -> Rows:
    """(X − centre) ⊙ factors. In sparse X, only a column without zeros may have a centre."""
    if rows.streamed:
        return _MovedRows(rows, lambda block: (block - centre) * factors)
    if not rows.sparse:
        return ArrayRows((rows.whole() - centre) * factors)
    X = rows.whole().copy()
    X.sum_duplicates()
    X.data = (X.data - centre[X.indices]) * factors[X.indices]
    return ArrayRows(X)


class _MovedRows(Rows):
    streamed = True

    def __init__(self, rows: Rows, move: Callable[[Matrix], Matrix]) -> None:
        self._rows, self._move = rows, move
        self.shape, self.capacity = rows.shape, rows.capacity

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        move = self._move  # so that the task does not carry these rows to the workers
        return self._rows.fold(lambda block, *rest: task(move(block), *rest), merge, *vectors)

    def take(self, ids: Indices) -> Matrix:
        return self._move(self._rows.take(ids))

    def sample(self, signs: Floats, count: int) -> tuple[Indices, Matrix]:
        ids, block = self._rows.sample(signs, count)
        return ids, self._move(block)

    def subset(self, ids: Indices) -> Rows:
        return _MovedRows(self._rows.subset(ids), self._move)

    def whole(self) -> Matrix:
        return self._move(self._rows.whole())
