"""Choose solvers for a problem, and put their candidates before the judge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from .._certificate.candidate import Candidate
from .._certificate.judge import judge, judge_weights
from .._certificate.verdict import Verdict
from .._data.rows import ArrayRows
from .._data.validation import check_choice
from .._model.problem import Problem
from .._support.budget import Budget
from .._support.errors import SolverError
from . import native
from .conic.backends import BUILT_IN, Backend, resolve_backend
from .rescue.rebalance import rebalanced
from .standings import Standings, no_worse_than_constant
from .witness import sharpened

METHODS = ("auto", "native", "socp", "fixed_norm", "bisection")
_SMALL = 2**16  # cells: so few are solved as a dense array sooner than cvxpy is imported


@dataclass(frozen=True)
class Route:
    """A method, and its back end if it is a conic one."""

    method: str
    backend: Backend | None = None
    dense_copy: bool = False  # whether sparse X is to be solved as a dense array

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        if self.backend is None:
            problem = _dense(problem) if self.dense_copy else problem
            return native.solve(problem, tol, budget, start)
        from .conic.methods import solve

        backend = resolve_backend(self.backend)
        return solve(problem, tol, budget, method=self.method, backend=backend)


def plan(problem: Problem, method: str = "auto", backend: Any = None) -> list[Route]:
    """The routes to try, in order."""
    check_choice(method, "method", METHODS)
    if method == "native" and backend is not None:
        raise ValueError(
            "method='native' uses no backend. Leave backend out, or choose method='socp'."
        )
    if method in ("fixed_norm", "bisection") and not problem.loss.hard:
        raise ValueError(
            f"method={method!r} is for the hard margin. With C, use 'auto', 'native' or 'socp'."
        )
    if method not in ("auto", "native") or backend is not None:
        if problem.rows.streamed:
            raise ValueError(
                "cvxpy needs X in memory. Leave method and backend out, or pass X.compute()."
            )
        return [Route("socp" if method == "auto" else method, resolve_backend(backend))]
    routes = [Route("native")] if native.takes(problem) else []
    if not routes and problem.rows.streamed:
        raise ValueError(f"With X on Dask, no solver takes {problem.summary}. Pass X.compute().")
    if not routes and method == "native":
        raise ValueError(f"method='native' does not take {problem.summary}. Use 'auto' or 'socp'.")
    if method == "auto" and not problem.rows.streamed:
        if _is_nearly_dense(problem) and native.takes(_dense(problem)):
            routes.append(Route("native", dense_copy=True))
        forms = ["socp", "fixed_norm"] if problem.loss.hard else ["socp"]
        routes += [Route(form, BUILT_IN["CLARABEL"]) for form in forms]
    return routes


def decide(
    problem: Problem,
    routes: list[Route],
    tol: float,
    budget: Budget,
    start: Candidate | None = None,
    any_gap: bool = False,
) -> tuple[Verdict | None, Route]:
    """The first verdict that settles the problem, or else the best; and whose it is."""
    standings = Standings(problem, tol, routes[0])
    for route in routes:
        if route.backend is not None and standings.is_at_floor:
            break
        try:
            for verdict in _verdicts(problem, route, tol, budget, start):
                separates = any_gap and verdict.primal is not None and not verdict.primal.is_noise
                if separates or verdict.settled:
                    budget.show_gap(verdict.nominal_gap)
                    return no_worse_than_constant(verdict), route
                budget.show_gap(verdict.gap)
                standings.enter(verdict, route)
        except MemoryError:
            # A fallback that does not fit must not cost the caller an answer already in hand.
            if not standings.has_classifier:
                raise
        except SolverError:
            if problem.loss.hard and not standings.has_classifier:
                raise
        if budget.exhausted:
            return standings.best()
    best, route = standings.best()
    if best is None or best.settled or any_gap:
        return best, route
    for candidate in rebalanced(best):
        if (verdict := judge_weights(problem, best.primal, candidate, tol)).settled:
            return no_worse_than_constant(verdict), route
        standings.enter(verdict, route)
    return standings.best()


def exists(problem: Problem, routes: list[Route], budget: Budget) -> Verdict | None:
    """A verdict on existence alone: any classifier with a positive margin will do."""
    verdict = decide(problem, routes, 1e-6, budget, any_gap=True)[0]
    return None if verdict and verdict.primal and verdict.primal.is_noise else verdict


def _is_nearly_dense(problem: Problem) -> bool:
    """Whether X is sparse, but so small or so full that a dense copy costs next to nothing."""
    rows, cells = problem.rows, problem.shape[0] * problem.shape[1]
    return rows.sparse and cells <= max(_SMALL, 4 * rows.whole().nnz)


def _dense(problem: Problem) -> Problem:
    return replace(problem, rows=ArrayRows(problem.rows.whole().toarray()))


def _verdicts(
    problem: Problem, route: Route, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Verdict]:
    for candidate in route.candidates(problem, tol, budget, start):
        verdict = judge(problem, candidate, tol)
        yield verdict
        unusable = verdict.primal is None or (problem.loss.hard and verdict.primal.is_noise)
        if problem.loss.hard and unusable and not budget.exhausted:
            for witness in sharpened(problem, candidate):
                yield judge(problem, witness, tol)
