"""Put the candidates of one route after another before the judge, until one is proved."""

from __future__ import annotations

import logging
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from .._certificate.candidate import Candidate
from .._certificate.fitting import constant
from .._certificate.floor import rounding_floor
from .._certificate.judge import judge, judge_weights
from .._certificate.primal import Primal
from .._certificate.verdict import Verdict, relative_gap
from .._model.problem import Problem
from .._model.solution import HistoryRow
from .._rows.rows import ArrayRows
from .._support.budget import Budget
from .._support.errors import SolverError
from .._support.memory import require_memory
from .._support.messages import Message, Option
from . import costs
from .infeasibility import sharpened
from .routing import BEFORE_COMPILING, MODULES, Route, routes

logger = logging.getLogger("rmm")

_TIE = 1e-13  # objectives this close differ only by rounding


class Search:
    """One problem, and the best classifier and the best proof that its candidates have given.

    Gaps cannot rank candidates whose proofs all fail, so the two may come from different ones.
    With ``any_gap``, the first classifier that separates the rows decides.
    """

    def __init__(
        self, problem: Problem, method: str, backend: Any, tol: float, budget: Budget, any_gap: bool
    ) -> None:
        self.problem, self.tol, self.budget = problem, tol, budget
        self.method, self.backend, self._any_gap = method, backend, any_gap
        self.history: list[HistoryRow] = []
        self._route: Route | None = None  # whose classifier is the best
        self._proved: Verdict | None = None
        self._primal: Verdict | None = None
        self._dual: Verdict | None = None

    def run(self, start: Candidate | None = None) -> None:
        for route in routes(self.problem, self.method, self.backend):
            if route.backend is not None and self.is_at_floor:
                continue
            if self._follow(route, start) or self.budget.exhausted:
                return
            # The next need not begin afresh. But on sparse X an unfinished classifier has
            # thousands of weights, and each would become a dense column.
            if self._primal is not None and self.has_classifier and not self.problem.rows.sparse:
                start = Candidate(self._primal.w, np.zeros(self.problem.shape[0]))

    def _follow(self, route: Route, start: Candidate | None) -> bool:
        """Whether one of a route's candidates decides the problem."""
        problem, budget = self.problem, self.budget
        if logger.isEnabledFor(logging.INFO):
            what = f"{problem.shape[0]:,} × {problem.shape[1]:,}, {problem.summary}"
            logger.info("Running %s on %s. Reason: %s.", route.algorithm, what, route.why)
        budget.work_left = route.allowance
        costs.Process.work += route.toward_compiling
        candidates = self._candidates(route, start)
        try:
            for candidate in candidates:
                if self.offer(candidate, route):
                    return True
        except MemoryError:
            # A fallback that does not fit must not cost the caller an answer already in hand,
            # nor a stand-in the answer of the leaner algorithm after it.
            if not self.has_classifier and route.why != BEFORE_COMPILING:
                raise
        except SolverError:
            if problem.loss.hard and not self.has_classifier:
                raise
        finally:
            candidates.close()  # which stops a child process, even if a traceback holds this frame
            budget.work_left = np.inf
        gap = self.history[-1][-1] if self.history else np.inf
        logger.info(
            "%s hands over at iteration %d, with a gap of %.1e.", route.algorithm, budget.used, gap
        )
        return False

    def _candidates(
        self, route: Route, start: Candidate | None
    ) -> Generator[Candidate, None, None]:
        problem, (n, p) = self.problem, self.problem.shape
        if route.on_dense_copy:
            cure = Message("Use ", Option("method", "socp"), ".")
            require_memory(8.0 * n * p, f"A dense copy of {n:,} × {p:,} data", cure)
            problem = replace(problem, rows=ArrayRows(problem.rows.dense()))
        if route.backend is None:
            yield from MODULES[route.algorithm].candidates(problem, self.tol, self.budget, start)
        else:
            from .conic.methods import solve  # it imports cvxpy

            yield from solve(problem, self.tol, self.budget, route.algorithm, route.backend)

    def offer(self, candidate: Candidate, route: Route) -> bool:
        """Whether the candidate decides the problem, or leads to a proof that it has no answer."""
        problem, verdict = self.problem, judge(self.problem, candidate, self.tol)
        decided = self.enter(verdict, route)
        if decided or not problem.loss.hard or verdict.separates or self.budget.exhausted:
            return decided
        proofs = (judge(problem, proof, self.tol) for proof in sharpened(problem, candidate))
        return any(proof.infeasible and self.enter(proof, route) for proof in proofs)

    def enter(self, verdict: Verdict, route: Route) -> bool:
        """Whether this verdict decides the problem."""
        if verdict.infeasible or (self._any_gap and verdict.separates):
            self._proved, self._route = verdict, route
            return True
        if verdict.settled:
            verdict = self._proved = _no_worse_than_constant(verdict)
        lower, upper, _ = verdict.bounds
        if self._primal is None or upper < self._primal.bounds.upper or self._proved:
            self._primal, self._route = verdict, route
        if self._dual is None or lower > self._dual.bounds.lower or self._proved:
            self._dual = verdict
        if self.history:
            lower, upper = max(lower, self.history[-1][3]), min(upper, self.history[-1][4])
        budget, gap = self.budget, relative_gap(lower, upper)
        self.history.append((budget.elapsed, budget.used, route.algorithm, lower, upper, gap))
        budget.show_gap(gap)
        return self._proved is not None

    @property
    def route(self) -> Route:
        """That of the best classifier or, if there is none, the first."""
        return self._route or next(routes(self.problem, self.method, self.backend))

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

    def best(self) -> Verdict | None:
        """Under a soft margin there is always one, and it is no worse than w = 0."""
        if self._proved is not None:
            return self._proved
        problem, best = self.problem, self._primal
        if best is not None and best.primal is not None and self._dual is not best:
            mixed = self._with_best_dual(best.primal)
            best = mixed if mixed.gap < best.gap else best
        if problem.loss.hard:
            return best
        zero = constant(problem)
        if best is not None and best.bounds.upper <= zero.nominal < np.inf:
            return best  # which spares the passes of judging w = 0
        judged = self._with_best_dual(zero)
        return best if best is not None and best.bounds.upper <= judged.bounds.upper else judged

    def _with_best_dual(self, primal: Primal) -> Verdict:
        nothing = Candidate(None, np.zeros(self.problem.shape[0]))
        proof = nothing if self._dual is None else self._dual.dual.as_candidate()
        return judge_weights(self.problem, primal, proof, self.tol)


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
    better = judge_weights(problem, zero, verdict.dual.as_candidate(), verdict.tol)
    return better if better.settled else verdict
