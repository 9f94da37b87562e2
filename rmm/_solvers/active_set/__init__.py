"""The two pivoting methods, as solvers of the paper's own problem on dense rows."""

from __future__ import annotations

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..reductions import working_rows
from ..solver import Solver
from . import block_pivots
from .core import ActiveSet

_FEWEST_FOR_BLOCKS = 50  # rows; with fewer, single pivots cost less than a Gram matrix


class ActiveSetSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        return problem.loss.hard and problem.is_round and not problem.rows.sparse

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        return working_rows.solve_hard(
            problem, ActiveSet(problem.shape, problem.fit_intercept), budget
        )


class BlockPivotSolver(ActiveSetSolver):
    def takes(self, problem: Problem) -> bool:
        n, p = problem.shape
        return p >= n > _FEWEST_FOR_BLOCKS and not problem.rows.streamed and super().takes(problem)

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        return block_pivots.solve(problem, budget)
