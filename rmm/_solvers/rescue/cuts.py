"""The hard margin by cutting planes: each set is replaced by the worst points found in it so far.

That leaves a plain max-margin problem, which the active-set method solves to rounding error. It is
slow, but reaches margins too thin for an interior-point method.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._model.sets import Uncertainty
from ..._rows.rows import ArrayRows
from ..._support.budget import Budget
from ..._support.types import Floats, Indices
from ..reductions.scaling import centre_of
from ..routing import MODULES, Route
from ..search import Search, densified

_MOST_CELLS, _MOST_COLUMNS = 2**16, 150  # within which a round takes milliseconds
_MOST_ROUNDS = 200
_MEMORY = 20  # rounds for which a point is kept after it last had weight
_PATIENCE = 20  # rounds in which the shortfall of the worst margin must halve


def run(search: Search) -> None:
    """Under ``method="auto"``, on a small hard margin that every route has left unproved."""
    problem, budget = search.problem, search.budget
    if search.method != "auto" or search.backend is not None or budget.exhausted:
        return
    (n, p), sets = problem.shape, problem.sets
    small = n * p <= _MOST_CELLS and p <= _MOST_COLUMNS and not problem.rows.streamed
    if small and problem.loss.hard and sets.norm.has_formula and not sets.is_round:
        name = "active_set" if problem.penalty.is_round else "interior_point"
        route = Route(name, "cutting planes reach thinner margins")
        search.follow(route, _candidates(densified(problem), name, search.tol, budget))


def _candidates(
    problem: Problem, algorithm: str, tol: float, budget: Budget
) -> Iterator[Candidate]:
    X, (n, p), sets = problem.rows.whole(), problem.shape, problem.sets
    X = X - centre_of(X) if problem.fit_intercept else X
    rows, points, ages = np.arange(n), X, np.zeros(n)
    moves, least, idle = np.zeros((n, sets.worst_moves(np.ones(p)).shape[1])), np.inf, 0
    for _ in range(_MOST_ROUNDS):
        plain = Problem(
            ArrayRows(points), problem.signs[rows], Uncertainty.none(points.shape),
            problem.loss.take(rows), problem.fit_intercept, problem.penalty,
        )  # fmt: skip
        found = next(MODULES[algorithm].candidates(plain, tol, budget, None))
        yield _merged(found, rows, moves, n)
        primal = judge(plain, found, tol).primal
        if primal is None or budget.exhausted:
            return
        margins = problem.signs * (X @ primal.w + primal.b) - sets.reach(primal.w)
        shortfall = 1 - margins.min()
        least, idle = (shortfall, 0) if shortfall < least / 2 else (least, idle + 1)
        if not shortfall > tol / 100 or idle > _PATIENCE:
            return
        new = np.argsort(margins)[: min(2 * p + 2, np.count_nonzero(margins < 1))]
        some = sets.take(new)
        worst = np.broadcast_to(some.worst_moves(primal.w), (len(new), moves.shape[1]))
        ages = np.where(found.alpha > 0, 0, ages + 1)
        kept = ages <= _MEMORY
        rows, ages = np.r_[rows[kept], new], np.r_[ages[kept], np.zeros(len(new))]
        moves = np.vstack([moves[kept], worst])
        points = np.vstack([points[kept], X[new] - problem.signs[new, None] * some.steps(worst)])


def _merged(found: Candidate, rows: Indices, moves: Floats, n: int) -> Candidate:
    """A row's weight is that of all its points, and its move is their weighted mean."""
    alpha, sums = spread(rows, found.alpha, n), np.zeros((n, moves.shape[1]))
    np.add.at(sums, rows, found.alpha[:, None] * moves)
    return Candidate(found.w, alpha, sums / np.where(alpha > 0, alpha, 1)[:, None])
