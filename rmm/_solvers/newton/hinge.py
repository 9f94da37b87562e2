"""The soft margin on many rows: a smoothed problem finds the few near the hinge, to be solved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..interior.solver import solve_whole
from ..reductions import band
from ..reductions.scaling import centre_of
from ..solver import Solver
from .path import Path, Point

_THINNING = 8
_MOST_STEPS = 80
_WIDEST = 1.5  # at w = 0 every row is then in the band


class HingeNewtonSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        (n, p), sets, loss = problem.shape, problem.sets, problem.loss
        if loss.hard or loss.smooth or problem.rows.sparse or not problem.penalty.is_round:
            return False
        # Rows can be merged into a mean row only where h_i is linear in their bars.
        return sets.is_round if problem.rows.streamed else n > 8 * p + 1000 and not sets.needs_moves

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        return _solve(problem, tol, budget)


def _solve(problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
    n, p = problem.shape
    size, most = 4 * p + 100 + n // 200, n
    if problem.rows.streamed:  # a pass costs more than a large band does
        size = max(3 * p + 100, min(n // 4, problem.rows.capacity // 4))
        most = max(4 * size, problem.rows.capacity)
    path, tried = Path(problem, _warm_start(problem, budget)), False
    for _ in range(_MOST_STEPS):
        if budget.exhausted or path.point.width < 1e-12:
            break
        budget.spend()
        path.step()
        if (problem.rows.streamed or path.collapsed) and path.gap < tol / 2:
            yield path.candidate()
        if not tried and 2 * path.undecided() <= size:
            tried = True
            yield from band.finish(problem, path.margins, size, most, solve_whole, tol, budget)
    yield path.candidate()
    if not tried:
        yield from band.finish(problem, path.margins, size, most, solve_whole, tol, budget)


def _warm_start(problem: Problem, budget: Budget) -> Point:
    """Where a sample's path ends, with the band as wide as the sample's noise."""
    n, p = problem.shape
    if n < _THINNING * (10 * p + 100) and not problem.rows.streamed:
        centre = centre_of(problem.rows.sample(problem.signs, 31)[1]) * problem.fit_intercept
        return Point(np.zeros(p), 0.0, _WIDEST, centre)
    sample = problem.part(*problem.rows.sample(problem.signs, n // _THINNING))
    costs = np.array(sample.costs)
    for side in (1, -1):  # each class keeps its total cost
        if (here := sample.signs == side).any():
            costs[here] *= problem.costs.compress(problem.signs == side).sum() / costs[here].sum()
    sample = replace(sample, loss=sample.loss.with_costs(costs))
    path = Path(sample, _warm_start(sample, budget))
    for _ in range(_MOST_STEPS // 4):
        if budget.exhausted or (path.settled and path.undecided() <= 10 * p + 50):
            break
        budget.spend()
        path.step()
    width = path.point.width
    noise = float(np.sqrt(p * width / max(path.undecided(), 1)))
    return replace(path.point, width=min(_WIDEST, max(width, noise)))
