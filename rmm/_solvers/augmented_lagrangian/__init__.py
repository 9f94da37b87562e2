"""The augmented Lagrangian method, on a working set of columns: for boxes and ellipsoids.

Each round minimises the augmented Lagrangian by semismooth Newton steps, and then updates the
multipliers α and the penalty parameter σ. See Li, Sun and Toh, "A highly efficient semismooth
Newton augmented Lagrangian method for solving Lasso problems" (2018).
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from ..costs import SMALL
from ..reductions import working_rows
from ..reductions.starts import THINNING, sample_of, usable
from .rounds import WARM_WIDTH, Rounds

_AIM = 1e-4  # of ``tol``, since a gap g fixes w only to √g
_FINEST = 1e-13  # a gap that float64 can still show
_NEGLIGIBLE = 1e-7  # of the largest weight, and of a margin: less than any gap can vouch for
_MOST_ROUNDS = 80
_PATIENCE = 4  # rounds that do not halve a gap which is already within ``tol``
_SMALLEST_SAMPLE = 2000  # rows; a smaller one saves less than its rounds cost
_SAMPLE_GAP = 0.1  # for a sample that only gives the rounds their start
_AMPLE = 500  # rows a column, in a sample whose answer is as near as that of a similar problem
_ALIKE = 1.5  # a factor by which C may differ and yet move few rows across the hinge
_LEAP = 1.5  # a factor on its objective, beyond which a start was measured to cost time
_DOUBT = 0.25  # about how far the margins of a similar problem are from this one's
_BAND_SHARE = 4  # rows away from the hinge are set aside once one in this many is near it
_MOST_COPIED = 2**21  # entries of X in such a band
_HELD_SHARE = 0.7  # of the rows: the most that a band is worth where rows cannot be merged


def refusal(problem: Problem) -> str | None:
    sets = problem.sets
    if problem.rows.streamed:
        return "it needs X in memory"
    if sets.is_zero or sets.is_separable:
        return None
    if sets.norm.order != 2:
        return "it needs boxes or ℓ2 sets"
    return "under ℓ2 sets it needs a finite C" if problem.loss.hard else None


def candidates(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    w, goal, answer = usable(problem, start), max(tol * _AIM, _FINEST), None
    alpha = None
    with np.errstate(all="ignore"):  # breakdown shows in the gap, and another algorithm follows
        if w is not None and start is not None:
            margins, loss = _with_intercept(problem, problem.margins(w)), problem.loss
            value = loss.objective(problem.penalty, w, margins)
            at_zero = _with_intercept(problem, np.zeros(len(margins)))
            if not loss.hard and not value < loss.objective(problem.penalty, 0 * w, at_zero):
                w = None  # a start that is worse than none
            elif _same_costs(problem, start):
                alpha = np.minimum(start.alpha, loss.most_alpha)
                # With no penalty subtracted, the dual is above the objective that the start had.
                if value > _LEAP * loss.lower_bound(problem.penalty, alpha, 0.0, 0.0, 0.0):
                    w = alpha = None
                else:
                    bands = _Bands(problem, goal, tol, budget)
                    answer = bands.finish_from(Candidate(w, alpha), margins, _DOUBT)
        answer = answer or _solve(problem, goal, tol, budget, w, alpha=alpha)
    yield from _with_exact_zeros(problem, answer)
    yield answer


def _with_exact_zeros(problem: Problem, answer: Candidate) -> Iterator[Candidate]:
    """With exact zeros for weights that only tend to zero, as they do where rows tie."""
    if (w := answer.w) is None or not (
        tiny := (w != 0) & (abs(w) < _NEGLIGIBLE * abs(w).max())
    ).any():
        return
    swept = np.where(tiny, 0.0, w)
    if 0 < np.abs(problem.margins(w) - problem.margins(swept)).max() < _NEGLIGIBLE:
        yield replace(answer, w=swept)


def _with_intercept(problem: Problem, margins: Floats) -> Floats:
    """The margins, which are overwritten, at the best intercept."""
    if problem.fit_intercept:
        margins += problem.loss.best_intercept(margins, problem.signs) * problem.signs
    return margins


def _same_costs(problem: Problem, start: Candidate) -> bool:
    """A start from another C has another length, and so tells less of who is near the hinge."""
    return bool(1 / _ALIKE < start.alpha.max() / problem.costs.max() < _ALIKE)


def _solve(
    problem: Problem,
    goal: float,
    tol: float,
    budget: Budget,
    w: Floats | None,
    width: float | None = None,
    alpha: Floats | None = None,
) -> Candidate:
    """The best of the rounds, which stop at the gap ``goal``, or when they stall within ``tol``."""
    (n, p), bands = problem.shape, _Bands(problem, goal, tol, budget)
    if w is None and n >= THINNING * _SMALLEST_SAMPLE:
        doubt = _DOUBT * np.sqrt(_AMPLE * p * THINNING / n)
        ample = bands.open and doubt < 2 * _DOUBT
        gap = p * THINNING / n if ample else _SAMPLE_GAP
        w = _solve(sample_of(problem)[1], gap, gap, budget, None).w
        if ample and w is not None:
            margins = _with_intercept(problem, problem.margins(w))
            guess = Candidate(w, problem.costs * np.clip(0.5 + (1 - margins) / WARM_WIDTH, 0, 1))
            if answer := bands.finish_from(guess, margins, doubt):
                return answer
    rounds = Rounds(problem, w, width, alpha)
    with suppress(np.linalg.LinAlgError):
        for _ in range(_MOST_ROUNDS):
            reached = rounds.run(goal, budget)
            idle = rounds.waited >= _PATIENCE and rounds.least < tol / 2
            if not rounds.least > goal or budget.exhausted or idle or rounds.is_stalled(budget):
                break
            margins, width = rounds.margins, rounds.width
            if not (size := bands.size(reached, margins, rounds.undecided)):
                rounds.prepare(goal)
                continue
            del rounds  # so that the band reuses its memory
            if answer := bands.finish(reached, margins, size, width / 2):
                return answer
            rounds = Rounds(problem, reached.w, width, reached.alpha)
    return rounds.best()


class _Bands:
    """Solves one band of rows after another, each from the last one's answer. It is tried once."""

    def __init__(self, problem: Problem, goal: float, tol: float, budget: Budget) -> None:
        self._problem, self._goal, self._tol, self._budget = problem, goal, tol, budget
        loss = problem.loss
        self.open = not loss.hard and not loss.smooth and problem.shape[0] > SMALL[0]

    def finish_from(self, start: Candidate, margins: Floats, doubt: float) -> Candidate | None:
        """``finish``, from an answer whose margins may be off by ``doubt``."""
        size = self.size(start, margins, int(np.count_nonzero(np.abs(margins - 1) < doubt / 2)))
        return self.finish(start, margins, size, WARM_WIDTH) if size else None

    def size(self, start: Candidate, margins: Floats, near: int) -> int:
        """The rows that a band needs when ``near`` are in doubt; 0 if it is not worth having."""
        assert start.w is not None
        n, p = self._problem.shape
        size = 2 * near + 4 * int(np.count_nonzero(start.w)) + 100
        if not self.open or size > min(n // _BAND_SHARE, _MOST_COPIED // p):
            return 0
        if self._problem.sets.is_additive:
            return size
        inside = int(np.count_nonzero(margins < 1))  # all are held, so a second band would be dear
        return 0 if size + inside > _HELD_SHARE * n else max(size, inside // 2)

    def finish(
        self, start: Candidate, margins: Floats, size: int, width: float
    ) -> Candidate | None:
        """The answer, unless the band grows too large."""
        problem, n = self._problem, self._problem.shape[0]
        self.open, self._width = False, width
        most = n // 2 if problem.sets.is_additive else n - 1
        bands = working_rows.solve_soft(
            problem, start, margins, size, most, self._exact, self._budget
        )
        return next(bands, None)

    def _exact(self, band: Problem, start: Candidate) -> Candidate:
        return _solve(band, self._goal, self._tol, self._budget, start.w, self._width, start.alpha)
