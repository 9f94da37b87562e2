"""Sparse data: coordinate ascent, with an exact finish on the few rows that matter where cheap."""

from __future__ import annotations

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..solver import Solver
from ..witness import obvious
from .ascent import Ascent
from .finish import core_size, finished, most_rows
from .primal_map import has_primal_map

_STAGES = (75, 75, 150, 300, 600, 1200, 2400, 4800)  # passes; each stage doubles the work done
_POLISH = 300  # rows: a dense core this small costs no more than the ascent
_CUBE_PER_ENTRY = 300  # a core of k rows costs about as much as reading k³/300 entries of X
_PRODUCTS_PER_ENTRY = 40  # the finish's multiplications in the time that the ascent reads an entry
_LEAST_EFFORT = 3e7  # multiplications: a few milliseconds


class CoordinateSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        return problem.rows.sparse and has_primal_map(problem) and not problem.loss.smooth

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        if problem.loss.hard:  # common in text, and the ascent would only diverge slowly
            yield from (c for c in obvious(problem) if judge(problem, c, tol).infeasible)
        (n, p), ascent = problem.shape, Ascent(problem, start)
        for passes in _STAGES:
            tried = False
            for candidate in ascent.run(tol, passes, budget):
                may_exist = not problem.loss.hard or ascent.margins.min() > 0
                size = core_size(problem, candidate.alpha)
                # With more free rows than columns, an ascent that has not separated is diverging.
                if not tried and size <= min(_POLISH, n if may_exist else p):
                    tried = True
                    yield from _finished(problem, ascent, budget)
                yield candidate
            entries = ascent.passes * problem.rows.whole().nnz
            if not tried and size <= most_rows(problem) and size**3 <= _CUBE_PER_ENTRY * entries:
                yield from _finished(problem, ascent, budget)
            if budget.exhausted:
                return


def _finished(problem: Problem, ascent: Ascent, budget: Budget) -> Iterator[Candidate]:
    """The finish may fail, so it gets about as much time as the ascent has had."""
    effort = _PRODUCTS_PER_ENTRY * ascent.passes * problem.rows.whole().nnz + _LEAST_EFFORT
    return finished(problem, ascent.alpha, ascent.intercept, effort, budget)
