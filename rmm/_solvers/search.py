"""Put the candidates of one route after another before the judge, until one is proved."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from .._certificate.candidate import Candidate
from .._certificate.fitting import constant
from .._certificate.floor import rounding_floor
from .._certificate.judge import judge, judge_weights
from .._certificate.primal import Primal
from .._certificate.verdict import Verdict, relative_gap
from .._data.rows import ArrayRows
from .._model.problem import Problem
from .._model.solution import HistoryRow
from .._support.budget import Budget
from .._support.errors import SolverError
from .conic.backends import Backend, resolve_backend
from .solver import Propose, Solver

logger = logging.getLogger("rmm")
Source = TypeVar("Source")
_TIE = 1e-13  # objectives this close differ only by rounding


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


class Incumbent(Generic[Source]):
    """Gaps cannot rank candidates whose proofs all fail, so each side has its own ranking."""

    def __init__(self, problem: Problem, tol: float, source: Source, any_gap: bool) -> None:
        """With ``any_gap``, the first classifier that separates the rows decides."""
        self.problem, self.tol, self._source, self._any_gap = problem, tol, source, any_gap
        self._proved: Verdict | None = None
        self._primal: Verdict | None = None
        self._dual: Verdict | None = None

    def enter(self, verdict: Verdict, source: Source) -> bool:
        """Whether this verdict decides the problem."""
        if (self._any_gap and verdict.separates) or verdict.settled:
            self._proved, self._source = _no_worse_than_constant(verdict), source
            return True
        if self._primal is None or verdict.bounds.upper < self._primal.bounds.upper:
            self._primal, self._source = verdict, source
        if self._dual is None or verdict.bounds.lower > self._dual.bounds.lower:
            self._dual = verdict
        return False

    @property
    def is_decided(self) -> bool:
        return self._proved is not None

    @property
    def has_classifier(self) -> bool:
        return self._primal is not None and self._primal.bounds.upper < np.inf

    @property
    def is_at_floor(self) -> bool:
        """Whether float64 itself stands in the way of a proof, so that no other solver can help."""
        if self._primal is None or self._primal.w is None or not self._primal.w.any():
            return False
        return self.has_classifier and float(rounding_floor(self._primal).sum()) > self.tol

    def best(self) -> tuple[Verdict | None, Source]:
        """Under a soft margin there is always one, and it is no worse than w = 0."""
        if self._proved is not None:
            return self._proved, self._source
        problem, best = self.problem, self._primal
        if best is not None and best.primal is not None and self._dual is not best:
            mixed = self._with_best_dual(best.primal)
            best = mixed if mixed.gap < best.gap else best
        if not problem.loss.hard:
            zero = self._with_best_dual(constant(problem))
            if best is None or not best.bounds.upper <= zero.bounds.upper:
                best = zero
        return best, self._source

    def _with_best_dual(self, primal: Primal) -> Verdict:
        if self._dual is not None:
            return _with_weights(self._dual, primal)
        nothing = Candidate(None, np.zeros(self.problem.shape[0]))
        return judge_weights(self.problem, primal, nothing, self.tol)


def _no_worse_than_constant(verdict: Verdict) -> Verdict:
    """A proved soft-margin answer, or w = 0 if that is better still."""
    primal, problem = verdict.primal, verdict.dual.problem
    if primal is None or problem.loss.hard or not primal.length:
        return verdict
    # If w = 0 is better, both are within the gap of the optimum, and the ridge keeps them close.
    lower, upper, objective = verdict.bounds
    if problem.penalty.ridge * primal.length**2 > 8 * (upper - lower):
        return verdict
    if objective <= (zero := constant(problem)).nominal * (1 + _TIE):
        return verdict
    better = _with_weights(verdict, zero)
    return better if better.settled else verdict


def _with_weights(verdict: Verdict, primal: Primal) -> Verdict:
    """Another classifier, with this verdict's proof."""
    dual, n = verdict.dual, verdict.dual.problem.shape[0]
    proof = Candidate.on_rows(dual.ids, dual.weights, dual.moves_to_state, n)
    return judge_weights(dual.problem, primal, proof, verdict.tol)
