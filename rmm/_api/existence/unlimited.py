"""Whether some classifier withstands every multiple of the sets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._model.penalty import Penalty
from ..._model.problem import Problem
from ..._model.sets import NORMS, Uncertainty
from ..._rows.rows import ArrayRows
from ..._solvers.dispatch import settled
from ..._support.types import Floats, Matrix

_ZERO = 1e-10  # of a unit-sized row or singular value: smaller ones are rounding error


def survives_any_scale(problem: Problem) -> bool:
    """Whether directions with no error can separate the rows, if need be in several rounds.

    Rows that the directions exact in all of them put strictly on their side need no more thought.
    The rest are tied, and a far smaller weight on the directions exact in those may yet part them.
    """
    if problem.sets.is_zero or not problem.sets.axes.stretches:
        return problem.sets.is_zero
    while True:
        X = _exact_coordinates(problem)
        if not X.shape[1]:
            return False
        plain = _without_sets(problem, X)
        if not settled(plain).infeasible:
            return True
        if problem.sets.shared or (tied := _tied_rows(plain)).all():
            return False
        problem = problem.part(np.flatnonzero(tied))


def survives_endless_moves(problem: Problem, X: Floats, down: Floats, up: Floats) -> bool:
    """The same for cells that may fall by ``down`` and rise by ``up``, some of them without end.

    A weight is safe from an endless move only if it has the sign for which that move helps the row.
    """
    down, up = np.broadcast_to(down, X.shape), np.broadcast_to(up, X.shape)
    positive = problem.signs[:, None] > 0
    may_rise = np.isfinite(np.where(positive, down, up)).all(axis=0)
    may_fall = np.isfinite(np.where(positive, up, down)).all(axis=0)
    if not (used := may_rise | may_fall).any():
        return False
    down, up = (np.where(side < np.inf, side, 0.0)[:, used] for side in (down, up))
    centres, signs = (
        X[:, used] + (up - down) / 2,
        np.subtract(may_rise, may_fall, dtype=float)[used],
    )
    bounded = replace(
        problem,
        rows=ArrayRows(centres),
        sets=Uncertainty.of(NORMS["linf"], (up + down) / 2, centres.shape).simplified(),
        penalty=Penalty(signs=signs if signs.any() else None),
    )
    return not settled(bounded).infeasible


def _exact_coordinates(problem: Problem) -> Matrix:
    """The rows' coordinates along the directions in which none of them can move."""
    (n, p), sets, X = problem.shape, problem.sets, problem.rows.whole()
    widths = np.broadcast_to(sets.total_extent(np.ones(n)), p)
    if sets.axes.diagonal:
        return X[:, np.flatnonzero(widths == 0)]
    units = np.where(widths > 0, widths, 1.0)
    moves = sets.axes.factors(p).reshape(-1, p) / units
    _, values, basis = np.linalg.svd(np.linalg.qr(moves, mode="r"))
    directions = (basis[np.count_nonzero(values > _ZERO * values[0]) :] / units).T
    coordinates = X @ directions
    return np.where(np.abs(coordinates) > _ZERO * (abs(X) @ np.abs(directions)), coordinates, 0.0)


def _without_sets(problem: Problem, X: Matrix) -> Problem:
    return replace(problem, rows=ArrayRows(X), sets=Uncertainty.none(X.shape))


def _tied_rows(plain: Problem) -> np.ndarray:
    """The rows that lie on every hyperplane that leaves no row on its wrong side."""
    X = plain.rows.whole()
    X = X.toarray() if plain.rows.sparse else X
    if plain.fit_intercept:
        X = np.column_stack([X - X.mean(axis=0), np.ones(len(X))])
    X = X / np.maximum(np.abs(X).max(axis=0), 1e-300)
    tied = np.zeros(len(X), dtype=bool)
    while not (tied := tied | (np.abs(X).max(axis=1, initial=0.0) < _ZERO)).all():
        ids = np.flatnonzero(~tied)
        verdict = settled(replace(_without_sets(plain.part(ids), X[ids]), fit_intercept=False))
        if not verdict.infeasible:
            break
        # A certificate's rows are tied, so every such hyperplane contains their span.
        certificate = ids[verdict.dual.ids[verdict.dual.weights > _ZERO * verdict.dual.total]]
        _, values, basis = np.linalg.svd(X[certificate])
        X, tied[certificate] = X @ basis[np.count_nonzero(values > _ZERO) :].T, True
    return tied
