"""Check a finished answer against data, with no solver."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._certificate.dual import Dual
from .._certificate.judge import lower_bound, relative_gap, rounding_error, soft_objective
from .._data.gate import admit
from .._data.rows import join
from .._model.problem import Posed, Problem, pose
from .._model.solution import Solution
from .._support.errors import InfeasibleError
from .._support.public import public
from .._support.types import ROUNDOFF, Floats, Indices, Matrix


@public()
@dataclass(frozen=True)
class Certificate:
    """What ``verify`` recomputed. It is true, as a bool, exactly when the proof holds.

    Attributes
    ----------
    status : {"optimal", "infeasible", "inaccurate", "invalid"}
        "optimal": within the solve's ``tol``. "infeasible": the witness holds. "inaccurate": a
        valid classifier with a wider gap. "invalid": a constraint is broken, or the witness fails.
    lower, upper : float
        Bounds on the optimal objective. ``upper`` is inf where there is no feasible classifier.
    gap : float
        ``(upper - lower) / upper``, plus its rounding error; inf with no feasible classifier.
    margin_bound : float
        No hard margin above this is possible; inf for a soft-margin solution.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[1, 0], [0, -1]], [1, -1]
    >>> rmm.verify(rmm.solve_rm(X, y, 0.1), X, y, 0.1).status
    'optimal'
    """

    status: str
    lower: float
    upper: float
    gap: float
    margin_bound: float

    def __bool__(self) -> bool:
        return self.status in ("optimal", "infeasible")


def verify(answer: Solution | InfeasibleError, X: Any, y: Any, eps: Any) -> Certificate:
    """Recompute an answer's bounds from X of shape (n, p), y and eps, with no solver.

    The answer is taken as it stands: its ``w`` is not rescaled, and its stated ``gap`` and
    ``status`` are not read. C, the norm, the intercept and the weights are those of the solve.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[1, 0], [0, -1]], [1, -1]
    >>> solution = rmm.solve_rm(X, y, [0.2, 0])
    >>> bool(rmm.verify(solution, X, y, [0.2, 0]))
    True
    >>> rmm.verify(solution, X, y, [0.3, 0]).status
    'invalid'
    """
    if not isinstance(answer, Solution | InfeasibleError) or not hasattr(answer, "_settings"):
        raise TypeError(
            f"verify takes a Solution or an InfeasibleError from solve_rm, not {type(answer)}."
        )
    settings = answer._settings
    X, y, eps, _ = admit(X, y, eps, model=answer)
    shape = X.shape
    if all(isinstance(size, int) for size in shape) and tuple(shape) != settings.shape:
        raise ValueError(
            f"X has shape {shape}, but this answer is for shape {settings.shape}. Pass the data "
            "that were solved."
        )
    posed = pose(
        X,
        y,
        eps,
        C=settings.C,
        fit_intercept=settings.fit_intercept,
        norm=settings.norm,
        sample_weight=settings.sample_weight,
    )
    if isinstance(answer, InfeasibleError):
        dual = _dual(
            posed, np.asarray(answer.rows), np.asarray(answer.weights), None, answer._moves
        )
        if dual.is_witness() or dual.is_witness(unperturbed=True):
            return Certificate("infeasible", np.inf, np.inf, np.inf, dual.margin_bound)
        lower = lower_bound(posed.problem, dual)
        return Certificate("invalid", lower, np.inf, np.inf, dual.margin_bound)

    rows = np.flatnonzero(answer.alpha > 0)
    dual = _dual(posed, rows, answer.alpha[rows], answer.w, answer._moves)
    lower, upper = lower_bound(posed.problem, dual), _objective(posed.problem, answer.w, answer.b)
    gap = relative_gap(lower, upper)
    if upper < np.inf:
        gap += rounding_error(posed.problem, dual, answer.w, answer.b, settings.tol)
    status = "optimal" if gap <= settings.tol else "inaccurate" if upper < np.inf else "invalid"
    return Certificate(
        status, lower, upper, gap, 1 / lower if settings.C is None and lower else np.inf
    )


def _dual(
    posed: Posed, rows: Indices, weights: Floats, w: Floats | None, moves: Floats | None
) -> Dual:
    """The dual on the problem's own rows; weight on any other row counts for nothing."""
    present = posed.caller_rows(np.arange(posed.problem.shape[0]))
    _, ids, given = np.intersect1d(present, rows, return_indices=True)
    moves = moves[given] if moves is not None and len(moves) == len(rows) else None
    return Dual(posed.problem, ids, weights[given], w, moves)


def _objective(problem: Problem, w: Floats, b: float) -> float:
    """The classifier's objective; inf if it breaks a constraint by more than rounding."""
    if not np.isfinite(w).all() or not np.isfinite(b) or (b and not problem.fit_intercept):
        return np.inf
    margins = problem.margins(w, b)
    if problem.costs is not None:
        return soft_objective(problem.costs, w, margins)
    if not margins.min() > 0:
        return np.inf
    if margins.min() < 1:
        terms = problem.rows.fold(partial(_terms, size=np.abs(w)), join) + abs(b)
        if (margins < 1 - 4 * (len(w) + 4) * ROUNDOFF * terms).any():
            return np.inf
    return float(np.linalg.norm(w))


def _terms(block: Matrix, first_row: int, size: Floats) -> Floats:
    """Each |x_i|·|w|, which bounds the rounding error of that row's margin."""
    return join([abs(block[i : i + 4096]) @ size for i in range(0, block.shape[0], 4096)])
