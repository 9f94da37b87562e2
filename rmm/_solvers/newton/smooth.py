"""The smooth losses by proximal Newton steps, on dense, sparse or streamed rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import ROUNDOFF, Floats, Indices
from ..reductions.starts import sample_of, usable
from ..reductions.working_rows import smallest
from .iterate import Hessians, Iterate
from .quadratic import minimise
from .sweep import Point

_MOST_STEPS = 200
_SMALL = 20_000  # entries of X, up to which one more step for the last digits is worth its time
_PATIENCE = 3  # steps that improve neither the objective nor the gap, before giving up
_ROUGH_GAP = 1e-2  # for a problem whose answer is only a start
_BLOCKED = 0.05  # a step this much shorter than Newton's shows that the Hessian foresees little
_FINE = 1e-4  # a looser solve would mend only the rows of most curvature
_ENTERING = 100  # weights that may leave zero in one step, or as many as have already
_SECTIONS = 12  # they find the length to about a hundredth


def solve(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    first = _first(problem, usable(problem, start), budget)
    small = problem.shape[0] * problem.rows.width <= _SMALL and not problem.rows.streamed
    goal = min(tol / 10, 1e-12) if small else tol / 2
    return (iterate.candidate() for iterate in _descend(first, goal, budget))


def _descend(
    here: Iterate, goal: float, budget: Budget, blocked: bool = False
) -> Iterator[Iterate]:
    """The iterates whose gaps seem to be within the goal, and the last."""
    hessians, least, idle = Hessians(budget), np.inf, 0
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
            if here.problem.rows.sparse and here.problem.penalty.lasso:
                budget.work_left *= _BLOCKED  # each step now takes thousands of products with X
            better = _by_continuation(better, 1 - int(np.log10(length)), budget)
            hessians.blocked = True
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
        sample = sample_of(problem)[1]
        point = next(_descend(_first(sample, w, budget), _ROUGH_GAP, budget)).point
    elif w is not None:
        point = Point.of(problem, w, problem.best_intercept(w))
    if point is not None and (warm := Iterate.at(problem, point)).value < zero.nominal:
        return warm
    point = Point.of(problem, zero.w, zero.b)
    if problem.rows.streamed:
        return Iterate.at(problem, point)
    return Iterate(problem, point, *np.zeros((2, problem.shape[0])))


def step(here: Iterate, hessians: Hessians) -> tuple[Iterate | None, float]:
    """A better iterate, if one is found, and the step's length as a share of Newton's own."""
    x, gradient, kinks = np.append(here.point.w, here.point.b), here.gradient, here.kinks
    kinked = kinks.above + kinks.below > 0
    if here.is_at_apex:
        to, slope = _off_apex(here, hessians)
    else:
        ids, to = _free_coordinates(kinked & (x == 0), kinks.steepest(x, gradient)), x.copy()
        curvature = hessians.at(here, ids)
        accuracy = _FINE if hessians.blocked else curvature.accuracy(here.gap)
        to[ids] = minimise(curvature, x[ids], gradient[ids], kinks.take(ids), accuracy)
        slope = float(gradient @ (to - x)) + kinks.change(x, to)
    if not -np.inf < slope < 0:
        return None, 0.0
    full = Iterate.at(here.problem, replace(here.point, w=to[:-1], b=float(to[-1])))
    return line_search(here, full, slope, not kinks.stop(x, to))


def _off_apex(here: Iterate, hessians: Hessians) -> tuple[Floats, float]:
    """Steepest descent. Every later iterate is better than w = 0, and so stays clear of it."""
    d = np.append(here.residual, 0.0)
    bend = float(d @ hessians.at(here, np.arange(len(d))).times(d))
    length = float(d @ d) / bend if bend > 0 else 0.0
    return np.append(length * d[:-1], here.point.b), -length * float(d @ d)


def _free_coordinates(held: np.ndarray, steepest: Floats) -> Indices:
    """The coordinates that may move, the intercept's last. Those ``held`` sit on a kink."""
    p, moving = len(held) - 1, np.flatnonzero(~held[:-1])
    if p <= _ENTERING or 2 * len(moving) > p:
        return np.arange(p + 1)
    violations = (np.abs(steepest) * held)[:-1]
    ids = np.union1d(moving, smallest(-violations, max(_ENTERING, len(moving)), below=0.0))
    return np.append(ids, p) if 0 < 2 * len(ids) <= p else np.arange(p + 1)


def line_search(
    here: Iterate, full: Iterate, slope: float, extends: bool
) -> tuple[Iterate | None, float]:
    """Armijo's rule. Near the optimum values are rounding noise, and the full step stands."""
    problem, best, length = here.problem, full, 1.0
    noise = 100 * ROUNDOFF * here.value
    while not best.value <= here.value + 1e-2 * length * slope + noise:
        excess = best.value - here.value - length * slope
        length *= float(np.clip(np.nan_to_num(-length * slope / (2 * excess)), 0.1, 0.5))
        if length < 1e-12:
            return None, length
        best = here.toward(full, length)
    if length < 1:
        best, length = _least(here, full, length, best)
    # A parabola falls by half its slope. Much more shows a loss that flattens out ahead.
    if extends and length == 1 and full.value + noise < here.value + 0.58 * slope:
        while (further := here.toward(full, 2 * length)).value < best.value:
            best, length = further, 2 * length
    if not problem.rows.streamed or best is full:
        return best, length
    return full if length == 2 else Iterate.at(problem, best.point), length


def _least(here: Iterate, full: Iterate, length: float, best: Iterate) -> tuple[Iterate, float]:
    """Golden section. The least value lies past the rows that stop the step, which then bend."""
    low, high = 0.0, min(1.0, 10 * length)
    for _ in range(_SECTIONS):
        trial = length + 0.382 * max(high - length, low - length, key=abs)
        if (other := here.toward(full, trial)).value < best.value:
            best, length, trial = other, trial, length
        low, high = (trial, high) if trial < length else (low, trial)
    return best, length
