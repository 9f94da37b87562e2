"""Solve on the few columns that keep a weight, adding those that the multipliers ask for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.dual import feasible
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats, Indices
from .scan import smallest

SPARE_COLUMNS = 30  # held beside those in use, since some of them will be needed
_WIDE = 8  # times the columns held: on narrower data, the rounds cost more than they save


def excess(problem: Problem, alpha: Floats) -> Floats:
    """Positive for a column in which these multipliers may leave some weight."""
    beyond = problem.penalty.excess(problem.rows.weighted_sum(alpha * problem.signs))
    return beyond - problem.sets.total_extent(alpha) if problem.sets.is_separable else beyond


def widened(problem: Problem, columns: Indices, alpha: Floats) -> Indices | None:
    """At most twice as many columns; None if the multipliers ask for no others."""
    beyond = excess(problem, alpha)
    beyond[columns] = -np.inf
    if not (wanted := int(np.count_nonzero(beyond > 0))):
        return None
    return np.union1d(columns, smallest(-beyond, min(len(columns), wanted + SPARE_COLUMNS)))


def pays(problem: Problem) -> bool:
    """An ℓ1 penalty keeps about as many weights as there are rows, or fewer."""
    n, p = problem.shape
    is_wide = p > _WIDE * (n + SPARE_COLUMNS)
    return is_wide and problem.penalty.lasso > 0 and problem.sets.axes.diagonal


def solve(
    problem: Problem,
    core: Callable[[Problem, float, Budget], Candidate],
    tol: float,
    budget: Budget,
) -> Iterator[Candidate]:
    """Proposes nothing if a large share of the columns turns out to be needed."""
    n, p = problem.shape
    alpha = feasible(problem, np.arange(n), problem.costs)
    columns = np.sort(smallest(-excess(problem, alpha), n + SPARE_COLUMNS))
    while _WIDE * len(columns) < p:
        answer = core(problem.columns(columns), tol, budget)
        if (more := widened(problem, columns, answer.alpha)) is None or budget.exhausted:
            yield _restored(answer, columns, p)
            return
        columns = more


def _restored(answer: Candidate, columns: Indices, p: int) -> Candidate:
    """The other columns get no weight, and no row moves along them."""
    moves = None
    if answer.moves is not None:
        moves = np.zeros((len(answer.moves), p))
        moves[:, columns] = answer.moves
    w = None if answer.w is None else spread(columns, answer.w, p)
    return replace(answer, w=w, moves=moves)
