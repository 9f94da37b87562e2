"""Boxes make w sparse: solve on a few columns, and add those that the multipliers ask for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._data.rows import sample_ids
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from ..reductions import band
from ..solver import Solver
from .rounds import Rounds

_AIM = 1e-4  # of ``tol``, since a gap g fixes w only to √g
_FINEST = 1e-13  # a gap that float64 can still show
_MOST_ROUNDS = 80
_PATIENCE = 4  # rounds that do not halve a gap which is already within ``tol``
_THINNING, _SMALLEST_SAMPLE, _SAMPLE_GAP = 8, 2000, 0.1
_WARM_WIDTH = 0.2  # about how far the margins of a similar problem are from this one's
_BAND_SHARE = 5  # rows away from the hinge are set aside once one in this many is near it
_MOST_COPIED = 2**21  # entries of X in such a band
_NARROW = 50  # columns, up to which a working set of rows serves the hard margin better


class BoxSolver(Solver):
    def takes(self, problem: Problem) -> bool:
        if problem.rows.sparse or problem.rows.streamed:
            return False
        if problem.loss.hard and problem.shape[1] <= _NARROW:
            return False
        return not problem.is_round if problem.sets.is_zero else problem.sets.is_separable

    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        w = None if start is None else start.w
        with np.errstate(all="ignore"):  # breakdown shows in the gap, and another solver follows
            answer = _solve(problem, max(tol * _AIM, _FINEST), tol, budget, w)
        yield answer


def _solve(
    problem: Problem,
    goal: float,
    tol: float,
    budget: Budget,
    w: Floats | None,
    width: float = _WARM_WIDTH,
) -> Candidate:
    """The best of the rounds, which stop at the gap ``goal``, or when they stall within ``tol``."""
    n, p = problem.shape
    w = _from_sample(problem, budget) if w is None else problem.penalty.allowed(w)
    rounds = Rounds(problem, w if w is not None and w.any() else None, width)
    banded = not _merges(problem)
    best, least, waited = Candidate(w, np.zeros(problem.shape[0])), np.inf, 0
    with suppress(np.linalg.LinAlgError):
        for _ in range(_MOST_ROUNDS):
            candidate = rounds.run(budget)
            waited = 0 if rounds.gap < least / 2 else waited + 1
            if not rounds.gap > least:
                best, least = candidate, rounds.gap
            if not least > goal or budget.exhausted or (waited >= _PATIENCE and least < tol / 2):
                break
            assert candidate.w is not None
            size = 2 * rounds.undecided + 4 * int(np.count_nonzero(candidate.w)) + 100
            if not banded and size <= min(n // _BAND_SHARE, _MOST_COPIED // p):
                banded = True
                exact = _Exact(candidate.w, rounds.width / 2, goal)
                for answer in band.finish(
                    problem, rounds.margins, size, n // 2, exact, tol, budget
                ):
                    return answer
            rounds.prepare(goal)
    return best


def _merges(problem: Problem) -> bool:
    """Whether the loss is linear on each side of its kink, so that rows there can be merged."""
    return not problem.loss.hard and not problem.loss.smooth


@dataclass
class _Exact:
    """Solves one band of rows after another, each from the last one's answer."""

    w: Floats | None
    width: float
    goal: float

    def __call__(self, problem: Problem, tol: float, budget: Budget) -> Candidate:
        answer = _solve(problem, self.goal, tol, budget, self.w, self.width)
        self.w = answer.w
        return answer


def _from_sample(problem: Problem, budget: Budget) -> Floats | None:
    """A rough answer from some of the rows, if they are many."""
    n = problem.shape[0]
    if n < _THINNING * _SMALLEST_SAMPLE:
        return None
    sample = problem.subset(sample_ids(problem.signs, n // _THINNING))
    if not problem.loss.hard:
        costs = sample.costs * (problem.costs.sum() / sample.costs.sum())
        sample = replace(sample, loss=sample.loss.with_costs(costs))
    return _solve(sample, _SAMPLE_GAP, _SAMPLE_GAP, budget, None).w
