"""Make a classifier of a solver's w: allowed signs, the best intercept, and the right scale."""

from __future__ import annotations

import math

import numpy as np

from .._model.problem import Problem
from .._support.types import ROUNDOFF, Floats, least
from .primal import Primal

_LARGE = 2**20  # entries of X, from which one more pass costs more than the last digits are worth
_TRUSTED = 1e-9  # plain margins that are surely this accurate need no second look
_CLEARANCE = 1e-12  # how far a margin is put above 1, so that rounding cannot take it below
_MOST_ROUNDS = 6


def fitted(problem: Problem, w: Floats | None, tol: float) -> Primal | None:
    """None if no usable classifier points this way."""
    if w is None or not math.isfinite(w.dot(w)):
        return None
    w = problem.penalty.allowed(w)
    primal = _hard(problem, w, tol) if problem.loss.hard else _soft(problem, w)
    return primal if primal is not None and math.isfinite(primal.nominal) else None


def constant(problem: Problem) -> Primal:
    """The best classifier with w = 0, which may break a linear constraint."""
    return _soft(problem, np.zeros(problem.shape[1]))


def _hard(problem: Problem, w: Floats, tol: float) -> Primal | None:
    """Rescale w so that its least margin is 1, if that margin is positive."""
    margins = problem.margins(w)
    b = problem.best_intercept(w, margins)
    worst = least(margins + b * problem.signs if b else margins)
    if not worst > 0:
        return None
    if worst > 1 and problem.constraints and not problem.constraints.are_met(w / worst, b / worst):
        return Primal(problem, w, b)  # a constraint, and no row, keeps w this long
    costly = problem.rows.streamed or problem.shape[0] * problem.rows.width > _LARGE
    if costly and 1 <= worst <= 1 + tol / 20:
        worst = 1.0
    primal = Primal(problem, w / worst, b / worst)
    if not math.isfinite(primal.length):
        return None
    if primal.rough.error <= _TRUSTED or abs(primal.sharp.values.min() - 1) <= _TRUSTED + tol / 20:
        return primal
    return _cleared(_recentred(primal))


def _soft(problem: Problem, w: Floats) -> Primal:
    b = 0.0
    if problem.fit_intercept:
        b = problem.best_intercept(w, None if w.any() else np.zeros(problem.shape[0]))
    primal = Primal(problem, w, b)
    if ROUNDOFF * abs(b) > _TRUSTED:
        primal = _recentred(primal)
    worst = least(primal.margins)
    if problem.loss.free_from > 1 or not 0.5 < worst < 1 + _CLEARANCE + primal.rough.error:
        return primal
    # Under a huge C, rounding-level slack would outweigh the penalty: step just clear of it.
    floor = problem.penalty.value(w / min(worst, 1.0))
    if not floor < primal.upper(primal.rough) * (1 - 1e-10):
        return primal
    upper = primal.upper(primal.sharp)
    grown = _cleared(primal) if floor < upper * (1 - 1e-10) else None
    return grown if grown is not None and grown.upper(grown.sharp) < upper else primal


def _recentred(primal: Primal) -> Primal:
    """With the intercept corrected for what an offset in X cost the plain margins."""
    problem = primal.problem
    b = problem.best_intercept(primal.w, primal.sharp.values, primal.b)
    return primal if b == primal.b else Primal(problem, primal.w, b)


def _cleared(primal: Primal) -> Primal | None:
    """Scaled until every exact margin is at least 1, though each scaling rounds w and b anew."""
    room, hard = _CLEARANCE, primal.problem.loss.hard
    for attempt in range(_MOST_ROUNDS):
        values, error, _ = primal.sharp
        worst = float((values if hard else values - error).min())
        if not worst > 0:
            return None
        if worst >= 1 and (attempt or worst <= 1 + _TRUSTED):
            return primal
        if attempt:  # aim past what the last scaling lost
            room = 2 * room + (1 - worst)
        factor = (1 + room) / worst
        if attempt == _MOST_ROUNDS - 2:  # a power of two rounds nothing
            factor = 2.0 ** np.ceil(np.log2(factor))
        scaled = Primal(primal.problem, primal.w * factor, primal.b * factor)
        primal = _recentred(scaled) if hard else scaled
    return None
