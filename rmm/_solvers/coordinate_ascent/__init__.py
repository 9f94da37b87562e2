"""Dual coordinate ascent with shrinking, and an exact finish on the few rows that matter.

The ascent is that of Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual coordinate descent method
for large-scale linear SVM" (2008), with the sets' reach added.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from .. import costs
from ..infeasibility import by_least_squares
from .ascent import Ascent
from .finish import core_size, finished, most_rows
from .primal_map import has_primal_map

_STAGES = (75, 75, 150, 300, 600, 1200, 2400, 4800)  # passes; each stage doubles the work done
_STALLED = 0.5  # a gap that outlasts a stage where α has risen so unevenly that the sets cancel w
_SMALL_CORE = 300  # rows: a finish on so few costs no more than the ascent
_CUBE_PER_ENTRY = 300  # a core of k rows costs about as much as reading k³/300 entries of X
_PRODUCTS_PER_ENTRY = 40  # the finish's multiplications in the time that the ascent reads an entry
_LEAST_EFFORT = 3e7  # multiplications: a few milliseconds

_FIRST_STAGE = 10  # passes over dense X; each later stage triples the work done
# Cells of the finish's k × k matrix that cost as much as the ascent's visit to a row. Long rows
# come from main memory, which slows the ascent but not BLAS.
_CELLS_PER_VISIT, _CELLS_PER_COLUMN = 8, 0.004
_EFFORT_PER_GRAM = 2  # times the multiplications of XᵀX, as a few interior-point steps need


def refusal(problem: Problem) -> str | None:
    if problem.rows.streamed:
        return "it needs X in memory"
    if problem.loss.smooth:
        return "it is for the hinge and the hard margin"
    if not has_primal_map(problem):
        return "it needs boxes or ℓ2 sets that differ only in radius, and l1_ratio below 1"
    return None


def candidates(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    ascent = Ascent(problem, start)
    if not problem.rows.sparse and not problem.loss.hard:
        yield from _straight_to_finish(problem, ascent, budget)
        if budget.exhausted or budget.work_left < np.inf:  # the next algorithm will do better
            return
    yield from _in_stages(problem, ascent, tol, budget)


def _straight_to_finish(problem: Problem, ascent: Ascent, budget: Budget) -> Iterator[Candidate]:
    """On dense rows a pass is costly, so the ascent only finds the rows near the hinge."""
    (n, p), largest = problem.shape, most_rows(problem)
    most = max(_FIRST_STAGE, min(_STAGES[-1], budget.work_left / ascent.pass_cost))
    cells = n * (_CELLS_PER_VISIT + _CELLS_PER_COLUMN * p)  # for each pass
    end, before = float(_FIRST_STAGE), n
    while not budget.exhausted:
        budget.spend()  # for the stage, which costs less than another algorithm's one step
        ascent.run_sweeps(0.0, n * (end - ascent.passes), Budget(None, budget.seconds_left))
        size = core_size(problem, ascent.alpha)
        is_last = end >= most or size >= before > largest
        if size**2 <= cells * end or (is_last and size <= largest):
            effort = _LEAST_EFFORT + _EFFORT_PER_GRAM * n * p * min(n, p)
            yield from finished(problem, ascent.alpha, ascent.intercept, effort, budget)
            break
        if is_last:
            break
        end, before = min(3 * end, most), size
    if budget.exhausted:
        yield ascent.candidate()


def _in_stages(problem: Problem, ascent: Ascent, tol: float, budget: Budget) -> Iterator[Candidate]:
    """The finish may fail, so after each stage it gets about as much time as the ascent has had."""
    n, p = problem.shape

    def finish() -> Iterator[Candidate]:
        effort = _PRODUCTS_PER_ENTRY * ascent.passes * problem.rows.entries + _LEAST_EFFORT
        yield from finished(problem, ascent.alpha, ascent.intercept, effort, budget)
        budget.work_left -= effort / costs.BLAS_GAIN

    for stage, passes in enumerate(_STAGES):
        tried = False
        for candidate in ascent.run(tol, passes, budget):
            may_exist = not problem.loss.hard or ascent.margins.min() > 0
            size = core_size(problem, candidate.alpha)
            # With more free rows than columns, an ascent that has not separated is diverging.
            if not tried and size <= min(_SMALL_CORE, n if may_exist else p):
                tried = True
                yield from finish()
            yield candidate
        if not stage and problem.rows.sparse and not may_exist and size > p:
            yield from by_least_squares(problem, budget)
        is_stalled = not problem.loss.hard and not problem.is_round and ascent.gap > _STALLED
        if budget.exhausted or (is_stalled and budget.work_left < np.inf):
            return
        is_cheap = size**3 <= _CUBE_PER_ENTRY * ascent.passes * problem.rows.entries
        if not tried and is_cheap and size <= most_rows(problem):
            yield from finish()
