"""The gap that remains only because w, b and α are float64 numbers, and the column behind it."""

from __future__ import annotations

import numpy as np

from .._model.problem import Problem
from .._support.types import ROUNDOFF, Floats
from .compensated import column_sums
from .verdict import Verdict

# A column is unusual if it is this many times another, or this many of its ranges from zero.
_UNUSUAL = 1e3
_HOPELESS = 1e8  # ranges from zero, at which half of the digits are gone


def rounding_floor(verdict: Verdict) -> Floats:
    """An estimate of each column's share in that gap: shape (p,).

    A column far from zero makes b coarse; one of huge spread needs α to cancel it too finely.
    """
    primal, dual = verdict.primal, verdict.dual
    problem = dual.problem
    if primal is None or not dual.total:
        return np.zeros(problem.shape[1])
    offsets = ROUNDOFF * np.abs(primal.w) * dual.terms / dual.total
    spreads = ROUNDOFF * (dual.terms if problem.sets.rounded_centres else dual.centred_terms)
    if not problem.penalty.ridge:
        return offsets + spreads / problem.penalty.lasso
    value = primal.length**2 / 2 if problem.loss.hard else primal.nominal
    return offsets + spreads**2 / (2 * problem.penalty.ridge * value)


def is_beyond_float64(problem: Problem) -> bool:
    """Whether, before any solve, a soft margin's floor looks to be the whole objective."""
    if problem.loss.hard:
        return False
    return ROUNDOFF * problem.rows.longest * float(np.sqrt(problem.costs.sum())) > 1


def column_to_blame(problem: Problem, verdict: Verdict | None) -> int | None:
    """The unusual column that most stands in the way of a proof, if any does."""
    sums = column_sums(problem.rows, np.ones(problem.shape[0]))
    sizes, spans = np.maximum(sums.most, -sums.least), sums.most - sums.least
    remoteness = sizes / np.maximum(spans, ROUNDOFF * sizes + np.finfo(float).tiny)
    if verdict is not None and verdict.primal is not None:
        least = spans[spans > 0].min(initial=np.inf)
        unusual = (sizes > _UNUSUAL * least) | ((remoteness > _UNUSUAL) & (spans > 0))
        shares = np.where(unusual, rounding_floor(verdict), 0.0)
        if shares.sum() > verdict.tol / 100:
            return int(shares.argmax())
    remoteness[(spans == 0) & (sizes < _HOPELESS)] = 0  # such as a column of ones
    return int(remoteness.argmax()) if remoteness.max() > _HOPELESS else None
