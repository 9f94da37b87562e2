"""The hinge on dense rows: a short coordinate ascent finds those near it, for an exact finish."""

from __future__ import annotations

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..infeasibility import obvious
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
_STAGES = (75, 75, 150, 300, 600, 1200, 2400, 4800)  # passes; each stage doubles the work done
_POLISH = 300  # rows: a dense core this small costs no more than the ascent
_CUBE_PER_ENTRY = 300  # a core of k rows costs about as much as reading k³/300 entries of X
_PRODUCTS_PER_ENTRY = 40  # the finish's multiplications in the time that the ascent reads an entry
_LEAST_SPARSE_EFFORT = 3e7  # multiplications: a few milliseconds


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
    effort = _PRODUCTS_PER_ENTRY * ascent.passes * problem.rows.whole().nnz + _LEAST_SPARSE_EFFORT
    return finished(problem, ascent.alpha, ascent.intercept, effort, budget)
