"""Check a finished answer against data, with no solver."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._certificate.constrained import dual_of
from .._certificate.dual import Dual
from .._certificate.primal import Primal
from .._certificate.verdict import Verdict
from .._data.gate import admit
from .._data.header import header_of
from .._model.posing import PosedProblem, pose
from .._model.problem import Problem
from .._model.sets import as_set
from .._model.solution import Solution
from .._support.errors import InfeasibleError
from .._support.public import public
from .._support.types import Floats


@public()
@dataclass(frozen=True)
class Certificate:
    """What ``verify`` or ``prove`` computed. It is true, as a bool, just when the proof holds.

    Attributes
    ----------
    status : {"optimal", "infeasible", "inaccurate", "invalid"}
        "optimal": within the solve's ``tol``. "infeasible": the infeasibility certificate holds.
        "inaccurate": a valid classifier with a wider gap. "invalid": a constraint is broken, or
        the infeasibility certificate fails.
    lower, upper : float
        Bounds on the optimal objective, which allow for rounding and so hold in exact arithmetic.
        ``upper`` is inf where there is no feasible classifier.
    gap : float
        ``(upper - lower) / upper``; inf with no feasible classifier.
    margin_bound : float
        No hard margin above this is possible; inf for a soft-margin solution.
    violation : float
        The most by which the classifier misses a row of ``constraints``, as a share of
        ``‖A_k‖ ‖(w, b)‖ + |bound|``. float64 cannot meet an equality exactly, so up to 1e-9 counts
        as met, and ``upper`` is that classifier's objective. ``lower`` is for the stated problem.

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
    violation: float = field(default=0.0, kw_only=True)

    def __bool__(self) -> bool:
        return self.status in ("optimal", "infeasible")


def verify(answer: Any, X: Any, y: Any, eps: Any = None) -> Certificate:
    """Recompute an answer's bounds from X of shape (n, p), y and eps, with no solver.

    The answer is taken as it stands: its ``w`` is not rescaled, and its stated ``gap`` and
    ``status`` are not read. Every other setting is that of the solve. This is the very check
    from which the solve took its status.

    ``answer`` is a Solution, an InfeasibleError or a fitted estimator. An estimator's problems are
    all checked: the certificate has their worst status and gap, and the sums of their bounds.
    eps may be left out if the estimator states its own errors. A pickle of an estimator keeps no
    multipliers, so a solver proposes them again, and they are checked like any others.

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
    if hasattr(answer, "_verify"):
        return answer._verify(X, y, eps)
    if not isinstance(answer, Solution | InfeasibleError) or not hasattr(answer, "_settings"):
        raise TypeError(
            "verify takes a Solution or an InfeasibleError from solve_rm, or a fitted "
            f"RMClassifier, not {type(answer)}."
        )
    return verify_posed(answer, posed_again(answer, X, y, eps))


def posed_again(answer: Solution | InfeasibleError, X: Any, y: Any, eps: Any) -> PosedProblem:
    """The problem that these data state, under the settings of the solve."""
    settings = answer._settings
    X, y, eps, _ = admit(X, y, eps, header=header_of(answer))
    shape = X.shape
    if all(isinstance(size, int) for size in shape) and tuple(shape) != settings.shape:
        raise ValueError(
            f"X has shape {shape}, but this answer is for shape {settings.shape}. Pass the data "
            "that were solved."
        )
    return pose(
        X,
        y,
        as_set(eps, None, settings.norm),
        C=settings.C,
        fit_intercept=settings.fit_intercept,
        sample_weight=settings.sample_weight,
        loss=settings.loss,
        l1_ratio=settings.l1_ratio,
        monotonic_cst=settings.monotonic_cst,
        constraints=settings.constraints,
        tol=settings.tol,
    )


def verify_posed(answer: Solution | InfeasibleError, posed: PosedProblem) -> Certificate:
    """``verify``, on a problem that is already posed."""
    verdict = verdict_on(answer, posed)
    if isinstance(answer, InfeasibleError):
        dual = verdict.dual
        if verdict.infeasible:
            return Certificate("infeasible", np.inf, np.inf, np.inf, dual.margin_bound)
        return Certificate("invalid", dual.lower(dual.sharp), np.inf, np.inf, dual.margin_bound)
    return certificate_of(verdict)


def certificate_of(verdict: Verdict) -> Certificate:
    """What a verdict on a classifier proves."""
    lower, upper, _ = verdict.bounds
    status = "invalid" if upper == np.inf else "optimal" if verdict.settled else "inaccurate"
    problem, violation = verdict.dual.problem, 0.0
    if problem.constraints is not None and verdict.w is not None:
        violation = problem.constraints.violation(verdict.w, verdict.b)
    margin_bound = 1 / lower if problem.loss.hard and lower else np.inf
    return Certificate(status, lower, upper, verdict.gap, margin_bound, violation=violation)


def verdict_on(answer: Solution | InfeasibleError, posed: PosedProblem) -> Verdict:
    """The answer's own numbers, as they stand, before the check that every status comes from."""
    problem, tol = posed.problem, posed.settings.tol

    def dual(problem: Problem, rows: Any, weights: Any, w: Floats | None = None) -> Dual:
        """On the problem's own rows; weight on any other row counts for nothing."""
        present, moves = posed.caller_rows(np.arange(problem.shape[0])), answer._moves
        _, ids, given = np.intersect1d(present, rows, return_indices=True)
        if moves is not None and len(moves) != 1:
            moves = moves[given] if len(moves) == len(rows) else None
        by_constraint = answer.constraint_multipliers
        multipliers = np.concatenate(by_constraint) if by_constraint else None
        return dual_of(problem, ids, np.asarray(weights)[given], w, moves, multipliers)

    if isinstance(answer, InfeasibleError):
        # Every set holds its own row, so a certificate for the rows alone holds for any eps.
        if answer.cause == "data":
            exact = posed.with_eps_times(0).problem
            if (verdict := Verdict(None, dual(exact, answer.rows, answer.weights), tol)).infeasible:
                return verdict
        return Verdict(None, dual(problem, answer.rows, answer.weights), tol)

    w, b, rows = np.array(answer.w), answer.b, np.flatnonzero(answer.alpha > 0)
    allowed = np.isfinite(w @ w + b) and np.array_equal(w, problem.penalty.allowed(w))
    primal = Primal(problem, w, b) if allowed and (problem.fit_intercept or not b) else None
    return Verdict(primal, dual(problem, rows, answer.alpha[rows], w if allowed else None), tol)
