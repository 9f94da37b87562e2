"""Solve a kinder problem with nearly the same answer, where the columns' sizes defeat the solvers.

Centring a column changes only the intercept, and scaling it changes only the penalty on its weight.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.compensated import column_sums
from ..._certificate.verdict import Verdict
from ..._data.rows import ArrayRows
from ..._model.problem import Problem
from ..._support.types import ROUNDOFF, Floats, Indices

# From a problem, and whether any classifier will do, to the best verdict on it.
Solve = Callable[[Problem, bool], Verdict | None]

_MOST_ENTRIES = 2**25  # of X, which is copied
_COARSE = 1e-4  # a column's rounding error over its range, from which it may do better left out
_SPARE = 0.1  # of ``tol``, by which the heavier penalty may raise the objective
_SWING = 10.0  # a generous guess at how far one column changes the margins that matter


def restated(problem: Problem, best: Verdict | None, solve: Solve) -> Iterator[Candidate]:
    """With every column, and then without those whose spread is lost beside their offset."""
    n, p = problem.shape
    if problem.rows.streamed or n * problem.rows.width > _MOST_ENTRIES:
        return
    sums = column_sums(problem.rows, np.ones(n))
    centre = np.clip(0.0, sums.least, sums.most) * problem.fit_intercept
    spans = np.maximum(sums.most - centre, centre - sums.least)
    sizes = spans + problem.sets.total_extent(np.full(n, 1 / n))
    any_gap = problem.loss.hard and (best is None or not best.separates)
    # Existence does not depend on the penalty, so for that every column can be of unit size.
    ceiling = np.ones(p) if best is None or any_gap else _largest_sizes_needed(best, sizes)
    powers = np.round(np.log2(ceiling / np.where(sizes > 0, sizes, ceiling)))
    factors: Floats = np.exp2(powers if any_gap else np.minimum(powers, 0))
    kind = _with_columns(problem, centre, factors)
    if best is not None and not problem.penalty.ridge:
        kind = _with_ridge(kind, best, factors)
    fine = np.flatnonzero(ROUNDOFF * np.abs(centre) <= _COARSE * spans)
    if centre.any() or (factors != 1).any() or kind.penalty.ridge != problem.penalty.ridge:
        yield from _answer(solve(kind, any_gap), np.arange(p), factors)
    if 0 < len(fine) < p:
        yield from _answer(solve(_on_columns(kind, fine), any_gap), fine, factors)


def _largest_sizes_needed(best: Verdict, sizes: Floats) -> Floats:
    """A column of this size needs a weight so small that its penalty does not count."""
    primal, penalty = best.primal, best.dual.problem.penalty
    assert primal is not None
    spare = _SPARE * best.tol * (primal.length**2 if primal.problem.loss.hard else primal.nominal)
    swings = np.maximum(_SWING, np.abs(primal.w) * sizes)
    return swings * (float(np.sqrt(penalty.ridge / spare)) + penalty.lasso / spare)


def _with_columns(problem: Problem, centre: Floats, factors: Floats) -> Problem:
    X = problem.rows.whole()
    if problem.rows.sparse:  # a column that is to be centred has no zeros
        X = X.copy()
        X.sum_duplicates()
        X.data = (X.data - centre[X.indices]) * factors[X.indices]
    else:
        X = (X - centre) * factors
    return replace(problem, rows=ArrayRows(X), sets=problem.sets.rescaled(factors).simplified())


def _with_ridge(problem: Problem, best: Verdict, factors: Floats) -> Problem:
    """A touch of ridge, without which solvers cannot tell good multipliers from bad."""
    if best.primal is None or not best.primal.length:
        return problem
    w = best.primal.w / factors
    ridge = _SPARE * best.tol * best.primal.nominal / float(w @ w)
    return replace(problem, penalty=replace(problem.penalty, ridge=ridge))


def _on_columns(problem: Problem, ids: Indices) -> Problem:
    rows, sets, penalty = problem.rows.columns(ids), problem.sets.columns(ids), problem.penalty
    return replace(problem, rows=rows, sets=sets, penalty=penalty.columns(ids))


def _answer(verdict: Verdict | None, columns: Indices, factors: Floats) -> Iterator[Candidate]:
    """The verdict in the caller's columns. Neither weights nor moves depend on their units."""
    if verdict is None:
        return
    dual, p = verdict.dual, len(factors)
    moves = dual.moves_to_state if len(columns) == p else None
    proof = Candidate.on_rows(dual.ids, dual.weights, moves, dual.problem.shape[0])
    yield replace(proof, w=None if verdict.w is None else spread(columns, verdict.w, p) * factors)
