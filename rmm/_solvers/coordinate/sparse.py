"""Sparse data: coordinate ascent, with an exact finish on the few rows that matter where cheap."""

from __future__ import annotations

from collections.abc import Iterator
from math import sqrt

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..solver import Solver
from ..witness import obvious
from .ascent import Ascent
from .continuation import is_stalled, restarted
from .finish import core_size, finished, most_rows
from .response import has_response
from .working_set import WorkingSet

_STAGES = (75, 75, 150, 300, 600, 1200, 2400, 4800)  # passes; each stage doubles the work done
_POLISH = 300  # rows: a dense core this small costs no more than the ascent
_CUBE_PER_ENTRY = 300  # a core of k rows costs about as much as reading k³/300 entries of X
_DENSE_PER_ENTRY = 6  # and a dense working set of k rows and m columns, as k·m²/6 entries
_PRODUCTS_PER_ENTRY = 40  # the finish's multiplications in the time that the ascent reads an entry
_LEAST_EFFORT = 3e7  # multiplications: a few milliseconds
_LARGEST = 3000  # the dense working set, which costs seconds at this size
_GROWTH = 1.5  # a working set that grows less than this in a turn is nearly complete
_PATIENCE = 2  # stages after a restart in which the ascent must get going
_LATE = 1000  # passes, after which the ascent is slow enough to be worth those seconds


class CoordinateSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        return problem.rows.sparse and has_response(problem) and not problem.loss.smooth

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        if problem.loss.hard:  # common in text, and the ascent would only diverge slowly
            yield from (c for c in obvious(problem) if judge(problem, c, tol).infeasible)
        (n, p), ascent, held = problem.shape, Ascent(problem, start), WorkingSet(problem)
        for stage, passes in enumerate(_STAGES):
            tried = False
            for candidate in ascent.run(tol, passes, budget):
                may_exist = not problem.loss.hard or ascent.margins.min() > 0
                size = core_size(problem, candidate.alpha)
                # With more free rows than columns, an ascent that has not separated is diverging.
                if not tried and size <= min(_POLISH, n if may_exist else p):
                    tried = True
                    yield from _finished(problem, ascent, budget)
                yield candidate
            if not stage and not may_exist:
                from .separability import separate  # its SciPy imports would slow a first solve

                yield from separate(problem, budget)
            entries = ascent.passes * problem.rows.whole().nnz
            if not tried and size <= most_rows(problem) and size**3 <= _CUBE_PER_ENTRY * entries:
                yield from _finished(problem, ascent, budget)
            if not held.is_spent:
                # Either may be the one that converges, so they take turns with about equal work.
                width, widest = held.width(candidate, size), sqrt(_DENSE_PER_ENTRY * entries / size)
                if passes == _STAGES[-1]:
                    widest = _LARGEST
                is_late = ascent.passes > _LATE and held.paused is None and width <= _LARGEST
                if is_late or width <= widest:
                    widest = max(widest, _GROWTH * width)
                    yield from held.solve(candidate, ascent.margins, size, widest, tol, budget)
            if budget.exhausted:
                return
            if not stage and is_stalled(problem, ascent):
                ascent = restarted(problem, budget)
                held = held if held.is_spent else WorkingSet(problem)  # its columns were a guess
            elif stage >= _PATIENCE and held.paused is not None and is_stalled(problem, ascent):
                return  # a conic solver's sparse factors now beat any dense working set


def _finished(problem: Problem, ascent: Ascent, budget: Budget) -> Iterator[Candidate]:
    """The finish may fail, so it gets about as much time as the ascent has had."""
    effort = _PRODUCTS_PER_ENTRY * ascent.passes * problem.rows.whole().nnz + _LEAST_EFFORT
    return finished(problem, ascent.alpha, ascent.intercept, effort, budget)
