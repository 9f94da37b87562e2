"""Sparse data: coordinate ascent, with an exact finish on the few rows that matter where cheap."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..active_set.core import ActiveSet
from ..interior.solver import solve_whole
from ..reductions import band
from ..reductions.compact import Compact
from ..reductions.scan import smallest
from ..solver import Solver
from ..witness import obvious
from .ascent import Ascent

_POLISH = 300  # rows or columns: a dense core this small costs no more than the ascent
_RESCUE = 3000  # and one this large is worth it only where the ascent is slow
_PASSES = (150, 1000, 10_000)


class CoordinateSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        return problem.rows.sparse and problem.is_round and not problem.loss.smooth

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        return _solve(problem, tol, budget)


def _solve(problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
    if problem.loss.hard:  # common in text, and the ascent would only diverge slowly
        yield from (c for c in obvious(problem) if judge(problem, c, tol).infeasible)
    ascent, finished = Ascent(problem), False
    for passes in _PASSES:
        for candidate in ascent.run(tol, passes, budget):
            size = _core_size(problem, candidate)
            if not finished and min(size, problem.shape[1]) <= _POLISH:
                finished = True
                yield from _finish(problem, ascent, size, tol, budget)
            yield candidate
        if problem.loss.hard and passes == _PASSES[0] and not ascent.margins.min() > 0:
            from .separability import separate  # its SciPy imports would slow every first solve

            yield from separate(problem, budget)
        if not finished and min(size, problem.shape[1]) <= _RESCUE:
            finished = True
            yield from _finish(problem, ascent, size, tol, budget)
        if budget.exhausted:
            return


def _core_size(problem: Problem, candidate: Candidate) -> int:
    free = (candidate.alpha > 0) & (candidate.alpha < problem.costs)
    return min(problem.shape[0], int(1.2 * np.count_nonzero(free)) + 50)


def _finish(
    problem: Problem, ascent: Ascent, size: int, tol: float, budget: Budget
) -> Iterator[Candidate]:
    n, p = problem.shape
    most = n if p <= _RESCUE else 2 * _RESCUE
    if not problem.loss.hard:
        yield from band.finish(problem, ascent.margins, size, most, solve_whole, tol, budget)
        return
    extremes = [np.argmin(np.where(problem.signs == y, ascent.margins, np.inf)) for y in (-1, 1)]
    ids = np.union1d(smallest(ascent.margins, size), extremes)
    while len(ids) <= most and not budget.exhausted:
        part = problem.part(ids)
        compact = Compact.of(part)
        core = ActiveSet(compact.problem.shape, problem.fit_intercept)
        core.absorb(compact.problem, np.arange(len(ids)), budget)
        answer = compact.restore(core.candidate(len(ids)))
        yield Candidate(answer.w, spread(ids, answer.alpha, n))
        if (verdict := judge(part, answer, tol)).w is None:
            return
        margins = problem.margins(verdict.w, verdict.b)
        margins[ids] = np.inf
        if not margins.min() < 1:
            return
        ids = np.union1d(ids, smallest(margins, len(ids) // 2 + 50, below=1.1))
