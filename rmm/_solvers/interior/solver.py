"""The interior-point method as a solver, for any dense problem in memory that it has a form for."""

from __future__ import annotations

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..reductions import tall
from ..reductions.compact import Compact
from ..solver import Solver
from . import interior_point
from .conic_form import has_form
from .core import InteriorCore


class InteriorPointSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        return not problem.rows.sparse and not problem.rows.streamed and has_form(problem)

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        if problem.loss.hard:
            yield from tall.solve(problem, InteriorCore(problem, tol), budget)
            return
        yield solve_whole(problem, tol, budget)


def solve_whole(problem: Problem, tol: float, budget: Budget) -> Candidate:
    """The interior-point method on every row, in as few columns as the problem allows."""
    if not problem.is_round:
        return interior_point.solve(problem, tol, budget)
    compact = Compact.of(problem)
    return compact.restore(interior_point.solve(compact.problem, tol, budget))
