"""Put a verdict in the caller's terms: a Solution, with its warnings, or an error."""

from __future__ import annotations

import numpy as np

from .._certificate.dual import Dual, needs_moves
from .._certificate.judge import Verdict, judge
from .._model.problem import Posed, Problem
from .._model.solution import Solution
from .._solvers.dispatch import Route, exists
from .._solvers.witness import obvious
from .._support.budget import Budget
from .._support.errors import (
    ConstantClassifierWarning,
    InaccurateWarning,
    InfeasibleError,
    RMWarning,
    SolverError,
)
from .._support.types import Floats

_CURES = {
    "iteration_limit": "Raise max_iter.",
    "time_limit": "Raise time_limit.",
    None: "Centre and scale the columns of X (and eps with them), or try another method or tol.",
}


def solution(
    posed: Posed, verdict: Verdict | None, route: Route, budget: Budget
) -> tuple[Solution, list[RMWarning]]:
    """The solution and its warnings; ``SolverError`` unless the verdict has a usable classifier."""
    settings, limit = posed.settings, budget.exhausted
    if verdict is None or verdict.w is None:
        why = f" before its {limit.replace('_', ' ')}" if limit else ""
        soften = " If the classes may overlap, pass C." if settings.C is None else ""
        raise SolverError(
            f"Method {route.method!r} found neither a usable classifier nor a proof that none "
            f"exists{why}. {_CURES[limit]}{soften}"
        )
    dual = verdict.dual
    weighed = dual.ids[dual.weights > 0]
    alpha = np.zeros(settings.shape[0])
    # Eq. (20), multiplied by w, says that the hard margin's multipliers sum to ‖w‖².
    scale = verdict.upper**2 / dual.total if settings.C is None and dual.total else 1.0
    alpha[posed.caller_rows(dual.ids)] = dual.weights * scale
    result = Solution(
        w=verdict.w,
        b=verdict.b + 0.0,
        classes=posed.classes,
        norm=settings.norm,
        objective=verdict.upper,
        alpha=alpha,
        support=posed.caller_rows(weighed if verdict.support is None else verdict.support),
        gap=verdict.gap,
        status=verdict.status(settings.tol, limit),
        method=route.method,
        backend=None if route.backend is None else route.backend.name.lower(),
        n_iter=budget.used,
        solve_time=budget.elapsed,
        _settings=settings,
        _moves=_moves(dual),
    )
    if result.status != "optimal":
        message = (
            f"The solve ended with status {result.status!r}: its proved gap is {result.gap:.1e}, "
            f"not tol={settings.tol:g}. {_CURES[limit]}"
        )
        return result, [InaccurateWarning(message)]
    if not result.w.any():
        cause = "No direction in X lowers the loss, which has"
        cure = "Check the features and the class balance."
        if not posed.problem.sets.is_zero:
            cause, cure = "The radii have", "Shrink eps, or balance the classes' weights."
        message = f"{cause} made the classifier constant: w = 0. {cure}"
        return result, [ConstantClassifierWarning(message)]
    return result, []


def infeasibility(
    posed: Posed, verdict: Verdict, routes: list[Route], budget: Budget
) -> InfeasibleError:
    """The error for a proved non-existence, once it is known whether eps is to blame."""
    problem = posed.problem
    dual, cause = _diagnose(problem, verdict.dual, routes, budget)
    used = dual.weights > 0
    rows = posed.caller_rows(dual.ids[used])
    shown = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
    origin = "" if problem.fit_intercept else " through the origin"
    why = {
        "data": f"the data are not separable by a hyperplane{origin}, even at eps = 0",
        "radii": "the data are separable, but the radii are too large",
        "unknown": "either the data are not separable or the radii are too large",
    }[cause]
    cures = ["Pass C for a soft margin"]
    cures += [] if problem.fit_intercept else ["try fit_intercept=True"]
    cures += (
        [] if cause == "data" else ["shrink eps to below rmm.max_eps_scale(X, y, eps) times it"]
    )
    where = f"rows {shown}, which leave" if len(rows) > 1 else f"row {shown}, which leaves"
    return InfeasibleError(
        f"No RM classifier exists: {why}. The proof is in {where} no margin above "
        f"{dual.margin_bound:.1e}. {', or '.join(cures)}.",
        rows=rows,
        weights=dual.weights[used] / dual.total,
        margin_bound=dual.margin_bound,
        cause=cause,
        _settings=posed.settings,
        _moves=_moves(dual) if cause != "data" else None,
    )


def _diagnose(
    problem: Problem, dual: Dual, routes: list[Route], budget: Budget
) -> tuple[Dual, str]:
    """The plainest witness, and whether it needs the radii."""
    exact = problem.with_eps_times(0)
    for candidate in () if problem.rows.streamed else obvious(exact):
        if (verdict := judge(exact, candidate, 0.0)).infeasible:
            return verdict.dual, "data"
    if problem.sets.is_zero or dual.is_witness(unperturbed=True, share=0.5):
        return dual, "data"
    plain = None if budget.exhausted else exists(exact, routes, budget)
    if plain is not None and plain.infeasible:
        return plain.dual, "data"
    return dual, "unknown" if plain is None or plain.w is None else "radii"


def _moves(dual: Dual) -> Floats | None:
    return dual.moves[dual.weights > 0] if needs_moves(dual.sets) else None
