"""The hinge on dense rows: a short coordinate ascent finds those near it, for an exact finish."""

from __future__ import annotations

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..solver import Solver
from .ascent import Ascent
from .finish import core_size, finished, most_rows
from .primal_map import has_primal_map

_FIRST_STAGE = 10  # passes over X; each later stage triples the work done
# An interior-point solve costs about 150 passes, and one more for each of min(n, p). The ascent
# may fail, so it gets a fifth of that.
_PASSES, _PASSES_PER_RANK = 30, 0.2
# Cells of the finish's k × k matrix that cost as much as the ascent's visit to a row. Long rows
# come from main memory, which slows the ascent but not BLAS.
_CELLS_PER_VISIT, _CELLS_PER_COLUMN = 8, 0.004
_LEAST_EFFORT = 2e7  # multiplications: a few milliseconds
_EFFORT_PER_GRAM = 2  # and a few times those of XᵀX, as a few interior-point steps need


class DenseAscentSolver(Solver):
    """It proposes an answer at rounding error or none, so the next solver soon has its turn."""

    def takes(self, problem: Problem) -> bool:
        rows, loss = problem.rows, problem.loss
        if rows.sparse or rows.streamed or loss.hard or loss.smooth:
            return False
        (n, p), sets = problem.shape, problem.sets
        # Where w is sparse, or the rows are many, a working set does better.
        dense_w = problem.penalty.is_round and not sets.is_separable
        return dense_w and n <= 8 * p + 1000 and has_primal_map(problem)

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        n, p = problem.shape
        ascent, rank = Ascent(problem, start), min(n, p)
        most, largest = _PASSES + _PASSES_PER_RANK * rank, most_rows(problem)
        cells = n * (_CELLS_PER_VISIT + _CELLS_PER_COLUMN * p)  # for each pass
        end, before = float(_FIRST_STAGE), n
        while not budget.exhausted:
            budget.spend()  # for the stage, which costs less than another solver's one step
            ascent.run_sweeps(0.0, n * (end - ascent.passes), Budget(None, budget.seconds_left))
            size = core_size(problem, ascent.alpha)
            is_last = end >= most or size >= before > largest
            if size**2 <= cells * end or (is_last and size <= largest):
                effort = _LEAST_EFFORT + _EFFORT_PER_GRAM * n * p * rank
                yield from finished(problem, ascent.alpha, ascent.intercept, effort, budget)
                break
            if is_last:
                break
            end, before = min(3 * end, most), size
        if budget.exhausted:
            yield ascent.candidate()
