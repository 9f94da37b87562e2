"""Bisect on t = ‖w‖: the t for which program (6) is feasible form a ray [t*, ∞)."""

from collections.abc import Iterator
from dataclasses import replace

import cvxpy as cp
import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from . import fixed_norm
from .backends import Backend
from .builder import Builder
from .run import run

_MOST_STALLS = 3


def solve(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    """A sequence of SOCPs, compiled once, each maximising the least slack at a trial norm.

    Near t*, back ends call infeasible trials optimal. So every trial is feasible by design, and
    the bracket moves only by the judge's bounds, which usually cut far more than half of it.
    """
    builder, trial, slack = Builder(problem), cp.Parameter(nonneg=True), cp.Variable()
    model = cp.Problem(cp.Maximize(slack), builder.constraints(trial, at_least=1 + slack))
    bracket = _Bracket(problem, tol)
    if not problem.sets.is_zero:
        # Lemma 1: the max-margin classifier bounds t* below and, if it stays feasible, above.
        baseline = fixed_norm.solve(problem.with_eps_times(0), tol, budget, backend)
        if (first := next(baseline, None)) is not None:
            bracket.narrow(first)
            yield bracket.best
    stalls = 0
    while stalls < _MOST_STALLS and not budget.exhausted:
        trial.value = bracket.next_trial(stalls)
        before = bracket.width
        if run(model, backend, tol * 0.03**stalls, budget):
            bracket.narrow(builder.candidate())
            yield bracket.best
        stalls += not bracket.width < before / 2


class _Bracket:
    """Proved bounds on t*, with the w behind the upper one and the α behind the lower."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self._problem, self._tol = problem, tol
        self._lower, self._upper = 0.0, np.inf
        self.best = Candidate(None, np.zeros(problem.shape[0]))

    @property
    def width(self) -> float:
        return self._upper - self._lower

    def narrow(self, candidate: Candidate) -> None:
        lower, upper, _ = (verdict := judge(self._problem, candidate, self._tol)).bounds
        lower = np.inf if verdict.infeasible else lower
        if lower > self._lower:
            self._lower, self.best = lower, replace(candidate, w=self.best.w)
        if upper < self._upper:
            self._upper, self.best = upper, replace(self.best, w=candidate.w)

    def next_trial(self, stalls: int) -> float:
        """The geometric midpoint, or a doubling while there is no upper bound."""
        lower = min(self._lower, 1e8) or min(1.0, self._upper)
        return float(
            np.sqrt(lower * self._upper) if self._upper < np.inf else lower * 2 ** (stalls + 1)
        )
