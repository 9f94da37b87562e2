"""Solve a sparse problem on a dense copy of the few rows and columns that matter.

These methods do not mind degenerate or ill-conditioned problems, on which the ascent crawls.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.judge import judge
from ..._data.rows import ArrayRows
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats, Indices
from ..active_set.core import ActiveSet
from ..interior.solver import solve_whole
from ..reductions import band
from ..reductions.compact import Compact
from ..reductions.few_columns import SPARE_COLUMNS, excess, widened
from ..reductions.scan import smallest

_MOST_ENTRIES = 2e7  # in the dense copy


class WorkingSet:
    """It starts from the columns that a rough answer uses, and adds those that α asks for."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.paused: Indices | None = None  # the next round's columns, if they were too many
        self.is_spent = False

    def width(self, near: Candidate, size: int) -> int:
        """The columns of the next dense copy, if the answer is near this and has ``size`` rows."""
        if self._problem.is_round:
            return min(size, self._problem.shape[1])
        return len(self._next_columns(near))

    def solve(
        self, near: Candidate, margins: Floats, size: int, widest: float, tol: float, budget: Budget
    ) -> Iterator[Candidate]:
        """Pauses, to be called again, before a later round with more than ``widest`` columns."""
        problem, p, columns = self._problem, self._problem.shape[1], self._next_columns(near)
        self.is_spent = True
        while len(columns) < p:
            answers = list(_on_rows(problem.columns(columns), margins, size, tol, budget))
            if not answers:
                return
            answer = answers[-1]
            w = None if answer.w is None else spread(columns, answer.w, p)
            if (more := widened(problem, columns, answer.alpha)) is None or budget.exhausted:
                yield Candidate(w, answer.alpha, interior=answer.interior)
                return
            if w is not None and not problem.loss.hard:
                margins = problem.margins(w, problem.best_intercept(w))
            columns = more
            if len(columns) > widest:
                self.paused, self.is_spent = columns, False
                return
        yield from _on_rows(problem, margins, size, tol, budget)

    def _next_columns(self, near: Candidate) -> Indices:
        return _first_columns(self._problem, near) if self.paused is None else self.paused


def _first_columns(problem: Problem, near: Candidate) -> Indices:
    assert near.w is not None
    if not problem.sets.is_separable and not problem.penalty.lasso:  # nothing makes w sparse
        return np.arange(problem.shape[1])
    count = int(1.2 * np.count_nonzero(near.w)) + SPARE_COLUMNS
    return np.sort(smallest(-excess(problem, near.alpha), count))


def _on_rows(
    problem: Problem, margins: Floats, size: int, tol: float, budget: Budget
) -> Iterator[Candidate]:
    n, p = problem.shape
    most = int(_MOST_ENTRIES / (min(p, np.sqrt(_MOST_ENTRIES)) if problem.is_round else p))
    if 2 * size > n <= most:  # leaving out so few rows would cost more rounds than it saves
        yield _exact(problem, tol, budget)
        return
    if not problem.loss.hard:
        yield from band.finish(problem, margins, size, most, _exact, tol, budget)
        return
    extremes = [np.argmin(np.where(problem.signs == y, margins, np.inf)) for y in (-1, 1)]
    ids = np.union1d(smallest(margins, size), extremes)
    while len(ids) <= most and not budget.exhausted:
        part = problem.part(ids)
        answer = _exact(part, tol, budget)
        yield Candidate(answer.w, spread(ids, answer.alpha, n), interior=answer.interior)
        if (verdict := judge(part, answer, tol)).w is None:
            return
        margins = problem.margins(verdict.w, verdict.b)
        margins[ids] = np.inf
        if not margins.min() < 1:
            return
        ids = np.union1d(ids, smallest(margins, len(ids) // 2 + 50, below=1.1))


def _exact(part: Problem, tol: float, budget: Budget) -> Candidate:
    n, p = part.shape
    if not part.is_round:
        require_memory(32.0 * n * p, f"A dense working set of {n:,} rows", "Loosen tol.")
        part = replace(part, rows=ArrayRows(part.rows.whole().toarray()))
    if not (part.is_round and part.loss.hard):
        return solve_whole(part, tol, budget)
    compact = Compact.of(part)
    core = ActiveSet(compact.problem.shape, part.fit_intercept)
    core.absorb(compact.problem, np.arange(n), budget)
    return compact.restore(core.candidate(n))
