"""Boxes make w sparse: solve on a few columns, and add those that the multipliers ask for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.dual import feasible
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..interior.solver import solve_whole
from ..solver import Solver
from .scan import smallest

_FIRST = 30  # columns in the first round
_PRUNING_ROUNDS = 8  # after these nothing leaves the working set, which rules out cycles


class ColumnSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        (n, p), rows = problem.shape, problem.rows
        held = not rows.sparse and not rows.streamed
        return held and problem.sets.is_separable and not problem.loss.hard and min(n, p) > 150

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        n, p = problem.shape
        rows, columns = np.arange(n), np.empty(0, dtype=np.intp)
        alpha, w = feasible(problem, rows, problem.costs / 2), np.zeros(p)
        margins, rounds = np.zeros(n), 0
        while not budget.exhausted:
            pull = problem.rows.weighted_sum(alpha * problem.signs)
            excess = problem.penalty.excess(pull) - problem.sets.total_extent(alpha)
            excess[columns] = 0
            wanted = smallest(-excess, max(_FIRST, int(np.count_nonzero(w))), below=0.0)
            missed = np.delete(margins, rows) < problem.loss.free_from
            if rounds and not len(wanted) and not missed.any():
                break
            rounds += 1
            near = np.flatnonzero(margins < problem.loss.free_from + 0.5)
            if rounds <= _PRUNING_ROUNDS:
                rows, columns = near, np.flatnonzero(w)
            rows, columns = np.union1d(rows, near), np.union1d(columns, wanted)
            if not len(columns):
                break
            narrow = replace(
                problem,
                rows=problem.rows.columns(columns),
                sets=problem.sets.columns(columns),
                penalty=problem.penalty.columns(columns),
            )
            part = narrow.part(rows)
            answer = solve_whole(part, tol, budget)
            assert answer.w is not None
            w, alpha = spread(columns, answer.w, p), spread(rows, answer.alpha, n)
            margins = narrow.margins(answer.w, part.best_intercept(answer.w))
        yield Candidate(w, alpha, interior=True)
