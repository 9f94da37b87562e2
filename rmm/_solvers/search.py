"""Put the candidates of one route after another before the judge, until one is proved."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._certificate.candidate import Candidate
from .._certificate.judge import judge
from .._certificate.verdict import relative_gap
from .._data.rows import ArrayRows
from .._model.problem import Problem
from .._model.solution import HistoryRow
from .._support.budget import Budget
from .._support.errors import SolverError
from .conic.backends import Backend, resolve_backend
from .incumbent import Incumbent
from .solver import Propose, Solver

logger = logging.getLogger("rmm")


@dataclass(frozen=True)
class Route:
    """A method, and its back end if it is a conic one."""

    algorithm: str
    backend: Backend | None = None
    solver: Solver | None = None
    on_dense_copy: Propose | None = None  # a solver for X as a dense array, in place of the usual

    @property
    def method(self) -> str:
        return "native" if self.backend is None else self.algorithm

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        if self.on_dense_copy is not None:
            return self.on_dense_copy(_densified(problem), tol, budget, start)
        if self.solver is not None:
            takes = self.solver.takes(problem)
            return self.solver.candidates(problem, tol, budget, start) if takes else iter(())
        from .conic.methods import solve

        backend = resolve_backend(self.backend)
        return solve(problem, tol, budget, method=self.method, backend=backend)


class Search:
    """One problem, the routes that may solve it, and how their candidates have fared."""

    def __init__(
        self, problem: Problem, routes: list[Route], tol: float, budget: Budget, any_gap: bool
    ) -> None:
        self.problem, self.routes, self.tol, self.budget = problem, routes, tol, budget
        self.incumbent = Incumbent(problem, tol, routes[0], any_gap)
        self.history: list[HistoryRow] = []

    def run(self, start: Candidate | None = None) -> None:
        problem, incumbent = self.problem, self.incumbent
        for route in self.routes:
            if incumbent.is_decided:
                return
            if route.backend is not None and incumbent.is_at_floor:
                continue
            logger.info("Running %s on %s.", route.algorithm, problem.summary)
            try:
                for candidate in route.candidates(problem, self.tol, self.budget, start):
                    if self.enter(candidate, route):
                        return
            except MemoryError:
                # A fallback that does not fit must not cost the caller an answer already in hand.
                if not incumbent.has_classifier:
                    raise
            except SolverError:
                if problem.loss.hard and not incumbent.has_classifier:
                    raise
            if self.budget.exhausted:
                return

    def enter(self, candidate: Candidate, route: Route) -> bool:
        """Whether the candidate decides the problem."""
        verdict = judge(self.problem, candidate, self.tol)
        decided = self.incumbent.enter(verdict, route)
        lower, upper, _ = verdict.bounds
        if self.history:
            lower, upper = max(lower, self.history[-1][3]), min(upper, self.history[-1][4])
        spent, gap = (self.budget.elapsed, self.budget.used), relative_gap(lower, upper)
        self.history.append((*spent, route.algorithm, lower, upper, gap))
        self.budget.show_gap(verdict.nominal_gap if decided else verdict.gap)
        return decided


def _densified(problem: Problem) -> Problem:
    X = problem.rows.whole()
    return replace(problem, rows=ArrayRows(X.toarray())) if problem.rows.sparse else problem
