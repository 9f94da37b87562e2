"""The smooth losses by Newton's method, on dense, sparse or streamed rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from ..solver import Solver
from .hessians import Hessians
from .iterate import Iterate
from .starts import stand_in, usable
from .steps import step
from .sweep import Point, bars_of

_MOST_STEPS = 200
_SMALL = 20_000  # entries of X, up to which one more step for the last digits is worth its time
_PATIENCE = 3  # steps that improve neither the objective nor the gap, before giving up
_ROUGH_GAP = 1e-2  # for a problem whose answer is only a start
_BLOCKED = 0.05  # a step this much shorter than Newton's shows that the Hessian foresees little


class SmoothNewtonSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        """Boxes, and ℓ2 sets whose reach is smooth wherever w is not zero."""
        sets = problem.sets
        if not problem.loss.smooth or sets.is_separable:
            return problem.loss.smooth
        alike = sets.norm.order == 2 and sets.shared and sets.axes.diagonal
        return alike and bool(bars_of(problem).whole().all())

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        first = _first(problem, usable(problem, start), budget)
        small = problem.shape[0] * problem.rows.width <= _SMALL and not problem.rows.streamed
        goal = min(tol / 10, 1e-12) if small else tol / 2
        return (iterate.candidate() for iterate in _descend(first, goal, budget))


def _descend(
    here: Iterate, goal: float, budget: Budget, blocked: bool = False
) -> Iterator[Iterate]:
    """The iterates whose gaps seem to be within the goal, and the last."""
    hessians, least, idle = Hessians(), np.inf, 0
    hessians.blocked = blocked
    for _ in range(_MOST_STEPS):
        if offered := here.gap <= goal:
            yield here
            goal = here.gap / 10
        least = min(least, here.gap)
        if budget.exhausted or idle == _PATIENCE:
            break
        budget.spend()
        with np.errstate(over="ignore", invalid="ignore"):  # a wild step fails the line search
            better, length = step(here, hessians)
        if better is None:
            break
        if length < _BLOCKED and not hessians.blocked and not here.problem.rows.streamed:
            better, hessians.blocked = (
                _by_continuation(better, 1 - int(np.log10(length)), budget),
                True,
            )
        moved = better.value < here.value * (1 - 1e-13) or better.gap < least / 2
        here, idle, offered = better, 0 if moved else idle + 1, False
    if not offered:
        yield here


def _by_continuation(here: Iterate, decades: int, budget: Budget) -> Iterate:
    """Follow the optimum up from a smaller C.

    Under a large C, rows with next to no curvature stop each step short, one row at a time.
    """
    problem, eased = here.problem, here
    for share in 0.1 ** np.arange(decades, 0, -1):
        softer = replace(problem, loss=problem.loss.with_costs(share * problem.costs))
        eased = next(_descend(_at(softer, eased), _ROUGH_GAP, budget, blocked=True))
    eased = _at(problem, eased)
    return here if budget.exhausted and here.value < eased.value else eased


def _at(problem: Problem, other: Iterate) -> Iterate:
    moved = Iterate(problem, other.point, other.product, other.reach)
    return moved if moved.value < constant(problem).nominal else _first(problem, None, Budget())


def _first(problem: Problem, w: Floats | None, budget: Budget) -> Iterate:
    """At w, or on streamed rows at a sample's optimum, if that is better than w = 0."""
    zero, point = constant(problem), None
    if problem.rows.streamed:
        sample = stand_in(problem)
        point = next(_descend(_first(sample, w, budget), _ROUGH_GAP, budget)).point
    elif w is not None:
        point = Point.of(problem, w, problem.best_intercept(w))
    if point is not None and (warm := Iterate.at(problem, point)).value < zero.nominal:
        return warm
    point = Point.of(problem, zero.w, zero.b)
    if problem.rows.streamed:
        return Iterate.at(problem, point)
    return Iterate(problem, point, *np.zeros((2, problem.shape[0])))
