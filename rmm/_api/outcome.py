"""Put a verdict in the caller's terms: a Solution, with its warnings, or an error."""

from __future__ import annotations

import numpy as np

from .._certificate.candidate import Candidate, spread
from .._certificate.dual import Dual
from .._certificate.floor import column_to_blame
from .._certificate.judge import judge
from .._certificate.verdict import Verdict
from .._model.posing import PosedProblem
from .._model.solution import Solution
from .._solvers.dispatch import exists
from .._solvers.infeasibility import obvious
from .._solvers.search import Search
from .._support.errors import (
    InaccurateWarning,
    InfeasibleError,
    RMWarning,
    SolverError,
)
from .constant import constant_warning

_CURES = {"iteration_limit": "Raise max_iter.", "time_limit": "Raise time_limit."}


def solution(
    posed: PosedProblem, verdict: Verdict | None, search: Search
) -> tuple[Solution, list[RMWarning]]:
    """The solution and its warnings; ``SolverError`` unless the verdict has a usable classifier."""
    route, budget = search.route, search.budget
    settings, limit = posed.settings, budget.exhausted
    if verdict is None or verdict.w is None or verdict.bounds.upper == np.inf:
        why = f" before its {limit.replace('_', ' ')}" if limit else ""
        soften = " If the classes may overlap, pass C." if settings.C is None else ""
        name = route.method if search.method == "auto" else search.method
        raise SolverError(
            f"Method {name!r} found neither a usable classifier nor a proof that none "
            f"exists{why}. {_cure(posed, verdict, limit)}{soften}"
        )
    dual = verdict.dual
    alpha = spread(posed.caller_rows(dual.ids), dual.given, settings.shape[0])
    result = Solution(
        w=verdict.w,
        b=verdict.b + 0.0,
        classes=posed.classes,
        norm=settings.norm,
        objective=verdict.bounds.objective,
        alpha=alpha,
        support=posed.caller_rows(dual.ids if verdict.support is None else verdict.support),
        gap=verdict.gap,
        status="optimal" if verdict.settled else limit or "inaccurate",
        method=route.method,
        backend=None if route.backend is None else route.backend.name.lower(),
        algorithm=route.algorithm,
        _history=tuple(search.history),
        n_iter=budget.used,
        solve_time=budget.elapsed,
        _settings=settings,
        _moves=dual.given_moves,
    )
    if result.status != "optimal":
        message = (
            f"The solve ended with status {result.status!r}: its proved gap is {result.gap:.1e}, "
            f"not tol={settings.tol:g}. {_cure(posed, verdict, limit)}"
        )
        return result, [InaccurateWarning(message)]
    if not (result.w[0] or result.w.any()):
        return result, [constant_warning(posed, budget)]
    return result, []


def _cure(posed: PosedProblem, verdict: Verdict | None, limit: str | None) -> str:
    """Name the column, where float64 itself stands in the way of a proof."""
    if limit:
        return _CURES[limit]
    problem, names = posed.problem, posed.settings.header.names
    if (index := column_to_blame(problem, verdict)) is None:
        ease = "lower C" if not problem.loss.hard else "shrink eps"
        ease = "" if problem.loss.hard and problem.sets.is_zero else f"{ease}, "
        return (
            f"Centre and scale the columns of X (and eps with them), {ease}or try another method "
            "or tol."
        )
    column = index if names is None else repr(names[index])
    return (
        f"Column {column} of X is too large beside the others, or too far from zero, for a proof "
        "in float64. Centre and scale it (and eps with it), as RMClassifier(standardize=True) "
        "does, or drop it if it is an identifier."
    )


def infeasibility(posed: PosedProblem, verdict: Verdict, search: Search) -> InfeasibleError:
    """The error for a proved non-existence, once it is known whether eps is to blame."""
    problem = posed.problem
    dual, cause = _diagnose(posed, verdict.dual, search)
    rows = posed.caller_rows(dual.ids)
    shown = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
    origin = "" if problem.fit_intercept else " through the origin"
    signed = problem.penalty.signs is not None
    origin += " with the signs of monotonic_cst" * signed
    why = {
        "data": f"the data are not separable by a hyperplane{origin}, even at eps = 0",
        "radii": "the data are separable, but the radii are too large",
        "unknown": "either the data are not separable or the radii are too large",
    }[cause]
    cures = ["Pass C for a soft margin"]
    cures += [] if problem.fit_intercept else ["try fit_intercept=True"]
    cures += ["loosen monotonic_cst"] * signed
    if cause != "data":
        cures += ["shrink eps" + " to below rmm.max_eps_scale(X, y, eps) times it" * (not signed)]
    where = f"rows {shown}, which leave" if len(rows) > 1 else f"row {shown}, which leaves"
    return InfeasibleError(
        f"No RM classifier exists: {why}. The proof is in {where} no margin above "
        f"{dual.margin_bound:.2g}. {', or '.join(cures)}.",
        rows=rows,
        weights=dual.given,
        margin_bound=dual.margin_bound,
        cause=cause,
        _settings=posed.settings,
        _moves=dual.given_moves,
    )


def _diagnose(posed: PosedProblem, dual: Dual, search: Search) -> tuple[Dual, str]:
    """The plainest certificate, and whether it needs the radii."""
    exact = posed.with_eps_times(0)
    candidates = [] if exact.rows.streamed else list(obvious(exact))
    if not dual.problem.sets.is_zero:
        candidates.append(Candidate(None, spread(dual.ids, dual.given, exact.shape[0])))
    for candidate in candidates:
        if (verdict := judge(exact, candidate, 0.0)).infeasible:
            return verdict.dual, "data"
    if dual.problem.sets.is_zero:
        return dual, "data"
    budget = search.budget
    plain = None if budget.exhausted else exists(exact, budget, search.method, search.backend)
    if plain is not None and plain.infeasible:
        return plain.dual, "data"
    return dual, "unknown" if plain is None or plain.w is None else "radii"
