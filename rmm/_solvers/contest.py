"""Put the candidates of one route after another before the judge, until one is proved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._certificate.candidate import Candidate
from .._certificate.judge import judge
from .._data.rows import ArrayRows
from .._model.problem import Problem
from .._support.budget import Budget
from .._support.errors import SolverError
from . import native
from .conic.backends import Backend, resolve_backend
from .solver import Propose
from .standings import Standings
from .witness import sharpened


@dataclass(frozen=True)
class Route:
    """A method, and its back end if it is a conic one."""

    method: str
    backend: Backend | None = None
    on_dense_copy: Propose | None = None  # a solver for X as a dense array, in place of the usual

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        if self.on_dense_copy is not None:
            return self.on_dense_copy(_densified(problem), tol, budget, start)
        if self.backend is None:
            return native.solve(problem, tol, budget, start)
        from .conic.methods import solve

        backend = resolve_backend(self.backend)
        return solve(problem, tol, budget, method=self.method, backend=backend)


class Contest:
    """One problem, the routes that may solve it, and how their candidates have fared."""

    def __init__(
        self, problem: Problem, routes: list[Route], tol: float, budget: Budget, any_gap: bool
    ) -> None:
        self.problem, self.routes, self.tol, self.budget = problem, routes, tol, budget
        self.standings = Standings(problem, tol, routes[0], any_gap)

    def run(self, start: Candidate | None = None) -> None:
        problem, standings = self.problem, self.standings
        for route in self.routes:
            if standings.is_decided:
                return
            if route.backend is not None and standings.is_at_floor:
                continue
            try:
                for candidate in route.candidates(problem, self.tol, self.budget, start):
                    if self.enter(candidate, route):
                        return
            except MemoryError:
                # A fallback that does not fit must not cost the caller an answer already in hand.
                if not standings.has_classifier:
                    raise
            except SolverError:
                if problem.loss.hard and not standings.has_classifier:
                    raise
            if self.budget.exhausted:
                return

    def enter(self, candidate: Candidate, route: Route) -> bool:
        """Whether the candidate decides the problem, or leads to a witness that does."""
        problem, verdict = self.problem, judge(self.problem, candidate, self.tol)
        decided = self.standings.enter(verdict, route)
        self.budget.show_gap(verdict.nominal_gap if decided else verdict.gap)
        if decided or not problem.loss.hard or verdict.separates or self.budget.exhausted:
            return decided
        return any(
            self.standings.enter(judge(problem, witness, self.tol), route)
            for witness in sharpened(problem, candidate)
        )


def _densified(problem: Problem) -> Problem:
    X = problem.rows.whole()
    return replace(problem, rows=ArrayRows(X.toarray())) if problem.rows.sparse else problem
