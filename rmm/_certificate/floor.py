"""The gap that remains only because w, b and α are float64 numbers, and the column behind it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._support.types import ROUNDOFF
from .verdict import Verdict


class Floor(NamedTuple):
    gap: float  # an estimate
    column: int


def rounding_floor(verdict: Verdict) -> Floor:
    """A column far from zero makes b coarse; one of huge spread needs α to cancel it too finely."""
    primal, dual = verdict.primal, verdict.dual
    if primal is None or not dual.total or not primal.length:
        return Floor(0.0, 0)
    problem = primal.problem
    offsets = ROUNDOFF * np.abs(primal.w) * dual.terms / dual.total
    spreads = ROUNDOFF * dual.centred_terms
    if problem.penalty.ridge:
        value = primal.length**2 / 2 if problem.loss.hard else primal.nominal
        spreads = spreads**2 / (2 * problem.penalty.ridge * value)
    else:
        spreads = spreads / problem.penalty.lasso
    shares = offsets + spreads
    return Floor(float(shares.sum()), int(shares.argmax()))
