"""How large the radii may grow before the RM classifier ceases to exist."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._certificate.verdict import Verdict
from .._data.rows import ArrayRows
from .._model.posing import pose
from .._model.problem import Problem
from .._model.sets import Uncertainty
from .._solvers.dispatch import exists, plan
from .._solvers.reductions.scaling import without_large_offset
from .._support.budget import Budget
from .._support.errors import InaccurateWarning, SolverError, warn
from .._support.types import Floats

_MOST_TRIALS = 200


def max_eps_scale(
    X: Any, y: Any, eps: Any, *, fit_intercept: bool = False, norm: str = "l2", tol: float = 1e-8
) -> float:
    """The s for which the hard-margin RM classifier exists at ``k * eps`` exactly when k < s.

    The arguments are those of ``solve_rm``, with X of shape (n, p). The value is attained by a
    classifier, and non-existence is proved at a relative ``tol`` above it; where rounding forbids
    that proof, an ``InaccurateWarning`` gives the bracket.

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
    problem = pose(X, y, eps, fit_intercept=fit_intercept, norm=norm, tol=tol).problem
    if fit_intercept and not problem.rows.sparse and not problem.rows.streamed:
        problem = without_large_offset(problem)
    verdict = _settled(problem.with_eps_times(0))
    if verdict.infeasible:
        return 0.0
    if _survives_any_scale(problem):
        return np.inf
    lower, guess = _bounds(problem, verdict, 0.0)
    upper = ceiling = np.inf  # the least scales that are proved, and suspected, to be too large
    for _ in range(_MOST_TRIALS):
        if upper <= lower * (1 + tol):
            return lower
        closing = min(guess, ceiling) <= lower * (1 + tol / 2)
        trial = lower * (1 + 0.99 * tol) if closing else _next_trial(lower, guess, ceiling)
        found = _decide(problem.with_eps_times(trial))
        if found is not None and found.w is not None:
            attained, guess = _bounds(problem, found, trial)
            lower = max(lower, trial, attained)
            ceiling = ceiling if ceiling > lower else upper
            continue
        ceiling = min(ceiling, trial)
        if found is not None and found.infeasible:
            upper = trial
        elif closing:
            break
    warn(
        f"The limit is proved only to lie between {lower:.10g} and {upper:.10g}, not to "
        f"tol={tol:g}. Standardise the columns of X (and eps with them), or loosen tol.",
        InaccurateWarning,
    )
    return lower


def _decide(problem: Problem) -> Verdict | None:
    return exists(problem, plan(problem), Budget())


def _settled(problem: Problem) -> Verdict:
    verdict = _decide(problem)
    if verdict is None or (verdict.w is None and not verdict.infeasible):
        raise SolverError(
            "Could not settle whether the data are separable. Standardise the columns of X."
        )
    return verdict


def _next_trial(lower: float, guess: float, ceiling: float) -> float:
    """Just short of Newton's guess, since only a trial that succeeds gives a better one."""
    if guess < ceiling:
        return guess - (guess - lower) * min(0.5, max(1e-3, 1 - lower / guess))
    return 4 * lower if ceiling == np.inf else float(np.sqrt(lower) * np.sqrt(ceiling))


def _bounds(problem: Problem, verdict: Verdict, scale: float) -> tuple[float, float]:
    """The scale up to which this classifier keeps a margin, and Newton's guess at the limit."""
    primal, dual = verdict.primal, verdict.dual
    assert primal is not None
    reach = problem.sets.reach(primal.w)
    values, error, _ = primal.rough if primal.rough.error < 1e-12 else primal.sharp
    margins = values - error + scale * reach
    slope = float(dual.weights @ reach[dual.ids])
    attained = _largest_scale(problem, margins, reach)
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


def _survives_any_scale(problem: Problem) -> bool:
    """Whether exact columns can separate the rows, if need be in several rounds.

    Rows that the columns exact in all of them put strictly on their side need no more thought.
    The rest are tied, and a far smaller weight on the columns exact in those may yet part them.
    """
    if problem.sets.is_zero or not problem.sets.axes.stretches:
        return problem.sets.is_zero
    while True:
        exact = np.flatnonzero(problem.sets.total_extent(np.ones(problem.shape[0])) == 0)
        if not len(exact):
            return False
        X = problem.rows.whole()[:, exact]
        plain = replace(problem, rows=ArrayRows(X), sets=Uncertainty.none(X.shape))
        if not _settled(plain).infeasible:
            return True
        if problem.sets.shared or (tied := _tied_rows(plain)).all():
            return False
        problem = problem.part(np.flatnonzero(tied))


def _tied_rows(plain: Problem) -> np.ndarray:
    """The rows that lie on every hyperplane that leaves no row on its wrong side."""
    X = plain.rows.whole()
    X = X.toarray() if plain.rows.sparse else X
    if plain.fit_intercept:
        X = np.column_stack([X - X.mean(axis=0), np.ones(len(X))])
    X = X / np.maximum(np.abs(X).max(axis=0), 1e-300)
    tied = np.zeros(len(X), dtype=bool)
    while not (tied := tied | (np.abs(X).max(axis=1, initial=0.0) < 1e-10)).all():
        ids = np.flatnonzero(~tied)
        verdict = _settled(
            replace(
                plain.part(ids, X[ids]), fit_intercept=False, sets=Uncertainty.none(X[ids].shape)
            )
        )
        if not verdict.infeasible:
            break
        # A witness's rows are tied, so every such hyperplane contains their span.
        witness = ids[verdict.dual.ids[verdict.dual.weights > 1e-10 * verdict.dual.total]]
        _, values, basis = np.linalg.svd(X[witness])
        X, tied[witness] = X @ basis[np.count_nonzero(values > 1e-10) :].T, True
    return tied
