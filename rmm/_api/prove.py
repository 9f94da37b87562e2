"""Put an answer that the caller found elsewhere before the judge."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._certificate.candidate import Candidate
from .._certificate.constrained import dual_of
from .._certificate.dual import Dual
from .._certificate.primal import Primal
from .._certificate.verdict import Verdict
from .._data.validation import real_array
from .._model.hyperplane import check_hyperplane
from .._model.posing import PosedProblem, pose
from .._rows.finite import check_finite
from .._support.budget import Budget
from .._support.errors import InfeasibleError, SolverError
from .._support.types import Floats
from .solve import solve_posed
from .verify import Certificate, certificate_of, verdict_on


@np.errstate(over="ignore", invalid="ignore")  # an answer that overflows proves nothing
def prove(
    X: Any,
    y: Any,
    eps: Any,
    w: Any,
    alpha: Any = None,
    *,
    b: float = 0.0,
    C: float | None = None,
    fit_intercept: bool = False,
    norm: str = "l2",
    sample_weight: Any = None,
    loss: str = "hinge",
    l1_ratio: float = 0.0,
    monotonic_cst: Any = None,
    constraints: Any = None,
    tol: float = 1e-6,
) -> Certificate:
    """Prove how near your own answer is to the optimum, by the check that ``solve_rm`` passes.

    The arguments not listed here state the problem, as in ``solve_rm``.

    Parameters
    ----------
    w : array-like of shape (p,), or a fitted binary linear classifier
        It is not improved. But solvers meet constraints only nearly, so a hard margin or a sign
        that is missed by a share of at most ``tol`` is mended first. A larger miss is "invalid".
    alpha : array-like of shape (n,), optional
        Your multipliers, one a row; under the hard margin, on any scale. Without them, a solve
        that starts from w finds the best ones, so the gap is w's own distance from the optimum.
        Such a solve also supplies the moves within the sets, if those against w prove too little,
        and the multipliers of any ``constraints``.
    b : float
        The intercept, if w does not bring its own. It needs ``fit_intercept=True``.

    Returns
    -------
    Certificate
        Its status is "optimal", "inaccurate" or "invalid".

    Examples
    --------
    >>> import rmm
    >>> X, y, eps = [[1, 0], [0, -1]], [1, -1], [0.2, 0]
    >>> [rmm.prove(X, y, eps, w).status for w in ([4 / 3, 1], [2, 1], [1, 1])]
    ['optimal', 'inaccurate', 'invalid']
    """
    objective = {"C": C, "loss": loss, "l1_ratio": l1_ratio, "monotonic_cst": monotonic_cst}
    rows = {"norm": norm, "sample_weight": sample_weight, "constraints": constraints}
    posed = pose(X, y, eps, fit_intercept=fit_intercept, tol=tol, **objective, **rows)
    problem, primal = posed.problem, _primal(posed, w, b)
    weights = np.zeros(problem.shape[0]) if alpha is None else _multipliers(posed, alpha)
    ids, against = np.flatnonzero(weights > 0), None if primal is None else primal.w
    verdict = Verdict(primal, dual_of(problem, ids, weights[ids], against), tol)
    needs_more = problem.sets.needs_moves or problem.constraints is not None
    incomplete = alpha is None or (needs_more and not verdict.settled)
    if incomplete and (best := _best_dual(posed, Candidate(against, weights))) is not None:
        if alpha is not None:
            moves = Candidate.on_rows(best.ids, best.given, best.moves, len(weights)).moves_of(ids)
            if problem.loss.hard and len(ids):  # to the scale of the solve's multipliers
                weights = weights * (best.total / weights[ids].sum())
            best = dual_of(problem, ids, weights[ids], against, moves, best.given_multipliers)
        verdict = Verdict(primal, best, tol)
    return certificate_of(verdict)


def _primal(posed: PosedProblem, given: Any, b: Any) -> Primal | None:
    """None if w has a forbidden sign, or overflows."""
    problem, tol = posed.problem, posed.settings.tol
    w, own_b = check_hyperplane(given, "w", problem.shape[1])
    b = _numbers(b, "b", [(), (1,)]).item()
    if own_b and b and own_b != b:
        raise ValueError(f"w brings the intercept {own_b:g}, but b is {b:g}. Leave b out.")
    if (b := b or own_b) and not problem.fit_intercept:
        raise ValueError(
            f"The intercept is {b:g}, but the problem has none. Pass fit_intercept=True."
        )
    allowed = problem.penalty.allowed(w)
    if not np.isfinite(w @ w) or np.abs(w - allowed).max() > tol * np.abs(w).max():
        return None
    primal = Primal(problem, allowed, b)
    if problem.loss.hard and 1 - tol <= (least := float(primal.sharp.values.min())) < 1:
        return Primal(problem, allowed / least, b / least)
    return primal


def _multipliers(posed: PosedProblem, alpha: Any) -> Floats:
    """Those of the problem's own rows. Any that are barely below zero count as zero."""
    values = _numbers(alpha, "alpha", [posed.settings.shape[:1]])
    if values.min() < -np.sqrt(posed.settings.tol) * np.abs(values).max():
        raise ValueError(
            f"alpha is negative in row {values.argmin()}. If it holds y times each multiplier, "
            "pass abs(alpha)."
        )
    return values if posed.kept is None else values[posed.kept]


def _numbers(given: Any, name: str, shapes: list[tuple[int, ...]]) -> Floats:
    values = real_array(given, name).astype(np.float64)
    if values.shape not in shapes:
        raise ValueError(f"{name} has shape {values.shape}, but must have shape {shapes[0]}.")
    check_finite(values, name)
    return values


def _best_dual(posed: PosedProblem, start: Candidate) -> Dual | None:
    """From a tighter solve, so that nearly all of ``tol`` is left for the caller's w."""
    tol = posed.settings.tol
    tighter = replace(posed, settings=replace(posed.settings, tol=min(tol, max(tol / 100, 1e-9))))
    try:
        with Budget() as budget:
            answer = solve_posed(tighter, budget, start=None if start.w is None else start)[0]
    except (InfeasibleError, SolverError):
        return None
    return verdict_on(answer, posed).dual
