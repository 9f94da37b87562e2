"""Choose solvers for a problem, and put their candidates before the judge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._certificate.candidate import Candidate, Solver
from .._certificate.judge import Verdict, judge
from .._data.validation import check_choice
from .._model.problem import Problem
from .._support.budget import Budget
from . import native as _native
from .conic.backends import BUILT_IN, Backend, resolve_backend
from .witness import sharpened

METHODS = ("auto", "native", "socp", "fixed_norm", "bisection")


@dataclass(frozen=True)
class Route:
    """A method, and its back end if it is a conic one."""

    method: str
    backend: Backend | None = None

    @property
    def solver(self) -> Solver:
        return _native.solve if self.backend is None else self._conic

    def _conic(self, problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
        from .conic.methods import solve

        return solve(
            problem, tol, budget, method=self.method, backend=resolve_backend(self.backend)
        )


def plan(problem: Problem, method: str = "auto", backend: Any = None) -> list[Route]:
    """The routes to try, in order."""
    check_choice(method, "method", METHODS)
    if method == "native" and backend is not None:
        raise ValueError(
            "method='native' uses no backend. Leave backend out, or choose method='socp'."
        )
    if method in ("fixed_norm", "bisection") and problem.costs is not None:
        raise ValueError(
            f"method={method!r} is for the hard margin. With C, use 'auto', 'native' or 'socp'."
        )
    native = method in ("auto", "native") and backend is None
    if problem.rows.streamed and not native:
        raise ValueError(
            "cvxpy needs X in memory. Leave method and backend out, or pass X.compute()."
        )
    if not native:
        return [Route("socp" if method == "auto" else method, resolve_backend(backend))]
    obstacle = _native.obstacle(problem)
    if method == "native" and obstacle:
        raise ValueError(f"method='native' does not take {obstacle}. Use 'auto' or 'socp'.")
    routes = [] if obstacle else [Route("native")]
    if method == "auto" and not problem.rows.streamed:
        forms = ["socp"] if problem.costs is not None else ["socp", "fixed_norm"]
        routes += [Route(form, BUILT_IN["CLARABEL"]) for form in forms]
    return routes


def decide(
    problem: Problem, routes: list[Route], tol: float, budget: Budget, any_gap: bool = False
) -> tuple[Verdict | None, Route]:
    """The first verdict that settles the problem, or else the best; and whose it is."""
    best: tuple[Verdict | None, Route] = None, routes[0]
    for route in routes:
        try:
            for verdict in _verdicts(problem, route, tol, budget):
                budget.show_gap(verdict.gap)
                if verdict.settles(tol) or (any_gap and verdict.w is not None):
                    return verdict, route
                if best[0] is None or verdict.gap < best[0].gap:
                    best = verdict, route
        except MemoryError:
            # A fallback that does not fit must not cost the caller an answer already in hand.
            if best[0] is None or best[0].w is None:
                raise
        if budget.exhausted:
            break
    return best


def exists(problem: Problem, routes: list[Route], budget: Budget) -> Verdict | None:
    """A verdict on existence alone: any classifier with a positive margin will do."""
    return decide(problem, routes, 1e-6, budget, any_gap=True)[0]


def _verdicts(problem: Problem, route: Route, tol: float, budget: Budget) -> Iterator[Verdict]:
    for candidate in route.solver(problem, tol, budget):
        verdict = judge(problem, candidate, tol)
        yield verdict
        if problem.costs is None and verdict.w is None and not budget.exhausted:
            for witness in sharpened(problem, candidate):
                yield judge(problem, witness, tol)
