"""Put a verdict in the caller's terms: a Solution, with its warnings, or an error."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._certificate.candidate import Candidate, spread
from .._certificate.dual import Dual
from .._certificate.floor import column_to_blame
from .._certificate.judge import judge
from .._certificate.verdict import Verdict
from .._model.posing import PosedProblem
from .._model.problem import Problem
from .._model.solution import Solution
from .._solvers.dispatch import exists
from .._solvers.infeasibility import obvious, shortened
from .._solvers.search import Search
from .._support.errors import (
    InaccurateWarning,
    InfeasibleError,
    RMWarning,
    SolverError,
)
from .._support.messages import Cell, Message, Option
from .._support.text import listed
from .._support.types import Floats, Indices
from .constant import SHRINK_EPS, constant_warning
from .intercept import ADD_INTERCEPT, intercept_is_cure

_LIMITS = {"iteration_limit": Option("max_iter"), "time_limit": Option("time_limit")}
_MOST_SHOWN = 8  # rows of a proof that its message names


def solution(
    posed: PosedProblem, verdict: Verdict | None, search: Search
) -> tuple[Solution, list[RMWarning]]:
    """The solution and its warnings; ``SolverError`` unless the verdict has a usable classifier."""
    route, budget = search.route, search.budget
    settings, limit = posed.settings, budget.exhausted
    if verdict is None or verdict.w is None or verdict.bounds.upper == np.inf:
        why = f" before its {limit.replace('_', ' ')}" if limit else ""
        soften = Message(" If the classes may overlap, pass a finite ", Option("C"), ".")
        name = route.method if search.method == "auto" else search.method
        raise SolverError(
            Message(
                f"Method {name!r} found neither a usable classifier nor a proof that none "
                f"exists{why}. ",
                _cure(posed, verdict, limit),
                soften if settings.C is None else "",
            )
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
        constraint_multipliers=_by_constraint(posed.problem, dual),
        _history=tuple(search.history),
        n_iter=budget.used,
        solve_time=budget.elapsed,
        _settings=settings,
        _moves=dual.given_moves,
    )
    if result.status != "optimal":
        message = Message(
            f"The solve ended with status {result.status!r}: its proved gap is {result.gap:.1e}, "
            f"not tol={settings.tol:g}. ",
            _cure(posed, verdict, limit),
        )
        return result, [InaccurateWarning(message)]
    if not (result.w[0] or result.w.any()):
        return result, [constant_warning(posed, budget)]
    return result, []


def _by_constraint(problem: Problem, dual: Dual) -> tuple[Floats, ...]:
    if (constraints := problem.constraints) is None:
        return ()
    return constraints.by_constraint(constraints.allowed(dual.given_multipliers))


def _cure(posed: PosedProblem, verdict: Verdict | None, limit: str | None) -> Message:
    """Name the column, where float64 itself stands in the way of a proof."""
    if limit:
        return Message("Raise ", _LIMITS[limit], ".")
    problem, names = posed.problem, posed.settings.header.names
    rescale = Message("(and eps too), as a classifier's ", Option("standardize", True), " does, ")
    if (index := column_to_blame(problem, verdict)) is None:
        ease = Message("lower ", Option("C"), ", ")
        if problem.loss.hard:
            ease = Message("" if problem.sets.is_zero else "shrink eps, ")
        others = Message("or try another ", Option("method"), " or ", Option("tol"), ".")
        return Message("Centre and scale the columns of X ", rescale, ease, others)
    return Message(
        f"Column {index if names is None else repr(names[index])} of X is too large beside the "
        "others, or too far from zero, for a proof in float64. Centre and scale it ",
        rescale,
        "or drop it if it is an identifier.",
    )


def infeasibility(posed: PosedProblem, verdict: Verdict, search: Search) -> InfeasibleError:
    """The error for a proved non-existence, once it is known whether eps is to blame."""
    dual, problem = verdict.dual, posed.problem
    if problem.constraints is not None and dual.total:
        dual = _without_constraints(problem, search) or dual
    if dual.problem.constraints is None:
        free = replace(posed, problem=dual.problem, whole=replace(posed.whole, constraints=None))
        dual, cause = _diagnose(free, dual, search)
        dual = _shortest(dual) if search.route.algorithm == "interior_point" else dual
        rows = posed.caller_rows(dual.ids)
        needs_intercept = intercept_is_cure(problem, search.budget.seconds_left)
        message = _why_infeasible(problem, cause, rows, dual.margin_bound, needs_intercept)
    else:
        dual = _shortest(dual) if dual.total else dual
        rows, cause = posed.caller_rows(dual.ids), "constraints" + "_and_data" * bool(dual.total)
        message = _why_constraints(problem, rows, _by_constraint(problem, dual))
    return InfeasibleError(
        message,
        rows=rows,
        constraint_multipliers=_by_constraint(problem, dual),
        weights=dual.given,
        margin_bound=dual.margin_bound,
        cause=cause,
        _settings=posed.settings,
        _moves=dual.given_moves,
    )


def _shortest(dual: Dual) -> Dual:
    verdicts = (judge(dual.problem, proof, 0.0) for proof in shortened(dual))
    return next((shorter.dual for shorter in verdicts if shorter.infeasible), dual)


def _without_constraints(problem: Problem, search: Search) -> Dual | None:
    """A proof that needs no constraint, if there is one."""
    free = replace(problem, constraints=None)
    verdict = exists(free, search.budget, search.method, search.backend)
    return verdict.dual if verdict is not None and verdict.infeasible else None


def _why_constraints(problem: Problem, rows: Indices, multipliers: tuple[Floats, ...]) -> Message:
    """Which rows of which constraints contradict each other, or these rows of X."""
    blamed = " and ".join(
        f"row{'s' * (len(places) > 1)} {listed(map(str, places))} of "
        + ("constraints" if len(multipliers) == 1 else f"constraints[{place}]")
        for place, of_one in enumerate(multipliers)
        if len(places := np.flatnonzero(of_one))
    )
    signs = problem.penalty.signs is not None
    others = Message(", or the signs of ", Option("monotonic_cst")) if signs else ""
    if not len(rows):
        why = Message(
            "the constraints contradict each other", others, f". The proof is in {blamed}"
        )
        return Message("No RM classifier exists: ", why, ". Loosen one of those.")
    shrink = "" if problem.sets.is_zero else Message(", or ", SHRINK_EPS)
    return Message(
        "No RM classifier exists: the constraints contradict the data under the hard margin. The "
        f"proof is in {blamed}, with the data's ",
        *_shown(rows),
        *("so loosen one of those constraints, or pass a finite ", Option("C"), shrink, "."),
    )


def _shown(rows: Indices) -> list[Any]:
    """The first rows of a proof, each followed by a comma."""
    shown = [part for row in rows[:_MOST_SHOWN].tolist() for part in (Cell(row), ", ")]
    return [*shown, f"and {len(rows) - _MOST_SHOWN} more, " if len(rows) > _MOST_SHOWN else ""]


def _why_infeasible(
    problem: Problem, cause: str, rows: Indices, margin_bound: float, needs_intercept: bool | None
) -> Message:
    """The cause, the rows of the proof, and each cure that may help."""
    hyperplane: list[Any] = ["a hyperplane"]
    cures: list[Any] = [ADD_INTERCEPT, " Or pass"] if needs_intercept else ["Pass"]
    cures += [" a finite ", Option("C"), " for a soft margin"]
    if not problem.fit_intercept:
        hyperplane += [" through the origin"]
    if needs_intercept is None:
        cures += [", or try ", Option("fit_intercept", True)]
    if problem.penalty.signs is not None:
        hyperplane += [" with the signs of ", Option("monotonic_cst")]
        cures += [", or loosen ", Option("monotonic_cst")]
    if cause != "data":
        cures += [", or ", SHRINK_EPS]
        if problem.penalty.signs is None:
            cures += [". In Python, rmm.max_eps_scale(X, y, eps) gives the largest multiple of eps"]
    why = {
        "data": Message("the data are not separable by ", *hyperplane, ", even at eps = 0"),
        "radii": "the data are separable, but the radii are too large",
        "unknown": "either the data are not separable or the radii are too large",
    }[cause]
    verb = "leave" if len(rows) > 1 else "leaves"
    proof = Message(*_shown(rows), f"which {verb} no margin above {margin_bound:.2g}. ")
    return Message("No RM classifier exists: ", why, ". The proof is in ", proof, *cures, ".")


def _diagnose(posed: PosedProblem, dual: Dual, search: Search) -> tuple[Dual, str]:
    """The plainest certificate, and whether it needs the radii."""
    exact = posed.with_eps_times(0).problem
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
