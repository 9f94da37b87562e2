"""The best classifier and the best proof so far, which may come from different candidates."""

from __future__ import annotations

from typing import Generic, TypeVar

import numpy as np

from .._certificate.candidate import Candidate, spread
from .._certificate.floor import rounding_floor
from .._certificate.judge import judge
from .._certificate.verdict import Verdict
from .._model.problem import Problem
from .witness import spread_moves

Source = TypeVar("Source")


class Standings(Generic[Source]):
    """Gaps cannot rank candidates whose proofs all fail, so each side has its own ranking."""

    def __init__(self, problem: Problem, tol: float, source: Source) -> None:
        self._problem, self._tol, self._source = problem, tol, source
        self._primal: Verdict | None = None
        self._dual: Verdict | None = None

    def enter(self, verdict: Verdict, source: Source) -> None:
        if self._primal is None or verdict.bounds.upper < self._primal.bounds.upper:
            self._primal, self._source = verdict, source
        if self._dual is None or verdict.bounds.lower > self._dual.bounds.lower:
            self._dual = verdict

    @property
    def has_classifier(self) -> bool:
        return self._primal is not None and self._primal.bounds.upper < np.inf

    @property
    def is_at_floor(self) -> bool:
        """Whether float64 itself stands in the way of a proof, so that no other solver can help."""
        if self._primal is None or not self.has_classifier:
            return False
        return rounding_floor(self._primal).gap > self._tol

    def best(self) -> tuple[Verdict | None, Source]:
        """Under a soft margin there is always one, and it is no worse than w = 0."""
        problem, best = self._problem, self._primal
        if best is not None and best.w is not None and self._dual is not best:
            mixed = self._with_best_dual(best.w)
            best = mixed if mixed.gap <= best.gap else best
        if not problem.loss.hard:
            constant = self._with_best_dual(np.zeros(problem.shape[1]))
            if best is None or not best.bounds.upper <= constant.bounds.upper:
                best = constant
        return best, self._source

    def _with_best_dual(self, w: np.ndarray) -> Verdict:
        n = self._problem.shape[0]
        if self._dual is None:
            return judge(self._problem, Candidate(w, np.zeros(n)), self._tol)
        dual = self._dual.dual
        alpha, moves = spread(dual.ids, dual.weights, n), spread_moves(dual, dual.ids, n)
        return judge(self._problem, Candidate(w, alpha, moves), self._tol)
