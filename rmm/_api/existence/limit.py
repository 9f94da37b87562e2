"""Bracket the multiple of the sets at which the RM classifier ceases to exist."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._certificate.verdict import Verdict
from ..._model.posing import pose
from ..._model.problem import Problem
from ..._solvers.dispatch import exists, settled
from ..._support.budget import Budget
from ..._support.errors import InaccurateWarning, warn
from ..._support.types import Floats
from .growth import Growth

_MOST_TRIALS = 200


def max_eps_scale(
    X: Any, y: Any, eps: Any, *, fit_intercept: bool = False, norm: str = "l2", tol: float = 1e-8
) -> float:
    """The s for which the hard-margin RM classifier exists at ``k * eps`` exactly when k < s.

    The arguments are those of ``solve_rm``, with X of shape (n, p). A ``Box`` is scaled, and then
    clipped. The value is attained by a classifier, and non-existence is proved at a relative
    ``tol`` above it. Where rounding forbids that proof, an ``InaccurateWarning`` gives the bracket.

    Returns
    -------
    float
        0 if the data are not separable; inf if no multiple of ``eps`` is too large.

    Examples
    --------
    >>> import rmm
    >>> round(rmm.max_eps_scale([[1, 0], [0, -1]], [1, -1], [0.2, 0]), 6)
    5.0
    """
    growth = Growth.of(pose(X, y, eps, fit_intercept=fit_intercept, norm=norm, tol=tol))
    verdict = settled(growth.at(growth.first))
    if verdict.infeasible:
        return 0.0
    if growth.is_unlimited():
        return np.inf
    lower, upper = bracket(growth, verdict, tol, Budget())
    if upper > lower * (1 + tol):
        warn(
            f"The limit is proved only to lie between {lower:.10g} and {upper:.10g}, not to "
            f"tol={tol:g}. Standardise the columns of X (and eps with them), or loosen tol.",
            InaccurateWarning,
        )
    return lower


def bracket(
    growth: Growth, first: Verdict, tol: float, budget: Budget, upper: float = np.inf
) -> tuple[float, float]:
    """A multiple that has a classifier and one that has none, within ``tol`` if rounding allows.

    ``first`` has a classifier for ``growth.first``, and ``upper`` is known to be too large.
    """
    lower, guess = _bounds(growth, first, growth.first)
    ceiling = upper  # the least multiple that is suspected, but perhaps not proved, to be too large
    for _ in range(_MOST_TRIALS):
        if upper <= lower * (1 + tol) or budget.exhausted:
            break
        closing = min(guess, ceiling) <= lower * (1 + tol / 2)
        trial = lower * (1 + 0.99 * tol) if closing else _next_trial(lower, guess, ceiling)
        outcome = exists(growth.at(trial), budget)
        if outcome is not None and outcome.w is not None:
            attained, guess = _bounds(growth, outcome, trial)
            lower = max(lower, trial, attained)
            ceiling = ceiling if ceiling > lower else upper
            continue
        ceiling = min(ceiling, trial)
        if outcome is not None and outcome.infeasible:
            upper = trial
        elif closing:
            break
    return lower, upper


def _next_trial(lower: float, guess: float, ceiling: float) -> float:
    """Just short of Newton's guess, since only a trial that succeeds gives a better one."""
    if guess < ceiling:
        return guess - (guess - lower) * min(0.5, max(1e-3, 1 - lower / guess))
    if ceiling == np.inf:
        return 4 * lower
    return max(ceiling / 4, float(np.sqrt(lower) * np.sqrt(ceiling)))


def _bounds(growth: Growth, verdict: Verdict, scale: float) -> tuple[float, float]:
    """The scale up to which this classifier keeps a margin, and Newton's guess at the limit."""
    primal, dual = verdict.primal, verdict.dual
    assert primal is not None
    if primal.problem.constraints is not None:  # they may forbid making the classifier longer
        return scale, np.inf
    reach = growth.rates(scale, primal.w)
    values, error, _ = primal.rough if primal.rough.error < 1e-12 else primal.sharp
    slope = float(dual.weights @ reach[dual.ids])
    attained = scale + _largest_scale(primal.problem, values - error, reach)
    return attained, max(attained, scale + dual.total / slope) if slope > 0 else np.inf


def _largest_scale(problem: Problem, margins: Floats, reach: Floats) -> float:
    """The root in k of the least of margins − k·reach, summed over the classes if b is free."""
    sides = [problem.signs > 0, problem.signs < 0] if problem.fit_intercept else [slice(None)]
    groups = [(margins[side], reach[side]) for side in sides]
    picks, scale = [int(np.argmax(h)) for _, h in groups], np.inf
    while True:  # Newton's method, from the right, on a concave piecewise-linear function
        margin, slope = np.sum([(m[i], h[i]) for (m, h), i in zip(groups, picks, strict=True)], 0)
        if not slope > 0 or not margin / slope < scale:
            return scale
        scale = float(margin / slope)
        picks = [int(np.argmin(m - scale * h)) for m, h in groups]
