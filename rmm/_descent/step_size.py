"""Lemma 3's bound on the step size, and the heuristics that stand in where it does not apply."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import svds

from .._data.validation import check_positive
from .._support.errors import warn
from .._support.kinds import is_sparse
from .._support.types import Floats, Matrix
from .losses import EXPONENTIAL
from .objective import Objective

_LARGEST_GRAM = 300  # beyond this order, Lanczos is cheaper than a full eigensolve


class Step(NamedTuple):
    size: float
    within_bound: bool


class _Bound(NamedTuple):
    size: float
    default_share: float
    name: str


def choose_step(objective: Objective, w0: Floats, step_size: Any, normalize: bool) -> Step:
    """The default step, or the caller's, with a warning if that is too large."""
    bound = _step_bound(objective, w0, normalize)
    if step_size is None:
        if bound is None:
            raise ValueError(
                "This loss has no smoothness, so there is no default step. Pass step_size, or "
                "give rmm.Loss a smoothness: a bound on its second derivative."
            )
        if not 0 < bound.size < np.inf:
            raise ValueError(
                "The default step is beyond float64: X and eps are all zero or extreme in scale, "
                "or the loss overflows at w0. Rescale them, or pass step_size."
            )
        return Step(bound.default_share * bound.size, True)
    size = check_positive(step_size, "step_size")
    if size == np.inf:
        raise ValueError("step_size is inf. Pass a finite step, or None for the default.")
    if bound is not None and size >= bound.size:
        warn(
            f"step_size={size:.3g} is not below {bound.name}, {bound.size:.3g}, so descent may "
            "diverge. Pass a smaller step, or None for the default."
        )
    return Step(size, bound is not None and size < bound.size)


@np.errstate(over="ignore", divide="ignore")
def _step_bound(objective: Objective, w0: Floats, normalize: bool) -> _Bound | None:
    rows, radii = objective.rows, objective.sets.enclosing_radii()
    if normalize or objective.loss is EXPONENTIAL:
        # Both built-in losses have ℓ″ ≤ |ℓ′|, so the curvature is at most Σ|ℓ′| × longest row².
        squares = rows.power(2).sum(axis=1) if is_sparse(rows) else np.vecdot(rows, rows)
        total_slope = 1.0 if normalize else max(objective.value(w0), len(radii))
        curvature = total_slope * (np.sqrt(squares) + radii).max() ** 2
        return _Bound(float(2 / curvature), 0.5, "the heuristic bound")
    if objective.loss.smoothness is None:
        return None
    curvature = objective.loss.smoothness * (_spectral_norm(rows) + np.linalg.norm(radii)) ** 2
    name = "Lemma 3's bound" if objective.sets.is_round else "the heuristic bound"
    # Under a quarter, so that the logistic default also obeys the bound with the paper's β = 1.
    return _Bound(float(2 / curvature), 0.2, name)


def _spectral_norm(rows: Matrix) -> float:
    largest = max(rows.max(), -rows.min())
    if not 1e-150 < largest < 1e150:  # squares are beyond float64
        return 0.0 if largest < 1 else np.inf
    if min(rows.shape) > _LARGEST_GRAM:
        start = np.random.default_rng(0).standard_normal(min(rows.shape))
        return svds(rows, k=1, v0=start, return_singular_vectors=False)[0]
    gram = rows.T @ rows if rows.shape[0] > rows.shape[1] else rows @ rows.T
    return np.sqrt(np.linalg.eigvalsh(gram.toarray() if is_sparse(gram) else gram)[-1])
