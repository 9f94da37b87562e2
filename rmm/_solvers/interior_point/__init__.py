"""A primal–dual interior-point method, for any dense problem that has a conic form.

It takes Mehrotra's predictor–corrector steps in the scaling of Nesterov and Todd, as set out in
Vandenberghe, "The CVXOPT linear and quadratic cone program solvers" (2010).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats, Indices
from ..reductions import working_rows
from ..reductions.scaling import in_row_space
from . import central_path
from .reaches import FORMS

_PRUNING_ROUNDS = 5
_NEARLY_BINDING = 1.1  # rows with a margin below this are likely to bind in the next round


def refusal(problem: Problem) -> str | None:
    if problem.rows.streamed:
        return "it needs X in memory"
    if not any(form.takes(problem.sets) for form in FORMS):
        return "it has a conic form only for boxes, ℓ2 sets, and ℓ1 sets of one shape"
    return None


def candidates(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    if problem.loss.hard and problem.constraints is None:  # the working rows rescale w
        yield from working_rows.solve_hard(problem, InteriorCore(problem, tol), budget, start)
    else:
        yield solve_whole(problem, tol, budget)


def solve_whole(problem: Problem, tol: float, budget: Budget) -> Candidate:
    """The interior-point method on every row, in as few columns as the problem allows."""
    if not problem.is_round or problem.shape[1] <= problem.shape[0]:
        return central_path.solve(problem, tol, budget)
    narrow, basis = in_row_space(problem)
    answer = central_path.solve(narrow, tol, budget)
    return answer if answer.w is None else replace(answer, w=basis @ answer.w)


class InteriorCore:
    """The hard-margin optimum over the rows seen so far, solved afresh with each batch."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self._problem, self._tol = problem, tol
        self._ids = self._kept = np.empty(0, dtype=np.intp)
        self._answer, self._rounds = Candidate(None, np.empty(0)), 0
        self.w, self.b = np.zeros(problem.shape[1]), 0.0
        self.margin, self.slack, self.stuck = np.inf, 0.0, False

    def absorb(self, batch: Problem, ids: Indices, budget: Budget) -> None:
        self._ids = np.union1d(self._kept, ids)
        part = self._problem.part(self._ids)
        self._answer = central_path.solve(part, self._tol, budget)
        verdict = judge(part, self._answer, self._tol)
        if verdict.primal is None:
            self.stuck = True
            return
        margin = 1 / verdict.primal.length
        self.w, self.b = verdict.primal.w * margin, verdict.b * margin
        # Rows that do not bind may go at first. Later, keeping them all is what rules out cycles.
        self._rounds += 1
        binding = verdict.primal.margins < _NEARLY_BINDING
        binding[verdict.dual.ids if verdict.support is None else verdict.support] = True
        self.stuck = np.array_equal(self._ids, self._kept)
        self._kept = self._ids[binding] if self._rounds <= _PRUNING_ROUNDS else self._ids
        self.margin, self.slack = margin, margin * self._tol / 10

    def candidate(self, n: int, w: Floats | None) -> Candidate:
        answer = self._answer
        proof = Candidate.on_rows(self._ids, answer.alpha, answer.moves, n)
        return replace(proof, w=answer.w if w is None else w, interior=answer.interior)
