"""The best classifier and the best proof so far, which may come from different candidates."""

from __future__ import annotations

from typing import Generic, TypeVar

import numpy as np

from .._certificate.candidate import Candidate
from .._certificate.fitting import constant
from .._certificate.floor import rounding_floor
from .._certificate.judge import judge_weights
from .._certificate.primal import Primal
from .._certificate.verdict import Verdict
from .._model.problem import Problem

Source = TypeVar("Source")
_TIE = 1e-13  # objectives this close differ only by rounding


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
